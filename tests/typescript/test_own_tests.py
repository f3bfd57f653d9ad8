"""The TypeScript auditor's own tests: the conformance archives, the op vectors and zips."""

import shutil
import subprocess

import pytest

from tests.conftest import REPOSITORY


def test_they_pass():
    if not (shutil.which("node") and (REPOSITORY / "node_modules").exists()):
        pytest.skip("node is not installed")
    done = subprocess.run(["npm", "test"], cwd=REPOSITORY, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-20_000:] + done.stderr
