"""What a kind of suite has to say: which benchmarks a revision has, and how to run one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import ClassVar, NamedTuple

from evidence.measurement.plan import Plan
from evidence.measurement.revisions.builds import Builds
from evidence.measurement.revisions.checkouts import Checkout
from evidence.measurement.suites.benchmarks import Benchmark, Collected
from evidence.measurement.suites.endings import Ended, Ending
from evidence.measurement.suites.members import Member
from evidence.measurement.suites.request import Request
from evidence.measurement.workload import Workload


class Site(NamedTuple):
    """Where a suite runs. Places 0 and 1 are the baseline's checkouts, and 2 and 3 the other's."""

    request: Request
    builds: Builds
    checkouts: Sequence[Checkout]  # by place, and set up
    folder: Path  # for our own files
    stack: ExitStack  # is closed after the run
    plan: Plan


class Driver(ABC):
    """Making one may build what it runs, and is not counted in a time limit."""

    member_type: ClassVar[type[Member]] = Member
    deadline = math.inf  # by `time.monotonic`, after which it raises OutOfTime
    spare = 0.0  # the seconds that each side may have in a round of this sweep

    def __init__(self, site: Site) -> None:
        self.site = site

    @abstractmethod
    def collect(self) -> list[Collected]:
        """By side. It begins the first sweep."""

    @abstractmethod
    def refuse_neither(self, base: Collected, head: Collected) -> None:
        """Raise InputError, with a remedy, since neither revision has a benchmark."""

    @abstractmethod
    def workload(self, benchmark: Benchmark, place: int, facts: Mapping[str, object]) -> Workload:
        """`facts` belong in its method."""

    def begin_sweep(self, due: Sequence[Benchmark]) -> None:  # noqa: B027 (not all have to)
        """For each but the first."""

    @abstractmethod
    def run(
        self, benchmark: Benchmark, later: Sequence[Benchmark], measure: Callable[[], None]
    ) -> dict[int, Ending]:
        """Get its workloads ready, and call `measure` if all are. Returns each side's ending."""

    def revisit(self, due: Sequence[Benchmark], visit: Callable[[Benchmark], None]) -> None:
        """After the last sweep: `visit` each while its sides' first copies can make calls.

        Nothing that happens there changes how a benchmark has ended.
        """
        for one in due:
            with suppress(Ended):
                visit(one)

    def end_sweep(self) -> None:  # noqa: B027
        pass
