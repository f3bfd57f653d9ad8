"""One row for each run, as `show`, `import` and pytest list them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from evidence.runs.candidates import Candidates
from evidence.runs.comparison import Comparison
from evidence.runs.measurement import Recording
from evidence.runs.run import Run
from evidence.runs.suite import Suite
from evidence.text import remarks
from evidence.text.display import quantity
from evidence.text.table import Content, Table
from evidence_verify.report.results import CITABLE

_HEADS = {
    "benchmark": ("median", "spread", "samples"),
    "comparison": ("change", "rounds"),
    "claim": ("value", "samples"),
}
_SOME_FELL = "some of its other figures cannot be cited, and --all says why"


class _Figures(NamedTuple):
    table: str  # a key of _HEADS
    cells: list[str]


def listed(runs: Iterable[Run]) -> list[Run]:
    """Those that get a row. Several candidates are their members, and a suite comes before its."""
    every = (one for run in runs for one in run.with_members())
    return [one for one in every if not isinstance(one, Candidates)]


def of_runs(runs: list[Run], commits: Mapping[str, str]) -> Iterator[Table]:
    """One for each kind of row, with each remark once under it. `commits` go by the runs' names."""
    figures = [(run, _figures(run)) for run in runs]
    for title, heads in _HEADS.items():
        own = [(run, cells) for run, (table, cells) in figures if table == title]
        rows: list[list[Content]] = [
            [run.name, *cells, commits.get(run.name) or "-", run.result_cell] for run, cells in own
        ]
        if rows:
            foot = remarks.once_each((run.name, _remarks(run)) for run, _ in own)
            yield Table([title, *heads, "commit", "result"], rows, heads, foot)


def _figures(run: Run) -> _Figures:
    lead = run.lead
    count = f"{lead.samples:,}" if lead.samples else "-"
    if isinstance(run, Comparison | Suite):
        return _Figures("comparison", [run.change or "-", f"{run.rounds:,}" if run.rounds else "-"])
    if run.kind == "qualification":  # its outcome is a count of tasks, which tells a reader nothing
        return _Figures("claim", ["-", "-"])
    value = quantity(lead.value, lead.unit)
    if not isinstance(run, Recording):
        return _Figures("claim", [value, count])
    if run.statistic not in ("median", "value") and lead.value is not None:
        value += f" ({run.statistic})"
    return _Figures("benchmark", [value, run.spread, count])


def _remarks(run: Run) -> Iterator[remarks.Remark]:
    yield from run.remarks()
    # A comparison's own notes tell when load has spoiled its absolute times.
    if run.standing in CITABLE and not isinstance(run, Comparison | Suite):
        standings = {claim.standing for claim in run.claims.values()}
        if not standings <= {*CITABLE, "unmeasured"}:
            yield remarks.of("", _SOME_FELL)
