"""The table that ends a pytest run. Rows are plain data, as they may come from xdist's workers."""

from collections.abc import Sequence
from typing import TypedDict

from evidence.runs.measurement import Recording
from evidence.text import refusals, remarks
from evidence.text.table import Table

_FIGURES = ("median", "spread", "min", "rate", "memory", "samples")


class TestRow(TypedDict):
    name: str
    figures: dict[str, str | None]
    result: str
    remarks: list[remarks.Remark]


def row(run: Recording) -> TestRow:
    figures = {part: run.shown(part) for part in ("median", "min", "rate")}
    figures |= {"spread": run.spread, "memory": run.shown("memory/max")}
    figures["samples"] = f"{run.lead.samples:,}"
    said = remarks.on(run.lead, run.refusal and run.refusal._replace(spelling=refusals.PYTEST))
    result = run.result_cell.words
    return {"name": run.name, "figures": figures, "result": result, "remarks": said}


def table(rows: Sequence[TestRow]) -> Table:
    rows = sorted(rows, key=lambda one: one["name"])
    titles = [title for title in _FIGURES if any(one["figures"][title] for one in rows)]
    cells = [[r["name"], *(r["figures"][t] or "-" for t in titles), r["result"]] for r in rows]
    said = ((one["name"], map(remarks.Remark._make, one["remarks"])) for one in rows)
    return Table(["benchmark", *titles, "result"], cells, titles, remarks.once_each(said))
