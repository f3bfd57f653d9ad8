"""The tables of a receipt, each under its heading."""

import re
from collections.abc import Iterator, Sequence

from evidence.reports.content import Content
from evidence.reports.rows import Row, control_of, worst_first
from evidence.runs.comparison import Comparison
from evidence.runs.run import Run
from evidence.runs.suite import Suite
from evidence.runs.tables import listed
from evidence.text.display import quantity
from evidence.text.table import Table
from evidence_verify.report.results import in_words

_QUALIFICATIONS = 3
_TELLING = ("outcome", ".*verdict", ".*highest", "solo/.*", "margin/.*", "(?!.*/run-)(?!load/).*")


def of(content: Content) -> Iterator[tuple[str, Table]]:
    """Each has its worst rows first. A table may have none."""
    rows = [row for row in content.rows if not row.run.retired]
    yield "Comparisons", _comparisons(content.runs)
    yield "Benchmarks", _benchmarks([row for row in rows if row.kind in ("benchmark", "witness")])
    qualifications = [row.run for row in rows if row.kind == "qualification"]
    for run in qualifications[:_QUALIFICATIONS]:
        yield f"The qualification {run.name}", _claims(run)


def _comparisons(runs: Sequence[Run]) -> Table:
    rows = [
        [run.name, run.change or "-", run.result, str(control_of(run) or "-")]
        for run in sorted(listed(runs), key=worst_first)
        if isinstance(run, Comparison | Suite)
    ]
    return Table(["comparison", "change", "result", "A/A control"], rows, ["change"])


def _benchmarks(rows: Sequence[Row]) -> Table:
    head = ["claim", "value", "interval", "samples", "change", "result"]
    cells = [
        [
            row.lead.name,
            row.value,
            row.ends or str(row.spread or "-"),
            f"{row.lead.samples:,}",
            row.shift.text if row.shift else "-",
            row.run.result,
        ]
        for row in rows
    ]
    return Table(head, cells, ["value", "interval", "samples"])


def _claims(qualification: Run) -> Table:
    """Those that have a value, the outcome first and those of single runs last."""

    def rank(part: str) -> int:
        return next((i for i, one in enumerate(_TELLING) if re.fullmatch(one, part)), len(_TELLING))

    claims = (qualification.claims[part] for part in sorted(qualification.claims, key=rank))
    rows = [
        [claim.name, quantity(claim.value, claim.unit), f"{claim.samples:,}", in_words(claim)]
        for claim in claims
        if claim.value is not None
    ]
    return Table(["claim", "value", "samples", "result"], rows, ["value", "samples"])
