"""The table that ends a pytest run. Rows are plain data, as they may come from xdist's workers."""

from collections.abc import Iterator, Sequence
from typing import TypedDict

from evidence.runs.measurement import Recording
from evidence.text import refusals, remarks
from evidence.text.display import quantity, spread
from evidence_verify.format.text import printable

_COLUMNS = {
    "median": "median",
    "mad": "spread",
    "min": "min",
    "rate": "rate",
    "memory/max": "memory",
}


class Row(TypedDict):
    name: str
    cells: dict[str, str]
    remarks: list[tuple[str, str, str]]  # the fields of each Remark


def row(name: str, recording: Recording) -> Row:
    claims, median = recording.claims, recording.claims["median"]
    shown = {title: claims[part] for part, title in _COLUMNS.items() if part in claims}
    cells = {title: quantity(claim.value, claim.unit) for title, claim in shown.items()}
    if "mad" in claims:
        cells["spread"] = spread(claims["mad"], median)
    refusal = recording.refusal
    cells |= {"samples": f"{median.samples:,}", "standing": refusals.label(median, refusal)}
    said = remarks.on(median, refusal and refusal._replace(spelling=refusals.PYTEST))
    return {"name": name, "cells": cells, "remarks": [*said]}


def of_a_failed_test(given: Row) -> Row:
    return {**given, "cells": given["cells"] | {"standing": "test failed"}}


def table(rows: Sequence[Row]) -> Iterator[str]:
    titles = [
        t for t in (*_COLUMNS.values(), "samples", "standing") if any(t in r["cells"] for r in rows)
    ]
    lines = [["benchmark", *titles]]
    lines += [[printable(r["name"]), *(r["cells"].get(t, "-") for t in titles)] for r in rows]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    for name, *cells in lines:
        yield "  ".join([name.ljust(first), *map(str.rjust, cells, widths)])
    said = ((one["name"], map(remarks.Remark._make, one["remarks"])) for one in rows)
    yield from map(printable, remarks.once_each(said))
