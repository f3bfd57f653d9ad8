"""The project that record_runs.py made with version 0.2.0. It is packed, for its size."""

import json
import lzma
import shutil
import tarfile
from pathlib import Path

STORED = Path(__file__).parent / "0.2.0-runs"


def unpack(folder):
    """Put the project in a folder, with its ledger as `ledger`."""
    shutil.copytree(STORED, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.xz"))
    with tarfile.open(STORED / "ledger.tar.xz") as archive:
        archive.extractall(folder, filter="data")


def printed():
    """Under `wrote` and `read`, each command's `arguments`, `exit` and `output`, by its label."""
    return json.loads(lzma.decompress((STORED / "printed.json.xz").read_bytes()))
