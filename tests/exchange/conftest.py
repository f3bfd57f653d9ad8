import shutil
import subprocess
from pathlib import Path

import pytest

import evidence


@pytest.fixture
def keygen():
    if not shutil.which("ssh-keygen"):
        pytest.skip("ssh-keygen is not installed")

    def make(name, *options, passphrase=""):
        """Returns the line that trusts the new key."""
        command = [
            "ssh-keygen",
            "-q",
            "-N",
            passphrase,
            "-f",
            name,
            *(options or ["-t", "ed25519"]),
        ]
        subprocess.run(command, check=True)
        return f"{Path(name).name} {Path(f'{name}.pub').read_text()}"

    return make


@pytest.fixture
def commit(git):
    """Records one sample under a name, and commits everything."""
    git("init", "-q", "-b", "main")

    def run(name=None, value=1):
        if name:
            with evidence.Ledger() as ledger:
                ledger.record(name, [value], unit="ms")
        git("add", "-A")
        git("commit", "-qm", name or "change", "--allow-empty")

    return run
