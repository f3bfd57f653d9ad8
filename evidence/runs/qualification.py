"""A machine that was held to a plan's contracts."""

from collections.abc import Mapping
from dataclasses import dataclass

from evidence.runs.record import Record
from evidence.runs.run import Evidence, MisfitError, Outcome, Run
from evidence_verify import Claim


@dataclass(frozen=True, kw_only=True, repr=False)
class QualificationRun(Run):
    """The standing of its lead is its outcome."""

    @property
    def outcome(self) -> Outcome:
        return "passed" if self.standing == "open" else "failed"


def read(record: Record, claims: Mapping[str, Claim], evidence: Evidence) -> QualificationRun:
    if "outcome" not in claims:
        raise MisfitError
    return QualificationRun(
        kind=record.kind, name=record.name, claims=claims, lead=claims["outcome"]
    )
