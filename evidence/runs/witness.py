"""A check of a device's arithmetic."""

from collections.abc import Mapping
from dataclasses import dataclass

from evidence.runs.record import Record
from evidence.runs.refusals import refusal_of
from evidence.runs.run import Evidence, Figure, speaker
from evidence_verify import Claim


@dataclass(frozen=True, kw_only=True, repr=False)
class WitnessRun(Figure):
    """Its lead is its verdict."""


def read(record: Record, claims: Mapping[str, Claim], evidence: Evidence) -> WitnessRun:
    lead = speaker(claims, ("verdict", "errors", "class", "bits"))
    refusal = refusal_of(evidence, lead)
    return WitnessRun(kind=record.kind, name=record.name, claims=claims, lead=lead, refusal=refusal)
