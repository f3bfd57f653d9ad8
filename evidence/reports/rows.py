"""The table's rows: each benchmark with its interval, its history and how it changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from evidence.ledger.read.reader import Reader
from evidence.reports.histories import Histories, History, Shift
from evidence.text.display import change, quantity
from evidence.views import benchmarks
from evidence.views.benchmarks import MIDDLES, Benchmark
from evidence_verify import Claim
from evidence_verify.format import nodes
from evidence_verify.format.text import percent
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.timing import comparison, paired
from evidence_verify.report.results import CITABLE, in_words

_MACHINES = 8
_WORSE = frozenset({"slower", "failed", "harms", "mixed"})
_BETTER = frozenset({"faster", "helps"})


class Control(NamedTuple):
    """A comparison's baseline against its own rerun."""

    ratio: float
    interval: tuple[float, float] | None
    band: float
    state: str

    def __str__(self) -> str:
        return f"{change(self.ratio)}, {self.state} (band ±{percent(self.band)})"


@dataclass(frozen=True, kw_only=True)
class Row(Benchmark):
    interval: tuple[float, float] | None
    shift: Shift | None
    histories: Sequence[History]  # that of the lead's machine is the first
    other_machines: int  # whose histories are left out
    control: Control | None
    attempts: int
    retired: bool

    @property
    def value(self) -> str:
        """That of a qualification's outcome only counts tasks, and is left out."""
        return quantity(None if self.kind == "qualification" else self.lead.value, self.lead.unit)

    @property
    def ends(self) -> str:
        return " to ".join(quantity(end, self.lead.unit) for end in self.interval or ())

    @property
    def standing(self) -> str:
        return in_words(self.lead)


def of_claims(reader: Reader, claims: Sequence[Claim], histories: Histories) -> list[Row]:
    """The worst first."""
    rows = (_row(reader, one, histories) for one in benchmarks.grouped(reader, claims))
    return sorted(rows, key=_worst_first)


def _row(reader: Reader, one: Benchmark, histories: Histories) -> Row:
    is_middle = one.lead.name.rpartition("/")[2] in (*MIDDLES, "p50")
    drawn = histories.of(one.lead) if one.kind == "benchmark" and is_middle else []
    return Row(
        one.name,
        one.kind,
        one.claims,
        interval=None if one.kind == "qualification" else reader.interval(one.lead),
        shift=drawn[0].shift(one.lead) if drawn else _of_verdict(one),
        histories=drawn[:_MACHINES],
        other_machines=len(drawn[_MACHINES:]),
        control=_control(reader.entry(one.lead.id)),
        attempts=len(reader.other_attempt_ids(one.lead)) + 1,
        retired=reader.is_retired(one.lead),
    )


def _of_verdict(one: Benchmark) -> Shift | None:
    verdict = one.parts.get("verdict" if one.kind == "comparison" else "fit/verdict")
    gate, lead = one.parts.get("gate"), one.lead
    if verdict is None or verdict.value is None:
        return None
    is_ratio = lead.name.endswith("/ratio") and isinstance(lead.value, float)
    size = float(lead.value or 0) - 1 if is_ratio else 0.0
    said = [verdict.value, *([gate.value] if gate else [])]
    words = "no clear change" if "gate-only" in verdict.note_codes else str(verdict.value)
    words += f", gate {gate.value}" if gate and gate.value else ""
    stands = verdict.standing in CITABLE
    if stands and _WORSE.intersection(said):
        return Shift(words, "worse", size)
    return Shift(words, "better" if stands and verdict.value in _BETTER else None, size)


def _control(lead: Entry) -> Control | None:
    """Of the comparison that a claim is the ratio of."""
    node = lead.operands[0].node if lead.operands else None
    if not isinstance(node, nodes.Reduction) or node.params.get("part", "ratio") != "ratio":
        return None
    series = lead.operands[0].inputs[0]
    if node.op == "comparison":
        found = comparison.analysis_of(series)
        return Control(*found.control, float(found.band), found.control_state)
    if node.op == "paired":
        first = paired.analysis_of(series)
        state = "held" if first.control_holds else "failed"
        return Control(*first.control, float(first.band), state)
    return None


def _worst_first(row: Row) -> tuple[bool, bool, bool, float, bool, str]:
    is_worse = bool(row.shift and row.shift.direction == "worse")
    return (
        row.retired,
        row.lead.standing not in ("unverifiable", "refused", "conflicted"),
        not is_worse,
        -abs(row.shift.slowdown) if row.shift and is_worse else 0,
        row.lead.standing not in CITABLE,
        row.name,
    )
