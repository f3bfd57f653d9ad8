"""A time that a harness reported, as a sample on our clocks, and the comparison of such times."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from evidence.measurement.revisions import proof, working_tree
from evidence.measurement.schedule import Schedule
from evidence.measurement.suites.benchmarks import Collected, gist
from evidence.measurement.suites.driver import Site
from evidence.measurement.suites.endings import Ending
from evidence.measurement.suites.harnesses.places import Place
from evidence.measurement.suites.members import Member
from evidence.measurement.workload import Measure, Sample, Workload
from evidence.text.redaction import Odds, public, redact
from evidence_verify.format.errors import InputError

NO_TIME = Ending("skipped", "it reported no time above zero")


def sample_of(seconds: float, process: Sample, cpu: float | None = None, calls: int = 1) -> Sample:
    """A harness reads wall time. Its calls are taken to have waited as its whole process did.

    Its own figure for their `cpu` time is exact, if they were one thread that never slept.
    """
    share = seconds / process.wall
    clocks: dict[str, Any] = {
        clock: value * share
        for clock in ("own", "cpu", "ran", "unqueued", "unseen", "asleep")
        if (value := getattr(process, clock)) is not None
    }
    if cpu and process.alone:
        clocks["cpu"] = cpu
        if not process.slept:
            clocks["own"] = cpu
    return process._replace(wall=seconds, calls=calls, **clocks)


class Reporting(Workload):
    """A benchmark in one checkout. A round is one turn, and a turn is a process."""

    path = "in process"
    is_process = is_fresh = polls_itself = True
    is_polled = False
    memory: Measure | None = "resident"
    ending: Ending | None = None

    def __init__(self, place: Place, tool: str, facts: Mapping[str, object]) -> None:
        self.place, self.timer, self._facts = place, f"the timer of {tool}", dict(facts)

    def warm_up(self, times: int) -> None:
        """That is the harness's business."""

    def method(self) -> dict[str, Any]:
        command = public(self.place.recipe.command)
        return proof.facts(self.doubt, {"harness": command, **self._facts})

    def with_memory(self, sample: Sample, allocated: float | None) -> Sample:
        """The harness's own figure goes before its process's peak."""
        self.memory = "resident" if allocated is None else "allocated"
        return sample._replace(allocated=allocated)

    def by_process(self, samples: int) -> None:
        return None


class Reported(Member):
    def begin(self) -> None:
        """Load that is known of already would only make the first rounds begin again."""
        super().begin()
        if self.rounds.schedule.polling == "under load" and self._watch.is_busy():
            self._restart(replace(self.rounds.schedule, polling="now"))

    def _restart(self, schedule: Schedule) -> None:
        super()._restart(schedule)
        for arm in self._workloads:
            assert isinstance(arm, Reporting)
            arm.is_polled = schedule.polling == "now"

    def _lengthen_batches(self) -> None:
        """A launch is long enough."""

    def _calls(self, side: int) -> dict[str, object]:
        """A harness does not tell which of its calls paused, and not all tell how many it made."""
        facts = super()._calls(side)
        facts.pop("pauses", None)
        if facts.get("calls") == self.rounds.count:
            del facts["calls"]
        return facts


def refusal(head: Collected, otherwise: str) -> InputError:
    """For a suite of which neither revision has a benchmark."""
    if failure := head.uncollected.get(""):
        said = f"{failure.why}: {redact(gist(failure.shown), odds=Odds.LIKELY)}"
        if failure.shown == failure.why:
            said = failure.why
        remedy = working_tree.remedy(failure.shown or None)
        return InputError(f"the suite runs in neither revision, since {said}. {remedy}")
    return InputError(f"the suite has no benchmark in either revision, since {otherwise}")


def doubt_of(site: Site, places: Sequence[Place]) -> str:
    """Whether each side has run its own revision. `places` has the first of each side."""
    base, candidate = (place.footprint for place in places)
    assert base and candidate
    return proof.doubt(base, candidate, site.builds.recipe, site.builds.left_out)
