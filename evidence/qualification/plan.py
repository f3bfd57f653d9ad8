"""The plan: what to measure, what was promised, and where the results go."""

from fractions import Fraction
from typing import Annotated, Self

from pydantic import Field, model_validator

from evidence.qualification.fields import (
    Cores,
    Duration,
    Label,
    Part,
    Pause,
    Percent,
    Rate,
    Several,
    amount,
    optional,
)
from evidence.qualification.workloads import ALLOWANCES, CONTRACT, Workload
from evidence.runs.qualification import CANDIDATE, DIRECT
from evidence_verify.format import limits

FULL = Fraction(1)  # the contracts' own rates
_LOADS = 16


class Service(Part):
    endpoint: str
    """What workloads are given. With `start`, {port} is a free port."""
    start: str | None = None
    """A command that serves until it is stopped. {python}, {port} and {backend} are filled in."""
    processes: list[int | str] = Field(default=[])
    """Ids or names of its processes, if they run already. Their load is not foreign."""
    cores: Cores | None = optional()
    """What `start` is pinned to, such as 2 or 0,4-7."""

    @model_validator(mode="after")
    def _ours_to_pin(self) -> Self:
        if self.cores is not None and not self.start:
            raise ValueError("cores needs start: pin a server that runs already with taskset")
        return self


class Candidate(Service):
    """A scheduler, proxy or setting that is said to help."""

    enable: str | None = None
    """A command to run before each run through the candidate."""
    disable: str | None = None
    """A command to run after it."""
    replaces_backend: bool = optional(False)
    """It never runs while another server of the plan does, as when both need the whole GPU."""

    @model_validator(mode="after")
    def _stands_alone(self) -> Self:
        if self.replaces_backend and (not self.start or "{backend}" in self.start + self.endpoint):
            raise ValueError("replaces_backend needs a start of its own, without {backend}")
        return self


class Client(Part):
    cores: Cores | None = None
    """What the process that makes the requests is pinned to."""


class Effort(Part):
    samples: int = Field(default=300, ge=5, le=limits.ROUNDS)
    """Of each solo profile. Other series take a third as many."""
    max_slots: int = Field(default=4, ge=2, le=limits.FACTORS)
    runs: int = Field(default=3, ge=2, le=limits.FACTORS)
    """Of the streams, on each path."""
    run_time: Duration = "20s"
    cool_down: Pause = "0s"
    """Before each of those runs."""
    timeout: Duration = "30s"
    """For a workload to go without any answer."""
    start_timeout: Duration = "60s"
    max_load: Percent = "10%"
    max_drift: Percent = "5%"


class Target(Part):
    """From keys to claims under the plan's name. Both may hold {workload}, {victim}, {cotenant}."""

    file: str
    values: dict[str, str] = Field(min_length=1)
    outcome: str | None = None
    """A key for the word open or refused."""
    sources: dict[str, str] = Field(default={})
    samples: dict[str, str] = Field(default={})


class Plan(Part):
    """A plan for `evidence qualify`. Paths are relative to its file."""

    name: Label = "qualification"
    backend: Service
    candidate: Candidate | None = None
    candidates: dict[Label, Candidate] = optional({}, max_length=limits.FACTORS)
    """Or several, by name."""
    client: Client | None = optional()
    workloads: dict[Label, Workload] = Field(min_length=1, max_length=limits.FACTORS)
    load: Several[Rate] = optional([], max_length=_LOADS)
    """Shares of the contracts' rates at which the fit is repeated."""
    depends_on: Several[Annotated[str, Field(min_length=1)]] = optional([])
    """Files, folders and programs. Once one has changed, load_config refuses the config."""
    measure: Effort = Effort()
    config: Target | None = None
    report: Annotated[str, Field(pattern=r"\.html$")] = "report.html"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.candidate and self.candidates:
            raise ValueError("give either candidate or candidates")
        if taken := self.candidates.keys() & {DIRECT, "shift", "verdict", "highest"}:
            raise ValueError(f"candidates: {min(taken)} is a name of ours, so choose another")
        if not self.streams:
            raise ValueError("workloads: neighbours need a stream to run beside: add a contract")
        return self

    @property
    def streams(self) -> list[str]:
        """The workloads that have a contract."""
        return [name for name, workload in self.workloads.items() if not workload.neighbour]

    @property
    def neighbours(self) -> list[str]:
        return [name for name, workload in self.workloads.items() if workload.neighbour]

    @property
    def rivals(self) -> dict[str, Candidate]:
        """Every candidate, by the name of its path."""
        return {CANDIDATE: self.candidate} if self.candidate else self.candidates

    @property
    def paths(self) -> list[str]:
        return [DIRECT, *self.rivals]

    @property
    def services(self) -> dict[str, Service]:
        return {DIRECT: self.backend, **self.rivals}

    @property
    def shares(self) -> list[Fraction]:
        """Of the contracts' rates, in ascending order. The full rate is always among them."""
        return sorted({FULL, *map(amount, self.load)})

    def terms(self, stream: str, share: Fraction = FULL) -> dict[str, tuple[Fraction, str]]:
        """Its contract at a share of its rate: each term's value and unit.

        A slower stream is older between its frames through no fault of the server's, so its
        maximum age grows by as much as its period.
        """
        workload = self.workloads[stream]
        given = {term: amount(getattr(workload, term)) for term in (*CONTRACT, *ALLOWANCES)}
        period = given["period"] / share
        given["max_age"] += max(Fraction(0), period - given["period"])
        terms = {term: (value, "s" if term in CONTRACT else "") for term, value in given.items()}
        bounds = {bound.part: (bound.value, bound.unit) for bound in workload.bounds()}
        return terms | {"period": (period, "s")} | bounds

    def period(self, stream: str, share: Fraction = FULL) -> Fraction:
        return self.terms(stream, share)["period"][0]

    def span(self, stream: str) -> Fraction:
        """Its period and maximum age together, at the lowest load."""
        terms = self.terms(stream, self.shares[0])
        return terms["period"][0] + terms["max_age"][0]

    def frames(self, stream: str, share: Fraction) -> int:
        return int(amount(self.measure.run_time) / self.period(stream, share)) + 1

    def quick(self) -> Self:
        """Fewer samples and shorter runs. No threshold changes."""
        longest = max(map(self.span, self.streams))
        seconds = min(amount(self.measure.run_time), max(Fraction(2), 4 * longest))
        effort = {
            "samples": min(self.measure.samples, 60),
            "run_time": f"{float(seconds):f}s",
        }
        return self.model_copy(update={"measure": self.measure.model_copy(update=effort)})
