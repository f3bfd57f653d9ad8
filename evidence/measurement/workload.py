"""What a run times: a function or a command."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from evidence.system.sensors import Clock, cpu_clock
from evidence_verify.format.errors import VerificationError


class Failure(VerificationError):
    """The work gave no time. The message is fit for the ledger."""

    commit: str | None = None  # of the checkout in which it failed
    in_setup = False

    def at(self, commit: str | None) -> "Failure":
        self.commit = commit
        return self


class Sample(NamedTuple):
    """Seconds for one call, on each clock that could be read."""

    wall: float  # or by the caller's own timer
    own: float | None = None  # wall time less the waits for a core
    cpu: float | None = None  # of all its threads and child processes
    alone: bool = False  # proved to be the work of one thread, so that `own` holds
    slept: bool = False  # it gave up its core to wait for something


class Trial(NamedTuple):
    """An untimed call, which shows how the work runs and what it gives."""

    sample: Sample
    output: object


class Extra(NamedTuple):
    """A further series from the same runs, such as peak memory, or why there is none."""

    unit: str
    samples: Sequence[float]
    failure: str | None = None


class Workload(ABC):
    timer: str
    path: str
    loops = 1  # calls in each sample
    device: Mapping[str, str] | None = None
    timer_is_wall = True  # else the caller has chosen the clock, and it is the only one
    is_process = False  # so several can run at once, and options are spelled as flags
    left_running = False  # some call so far has left work running after its end
    hid_children = False  # some call so far has kept its children's CPU time from being counted

    @abstractmethod
    def warm_up(self, times: int, like: "Workload | None") -> None:
        """Get ready for timing, batched as `like` is if that suits."""

    @abstractmethod
    def trial(self) -> Trial:
        """It counts as a call of the warm-up."""

    @abstractmethod
    def sample(self) -> Sample: ...

    @abstractmethod
    def method(self) -> dict[str, Any]:
        """Facts about how the samples so far were taken. `warnings` is shown with each result."""

    def sample_with(self, others: Sequence["Workload"]) -> list[Sample]:
        """Sample this and the others at the same time. Only processes can."""
        raise NotImplementedError

    def keep(self, count: int) -> None:  # noqa: B027 (most work remembers nothing of its samples)
        """Forget the samples after the first `count`."""

    def by_process(self, samples: int) -> list[int] | None:
        """How many of the samples each process took. None if each had a process of its own."""
        return None if self.is_process else [samples]

    def extras(self) -> dict[str, Extra]:
        return {}

    def reaped(self) -> Mapping[int, float]:
        """The CPU seconds of our helper processes' ended children, by the helper's id."""
        return {}

    def clock(self, cores: Sequence[int]) -> Clock | None:
        """The clock that this work runs on, if it can be read."""
        return cpu_clock(cores)
