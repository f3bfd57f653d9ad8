"""A suite's latest run, as an audited ledger has it. Every figure comes from the samples."""

from dataclasses import dataclass
from fractions import Fraction

from evidence.ledger.read.reader import Reader
from evidence.runs import resolution
from evidence.text.names import did_you_mean
from evidence_verify.format.errors import InputError, VerificationError
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.timing import comparison, suites
from evidence_verify.ops.timing.comparison import Analysis
from evidence_verify.ops.timing.pairs import Gate, Verdict
from evidence_verify.report.notes import LOOSENED
from evidence_verify.report.results import CITABLE


@dataclass(frozen=True, kw_only=True)
class Row:
    benchmark: str
    status: suites.Status
    why: str
    gate: Gate | None  # None: it has no say in the gate
    analysis: Analysis | None = None  # only if it was compared, as are the rest
    rounds: int = 0
    seconds: float = 0.0
    interrupted: bool = False
    medians: tuple[float, float] | None = None  # wall times, unless a guard refused them

    @property
    def verdict(self) -> Verdict | None:
        return self.analysis.verdict if self.analysis else None

    @property
    def seconds_needed(self) -> float:
        assert self.analysis
        return resolution.seconds_needed(self.analysis, self.seconds)


@dataclass(frozen=True, kw_only=True)
class Suite:
    name: str
    listing: suites.Listing
    rows: list[Row]
    gate: Gate | None
    mean: suites.Mean | None
    notes: list[str]  # what was loosened

    @property
    def limit(self) -> Fraction | None:
        return Fraction(*self.listing.gate) if self.listing.gate else None

    @property
    def exit_code(self) -> int:
        if self.gate is None:  # as for a command that fails
            return int(any(row.status in suites.FAILING for row in self.rows))
        return {"passed": 0, "failed": 3, "undecided": 4}[self.gate]


def read(reader: Reader, name: str) -> Suite:
    claims = reader.latest("claims", f"{name}/verdict")
    facts = [given for claim in claims for given in claim.inputs if given.role == suites.ROLE]
    if len(claims) != 1 or len(facts) != 1:
        known = {one.removesuffix("/verdict") for one in reader.names if one.endswith("/verdict")}
        raise InputError(
            f"the ledger has no single run of a suite named {name!r}: give the --name that "
            f"`evidence compare --pytest` had{did_you_mean(name, known - {name}, 1)}"
        )
    verdict, listing = claims[0], suites.listing_of(facts[0])
    candidates = verdict.inputs[0].operands if verdict.value is not None else ()
    compared = suites.compared_in(listing, candidates)
    rows = []
    for one in listing.benchmarks:
        if series := compared.get(one.benchmark):
            rows.append(_compared(reader, f"{name}/{one.benchmark}", one, series))
        else:
            gate = suites.gate_without_times(one.status, listing) if listing.gate else None
            rows.append(Row(benchmark=one.benchmark, status=one.status, why=one.why, gate=gate))
    # A failed control refuses its benchmark and the mean, and is shown as such. Nothing else may.
    expected = any(row.analysis and row.analysis.control_state == "failed" for row in rows)
    claim = reader.claim(verdict.id)
    if claim.standing not in {*CITABLE, "unmeasured", *["refused"] * expected}:
        raise VerificationError(f"the run of {name!r} is {claim.standing}: {claim.reason}")
    notes = zip(claim.note_codes, claim.notes, strict=True)
    return Suite(
        name=name,
        listing=listing,
        rows=rows,
        gate=suites.gate_of(listing, candidates) if listing.gate else None,
        mean=suites.mean_of(candidates) if claim.standing in CITABLE else None,
        notes=[words for code, words in notes if code in LOOSENED],
    )


def _compared(reader: Reader, name: str, listed: suites.Listed, series: Entry) -> Row:
    found = comparison.analysis_of(series)
    said = (getattr(given.node, "facts", {}) for given in series.inputs if given.role == "rounds")
    rounds = next(said)
    seconds = rounds.get("seconds")
    claims = [reader.current(f"{name}/{side}/median") for side in ("baseline", "candidate")]
    medians = None
    match [
        claim.value for claim in claims if claim and claim.standing in CITABLE and claim.unit == "s"
    ]:
        case [float(before), float(after)]:
            medians = before, after
    return Row(
        benchmark=listed.benchmark,
        status=listed.status,
        why=listed.why,
        gate=found.gate if found.rule.gate else None,
        analysis=found,
        rounds=series.samples,
        seconds=seconds if isinstance(seconds, float) else 0.0,
        interrupted=rounds.get("stopped") == "interrupted",
        medians=medians,
    )
