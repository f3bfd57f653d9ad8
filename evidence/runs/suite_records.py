"""From a suite's record and claims to a `Suite`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from evidence.runs import comparison, inference, size
from evidence.runs.comparison import Comparison
from evidence.runs.record import Record
from evidence.runs.refusals import refusal_of
from evidence.runs.run import Evidence, MisfitError, speaker
from evidence.runs.shift import Shift
from evidence.runs.suite import Speedups, Suite
from evidence_verify import Claim
from evidence_verify.format.errors import InputError
from evidence_verify.ops.entry import Entry, method
from evidence_verify.ops.timing import suites
from evidence_verify.ops.timing.pairs import Gate
from evidence_verify.ops.timing.suites import Listing
from evidence_verify.report.results import CITABLE


def read(
    record: Record,
    claims: Mapping[str, Claim],
    members: Mapping[str, Comparison],
    evidence: Evidence,
) -> Suite:
    """Its benchmarks are those that its verdict was computed from, whatever the record lists."""
    if "verdict" not in claims:
        raise MisfitError
    verdict = evidence.entry(claims["verdict"].id)
    candidates = candidates_of(verdict)
    if verdict.value is not None and not candidates:
        raise MisfitError
    compared = {
        label: _member(record, label, series, members.get(label), evidence)
        for label, series in zip(labels_of(record.name, verdict), candidates, strict=True)
    }
    judging = [claims[part] for part in ("verdict", "gate", "ratio") if part in claims]
    fallen = [one for one in judging if one.standing not in {*CITABLE, "unmeasured"}]
    lead = fallen[0] if fallen else speaker(claims, ("ratio", "verdict"))
    # A member that fails a check of its own refuses the mean too, and is shown in its row.
    is_told = any(m.control_state == "failed" or m.same_output is False for m in compared.values())
    is_void = any(one.standing != "refused" or not is_told for one in fallen)
    common: dict[str, Any] = {"kind": record.kind, "name": record.name, "is_void": is_void}
    common |= {"lead": lead, "refusal": refusal_of(evidence, lead)}
    if candidates and lead.standing != "unverifiable":
        mean = suites.reading_of(candidates).mean_of(candidates)
        common |= {"verdict": mean.verdict, "rounds": mean.rounds}
        common |= {"ratio": mean.effect.ratio, "interval": mean.effect.interval}
        common |= {"control": mean.control.ratio, "control_interval": mean.control.interval}
    found: Suite
    if facts := next((given for given in verdict.inputs if given.role == suites.ROLE), None):
        found = _of_revisions(record, facts, compared, common, _sized(claims, facts, evidence))
        shifts = {
            k: x for k, x in members.items() if isinstance(x, Shift) and k not in found.members
        }
        found = replace(found, members={**found.members, **shifts})
    elif compared:
        found = _of_cases(compared, common)
    else:  # a case crashed, and its members are those that had been run
        found = _of_cases(members, common | {"is_void": True})
    gate = None if inference.is_step(record.name) else found.gate
    overtaken = (k for k, one in members.items() if not one and one is not found.members.get(k))
    return replace(found, claims={**found.claims, **claims}, gate=gate, overtaken=tuple(overtaken))


def _of_revisions(
    record: Record,
    facts: Entry,
    compared: Mapping[str, Comparison],
    common: dict[str, Any],
    sized: Gate | None,
) -> Suite:
    candidates = [one.judged for one in compared.values() if one.judged]
    try:
        listing = suites.listing_of(facts)
        suites.compared_in(listing, candidates)
    except InputError:
        raise MisfitError from None
    members = {
        one.benchmark: compared[one.benchmark]
        if one.status == "compared"
        else _not_compared(
            record, one, listing, common["lead"], is_gated=bool(listing.gate or sized)
        )
        for one in listing.benchmarks
    }
    gate = suites.reading_of(candidates).gate_of(listing, candidates) if listing.gate else None
    return Suite(**common, claims={}, members=members, listing=listing, gate=sized or gate)


def _sized(claims: Mapping[str, Claim], listing: Entry, evidence: Evidence) -> Gate | None:
    """Its gate, if that is on memory too."""
    given = evidence.entry(claims["gate"].id).operands if "gate" in claims else ()
    if not given or getattr(given[0].node, "op", None) != "size_suite_gate":
        return None
    return cast(Gate, given[0].value) if given[0].operands[0].id == listing.id else None


def _of_cases(cases: Mapping[str, Comparison], common: dict[str, Any]) -> Speedups:
    gate = size.worst(*(one.gate for one in cases.values()))
    claims = {f"{k}/{part}": c for k, one in cases.items() for part, c in one.claims.items()}
    return Speedups(**common, claims=claims, members=cases, gate=gate)


def candidates_of(verdict: Entry) -> Sequence[Entry]:
    """The series that a suite's verdict was computed from."""
    given = verdict.operands[0] if verdict.operands else None
    is_of_suite = given and getattr(given.node, "op", None) in (
        "suite_verdict",
        "totals_suite_verdict",
    )
    return given.operands if given and is_of_suite else ()


def labels_of(name: str, verdict: Entry) -> list[str]:
    return [_label(name, series) for series in candidates_of(verdict)]


def _label(suite: str, series: Entry) -> str:
    if "benchmark" in (how := method(series)):
        return str(how["benchmark"])
    return inference.case_of(suite, series)


def _member(
    record: Record, label: str, series: Entry, current: Comparison | None, evidence: Evidence
) -> Comparison:
    """If its name was measured again since, the suite keeps the comparison that it rests on."""
    if current is not None and current.judged and current.judged.id == series.id:
        return current
    own = Record("comparison", record.name_of(label), ("verdict",))
    for claim in reversed(evidence.attempts(own.name_of("verdict"))):
        judged = comparison.judged_by(evidence.entry(claim.id))
        if judged and judged.id == series.id:
            return comparison.read(own, {"verdict": claim}, evidence)
    raise MisfitError


def _not_compared(
    suite: Record, listed: suites.Listed, listing: Listing, lead: Claim, *, is_gated: bool
) -> Comparison:
    name = suite.name_of(listed.benchmark)
    nothing = Claim(
        id=lead.id,
        name=name,
        value=None,
        unit="",
        samples=0,
        source="declared",
        standing="unmeasured",
        reason=listed.why or listed.status,
        constants=(),
        notes=(),
    )
    gate = suites.gate_without_times(listed.status, listing) if is_gated else None
    return Comparison(
        kind="comparison", name=name, claims={}, lead=nothing, status=listed.status, time_gate=gate
    )
