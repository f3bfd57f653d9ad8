"""These need a real GPU. `make test-gpu` runs them."""

import pytest


@pytest.fixture(autouse=True)
def torch():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    return torch


@pytest.fixture
def spin(torch):
    """A kernel that takes this many cycles and does nothing, so that its time is known."""
    return torch.cuda._sleep
