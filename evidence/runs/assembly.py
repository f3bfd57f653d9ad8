"""From records and audited claims to typed runs."""

from collections.abc import Collection, Iterable, Mapping
from itertools import compress

from evidence.runs import (
    candidates,
    comparison,
    measurement,
    qualification,
    referee,
    screening,
    shift,
    suite_records,
)
from evidence.runs.comparison import Comparison
from evidence.runs.inference import by_metric, is_step
from evidence.runs.record import Record
from evidence.runs.refusals import refusal_of
from evidence.runs.run import Evidence, Figure, MisfitError, Run
from evidence_verify import Claim


def runs_of(
    records: Iterable[Record], claims: Mapping[str, Claim], evidence: Evidence
) -> list[Run]:
    """Those that are no member of another. `claims` has each that the records list, by name.

    Every one of those is in some run: if a record does not fit its claims, each is a run alone.
    """
    found: dict[tuple[str, str], Run] = {}
    apart = (one for record in records for one in by_metric(record))
    for record in sorted(apart, key=_members_first):
        own = {part: claims[record.name_of(part)] for part in record.parts}
        try:
            run = _typed(record, own, found, evidence)
        except MisfitError:
            alone = [_alone(claim, evidence) for claim in own.values()]
        else:
            for member in run.with_members():
                loose = found.get((member.kind, member.name))
                if loose is not None and loose.lead == member.lead:
                    del found[member.kind, member.name]
            found[record.kind, record.name] = run
            alone = _untold(run, own.values(), evidence)
        found |= {(one.kind, one.name): one for one in alone}
    return list(found.values())


def retired(record: Record, claims: Mapping[str, Claim]) -> Run:
    own = {part: claims[record.name_of(part)] for part in record.parts}
    lead = own.get("median") or next(iter(own.values()))
    return Run(kind=record.kind, name=record.name, claims=own, lead=lead, retired=True)


def _untold(run: Run, claims: Collection[Claim], evidence: Evidence) -> list[Figure]:
    """Those that it left out, and any verdict worse than its outcome, so that none is hidden."""
    told = run.all_claims()
    left_out = [_alone(claim, evidence) for claim in claims if claim.name not in told]
    if run.outcome in ("failed", "void") or is_step(run.name):
        return left_out
    verdicts = (_alone(claim, evidence) for claim in claims if isinstance(claim.value, str))
    worse = ("failed", "undecided") if run else ("failed",)
    return [*left_out, *(one for one in verdicts if one.outcome in worse)]


def _members_first(record: Record) -> int:
    return 2 if record.kind in ("suite", "witness") else 1 if record.members else 0


def _typed(
    record: Record,
    own: Mapping[str, Claim],
    found: Mapping[tuple[str, str], Run],
    evidence: Evidence,
) -> Run:
    """Its members are among those that were `found` before it, by kind and name."""
    labels = [*record.members]
    if record.kind == "suite" and "verdict" in own:
        judged = suite_records.labels_of(record.name, evidence.entry(own["verdict"].id))
        is_shift = (
            isinstance(found.get(("comparison", record.name_of(k))), shift.Shift) for k in labels
        )
        labels = [*judged, *compress(labels, is_shift)] if judged else labels
    members = {
        label: member
        for label in labels
        if isinstance(member := found.get(("comparison", record.name_of(label))), Comparison)
    }
    match record.kind:
        case "measurement" | "import":
            return measurement.read(record, own, evidence)
        case "comparison" if members and "verdict" not in own:
            return candidates.read(record, own, members)
        case "comparison" if shift.fits(record):
            return shift.read(record, own, evidence)
        case "comparison":
            return comparison.read(record, own, evidence)
        case "suite":
            return referee.read(
                suite_records.read(record, own, members, evidence), record, found, evidence
            )
        case "qualification":
            return qualification.read(record, own, evidence)
        case "witness":
            return screening.read(record, own, found, evidence)
        case "claim":
            return _alone(own[""], evidence)


def _alone(claim: Claim, evidence: Evidence) -> Figure:
    refusal = refusal_of(evidence, claim)
    return Figure(kind="claim", name=claim.name, claims={"": claim}, lead=claim, refusal=refusal)
