"""What all runs have in common, and the simplest of them: a claim on its own."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Protocol

from evidence.runs.record import Kind
from evidence.text import refusals, remarks
from evidence.text.answers import Answer
from evidence.text.display import quantity, sentence, shortened
from evidence.text.refusals import Refusal
from evidence.text.table import Cell, Table
from evidence_verify import Claim
from evidence_verify.ops.entry import Entry
from evidence_verify.report.notes import Note
from evidence_verify.report.results import CITABLE, Standing

# The worst first. "void": it has no result that can be cited. "measured": it has one, and was held
# to no limit.
Outcome = Literal["failed", "void", "undecided", "passed", "measured"]
OUTCOMES: tuple[Outcome, ...] = ("failed", "void", "undecided", "passed", "measured")
EXIT_CODES: Mapping[Outcome, int] = {"failed": 3, "undecided": 4}
_FAILURES = ("failed", "wrong", "disagrees")
_STYLES = {"failed": "bold red", "void": "red", "undecided": "yellow", "passed": "green"}


class Check(Protocol):
    @property
    def op(self) -> str: ...

    @property
    def detail(self) -> Note | None: ...


class Evidence(Protocol):
    """As much of an audited ledger as it takes to read a run."""

    def entry(self, node_id: str) -> Entry: ...

    def failed_checks(self, entry: Entry) -> Iterable[Check]: ...

    def attempts(self, name: str) -> Sequence[Claim]: ...


@dataclass(frozen=True, kw_only=True, repr=False)
class Run(Answer):
    """`claims` go by their parts, and `members` by their labels.

    `lead` is the claim that speaks for the run, and `refusal` the check that it failed, if any.
    """

    kind: Kind
    name: str
    claims: Mapping[str, Claim]
    lead: Claim
    refusal: Refusal | None = field(default=None, compare=False)
    members: Mapping[str, "Run"] = field(default_factory=dict)
    retired: bool = False
    context: Sequence[str] = field(default=(), compare=False)

    @property
    def standing(self) -> Standing:
        return self.lead.standing

    @property
    def reason(self) -> str | None:
        return self.lead.reason

    @property
    def outcome(self) -> Outcome:
        return "measured" if self.standing in CITABLE else "void"

    @property
    def exit_code(self) -> int:
        return EXIT_CODES.get(self.outcome, 0)

    def _exit_code_of_members(self) -> int:
        """A crash goes before a failed gate, and that before an undecided one."""
        return min(filter(None, (one.exit_code for one in self.members.values())), default=0)

    def __bool__(self) -> bool:
        return self.outcome in ("passed", "measured")

    @property
    def result(self) -> str:
        """The answer in a few words, for a row of a table."""
        return "retired" if self.retired else refusals.label(self.lead, self.refusal)

    @property
    def result_cell(self) -> Cell:
        if self.caveats:
            style = _STYLES["failed" if self.outcome == "failed" else "undecided"]
            return Cell(f"{self.result}, with a caveat", style)
        return Cell(self.result, _STYLES.get(self.outcome, ""))

    @property
    def caveats(self) -> list[str]:
        """Why it may not have measured what was meant. They are part of its answer."""
        return remarks.caveats(self.lead) if self.standing in CITABLE else []

    @property
    def has_caveat(self) -> bool:
        return bool(self.caveats)

    def _with_caveats(self, answer: str) -> str:
        if not (caveats := self.caveats):
            return answer
        return f"{answer} But {'. Also, '.join(caveats)}."

    @property
    def answer(self) -> str:
        if self.standing not in CITABLE:
            return self.why_void
        return self._with_caveats(f"{quantity(self.lead.value, self.lead.unit)}, {self.result}.")

    @property
    def why_void(self) -> str:
        """The answer of any run whose lead cannot be cited."""
        if self.retired:
            return sentence(str(self.reason))
        words = sentence(refusals.trouble(self.lead, self.refusal))
        is_disputed = any(claim.value == "disagrees" for claim in self.claims.values())
        if is_disputed and self.refusal and self.refusal.cause != "judge-disagrees":
            return f"{words} An outside judge disagrees too."
        return words

    def remarks(self) -> list[remarks.Remark]:
        """What must be said wherever it is shown."""
        return list(remarks.on(self.lead, self.refusal))

    def details(self) -> Iterator[str]:
        if self.refusal:
            yield f"{sentence(refusals.CONSEQUENCE)} {self.refusal.remedy}"
        yield from self._further_remarks()

    def _further_remarks(self) -> Iterator[str]:
        """Those that the answer has not made."""
        told = self.caveats
        for one in self.remarks():
            if one.code != self.standing and one.words not in told:
                yield one.line()

    def table(self) -> Table:
        rows = [
            [claim.name, quantity(claim.value, claim.unit), refusals.label(claim, None)]
            for claim in self.claims.values()
        ]
        return Table(["claim", "value", "result"], rows, numbers=["value"])

    def with_members(self) -> Iterator["Run"]:
        """Itself, and then each of its members."""
        yield self
        for member in self.members.values():
            yield from member.with_members()

    def all_claims(self) -> dict[str, Claim]:
        """Its own and its members', by their whole names."""
        return {claim.name: claim for run in self.with_members() for claim in run.claims.values()}

    def summary(self) -> dict[str, Any]:
        """What the JSON of every run has."""
        return {
            "kind": self.kind,
            "name": self.name,
            "answer": self.answer,
            "outcome": self.outcome,
            "result": self.result,
            "exit_code": self.exit_code,
            "standing": self.standing,
            "reason": self.reason,
            "members": {label: member.summary() for label, member in self.members.items()},
        }

    def to_json(self) -> dict[str, Any]:
        found = {key: value for key, value in self.summary().items() if key != "members"}
        claims = {part: asdict(one) for part, one in self.claims.items()}
        return found | {"caveats": self.caveats, "claims": claims}

    def __repr__(self) -> str:
        """A failed `assert` shows this."""
        return f"<{type(self).__name__} {self.name!r}: {self.answer}>"


@dataclass(frozen=True, kw_only=True, repr=False)
class Figure(Run):
    """A claim that no run lists, so that nothing can be hidden by leaving it out."""

    @property
    def outcome(self) -> Outcome:
        if self.standing in (*CITABLE, "refused") and self.lead.value in _FAILURES:
            return "failed"
        if self.standing in CITABLE and self.lead.value in ("undecided", "uninformative"):
            return "undecided"
        return super().outcome

    @property
    def result(self) -> str:
        """A word that is a verdict goes before the standing, which would say "checks passed"."""
        if self.standing in CITABLE and isinstance(self.lead.value, str):
            return self.lead.value
        return super().result

    @property
    def answer(self) -> str:
        if self.standing in CITABLE and isinstance(self.lead.value, str):
            return self._with_caveats(sentence(self.lead.value))
        return super().answer


def caveats_among(members: Mapping[str, Run]) -> list[str]:
    """What holds for all of them, and the first of the others under its label."""
    said = {label: one.caveats for label, one in members.items()}
    every = dict.fromkeys(words for caveats in said.values() for words in caveats)
    shared = [words for words in every if all(words in caveats for caveats in said.values())]
    labels = [label for label, caveats in said.items() if caveats and {*caveats} != {*shared}]
    if not labels:
        return shared
    own = [words for words in said[labels[0]] if words not in shared]
    found = [*shared, f"in {shortened(labels[0])}, {own[0]}", *own[1:]]
    if more := len(labels) - 1:
        found.append(f"{more:,} more {'has' if more == 1 else 'have'} a caveat")
    return found


class MisfitError(Exception):
    """The claims are not those of such a run as the record says."""


def speaker(claims: Mapping[str, Claim], parts: Sequence[str]) -> Claim:
    """The first of these parts that has a value; failing that, the first that is there at all."""
    found = [claims[part] for part in parts if part in claims] or [*claims.values()]
    return next((claim for claim in found if claim.value is not None), found[0])
