"""A forked child leaves alone what its parent is reading."""

import pytest

import evidence
from tests.conftest import python
from tests.ledger.read.serving import zipped

_FORKING = """
import os, signal, sys
from pathlib import Path
from evidence.ledger.read.git_store import GitTree
from evidence.ledger.read.stores import Zipped

store = GitTree("HEAD", "ledger/") if sys.argv[1] == "commit" else Zipped("it", Path(sys.argv[2]))

def read_pointer():
    with store.open("root.json") as stream:
        assert stream.read() == Path("ledger/root.json").read_bytes()

read_pointer()
if not (child := os.fork()):
    signal.alarm(20)
    del store
    sys.exit()
assert os.waitpid(child, 0)[1] == 0, "the child hung"
read_pointer()
"""


@pytest.mark.parametrize("source", ["commit", "zip"])
def test_a_child_that_drops_a_store_neither_hangs_nor_removes_its_files(git, source):
    with evidence.Ledger("ledger") as ledger:
        ledger.record("small", [1, 2], unit="s")
    git("init")
    git("add", "ledger")
    git("commit", "--message", "Record")
    ran = python(_FORKING, source, zipped("ledger"))
    assert ran.returncode == 0, ran.stderr
