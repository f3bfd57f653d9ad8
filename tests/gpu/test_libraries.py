"""CuPy and JAX, on streams of their own."""

import time

import numpy as np
import pytest

from evidence import CudaTimer, witness


@pytest.fixture(params=["cupy", "jax"])
def library(request, monkeypatch):
    """How it puts an array on the GPU, multiplies two, and waits for the result."""
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    module = pytest.importorskip(request.param)
    if request.param == "jax":
        product = module.jit(lambda a, b: module.numpy.matmul(a, b, precision="highest"))
        return module.device_put, product, module.block_until_ready
    stream = module.cuda.Stream(non_blocking=True)

    def product(a, b):
        with stream:
            return a @ b

    return module.asarray, product, lambda result: (stream.synchronize(), result)[1]


@pytest.mark.parametrize("timer", [time.perf_counter, CudaTimer(graph=False)])
def test_its_work_is_timed_although_nothing_is_returned(ledger, library, timer):
    put, product, wait = library
    a = put(np.ones((4096, 4096), np.float32))

    def discarding():
        product(a, a)

    waited, left = (
        ledger.measure("x", function, timer=one, max_time=0.3, max_load=1, max_drift=1)
        for function, one in [(lambda: wait(product(a, a)), time.perf_counter), (discarding, timer)]
    )
    assert left.claims["median"].value == pytest.approx(waited.claims["median"].value, rel=0.2)


def test_its_arrays_are_witnessed_and_repaired(ledger, library):
    put, product, wait = library
    a, b = map(put, np.random.default_rng(0).normal(size=(2, 256, 256)).astype(np.float32))
    c = wait(product(a, b))
    assert witness.matmul(ledger, "right", a, b, c).verdict == "consistent"
    fault = np.zeros((256, 256), np.float32)
    fault[17, 4] = 1
    wrong = witness.matmul(ledger, "wrong", a, b, c + put(fault))
    assert (wrong.entries, type(wrong.repaired.output)) == ([(17, 4)], type(c))
