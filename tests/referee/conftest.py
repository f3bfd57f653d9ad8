import sys
import textwrap
from pathlib import Path

import pytest

from evidence.referee import attempts, contest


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


@pytest.fixture
def files():
    def write(problem, candidate):
        for name, text in (("problem.py", problem), ("candidate.py", candidate)):
            Path(name).write_text(f"import os, time\nimport numpy as np\n{textwrap.dedent(text)}\n")
        return "problem.py", "candidate.py"

    return write
