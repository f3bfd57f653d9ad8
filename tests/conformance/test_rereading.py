"""Samples that an audit drops from memory and reads again must be hashed again."""

import pytest

from tests.conftest import python
from tests.forger import Forger, pack, reduction, series

# Audits `ledger`. Once the file named first is opened, the second gets the bytes of `swapped`.
AUDIT_WITH_SWAP = """
import os, sys
import evidence_verify

trigger, target = sys.argv[1:]

def swap(event, arguments):
    if event == "open" and str(arguments[0]).endswith(trigger) and os.path.exists("swapped"):
        os.replace("swapped", target)

sys.addaudithook(swap)
try:
    print(evidence_verify.verify("ledger").exit_code)
except evidence_verify.StorageError as error:
    print(error.code)
"""


@pytest.mark.parametrize("count", [2**14, 2**17 + 1], ids=["in a seal", "in a blob"])
def test_samples_that_change_during_an_audit_cannot_support_a_lie(count, tmp_path):
    forger, true, false = Forger(), pack(1.0) * count, pack(2.0) * count
    samples = true if count <= 2**17 else forger.blob(true)
    filler = forger.blob(
        pack(3.0) * 2**20
    )  # ten series of these 8 MiB push the first out of memory
    forger.seal("first", x=series("x", []) | {"samples": samples})
    fillers = {f"filler {i}": series(f"filler {i}", []) | {"samples": filler} for i in range(10)}
    forger.seal("second", "first", **fillers, lie=reduction("max", 2.0, "x")).write("ledger")
    (target,) = (file for file in tmp_path.glob("ledger/*/*/*") if true in file.read_bytes())
    (swapped := tmp_path / "swapped").write_bytes(target.read_bytes().replace(true, false))

    done = python(AUDIT_WITH_SWAP, filler["hash"].hex(), target)
    assert not swapped.exists(), done.stderr
    # An auditor may notice the change, or keep the true samples and notice the lie.
    assert done.stdout.strip() in ("storage", "1"), done.stderr
