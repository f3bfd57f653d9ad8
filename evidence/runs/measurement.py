"""One thing that was measured, here or by another tool."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from evidence.runs import points
from evidence.runs.calls import checked_in
from evidence.runs.handles import Series
from evidence.runs.inference import MIDDLES
from evidence.runs.record import Record
from evidence.runs.refusals import refusal_of
from evidence.runs.run import Evidence, Outcome, Run, speaker
from evidence.text.display import quantity, sentence, spread
from evidence_verify import Claim
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import counted
from evidence_verify.ops.entry import behind
from evidence_verify.report.results import CITABLE


@dataclass(frozen=True, kw_only=True, repr=False)
class Recording(Run):
    """A series and the usual claims about it, by statistic: `claims["median"]`.

    It has `crashed` if the work itself failed, so that there were no samples to judge.
    A point of a paired history has a `reach`: half of its 95 % interval, in logarithms.
    """

    samples: Series | None = field(default=None, compare=False)
    crashed: bool = False
    checked: int = 0  # timed calls whose output was tested
    reach: float | None = None

    @property
    def result(self) -> str:
        """Load slows both sides of a pair, so it has no check for that to pass."""
        is_paired = self.reach is not None and self.standing == "unchecked" and not self.retired
        return "paired" if is_paired else super().result

    @property
    def series(self) -> Series:
        if self.samples is None:
            raise InputError(f"{self.name!r} has no samples: see its `answer`")
        return self.samples

    @property
    def statistic(self) -> str:
        """The part that its lead plays, such as "median"."""
        return next(part for part, claim in self.claims.items() if claim is self.lead)

    @property
    def spread(self) -> str:
        """As a share of the middle: the median absolute deviation, or else the standard one."""
        if self.reach is not None:
            return f"±{math.expm1(self.reach) * 100:.1f} % (interval)"
        lead = self.lead
        for part, mark in (("mad", ""), ("stdev", " (sd)")):
            claim = self.claims.get(part)
            # A figure of another run, or one that was withdrawn alone, says nothing of this one.
            is_alike = claim and (claim.samples, claim.standing) == (lead.samples, lead.standing)
            if claim and is_alike and lead.samples != 1 and None not in (claim.value, lead.value):
                return spread(claim, lead) + mark
        return "-"

    @property
    def outcome(self) -> Outcome:
        is_wrong = self.refusal and self.refusal.cause == "output-rejected"
        return "failed" if is_wrong else super().outcome

    @property
    def exit_code(self) -> int:
        return 1 if self.crashed else super().exit_code

    @property
    def answer(self) -> str:
        return self._with_caveats(self.finding)

    @property
    def finding(self) -> str:
        """Its answer, without the caveats."""
        if self.standing not in CITABLE:
            return self.why_void
        return sentence(f"{self._figures()}, {self.result}")

    def details(self) -> Iterator[str]:
        if self.lead.value is not None:
            if self.standing not in CITABLE:
                yield self._figures()
            yield from self.beside()
        if self.checked:
            yield f"The output was checked in {counted(self.checked, 'timed call')}."
        yield from super().details()

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"checked": self.checked}

    def shown(self, part: str) -> str | None:
        """A figure with its unit, if it has a value."""
        claim = self.claims.get(part)
        return quantity(claim.value, claim.unit) if claim and claim.value is not None else None

    def _figures(self) -> str:
        words = f"{self.statistic} {self.shown(self.statistic)}"
        if self.spread != "-":
            words += f", spread {self.spread}"
        if self.shown("min") and self.shown("max"):
            words += f", from {self.shown('min')} to {self.shown('max')}"
        if self.lead.samples:
            words += f"; {counted(self.lead.samples, 'sample')}"
        return words

    def beside(self) -> Iterator[str]:
        """Its other figures: the rate, the CPU times and the memory."""
        if rate := self.shown("rate"):
            yield f"rate {rate}"
        said = []
        if self.shown("user/mean"):
            said.append(f"mean user {self.shown('user/mean')}, system {self.shown('system/mean')}")
        if memory := self.shown("memory/max"):
            said.append(f"peak memory {memory}")
        elif said and "memory/max" in self.claims:
            said.append(str(self.claims["memory/max"].reason))
        if said:
            yield "; ".join(said)


def read(record: Record, claims: Mapping[str, Claim], evidence: Evidence) -> Recording:
    lead = claims.get("score")
    # A tool's own score goes before our median, since it may be a sum or a percentile of the run.
    if not (lead and lead.source == "declared" and lead.value is not None):
        lead = speaker(claims, MIDDLES)
    entry = evidence.entry(lead.id)
    sources = [one for one in behind([entry], values_only=True) if one.load]
    if record.kind == "measurement" and "rate" in claims and claims["rate"].value is not None:
        rated = {one.id for one in behind([evidence.entry(claims["rate"].id)], values_only=True)}
        if not rated.issuperset(one.id for one in sources):  # an earlier run left it
            claims = {part: claim for part, claim in claims.items() if part != "rate"}
    point = points.series_of(entry)
    return Recording(
        kind=record.kind,
        name=record.name,
        claims=claims,
        lead=lead,
        refusal=refusal_of(evidence, lead),
        samples=Series(sources[0], None) if len(sources) == 1 else None,
        crashed=lead.standing == "unmeasured" and not entry.inputs,
        checked=sum(map(checked_in, sources)),
        reach=points.reach_of(point.values) if point else None,
    )
