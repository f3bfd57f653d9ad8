"""`evidence extract`: a new ledger from what is sound and wanted in an old one.

Nodes keep their ids, and seals their order and their times. Every root is new, so neither ledger
can pass for an ancestor of the other.
"""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path

from evidence.exchange.recovery.selection import choose
from evidence.ledger.read import access, stores
from evidence.ledger.read.access import OpenLedger
from evidence.ledger.read.reader import EXTRACT, Extraction
from evidence.ledger.read.salvage import Salvage, salvage
from evidence.ledger.write import stored_secrets
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.folder import GITATTRIBUTES, framed, pointer_bytes, seal_bytes
from evidence.ledger.write.recovery import seal_orphans
from evidence.system import durable
from evidence.system.settings import StrPath, has_unsealed, refuse_scratch
from evidence.text.answers import Answer
from evidence.text.places import about
from evidence.text.redaction import public, redact
from evidence_verify.format import files, limits, nodes
from evidence_verify.format.encoding import digest, format_id
from evidence_verify.format.errors import InputError, StorageError
from evidence_verify.format.store import POINTER, Folder, blob_path, seal_path, storage_errors
from evidence_verify.format.text import counted, listed
from evidence_verify.report.results import raise_faults

_PLAIN_NAME = re.compile(r"[\w.%+-]{1,24}(?:/[\w.%+-]{1,24})*")
_OTHER_NAMES = "(other names)"
_SHOWN = 10  # names in one line
_log = logging.getLogger("evidence")


@dataclass(frozen=True, kw_only=True)
class Extracted(Answer):
    """`source` is the old ledger's root, and `absent` lists its names that the new one lacks.

    `left_out` counts attempts by name. `unread` has the roots of the seals that could not be used.
    `suspect` has the ids of the copied nodes that still seem to hold a secret.
    """

    folder: str
    root: str
    source: str
    claims: int
    absent: tuple[str, ...]
    left_out: Mapping[str, int]
    unread: tuple[str, ...]
    suspect: tuple[str, ...]

    @property
    def answer(self) -> str:
        names, left_out = counted(self.claims, "name"), sum(self.left_out.values())
        return f"Extracted {names} into {self.folder}, leaving out {counted(left_out, 'attempt')}."

    def details(self) -> Iterator[str]:
        if self.absent:
            yield f"Absent: {listed(self.absent, _SHOWN)}"
        if self.unread:
            yield (
                f"warning: {counted(len(self.unread), 'file')} of the ledger could not be used, "
                "and could have held a discard or a later result. Every audit of the extract "
                "will say so."
            )
        if self.suspect:
            flags = " ".join(f"--without {node[7:19]}" for node in self.suspect[:_SHOWN])
            yield f"warning: the extract still seems to hold a secret. To drop it, add {flags}"
        yield (
            "To use it, put it in the old ledger's place, and run `evidence freeze` and `evidence "
            "render` on the files that cite it."
        )
        yield f"`evidence check --base` accepts that change with --extracted-from {self.source}"


def extract(
    new: StrPath,
    *,
    reason: str,
    without: Iterable[str] = (),
    last: int | None = None,
    ledger: OpenLedger | StrPath | None = None,
) -> Extracted:
    """Copy a ledger into the folder `new`, which appears whole or not at all.

    `without` lists names, prefixes or ids to drop, with all that rests on them. `last` keeps only
    so many attempts at each name. What is damaged is left out in any case.
    """
    target, without = Path(os.path.abspath(new)), [without] if isinstance(without, str) else without
    if not isinstance(reason, str) or not reason.strip():
        raise InputError("a reason cannot be blank")
    if last is not None and (type(last) is not int or last < 1):
        raise InputError(f"--last takes a number of attempts from 1 up, not {last!r}")
    with storage_errors("read", target):
        if os.path.lexists(target) and not (target.is_dir() and not any(target.iterdir())):
            raise InputError(f"{new} exists already: name a new folder for the extract")
    source = _source(access.location(ledger), target)
    assert source.head
    kept = choose(source, list(without), last)
    attempts = source.attempts()
    left_out = {name: sum(one not in kept for one in ids) for name, ids in sorted(attempts.items())}
    absent = {name for name, count in left_out.items() if count == len(attempts[name])}
    left_out = {name: count for name, count in left_out.items() if count}
    facts = Extraction(
        source=source.head,
        reason=public(reason),
        left_out=_fit_to_record(left_out, absent),
        unread=sorted(source.unread),
        condemned=sorted(source.condemned),
    )
    root = _publish(target, source, kept, facts)
    copied = (entry for entry in source.entries.values() if entry.id in kept)
    suspect = (entry.id for entry in copied if stored_secrets.is_in(source.store, entry.node))
    return Extracted(
        folder=os.fspath(new),
        root=format_id(root),
        source=format_id(source.head),
        claims=len(attempts) - len(absent),
        absent=tuple(sorted(absent)),
        left_out=left_out,
        unread=tuple(map(format_id, facts.unread)),
        suspect=tuple(map(format_id, suspect)),
    )


def _source(where: StrPath, target: Path) -> Salvage:
    seal_orphans(where)  # a killed writer's journal may hold a discard
    store, pointer = stores.opened(where)
    if isinstance(store, Folder):
        refuse_scratch(store.path)
        if target.resolve().is_relative_to(store.path.resolve()):
            raise InputError(f"{target} lies within the ledger: name a folder beside it")
        if has_unsealed(store.path):
            _log.warning("warning: %s also has unsealed work, which is not extracted", store.path)
    with about(Path(pointer)):
        if (head := files.read_pointer(store, pointer)) is None:
            raise StorageError(f"there is no ledger here: {pointer} does not exist")
    source = salvage(store, head)
    # These are no damage, and leaving them out would lose what is only out of reach.
    raise_faults(f for f in source.findings if f.code in ("newer-format", "lfs-pointer"))
    return source


def _fit_to_record(left_out: Mapping[str, int], absent: Set[str]) -> dict[str, int]:
    """A dropped name may itself be the secret, so only a plain one is kept in words."""
    found: dict[str, int] = {}
    room = limits.NODE_BYTES // 2
    for name, count in left_out.items():
        if name in absent and not (_PLAIN_NAME.fullmatch(name) and redact(name) == name):
            name = f"(a name that hashes to {digest(name.encode()).hex()[:16]})"
        room -= len(name.encode()) + 12
        name = name if room > 0 else _OTHER_NAMES
        found[name] = found.get(name, 0) + count
    return found


def _publish(target: Path, source: Salvage, kept: Set[bytes], facts: Extraction) -> bytes:
    """It is built beside its place, audited, and then renamed."""
    with storage_errors("write", target), durable.drafts(target.parent) as scratch:
        draft = scratch / "ledger"
        parents = _copy_seals(draft, source, kept)
        for blob in {blob for one in kept for blob in nodes.blobs_of(source.entries[one].node)}:
            durable.write(draft / blob_path(blob.hash), files.read_blob(source.store, blob))
        roots = b"".join(sorted({*source.catalog.seals, *source.unread}))
        batch = Batch()
        batch.facts(EXTRACT, facts.model_dump(), source="declared", blobs={"roots": roots})
        durable.write(draft / blob_path(digest(roots)), [roots])
        root = _write_seal(draft, parents, [data for _, data in batch.nodes], {})
        durable.write(draft / ".gitattributes", [GITATTRIBUTES])
        durable.write(draft / POINTER, [pointer_bytes(root)])
        raise_faults(access.audited(draft, cached=False).findings, but="unknown-op")
        if target.exists():
            target.rmdir()
        draft.rename(target)
        durable.sync_folder(target.parent)
    return root


def _copy_seals(draft: Path, source: Salvage, kept: Set[bytes]) -> list[bytes]:
    """A new seal for each old one that adds something, with the same ancestry. Returns the tips."""
    assert source.head
    tips: dict[bytes, list[bytes]] = {}  # by old root: the nearest new ones, at or below it
    own: dict[bytes, int] = {}  # by new root: a bit that stands for it
    below: dict[bytes, int] = {}  # by new root: the bits of its ancestors
    holders: dict[bytes, int] = {}  # by node: the bits of the new seals that have it
    for old, contents in source.catalog.seals.items():
        nearest = {tip for parent in source.catalog.history.parents[old] for tip in tips[parent]}
        ancestors = 0
        for tip in nearest:
            ancestors |= below[tip]
        tips[old] = sorted(tip for tip in nearest if not own[tip] & ancestors)
        for tip in nearest:
            ancestors |= own[tip]
        root, items = files.intact_seal(source.store, old) if contents.ids else (None, [])
        items = [item for item in items if item.id in kept]
        # Only a claim says something new by recurring.
        if root and any(
            source.entries[item.id].node.kind == "claim" or not holders.get(item.id, 0) & ancestors
            for item in items
        ):
            meta = {key: root.meta.get(key) for key in ("time", "aborted", "recovered")}
            new = _write_seal(draft, tips[old], [i.data for i in items], meta | {"copy_of": old})
            tips[old], own[new], below[new] = [new], 1 << len(own), ancestors
            holders.update({item.id: holders.get(item.id, 0) | own[new] for item in items})
    return tips[source.head]


def _write_seal(
    draft: Path, parents: list[bytes], data: Sequence[bytes], meta: Mapping[str, object]
) -> bytes:
    root, seal = seal_bytes(parents, b"".join(map(framed, data)), meta)
    durable.write(draft / seal_path(root), [seal])
    return root
