"""One row for each benchmark or comparison, as `show` and `import` list them."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from evidence.ledger.read.reader import Reader
from evidence.ledger.read.refusals import refusal_of
from evidence.text import remarks
from evidence.text.display import change, quantity, spread
from evidence.text.refusals import GATES, Refusal
from evidence.text.terminal import standing, text
from evidence.views.benchmarks import MIDDLES, Benchmark
from evidence_verify import Claim
from evidence_verify.report.results import CITABLE

_HEADS = {
    "benchmark": ("median", "spread", "samples"),
    "comparison": ("change", "interval", "rounds"),
    "result": ("value", "samples"),
}
_GATE_STYLES = {"failed": "bold red", "undecided": "yellow", "passed": "green"}
_SOME_FELL = "some of its other figures cannot be cited, and --all says why"
_VERDICTS = {"inconclusive": "no clear change"}


class Row(NamedTuple):
    table: str  # a key of _HEADS
    name: str
    figures: list[str]
    commit: str
    standing: Text
    remarks: list[remarks.Remark]


def row(benchmark: Benchmark, commit: str, refusal: Refusal | None = None) -> Row:
    """`refusal` is that of the claim which leads it."""
    lead, name = benchmark.lead, benchmark.name
    part, count = lead.name.removeprefix(f"{name}/"), f"{lead.samples:,}" if lead.samples else "-"
    said = [one for one in remarks.on(lead, refusal) if one.code not in remarks.ROUTINE]
    stands, value = standing(lead, refusal), quantity(lead.value, lead.unit)
    # A comparison's own notes tell when load has spoiled its absolute times.
    if benchmark.kind != "comparison" and lead.standing in CITABLE:
        others = (c for c in benchmark.claims if c.standing not in {*CITABLE, "unmeasured"})
        said += [remarks.Remark("", _SOME_FELL, _SOME_FELL)] * any(others)
    if benchmark.kind == "comparison":
        ratio, low, high = (_number(benchmark, p) for p in ("ratio", "ratio/low", "ratio/high"))
        ends = f"{change(low)} to {change(high)}" if low and high else "-"
        figures = [change(ratio) if ratio else "-", ends, count]
        return Row("comparison", name, figures, commit, _verdict(benchmark) or stands, said)
    if benchmark.kind == "benchmark" and part in MIDDLES and lead.name != name:
        value += f" ({part})" * (part not in ("median", "value") and lead.value is not None)
        return Row("benchmark", name, [value, _spread(benchmark), count], commit, stands, said)
    if benchmark.kind == "qualification":  # its outcome is a count, which tells a reader nothing
        value = "nothing against it" if lead.standing == "open" else "-"
        return Row("result", name, [value, "-"], commit, stands, said)
    return Row("result", lead.name, [value, count], commit, stands, said)


def rows(reader: Reader, benchmarks: Sequence[Benchmark]) -> list[Row]:
    return [row(one, _commit(reader, one.lead), refusal_of(reader, one.lead)) for one in benchmarks]


def tables(every: Sequence[Row], *, foot: bool = True) -> RenderableType:
    """A table for each kind of row, and under them each remark once."""
    parts: list[RenderableType] = []
    for title, heads in _HEADS.items():
        if own := [one for one in every if one.table == title]:
            parts += [Text()] * bool(parts) + [_table(title, heads, own)]
    said = remarks.once_each((one.name, one.remarks) for one in every if foot)
    return Group(*parts, *[Text()] * bool(said), *map(text, said))


def _table(title: str, heads: Sequence[str], own: Sequence[Row]) -> Table:
    table = Table(
        Column(title, overflow="fold"),
        *(Column(head, justify="right", overflow="fold") for head in heads),
        Column("commit", overflow="fold"),
        Column("standing", overflow="fold"),
        box=None,
        pad_edge=False,
    )
    for one in own:
        table.add_row(*map(text, [one.name, *one.figures, one.commit or "-"]), one.standing)
    return table


def _commit(reader: Reader, claim: Claim) -> str:
    commits = {one.short for one in reader.subjects(claim) if one.commit}
    return f"{len(commits)} commits" if len(commits) > 1 else "".join(commits)


def _number(benchmark: Benchmark, part: str) -> float | None:
    claim = benchmark.parts.get(part)
    return claim.value if claim and isinstance(claim.value, float) else None


def _spread(benchmark: Benchmark) -> str:
    """As a share of the middle: the median absolute deviation, or else the standard deviation."""
    lead = benchmark.lead
    for part, mark in (("mad", ""), ("stdev", " (sd)")):
        claim = benchmark.parts.get(part)
        # A figure of another run, or one that was withdrawn alone, says nothing of this one.
        is_alike = claim and (claim.samples, claim.standing) == (lead.samples, lead.standing)
        if claim and is_alike and lead.samples != 1 and None not in (claim.value, lead.value):
            return spread(claim, lead) + mark
    return "-"


def _verdict(comparison: Benchmark) -> Text | None:
    """What it found, if that stands."""
    gate, verdict = (comparison.parts.get(part) for part in ("gate", "verdict"))
    if comparison.lead.standing not in {*CITABLE, "unmeasured"}:
        return None
    if gate and gate.standing in CITABLE and gate.value in GATES:
        return text(GATES[str(gate.value)], _GATE_STYLES[str(gate.value)])
    if verdict and verdict.standing in CITABLE:
        return text(_VERDICTS.get(str(verdict.value), str(verdict.value)))
    return None
