"""What a run times: a function or a command."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from evidence.system.sensors import Clock, cpu_clock
from evidence_verify.format.errors import VerificationError


class Failure(VerificationError):
    """The work gave no time. The message is fit for the ledger."""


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

    @abstractmethod
    def warm_up(self, times: int, like: "Workload | None") -> None:
        """Get ready for timing, batched as `like` is if that suits."""

    @abstractmethod
    def sample(self) -> float:
        """Seconds for one call."""

    @abstractmethod
    def method(self) -> dict[str, Any]:
        """Facts about how the samples so far were taken. `warnings` is shown with each result."""

    def extras(self) -> dict[str, Extra]:
        return {}

    def clock(self, cores: Sequence[int]) -> Clock | None:
        """The clock that this work runs on, if it can be read."""
        return cpu_clock(cores)
