"""Attachments, imports and notes are stored as they are, so a secret in them draws a warning."""

import logging
from collections.abc import Callable, Iterable

from evidence.ledger.write.batch import Batch
from evidence.system.limits import SCANNED_BYTES
from evidence.text.redaction import holds_secret
from evidence_verify.format import nodes
from evidence_verify.format.text import printable

_log = logging.getLogger("evidence")


def text_of(node: nodes.Facts, blob: Callable[[nodes.Blob], bytes]) -> str:
    """Its facts, and the start of the file that it holds. `blob` reads at least that much."""
    files = node.blobs.values() if node.role == "file" else ()
    starts = (blob(file)[:SCANNED_BYTES].decode(errors="replace") for file in files)
    return "\n".join([*starts, *map(str, node.facts.values())])


def warn_of_secrets(batch: Batch) -> None:
    imported: list[str] = []  # the names and facts, since the original file need not be kept
    warned, room = False, SCANNED_BYTES
    for entry, _ in batch.nodes:
        node = entry.node
        if type(node) is nodes.Facts and node.role in ("file", "note") and not warned:
            text = text_of(node, lambda blob: batch.blobs.get(blob.hash, b""))
            what = "the note" if node.role == "note" else f"the file {node.name!r}"
            warned = _warn([text], what, entry.id.hex()[:12])
        elif room > 0 and node.kind == "observation" and node.source == "imported":
            text = text_of(node, lambda _: b"") if type(node) is nodes.Facts else node.name
            imported.append(text)
            room -= len(text)
    if imported and not warned:
        _warn(imported, "the import", "NAME")


def _warn(texts: Iterable[str], what: str, without: str) -> bool:
    if found := holds_secret("\n".join(texts)):
        _log.warning(
            "warning: %s seems to hold a secret, and is stored as it is. To publish the ledger "
            "without it: evidence extract NEW --reason TEXT --without %s",
            printable(what),
            without,
        )
    return found
