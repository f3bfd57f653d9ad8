"""Capturing calls in a CUDA graph, so that a replay launches all their kernels at once."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from evidence.measurement.worker.calls import CannotTime

_EMPTY = "The CUDA Graph is empty"  # how torch's warning starts


def captured(torch: Any, work: Callable[[], object], calls: int = 1) -> Callable[[], object]:
    """Returns the replay, which has been run once, since the first also uploads the graph."""
    cuda, failures = torch.cuda, list[BaseException]()
    graph, pool = cuda.CUDAGraph(), cuda.graph_pool_handle()
    try:
        # When a capture fails, torch stays on the capture's stream. The outer block leaves it.
        with cuda.stream(cuda.current_stream()), warnings.catch_warnings():
            warnings.filterwarnings("error", _EMPTY)
            with cuda.graph(graph, pool=pool, stream=cuda.Stream()):  # on the current device
                try:
                    for _ in range(calls):
                        work()
                except BaseException as error:
                    failures.append(error)
                    raise
    except Exception as error:
        _recover(torch, pool)
        first = failures[0] if failures else error  # ending a spoilt capture fails too
        if not isinstance(first, Exception):  # Ctrl-C
            raise first from None
        if str(first).startswith(_EMPTY):
            raise CannotTime(
                "the function put no work on torch's current stream, so its CUDA graph is empty: "
                "use CudaTimer(graph=False) for other streams, and no CudaTimer for the CPU"
            ) from None
        why = str(first).partition("\n")[0]
        raise CannotTime(
            f"the function cannot be captured in a CUDA graph ({why:.200}). It must not wait "
            "for the GPU, as .item() and .cpu() do; to time it as it is, use "
            "CudaTimer(graph=False)"
        ) from error
    graph.replay()
    replay: Callable[[], object] = graph.replay
    return replay


def _recover(torch: Any, pool: object) -> None:
    """After a spoilt capture, torch's allocator frees nothing and its generator gives nothing."""
    cuda = torch.cuda
    with suppress(AttributeError, RuntimeError):
        torch._C._cuda_endAllocateToPool(cuda.current_device(), pool)
    with suppress(RuntimeError), cuda.graph(cuda.CUDAGraph(), stream=cuda.Stream()):
        cuda._sleep(1)
