"""Claims gathered into benchmarks, so that a table can give one row to each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from evidence.ledger.read import qualifications
from evidence.ledger.read.reader import Reader
from evidence.runs.inference import _BESIDE as SIDE_FIGURES
from evidence.runs.qualification import OUTCOME
from evidence_verify import Claim
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.witness.devices import DEVICES
from evidence_verify.ops.witness.verdicts import WITNESS

Kind = Literal["benchmark", "comparison", "qualification", "witness"]

MIDDLES = ("median", "mean", "value", "estimate", "score")
_LEADS: dict[Kind, tuple[str, ...]] = {
    "benchmark": MIDDLES,
    "comparison": ("ratio", "verdict"),
    "qualification": (OUTCOME,),
    "witness": ("verdict", "errors", "class", "bits"),
}
_VERDICTS = frozenset({"verdict", "comparison_verdict", "suite_verdict"})
_OF_COMPARISON = frozenset({"baseline", "candidate", "ratio", "speedup"})


@dataclass(frozen=True)
class Benchmark:
    """All the claims about one thing that was measured. A claim on its own is one too."""

    name: str
    kind: Kind
    claims: Sequence[Claim]

    @cached_property
    def parts(self) -> dict[str, Claim]:
        """The claims by the rest of their names, such as "median" or "user/median"."""
        return {claim.name.removeprefix(f"{self.name}/"): claim for claim in self.claims}

    @cached_property
    def lead(self) -> Claim:
        """The claim that speaks for it."""
        if (score := self.parts.get("score")) and _is_tools_score(score):
            return score
        leads = [self.parts[part] for part in _LEADS[self.kind] if part in self.parts]
        leads = leads or [*self.claims]
        return next((claim for claim in leads if claim.value is not None), leads[0])


def grouped(reader: Reader | None, claims: Iterable[Claim]) -> list[Benchmark]:
    """In the order of their first claims. Imported ones are all benchmarks, and need no reader."""
    named = {claim.name: claim for claim in claims}
    kinds, members = dict(_kinds(reader, named)), defaultdict(list)
    for name, claim in named.items():
        members[_owner(name, kinds)].append(claim)
    return [Benchmark(name, kinds.get(name, "benchmark"), some) for name, some in members.items()]


def foremost(claims: Mapping[str, Claim]) -> list[str]:
    """One name for each quantity, so also for those beside a benchmark, such as its CPU time."""
    by_stem = defaultdict(list)
    for name, claim in claims.items():
        stem, _, figure = name.rpartition("/")
        rank = MIDDLES.index(figure) if figure in MIDDLES else len(MIDDLES)
        by_stem[stem].append((claim.value is None, not _is_tools_score(claim), rank, name))
    return [min(found)[-1] for found in by_stem.values()]


def _is_tools_score(claim: Claim) -> bool:
    """That goes before our median, since it may be a sum or a percentile of the run."""
    is_score = claim.name.rpartition("/")[2] == "score"
    return is_score and claim.source == "declared" and claim.value is not None


def _kinds(reader: Reader | None, claims: Mapping[str, Claim]) -> Iterator[tuple[str, Kind]]:
    """The names that gather other claims. Of two kinds for one name, the later holds."""
    parts = [(*name.rpartition("/")[::2], claim) for name, claim in claims.items() if "/" in name]
    for stem, last, _ in parts:
        owner, _, side = stem.rpartition("/")
        if last in MIDDLES and not (side in SIDE_FIGURES and f"{owner}/{last}" in claims):
            yield stem, "benchmark"
    if reader is None:
        return
    for stem, last, claim in parts:
        op = _op(reader.entry(claim.id)) if last in _LEADS["witness"] else None
        if last == "verdict" and op in _VERDICTS:
            yield stem, "comparison"
        elif op in WITNESS or op in DEVICES:
            yield stem, "witness"
    for stem, last, claim in parts:
        if last == OUTCOME and qualifications.run_of(reader.entry(claim.id)):
            yield stem, "qualification"


def _op(claim: Entry) -> str | None:
    return getattr(claim.operands[0].node, "op", None) if claim.operands else None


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
