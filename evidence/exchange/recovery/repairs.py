"""`evidence repair`: put back the files that hash rightly.

Every seal and blob is named by its hash, so a copy need not be trusted. Only root.json has no hash,
and it is never taken from a copy.
"""

import os
import re
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from evidence.ledger.read import access, git_store, stores
from evidence.ledger.read.reader import Reader
from evidence.ledger.write import merges, signatures
from evidence.ledger.write.folder import LedgerFolder, blobs_named, pointer_bytes, seal_bytes
from evidence.system import durable
from evidence.system.settings import StrPath, ledger_folder
from evidence.text.answers import Answer
from evidence_verify import Audit
from evidence_verify.format import files, limits, nodes
from evidence_verify.format.encoding import format_id
from evidence_verify.format.errors import EvidenceError, StorageError, VerificationError
from evidence_verify.format.remedies import NEVER_ADDED
from evidence_verify.format.store import (
    POINTER,
    Folder,
    Store,
    blob_path,
    seal_path,
    storage_errors,
)
from evidence_verify.format.text import counted
from evidence_verify.report.results import failure

_Test = Callable[[Store], object]  # raises unless the store has the file, and it is the right one
_HASH = re.compile(r"[0-9a-f]{64}")
_MOST_WRONG_DIGITS = 8  # in root.json's id; two real ids never come that close


@dataclass(frozen=True, kw_only=True)
class Repaired(Answer):
    """`restored` and `damaged` have paths within the ledger. `audit` is of the result."""

    root: str | None
    restored: tuple[str, ...]
    kept: tuple[str, ...]  # where the files that were replaced are now
    damaged: tuple[str, ...]  # no copy had these
    audit: Audit

    @property
    def exit_code(self) -> int:
        return self.audit.exit_code or (1 if self.damaged else 0)

    @property
    def answer(self) -> str:
        restored = counted(len(self.restored), "file")
        if not self:
            return f"Restored {restored}, but the ledger still fails its check."
        return f"Restored {restored}." if self.restored else "Nothing needed repair."

    def details(self) -> Iterator[str]:
        yield from (f"no sound copy was found of {path}" for path in self.damaged)
        yield from (f"restored: {path}" for path in self.restored)
        if self.kept:
            yield f"The replaced files are kept in {Path(self.kept[0]).parent}."
        if not self.damaged:
            yield from map(str, self.audit.findings)
        if not self:
            is_absent = any(f.code in ("seal-missing", "blob-missing") for f in self.audit.findings)
            start = f"To mend: {NEVER_ADDED}. Otherwise give" if is_absent else "Give"
            yield (
                f"{start} another copy with --from, or keep what is sound in a new ledger with "
                "`evidence extract NEW --reason TEXT`."
            )

    def to_json(self) -> dict[str, Any]:
        fields = super().to_json()
        findings = fields.pop("audit")["findings"]
        return fields | {"ok": bool(self), "findings": findings}


def repair(*copies: StrPath, ledger: StrPath | None = None) -> Repaired:
    """Restore damaged and missing files from folders, zips or URLs; by default, from git."""
    folder = LedgerFolder(ledger_folder(ledger))
    if not any(folder.seals()) and not os.path.lexists(folder.path / POINTER):
        raise StorageError(f"there is no ledger here: {folder.path} has no seals and no {POINTER}")
    work = _Repair(folder, [*map(_opened, copies)] or git_store.in_history(folder.path))
    with folder.locked():
        work.run()
    try:
        audit = access.audited(folder.path, cached=True).audit()
    except StorageError as error:
        audit = failure(error)
    return Repaired(
        root=audit.root,
        restored=tuple(work.restored),
        kept=tuple(map(str, work.kept)),
        damaged=tuple(work.damaged),
        audit=audit,
    )


def _opened(copy: StrPath) -> Store:
    """The copy may have lost its own root.json."""
    has_seals = not stores.is_url(copy) and os.path.isdir(Path(copy, "seals"))
    return Folder(Path(copy)) if has_seals else stores.opened(copy)[0]


class _Repair:
    def __init__(self, folder: LedgerFolder, copies: Sequence[Store]) -> None:
        self._folder, self._copies = folder, copies
        self._roots: dict[bytes, list[bytes]] = {}  # of the intact seals, with their parents
        self._seen: set[bytes] = set()
        self._blobs: set[bytes] = set()
        self.restored: list[str] = []
        self.kept: list[Path] = []
        self.damaged: list[str] = []

    def run(self) -> None:
        self._mend_seals(self._folder.seals())
        named, is_readable = self._named()
        self._mend_seals(named)
        has_history = not self.damaged
        present = (file.name for file in self._folder.path.glob("blobs/*/*"))
        for blob in sorted(self._blobs | {*map(bytes.fromhex, filter(_HASH.fullmatch, present))}):
            if not self._mend(blob_path(blob), partial(_test_blob, blob)) and blob in self._blobs:
                self.damaged.append(blob_path(blob))
        for root in self._roots:
            for path in sorted(
                {p for s in (self._folder, *self._copies) for p in s.signatures(root)}
            ):
                self._mend(path, partial(signatures.require_valid, path=path, root=root))
        if has_history or not is_readable:
            self._rebuild_pointer(named, is_readable)

    def _mend_seals(self, roots: Iterable[bytes]) -> None:
        waiting = list(roots)
        while waiting:
            if (root_id := waiting.pop()) in self._seen:
                continue
            self._seen.add(root_id)
            if not self._mend(seal_path(root_id), partial(self._read_seal, root_id)):
                self.damaged.append(seal_path(root_id))
                with suppress(EvidenceError):  # its root may be whole
                    self._roots[root_id] = files.read_root(self._folder, root_id).inputs
            waiting += self._roots.get(root_id, ())

    def _read_seal(self, root_id: bytes, store: Store) -> None:
        root, items = files.intact_seal(store, root_id)
        self._roots[root_id] = root.inputs
        with suppress(VerificationError):  # no copy can mend a node that was sealed wrong
            self._blobs.update(blob.hash for blob in blobs_named(items))

    def _mend(self, path: str, test: _Test) -> bool:
        """Whether the file is right now."""
        if _passes(test, self._folder):
            return True
        file = self._folder.path / path
        if any(map(os.path.islink, file.parents[: path.count("/")])):
            return False  # writing there would change something outside the ledger
        if not (copy := next((one for one in self._copies if _passes(test, one)), None)):
            return False
        self._set_aside(file)
        with copy.open(path) as stream:
            assert stream
            pieces = iter(partial(stream.read, limits.MIB), b"")
            durable.write(file, pieces, scratch=self._folder.work)
        self.restored.append(path)
        return True

    def _set_aside(self, file: Path) -> None:
        if os.path.lexists(file):
            aside = self._folder.work / "damaged" / f"{file.name}.{secrets.token_hex(4)}"
            with storage_errors("move", file):
                durable.make_folder(aside.parent)
                file.replace(aside)
            self.kept.append(aside)

    def _named(self) -> tuple[list[bytes], bool]:
        """The roots that root.json names, or still seems to, and whether the file is right."""
        text = b""
        with suppress(EvidenceError), self._folder.open(POINTER) as stream:
            text = stream.read(limits.POINTER_BYTES) if stream else b""
        found = [*map(bytes.fromhex, _HASH.findall(text.decode("latin-1")))]
        try:
            found = [*filter(None, [self._folder.head()])]
            is_readable = bool(found)
        except EvidenceError as error:
            one_bit_off = (_bits_apart(text, pointer_bytes(root)) == 1 for root in self._seen)
            if error.code == "newer-format" and not any(one_bit_off):
                raise
            is_readable = False
        # An id that no seal has is either a lost seal's, or that of a local seal with wrong digits.
        named = [r for r in found if r in self._seen or not any(_alike(r, s) for s in self._seen)]
        return named, is_readable and named == found

    def _rebuild_pointer(self, named: Sequence[bytes], is_readable: bool) -> None:
        """Every local head goes under it, since one that was left out could hide a discard."""
        heads = sorted(self._seen.difference(*self._roots.values()))
        if not heads or (is_readable and heads == named):
            return
        head, seal = seal_bytes(heads, b"", {}) if heads[1:] else (heads[0], None)
        if seal:
            (union := merges.Union([self._folder])).plan_head(head, seal)
            merges.refuse_rejoining(Reader(*access.audit(union, cached=True, lazy=True)))
            durable.write(self._folder.path / seal_path(head), [seal], scratch=self._folder.work)
        if not is_readable:
            self._set_aside(self._folder.path / POINTER)
        durable.write(self._folder.path / POINTER, [pointer_bytes(head)], scratch=self._folder.work)
        self.restored.append(POINTER)


def _passes(test: _Test, store: Store) -> bool:
    try:
        test(store)
    except EvidenceError as error:
        # A local file that cannot be read may lie on a bad sector. A copy must be readable.
        is_local = isinstance(store, LedgerFolder)
        if error.code == "newer-format" or (isinstance(error, StorageError) and not is_local):
            raise
        return False
    return True


def _test_blob(blob: bytes, store: Store) -> None:
    with store.open(blob_path(blob)) as stream:
        size = stream.seek(0, os.SEEK_END) if stream else 0
    files.check_blob(store, nodes.Blob(hash=blob, size=size))


def _alike(one: bytes, other: bytes) -> bool:
    pairs = zip(format_id(one), format_id(other), strict=True)
    return sum(mine != theirs for mine, theirs in pairs) <= _MOST_WRONG_DIGITS


def _bits_apart(one: bytes, other: bytes) -> int:
    return (int.from_bytes(one) ^ int.from_bytes(other)).bit_count()
