import sys
import textwrap
import time
from pathlib import Path

import pytest

from evidence.referee import attempts, contest, processes


@pytest.fixture(autouse=True)
def _short_rounds(monkeypatch):
    """The fewest rounds, of one short turn each."""
    if sys.platform != "linux":
        pytest.skip("the referee needs Linux")
    for name in ("_USUAL_SECONDS", "_SPAN"):
        monkeypatch.setattr(attempts, name, 0)
    monkeypatch.setattr(attempts, "_FIRST_SPAN", 0.01)
    monkeypatch.setattr(attempts, "_MOST_SECONDS", 1)
    monkeypatch.setattr(contest, "_SHORTEST_TURN", 0.001)


@pytest.fixture(scope="module")
def _nursery():
    if sys.platform != "linux":
        pytest.skip("the referee needs Linux")
    nursery = processes.Nursery(["numpy"])
    yield nursery
    nursery.close()


@pytest.fixture
def one_nursery(_nursery, monkeypatch):
    """Starting Python anew is most of a short attempt. No process of a worker's may be left."""

    def end_workers():
        for worker in [*_nursery.workers]:
            worker.end()

    with monkeypatch.context() as patch:
        patch.setattr(attempts, "Nursery", lambda *_, **__: _nursery)
        patch.setattr(_nursery, "close", end_workers)
        yield
    deadline = time.monotonic() + 10
    while _nursery.orphans():
        assert time.monotonic() < deadline
        time.sleep(0.002)


@pytest.fixture
def files():
    def write(problem, candidate):
        for name, text in (("problem.py", problem), ("candidate.py", candidate)):
            Path(name).write_text(f"import os, time\nimport numpy as np\n{textwrap.dedent(text)}\n")
        return "problem.py", "candidate.py"

    return write
