"""Stand-ins for CuPy, JAX and a system that cannot pin threads."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

import evidence
from evidence.system import sensors
from evidence.witness.arrays import tensor


class Reluctant:
    """Neither a CuPy array nor a JAX tracer converts to numpy's."""

    def __array__(self, *_, **__):
        raise TypeError("no implicit conversion")

    def get(self):
        return np.float32([[1.5]])


def test_a_cupy_array_is_copied_and_a_tracer_refused(monkeypatch):
    with pytest.raises(evidence.InputError, match="a does not give its values"):
        tensor(Reluctant(), "a")
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(ndarray=Reluctant))
    assert tensor(Reluctant(), "a").values().tolist() == [[1.5]]


def test_a_soak_without_pinning_says_that_the_core_is_unknown(ledger, monkeypatch):
    monkeypatch.setattr(sensors, "CAN_PIN", False)
    monkeypatch.setattr(sensors, "usable_cores", lambda: [0, 1])
    found = evidence.witness.soak(ledger, max_time=0.05, size=16)
    assert found and list(found.devices) == ["cpu:unpinned-0", "cpu:unpinned-1"]
    assert "cannot pin" in str(found.devices["cpu:unpinned-1"]["errors"].notes)
