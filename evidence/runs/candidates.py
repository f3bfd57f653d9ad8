"""Several candidates that were compared with one baseline, in the same rounds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from evidence.runs.comparison import Comparison, explained, table_of, worst_first
from evidence.runs.inference import AGREEMENT, PAIRED, SIZED
from evidence.runs.record import Record
from evidence.runs.run import OUTCOMES, Outcome, Run, caveats_among
from evidence.text import remarks
from evidence.text.table import Table
from evidence_verify import Claim


@dataclass(frozen=True, kw_only=True, repr=False)
class Candidates(Run):
    """Its own claims are the baseline's. The worst candidate speaks for it."""

    members: Mapping[str, Comparison]

    @property
    def ranked(self) -> dict[str, Comparison]:
        """The worst first."""
        return _ranked(self.members)

    @property
    def outcome(self) -> Outcome:
        return next(iter(self.ranked.values())).outcome

    @property
    def exit_code(self) -> int:
        return self._exit_code_of_members()

    @property
    def result(self) -> str:
        label, worst = next(iter(self.ranked.items()))
        return worst.result if worst.ratio is None else f"{label}: {worst.result}"

    @property
    def caveats(self) -> list[str]:
        return caveats_among(self.ranked)

    @property
    def answer(self) -> str:
        label, worst = next(iter(self.ranked.items()))
        if worst.ratio is None or len(self.members) == 1:  # one crash ends the rounds of all
            return worst.answer
        which = f"That is {label}, the worst of {len(self.members)} candidates."
        return self._with_caveats(f"{worst.finding} {which}")

    def details(self) -> Iterator[str]:
        yield from self.table().lines()
        for label in explained(self.members):
            yield from self.members[label].why_lines(label)
        yield from dict.fromkeys(line for one in self.ranked.values() for line in one.advice)
        yield from remarks.once_each((label, one.remarks()) for label, one in self.ranked.items())

    def table(self) -> Table:
        return table_of(self.ranked, "candidate")

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"comparisons": [m.to_json() for m in self.members.values()]}


def read(
    record: Record, claims: Mapping[str, Claim], members: Mapping[str, Comparison]
) -> Candidates:
    """Each member gets the parts that a lone candidate has, such as "baseline/median"."""

    def whole(member: Comparison) -> Comparison:
        own = member.claims.items()
        shared = (*PAIRED, *SIZED, AGREEMENT)
        parts = {p if p in shared else f"candidate/{p}": claim for p, claim in own}
        return replace(member, claims={**claims, **parts})

    members = {label: whole(member) for label, member in members.items()}
    worst = next(iter(_ranked(members).values()))
    return Candidates(
        kind=record.kind,
        name=record.name,
        claims=claims,
        lead=worst.lead,
        refusal=worst.refusal,
        members=members,
    )


def _ranked(members: Mapping[str, Comparison]) -> dict[str, Comparison]:
    def rank(label: str) -> tuple[int, tuple[int, float]]:
        return OUTCOMES.index(members[label].outcome), worst_first(members[label])

    return {label: members[label] for label in sorted(members, key=rank)}
