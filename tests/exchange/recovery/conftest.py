from pathlib import Path

import evidence
from tests.exchange.conftest import commit, keygen  # noqa: F401


def sealed(name, value=1, folder="ledger"):
    """Records one run in a seal of its own, and returns that seal's file."""
    with evidence.Ledger(folder) as ledger:
        ledger.record(name, [value], unit="ms")
    return seal_of(ledger.root, folder)


def seal_of(root, folder="ledger"):
    return Path(folder, "seals", root[7:9], f"{root[7:]}.cbor")


def flip(file, position=-1, bit=0):
    data = bytearray(file.read_bytes())
    data[position] ^= 1 << bit
    file.write_bytes(data)


def everything_in(folder):
    return b"".join(file.read_bytes() for file in Path(folder).rglob("*") if file.is_file())
