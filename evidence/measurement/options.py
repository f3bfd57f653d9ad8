"""The keyword options of `Ledger.measure` and `Ledger.compare`. docs/measuring.md explains them."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from evidence.ledger.write.rates import Work
from evidence.runs.handles import Attachment

if TYPE_CHECKING:
    from evidence.measurement.cuda import CudaTimer


class _Options(TypedDict, total=False):
    runs: int | None
    max_time: float | None
    warmup: int
    setup: Callable[[], object] | None
    cleanup: Callable[[], object] | None
    timer: "Callable[[], float] | CudaTimer"
    path: str | None
    data: str | None
    affinity: Sequence[int] | None
    backends: Sequence[int | str]
    max_load: float
    max_drift: float
    progress: bool
    memory: bool
    attachments: Iterable[Attachment]


class MeasureOptions(_Options, total=False):
    prepare: Callable[[], object] | None
    work: Work | None
    processes: int | None


class _Comparing(_Options, total=False):
    precision: float
    aa_band: float | None
    fail_if_slower: float | None
    clock: Literal["own", "cpu", "wall"]
    together: bool
    same_output: bool | Callable[[Any, Any], object]
    runner: str | None


class CompareOptions(_Comparing, total=False):
    prepare: Callable[[], object] | None
    work: Work | None


class CasesOptions(_Comparing, total=False):
    """`prepare` and `work` may be functions that take a case."""

    prepare: Callable[..., object] | None
    work: Work | Callable[..., Work] | None
