"""`evidence merge`: one root over every head, of this archive and of others."""

import io
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import BinaryIO

from evidence.ledger.read import access
from evidence.ledger.read.reader import Reader
from evidence.ledger.read.stores import opened, pieces, refuse_unsealed_start
from evidence.ledger.write.folder import LedgerFolder, pointer_bytes, seal_bytes
from evidence.ledger.write.recovery import seal_orphans
from evidence.runs.inference import stems
from evidence.system import durable
from evidence.system.settings import StrPath, has_unsealed, ledger_folder, refuse_scratch
from evidence.text.answers import Answer
from evidence.text.places import about
from evidence_verify.format import files, limits
from evidence_verify.format.encoding import format_id, parse_id
from evidence_verify.format.errors import EvidenceError, StorageError, VerificationError, located
from evidence_verify.format.store import POINTER, Files, Folder, Store, seal_path
from evidence_verify.format.text import counted, listed
from evidence_verify.report.results import raise_faults

_log = logging.getLogger("evidence")


@dataclass(frozen=True, kw_only=True)
class Merged(Answer):
    """`conflicted` names the claims on which the joined `heads` differ."""

    root: str
    heads: tuple[str, ...]
    copied: int
    conflicted: tuple[str, ...]

    @property
    def answer(self) -> str:
        copied = f", and copied {counted(self.copied, 'file')}" if self.copied else ""
        if len(self.heads) > 1:
            return f"Joined {len(self.heads)} histories{copied}."
        return f"There is only one history, so nothing needed joining{copied}."

    def details(self) -> Iterator[str]:
        if self.conflicted:
            names = listed(stems(self.conflicted))
            yield f"Both sides measured {names}: measure that again before you cite it."


class Union:
    """Several archives as one, with a few files that are not written yet."""

    def __init__(self, stores: Sequence[Store]) -> None:
        self._stores, self.planned = stores, dict[str, bytes]()

    @contextmanager
    def open(self, path: str) -> Iterator[BinaryIO | None]:
        if path in self.planned:
            yield io.BytesIO(self.planned[path])
            return
        with ExitStack() as stack:
            yield next(
                filter(None, (stack.enter_context(s.open(path)) for s in self._stores)), None
            )

    def seals(self) -> Iterator[bytes]:
        return iter({root_id for store in self._stores for root_id in store.seals()})

    def signatures(self, root: bytes) -> Iterator[str]:
        return iter({file for store in self._stores for file in store.signatures(root)})

    def read(self, path: str) -> bytes:
        with self.open(path) as stream:
            assert stream
            return stream.read()

    def plan_head(self, root: bytes, seal: bytes | None = None) -> None:
        if seal:
            self.planned[seal_path(root)] = seal
        self.planned[POINTER] = pointer_bytes(root)

    def joined(self, *, cached: bool) -> tuple[list[bytes], Reader]:
        """Plan one root over every head. Returns the heads, and the audited result."""
        heads = _heads(self, [root for store in self._stores for root in roots_named(store)])
        self.plan_head(*seal_bytes(heads, b"", {}) if heads[1:] else (heads[0], None))
        reader = Reader(*access.audit(self, cached=cached))
        raise_faults(reader.findings, but="unknown-op")
        refuse_rejoining(reader)
        return heads, reader

    def files_under(self, reader: Reader) -> list[str]:
        """Each comes before any that names it."""
        return reader.files() + [file for root in reader.roots for file in self.signatures(root)]


def merge(*ledgers: StrPath, ledger: StrPath | None = None) -> Merged:
    """Join the ledger's histories, and take in other ledgers. The result is audited first."""
    folder = LedgerFolder(ledger_folder(ledger))
    for other_ledger in ledgers:  # a shard's job may have been cancelled
        seal_orphans(other_ledger)
    others, had_orphans = [opened(path)[0] for path in ledgers], folder.has_orphans()
    if not any(folder.seals()):
        seal_orphans(folder.path)
    if not others and not any(folder.seals()):
        refuse_unsealed_start(folder.path)
        raise StorageError(f"there is no ledger here: {folder.path} has no seals")
    for other in (other for other in others if isinstance(other, Folder)):
        refuse_scratch(other.path)
        if has_unsealed(other.path):
            _log.warning("note: %s also has unsealed work, which is not taken in", other.path)
    merged = merge_stores(folder, others, cached=False)
    if has_unsealed(folder.path):
        with folder.locked():  # what ended writers left can be sealed now that there is one head
            folder.recover()
        again = merge_stores(folder, [], cached=False)
        merged = replace(merged, root=again.root, conflicted=again.conflicted)
    if had_orphans and not folder.has_orphans():
        _log.warning("note: the work that a killed process left in %s is now sealed", folder.path)
    return merged


def merge_stores(folder: LedgerFolder, others: Sequence[Store], *, cached: bool) -> Merged:
    with folder.locked():
        union = Union([folder, *others])
        heads, reader = union.joined(cached=cached)
        missing = [p for p in union.files_under(reader) if not (folder.path / p).exists()]
        copies = ((folder.path / path, pieces(union, path)) for path in [*missing, POINTER])
        durable.write_all(copies, scratch=folder.work)
    return Merged(
        root=format_id(reader.root),
        heads=tuple(map(format_id, heads)),
        copied=sum(path not in union.planned for path in missing),
        conflicted=tuple(n for n, claim in reader.claims.items() if claim.standing == "conflicted"),
    )


def refuse_rejoining(joined: Reader) -> None:
    """What an extract left out must not come back, and neither may pass for the other's past."""
    if extract := joined.joined_with_source():
        source = format_id(extract.facts.source)
        raise VerificationError(
            f"nothing was joined, because one side is an extract of {source} and the other "
            "has that ledger's history. Keep them in separate folders, and give "
            "the extract a git branch of its own with `evidence push --branch NAME`",
            "extract-joined",
        )


def roots_named(store: Files, pointer: str = POINTER) -> list[bytes]:
    """The head, or each side's if git has left its conflict markers."""
    try:
        head = files.read_pointer(store, pointer)
    except EvidenceError as error:
        if error.code != "conflict-markers":
            raise located(pointer, error) from None
        with store.open(pointer) as stream:
            text = stream.read(limits.POINTER_BYTES) if stream else b""
        return [parse_id(found.decode()) for found in re.findall(rb"blake3:[0-9a-f]{64}", text)]
    return [head] if head else []


def _heads(union: Union, named: list[bytes]) -> list[bytes]:
    present, parents = set(union.seals()), set[bytes]()
    for root_id in present:
        with about(seal_path(root_id)):
            parents.update(files.read_root(union, root_id).inputs)
    if lost := sorted({*named, *parents} - present):
        raise VerificationError(
            f"{seal_path(lost[0])} is missing, as after a cherry-pick: take the ledger's seals and "
            "blobs from the branch that has it (git checkout BRANCH -- ...), then merge again",
            "seal-missing",
        )
    return sorted(present - parents)
