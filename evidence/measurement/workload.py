"""What a run times. A kind of workload only says how to get a side ready, and run a turn."""

import math
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from evidence.measurement.sources import Sources
from evidence.measurement.worker.first_call import FirstCall
from evidence.measurement.worker.resident_size import Reading
from evidence.system import sensors
from evidence_verify.format.errors import VerificationError

# Of memory: the peak that tracemalloc sees, that of a process, or a harness's bytes for each call.
Measure = Literal["traced", "resident", "allocated"]
_OVERHEAD = 2  # times as long as a call takes, when each of its own calls is counted


class Failure(VerificationError):
    """The work gave no time. The message is fit for the ledger."""

    commit: str | None = None  # of the checkout in which it failed
    in_setup = False

    def at(self, commit: str | None) -> "Failure":
        self.commit = commit
        return self


class Usage(NamedTuple):
    """What the system counted for a whole process."""

    user: float
    system: float
    faults: int
    switches: int | None
    peak: int
    is_hidden: bool  # its peak is that of the process which started it


class Dose(NamedTuple):
    """A profile is of these `seconds`, and the `least` calls. A call takes `each` seconds."""

    seconds: float
    each: float
    least: int

    @property
    def calls(self) -> int:
        """The same on both sides, so that their counters and collections fall alike."""
        return max(math.ceil(self.seconds / self.each / _OVERHEAD), self.least)


class Sample(NamedTuple):
    """Seconds for one call, on each clock that could be read."""

    wall: float  # or by the caller's own timer
    own: float | None = None  # wall time less the waits for a core
    cpu: float | None = None  # of all its threads and child processes
    alone: bool = False  # proved to be the work of one thread, so that `own` holds
    slept: bool = False  # it gave up its core to wait for something
    ran: float = 0.0  # the CPU time of its main thread
    calls: int = 1  # that it is the mean of
    unqueued: float | None = None  # wall time, had no thread of it waited for a core
    unseen: float = 0.0  # the CPU time of threads that `unqueued` could not take into account
    asleep: float = 0.0  # for how long all its threads were, if they were watched
    usage: Usage | None = None  # if it was a process of its own
    allocated: float | None = None  # bytes for each call, by its harness

    def on(self, clock: str) -> float:
        """A clock that was not read, or has not moved, gives way to wall time."""
        return getattr(self, clock, None) or self.wall

    @classmethod
    def mean(cls, turns: Sequence["Sample"]) -> "Sample":
        if len(turns) == 1:
            return turns[0]
        calls = sum(turn.calls for turn in turns)
        means: dict[str, Any] = {
            clock: sum(getattr(turn, clock) * turn.calls for turn in turns) / calls
            for clock in ("wall", "own", "cpu", "ran", "unqueued", "unseen")
            if getattr(turns[0], clock) is not None
        }
        slept = any(turn.slept for turn in turns)
        return cls(**means, alone=turns[-1].alone, slept=slept, calls=calls)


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
    is_fresh = False  # each round has a new process, in which it takes many turns
    may_overlap = False  # with the turns of other sides, whatever the caller has asked for
    turns_left: int | None = None  # in this round, where the caller has fixed the number of calls
    first_call: FirstCall | None = None
    prepare_option = "prepare="  # how its user has something done before each call
    left_running = False  # some call so far has left work running after its end
    ran_at: float | None = None  # when its next turn was run, if that was before it is asked for
    polls_itself = False  # so that under load its samples come with the clock `unqueued`
    figure = 0.0  # the latest, if it gives a figure in place of times
    doubt = ""  # after its trial: why it, or its baseline, may not have run its own revision
    hid_children = False  # some call so far has kept its children's CPU time from being counted
    memory: Measure | None = None
    can_profile = False
    spare_calls = math.inf  # that it may make now, beside the timed ones
    # Work that can applies this to the outputs and arguments of some timed calls.
    test_output: Callable[[object, tuple[object, ...]], str] | None = None
    verdicts: Sequence[str] = ()  # that it has given
    testing_seconds = 0.0  # that it has taken, which count against no time limit

    @abstractmethod
    def warm_up(self, times: int) -> None:
        """Get ready for timing, with this many untimed calls."""

    @abstractmethod
    def trial(self) -> Trial:
        """It counts as a call of the warm-up."""

    @abstractmethod
    def sample(self) -> Sample:
        """Run one turn."""

    @abstractmethod
    def method(self) -> dict[str, Any]:
        """Facts about how the samples so far were taken. `warnings` is shown with each result."""

    def sample_with(self, others: Sequence["Workload"]) -> list[Sample]:
        """Sample this and the others at the same time. Only processes can."""
        raise NotImplementedError

    def peak(self, loops: int) -> int:
        """If its memory is traced: the most bytes that one of so many untimed calls holds."""
        raise NotImplementedError

    def watch_size(self) -> None:  # noqa: B027 (most work has a process, which tells its size)
        """Before its first call: its memory has a limit."""

    def resident(self, loops: int) -> Reading | None:
        """If its memory is traced: what its calls have added to its process, and so many more."""
        return None

    def profile(self, dose: Dose) -> list[dict[str, Any]]:
        """If it `can_profile`: slices of untimed calls, as `why.profiles` describes them."""
        raise NotImplementedError

    def sources(self) -> Sources:
        return Sources()

    def threads(self) -> tuple[int, int | None]:
        """The process under which it runs, and its main thread: None for that of a new child."""
        return os.getpid(), threading.get_native_id()

    def move_to(self, cores: Sequence[int]) -> None:  # noqa: B027 (most work follows its caller)
        """Take the next turns on these cores."""

    def abandon(self) -> None:  # noqa: B027 (only work that `may_overlap` has to)
        """From another thread: end the turn that is under way."""

    def keep(self, count: int) -> None:  # noqa: B027 (most work remembers nothing of its samples)
        """Forget the samples after the first `count`."""

    def absorb(self, copy: "Workload") -> None:  # noqa: B027
        """After the last turn, take over what the side's other copy remembers of its samples."""

    def by_process(self, samples: int) -> list[int] | None:
        """How many of the samples each process took. None if each had a process of its own."""
        return None if self.is_process else [samples]

    def extras(self) -> dict[str, Extra]:
        return {}

    def reaped(self) -> Mapping[int, float]:
        """The CPU seconds of our helper processes' ended children, by the helper's id."""
        return {}

    def clock(self, cores: Sequence[int]) -> sensors.Clock | None:
        """The clock that this work runs on, if it can be read."""
        return sensors.cpu_clock(cores)

    def load(self, cores: Sequence[int], backends: Iterable[int | str]) -> sensors.Load | None:
        """What others take of the processor that this work runs on, if that can be read."""
        return sensors.foreign_load(cores, backends, self.reaped)


class Side(NamedTuple):
    """The baseline or a candidate, as its two copies."""

    first: Workload
    second: Workload
