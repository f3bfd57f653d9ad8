"""Secrets that are in a ledger already. They must not be published."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress

from evidence.ledger.read.reader import Reader
from evidence.ledger.write import privacy
from evidence.runs.record import ROLE
from evidence.text.names import with_prefixes
from evidence.text.redaction import signs_in
from evidence_verify.format import files, nodes
from evidence_verify.format.encoding import decode
from evidence_verify.format.errors import EvidenceError, InputError
from evidence_verify.format.store import Store
from evidence_verify.ops.entry import Entry

_SHOWN = 10  # ids in one message
_FILE = b"drole" + b"dfile"  # in CBOR, the field that makes some facts a file


def is_in(store: Store, node: nodes.Node) -> bool:
    """Whether a node, or the file that it keeps, holds a secret."""
    if isinstance(node, nodes.Facts) and node.role == "file":
        for blob in node.blobs.values():
            with suppress(EvidenceError):  # damage is for the audit to report
                if privacy.secret_line(files.read_blob(store, blob)):
                    return True
    return privacy.holds_secret(node)


def refuse_seals(store: Store, roots: Iterable[bytes], undone: str) -> None:
    """`undone` says what the refusal has stopped, as in "nothing was pushed"."""
    suspects = {one.id: one.data for root in roots for one in _suspects(store, root)}
    found = {}
    for node_id, data in suspects.items():
        with suppress(EvidenceError):
            if is_in(store, node := nodes.parse(decode(data))):
                found[node_id] = node
    _refuse(found, undone)


def refuse_entries(reader: Reader, entries: Iterable[Entry], undone: str) -> None:
    _refuse({one.id: one.node for one in entries if is_in(reader.store, one.node)}, undone)


def _suspects(store: Store, root: bytes) -> Iterator[files.Item]:
    """Decoding every node would take longer than the audit, and few have any sign of a secret."""
    with suppress(EvidenceError):
        data = files.read_seal(store, root)
        if signs := signs_in(data, also=[_FILE]):
            items = files.split_seal(data, files.parse_root(root, data))[1]
            starts = [item.offset for item in items]
            places = dict.fromkeys(bisect_right(starts, sign) - 1 for sign in signs)
            yield from (items[place] for place in places if place >= 0)


def _refuse(found: dict[bytes, nodes.Node], undone: str) -> None:
    if not found:
        return
    # What rests on a node goes with it, and the record of a run goes with its claims.
    series = {node.name for node in found.values() if isinstance(node, nodes.Series)}

    def follows(node: nodes.Node) -> bool:
        name = getattr(node, "name", "") if node.kind == "claim" else ""
        return getattr(node, "role", "") == ROLE or not series.isdisjoint(with_prefixes([name]))

    firsts = [node_id for node_id, node in found.items() if not follows(node)] or list(found)
    flags = " ".join(f"--without {one.hex()[:12]}" for one in firsts[:_SHOWN])
    raise InputError(
        f"{undone}, because the ledger holds a secret, in {_place(found[firsts[0]])}. Revoke it, "
        f"and publish the copy that `evidence extract NEW --reason TEXT {flags}` makes. "
        f"{privacy.IF_MISTAKEN}",
        privacy.CODE,
    )


def _place(node: nodes.Node) -> str:
    """It does not repeat the secret, since a CI log is published too."""
    if isinstance(node, nodes.Facts) and node.role == "file":
        return "an import's original" if node.source == "imported" else "an attachment"
    if isinstance(node, nodes.Facts) and node.role != ROLE:
        return "a note" if node.role == "note" else "the description of a run"
    return "a name or a reason"
