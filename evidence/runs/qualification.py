"""A machine that was held to a plan's contracts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from evidence.runs.inference import QUALIFICATION, labels_between
from evidence.runs.record import Record
from evidence.runs.run import Evidence, MisfitError, Outcome, Run
from evidence.text.display import quantity, sentence, share
from evidence.text.remarks import loosened
from evidence.text.table import Table
from evidence_verify import Claim
from evidence_verify.format.text import counted
from evidence_verify.ops.entry import Entry
from evidence_verify.report.results import CITABLE

ATTEMPT = "attempt"  # claimed when a run begins
OUTCOME = "outcome"  # claimed when it ends
CONCLUSION = "conclusion"  # the role of the facts that an outcome has as an input
DIRECT = "direct"  # the path that goes through no candidate
CANDIDATE = "candidate"  # the path of a plan's only candidate
_SHOWN = 12  # further reasons
_VERDICTS = {
    "helps": "helps",
    "harms": "does harm",
    "mixed": "helps in some ways, and harms in others",
    "no gain": "brings nothing",
}


class Conclusion(BaseModel):
    """`judged` is the path whose contracts decided. `accounts` says who gained, by candidate."""

    reasons: list[str] = []
    remarks: list[str] = []
    accounts: dict[str, str] = {}
    judged: str = DIRECT

    @classmethod
    def of(cls, outcome: Entry) -> "Conclusion":
        try:
            return cls.model_validate(_facts(outcome, CONCLUSION))
        except ValidationError:
            return cls()


class Stream(NamedTuple):
    """On the path that was judged, in its worst run. Times are in seconds."""

    name: str
    deadline: float | None
    p95: float | None
    misses: float | None


@dataclass(frozen=True, kw_only=True, repr=False)
class QualificationRun(Run):
    """The standing of its lead is its outcome. `verdicts` go by the candidates' paths."""

    is_finished: bool
    conclusion: Conclusion
    streams: Sequence[Stream]
    verdicts: Mapping[str, Claim]

    @property
    def outcome(self) -> Outcome:
        if not self.is_finished:
            return "undecided"
        if self.standing == "refused":
            return "failed"
        return "passed" if self.standing == "open" else "void"

    @property
    def reasons(self) -> tuple[str, ...]:
        """Why it did not pass."""
        if self.outcome == "failed" and self.conclusion.reasons:
            return tuple(self.conclusion.reasons)
        return (self.reason,) if self.reason else ()

    @property
    def way(self) -> str:
        """Words to follow "held", if the contracts needed a candidate."""
        judged = self.conclusion.judged
        return "" if judged == DIRECT else f" through {candidate_name(judged)}"

    @property
    def result(self) -> str:
        if self.outcome == "passed":
            return f"passed: {counted(len(self.streams), 'deadline')} held"
        if self.outcome == "void":
            return super().result
        return "failed" if self.is_finished else "unfinished"

    @property
    def answer(self) -> str:
        if not self.is_finished:
            return "Undecided: it has not finished, and `evidence qualify` goes on with it."
        if self.outcome == "void":
            return self.why_void
        looser = loosened(self.claims.values())
        terms = f", with {looser}" if looser else ""
        if self.outcome == "failed":
            return f"Failed{terms}: {self.reasons[0]}."
        count = len(self.streams)
        held = {1: "The deadline", 2: "Both deadlines"}.get(count, f"All {count} deadlines")
        return f"{held} held{self.way} in these runs{terms}{self._closest()}."

    def candidates(self) -> Iterator[str]:
        """A sentence on each."""
        if not self.verdicts:
            yield "There is no candidate, so whether one would help is an open question."
        for path, claim in self.verdicts.items():
            subject = candidate_name(path)
            if claim.standing not in CITABLE:
                yield sentence(f"{subject} has no verdict: {claim.reason}")
                continue
            words = sentence(f"{subject} {_VERDICTS.get(str(claim.value), claim.value)}")
            account = self.conclusion.accounts.get(path)
            yield f"{words} {sentence(account)}" if account else words

    def findings(self) -> Iterator[str]:
        """What its conclusion says beside the answer and the `candidates`."""
        further = self.reasons[1:]
        yield from (f"It also failed: {reason}." for reason in further[:_SHOWN])
        if further[_SHOWN:]:
            yield f"It failed for {counted(len(further) - _SHOWN, 'more reason')}."
        accounts = tuple(self.conclusion.accounts.values())  # each is stored as a remark too
        yield from (f"{one}." for one in self.conclusion.remarks if not one.endswith(accounts))

    def details(self) -> Iterator[str]:
        if self.is_finished:
            yield from self.candidates()
            yield from self.table().lines()
            yield from self.findings()

    def table(self) -> Table:
        head = ["stream", "deadline", "worst p95", "missed"]
        rows = [
            [name, _time(deadline), _time(p95), "-" if misses is None else share(misses)]
            for name, deadline, p95, misses in self.streams
        ]
        return Table(head, rows, head[1:])

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"reasons": list(self.reasons)}

    def _closest(self) -> str:
        timed = [one for one in self.streams if one.p95 and one.deadline]
        if not timed:
            return ""
        closest = max(timed, key=lambda one: (one.p95 or 0) / (one.deadline or 1))
        figures = f"a p95 of {_time(closest.p95)} against {_time(closest.deadline)}"
        if len(self.streams) == 1:
            return f"; {closest.name} had {figures}"
        return f"; the closest was {closest.name}, with {figures}"


def candidate_name(path: str) -> str:
    return "the candidate" if path == CANDIDATE else f"the candidate {path}"


def citable_number(claim: Claim | None) -> float | None:
    if claim and claim.standing in CITABLE and isinstance(claim.value, float):
        return claim.value
    return None


def read(record: Record, claims: Mapping[str, Claim], evidence: Evidence) -> QualificationRun:
    """While a run is unfinished, the current outcome is that of the run before it, or none."""
    marks = [claims[part] for part in (OUTCOME, ATTEMPT) if part in claims]
    if not marks:
        raise MisfitError
    ended, begun = (_facts(evidence.entry(one.id), QUALIFICATION) for one in (marks[0], marks[-1]))
    is_finished = OUTCOME in claims and claims[OUTCOME].value is not None and ended == begun
    lead = marks[0] if is_finished else marks[-1]
    conclusion = Conclusion.of(evidence.entry(lead.id))
    # The claims of earlier plans stay current, as unmeasured ones.
    listed = begun.get("claims")
    planned = [x for x in map(str, listed) if x in claims] if isinstance(listed, list) else claims
    names = labels_between(planned, "contract/", "/deadline") if is_finished else []
    verdicts = {x: claims[f"fit/{x}/verdict"] for x in labels_between(planned, "fit/", "/verdict")}
    if "fit/verdict" in planned and labels_between(planned, f"margin/{CANDIDATE}/", "/misses"):
        verdicts[CANDIDATE] = claims["fit/verdict"]
    return QualificationRun(
        kind=record.kind,
        name=record.name,
        claims=claims,
        lead=lead,
        is_finished=is_finished,
        conclusion=conclusion,
        streams=[_stream(name, conclusion.judged, claims) for name in names],
        verdicts=verdicts if is_finished else {},
    )


def _stream(name: str, path: str, claims: Mapping[str, Claim]) -> Stream:
    fit = f"fit/{path}/{name}"
    parts = (f"contract/{name}/deadline", f"{fit}/latency/p95/max", f"{fit}/misses/max")
    return Stream(name, *(citable_number(claims.get(part)) for part in parts))


def _facts(claim: Entry, role: str) -> dict[str, Any]:
    return next((getattr(one.node, "facts", {}) for one in claim.inputs if one.role == role), {})


def _time(seconds: float | None) -> str:
    return "-" if seconds is None else quantity(float(f"{seconds:.3g}"), "s")
