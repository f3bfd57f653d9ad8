"""The table's rows. Each holds all the claims about one benchmark, and leads with one of them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from evidence.archive.reader import Reader
from evidence.archive.results import SIDE_FIGURES
from evidence.output.pages.charts import Chart, Charts, Shift
from evidence.output.trends import signed_percent
from evidence.text.display import quantity
from evidence_verify import Claim
from evidence_verify.format import nodes
from evidence_verify.format.text import percent
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.timing import comparison, paired, pairs
from evidence_verify.ops.witness.devices import DEVICES
from evidence_verify.ops.witness.verdicts import WITNESS
from evidence_verify.report.results import CITABLE

Kind = Literal["benchmark", "comparison", "qualification", "witness"]

# dashboard/src/words.ts has the same, and holds the page's table against them.
_STANDINGS = {
    "unverifiable": "Cannot be verified",
    "refused": "Refused by a check",
    "conflicted": "Branches conflict",
    "withdrawn": "Withdrawn",
    "unmeasured": "Not measured",
    "open": "No check failed",
}
_UNCHECKED = {
    "measured": "No checks asked for",
    "imported": "Imported as it was",
    "declared": "Declared, no samples",
}
_MIDDLES = ("median", "mean", "value", "estimate", "score")
_LEADS: dict[Kind, tuple[str, ...]] = {
    "benchmark": _MIDDLES,
    "comparison": ("ratio", "verdict"),
    "qualification": ("outcome",),
    "witness": ("verdict", "errors", "class", "bits"),
}
_VERDICTS = frozenset({"verdict", "comparison_verdict", "suite_verdict"})
_OF_COMPARISON = frozenset({"baseline", "candidate", "ratio", "speedup"})
_WORSE = frozenset({"slower", "failed", "harms", "mixed"})
_BETTER = frozenset({"faster", "helps"})


class Control(NamedTuple):
    """A comparison's baseline against its own rerun."""

    ratio: float
    interval: tuple[float, float] | None
    band: float
    state: str

    def __str__(self) -> str:
        return f"{signed_percent(self.ratio - 1)}, {self.state} (band ±{percent(self.band)})"


@dataclass(frozen=True, kw_only=True)
class Row:
    name: str
    kind: Kind
    lead: Claim
    claims: Sequence[Claim]
    interval: tuple[float, float] | None
    shift: Shift | None
    charts: Sequence[Chart]  # that of the lead's machine is the first
    control: Control | None
    attempts: int
    retired: bool

    @property
    def value(self) -> str:
        return quantity(self.lead.value, self.lead.unit)

    @property
    def ends(self) -> str:
        return " to ".join(quantity(end, self.lead.unit) for end in self.interval or ())

    @property
    def standing(self) -> str:
        return _STANDINGS.get(self.lead.standing) or _UNCHECKED[self.lead.source]


def of_claims(reader: Reader, claims: Sequence[Claim], charts: Charts) -> list[Row]:
    """The worst first."""
    entries = {claim.name: reader.entry(claim.id) for claim in claims}
    kinds, members = dict(_kinds(entries)), defaultdict(list)
    for claim in claims:
        members[_owner(claim.name, kinds)].append(claim)
    rows = [
        _row(reader, name, kinds.get(name, "benchmark"), some, charts)
        for name, some in members.items()
    ]
    return sorted(rows, key=_worst_first)


def _kinds(entries: Mapping[str, Entry]) -> Iterator[tuple[str, Kind]]:
    """The names that gather other claims. Of two kinds for one name, the later holds."""
    parts = [(*name.rpartition("/")[::2], entry) for name, entry in entries.items() if "/" in name]
    for stem, last, _ in parts:
        owner, _, side = stem.rpartition("/")
        if last in _MIDDLES and not (side in SIDE_FIGURES and f"{owner}/{last}" in entries):
            yield stem, "benchmark"
    for stem, last, entry in parts:
        op = getattr(entry.operands[0].node, "op", None) if entry.operands else None
        if last == "verdict" and op in _VERDICTS:
            yield stem, "comparison"
        elif op in WITNESS or op in DEVICES:
            yield stem, "witness"
    for stem, last, entry in parts:
        if last == "outcome" and any(given.role == "qualification" for given in entry.inputs):
            yield stem, "qualification"


def _owner(name: str, kinds: Mapping[str, Kind]) -> str:
    parts = name.split("/")
    above = [("/".join(parts[:n]), parts[n]) for n in range(1, len(parts))]
    for stem, below in above:
        kind = kinds.get(stem)
        if kind == "qualification" or (kind == "comparison" and below in _OF_COMPARISON):
            return stem
    if above and above[-1][0] in kinds:
        return above[-1][0]
    if len(above) > 1 and above[-2][0] in kinds:
        stem, below = above[-2]
        if below in SIDE_FIGURES or kinds[stem] == "witness":
            return stem
    return name


def _row(reader: Reader, name: str, kind: Kind, claims: list[Claim], charts: Charts) -> Row:
    parts = {claim.name.removeprefix(f"{name}/"): claim for claim in claims}
    leads = [parts[part] for part in _LEADS[kind] if part in parts] or claims
    lead = next((claim for claim in leads if claim.value is not None), leads[0])
    # A tool's own score goes before our median, since it may be a sum or a percentile of the run.
    if kind == "benchmark" and (score := parts.get("score")) and score.source == "declared":
        lead = score if score.value is not None else lead
    is_middle = lead.name.rpartition("/")[2] in (*_MIDDLES, "p50")
    drawn = charts.of(lead) if kind == "benchmark" and is_middle else []
    verdict = parts.get("verdict" if kind == "comparison" else "fit/verdict")
    return Row(
        name=name,
        kind=kind,
        lead=lead,
        claims=claims,
        interval=None,
        shift=drawn[0].shift() if drawn else _of_verdict(verdict, parts.get("gate"), lead),
        charts=drawn,
        control=_control(reader.entry(verdict.id)) if verdict and kind == "comparison" else None,
        attempts=len(set(reader.attempt_ids(lead.name))),
        retired=reader.is_retired(lead),
    )


def _of_verdict(verdict: Claim | None, gate: Claim | None, lead: Claim) -> Shift | None:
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


def _control(verdict: Entry) -> Control | None:
    judged = verdict.operands[0]
    if not isinstance(judged.node, nodes.Reduction) or judged.node.op == "suite_verdict":
        return None
    if verdict.value is None:
        return None
    if pairs.required(series := judged.inputs[0], comparison.CONTROL):
        found = comparison.analysis_of(series)
        return Control(*found.control, float(found.band), found.control_state)
    first = paired.analysis_of(series)
    return Control(*first.control, float(first.band), "held" if first.control_holds else "failed")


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
