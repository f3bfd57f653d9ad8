"""A git merge driver for root.json."""

import shlex
import sys
from contextlib import suppress
from pathlib import Path

from evidence.exchange.exports import Written
from evidence.ledger.write.folder import LedgerFolder, pointer_bytes, seal_bytes
from evidence.ledger.write.merges import roots_named
from evidence.system import durable, git
from evidence_verify.format.errors import EvidenceError, InputError
from evidence_verify.format.store import Folder, seal_path, storage_errors

_ATTRIBUTE = b"root.json merge=evidence\n"


def install(ledger: Path) -> Written:
    command = f"{shlex.quote(sys.executable)} -m evidence merge --driver %A %B %P"
    git.ask("-C", ledger, "config", "merge.evidence.driver", command)
    file = ledger / ".gitattributes"
    with LedgerFolder(ledger).locked(), storage_errors("read", file):
        if _ATTRIBUTE.strip() not in (text := file.read_bytes()):
            durable.write(file, [text.rstrip(b"\n"), b"\n", _ATTRIBUTE])
    return Written((str(file),), "Commit it. The driver is installed for this clone only.")


def resolve(ours: Path, theirs: Path, pointer: Path) -> bool:
    """Leave the joined root in `ours`. False if that took a new seal, which git must be told of.

    Git has not put their seals in the work tree yet, and keeps its index locked meanwhile.
    """
    sides = [roots_named(Folder(file.parent), file.name) for file in (ours, theirs)]
    if any(len(side) != 1 for side in sides):
        raise InputError("a side of the merge names no single root: run `evidence merge`")
    ((mine,), (other,)), folder = sides, LedgerFolder(pointer.parent)
    with suppress(EvidenceError):
        if other in folder.ancestors(mine):
            return True
    head, seal = seal_bytes(sorted([mine, other]), b"", {})
    durable.write(folder.path / seal_path(head), [seal])
    durable.write(ours, [pointer_bytes(head)])
    return False
