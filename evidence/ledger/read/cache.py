"""What audits have proved of each seal, kept in the user's cache folder.

A seal never changes, so its entry holds for good, in any clone and after any merge. Standing is not
kept, since a later seal may bring a discard. Whatever goes wrong here changes only the speed.
"""

import os
import secrets
import sys
from collections.abc import Callable, Mapping, Set
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

import cbor2
import platformdirs
from blake3 import blake3

import evidence_verify
from evidence.runs import inference
from evidence.system import git
from evidence.system.limits import CACHE_BYTES
from evidence_verify.audit.catalog import ID_BYTES, Column, Contents, unpack
from evidence_verify.audit.instruments import Control
from evidence_verify.fast.audit import SoundSeal
from evidence_verify.fast.proofs import Summaries, prove_file
from evidence_verify.format import nodes
from evidence_verify.format.encoding import dumps
from evidence_verify.format.errors import VerificationError
from evidence_verify.format.store import Folder, Store, seal_path

_ENTRIES = "seals-*/*"  # one folder for each version of the auditor
_CHECKSUM = 32
_PRUNE_ONE_IN = 32  # new entries


_OFTEN = 8  # readings of a seal's ids, after which they stay in memory


class _Recalled(Contents):
    """Its ids and ends are most of an entry, and few questions need those of an old seal.

    So they stay in the entry's file, one after the other, from which `read` gives a part.
    """

    read: Callable[[int, int], bytes]
    split: int  # where the ends start
    length: int
    size: int = 0
    _readings = 0
    _kept: tuple[bytes, bytes] | None = None

    @property
    def ids(self) -> bytes:
        return self._kept[0] if self._kept else self._part(0, self.split)

    @property
    def ends(self) -> bytes:
        return self._kept[1] if self._kept else self._part(self.split, self.length)

    def id_at(self, position: int) -> bytes:
        start, end = ID_BYTES * position, ID_BYTES * (position + 1)
        return self._kept[0][start:end] if self._kept else self._part(start, end)

    def _part(self, start: int, end: int) -> bytes:
        self._readings += 1
        if self._readings == _OFTEN:
            self._kept = self.read(0, self.split), self.read(self.split, self.length)
        return self.read(start, end)


class Cache:
    def __init__(self, top: Path, version: bytes, archive: Store) -> None:
        self._top, self._version, self._archive = top, version, archive
        self._folder = str(top / f"seals-{version.hex()[:16]}")
        self._columns: dict[Any, Any] = {}  # the runs of one suite share their columns

    @classmethod
    def beside(cls, store: Store) -> Self | None:
        """None if the cache would lie where a stranger's archive or clone could have put it."""
        with suppress(OSError, RuntimeError):
            given = os.environ.get("EVIDENCE_CACHE") or platformdirs.user_cache_dir("evidence")
            top = Path(given).expanduser().absolute()
            archives = [store.path.resolve()] if isinstance(store, Folder) else []
            untrusted = [*archives, *filter(None, map(git.top_above, [*archives, Path.cwd()]))]
            # A link on the way there could be the stranger's too.
            on_the_way = {step.resolve() for step in (top, *top.parents)}
            if not any(step.is_relative_to(bad) for step in on_the_way for bad in untrusted):
                return cls(top, _version(), store) if _version() else None
        return None

    def recall(self, root: bytes) -> SoundSeal | None:
        if (found := self.load(root, "audit")) is None:
            return None
        bulk, split, columns, digest, parents, time, summaries, *more = found
        prints, left, controls, blobs, spent = more
        shared = self._columns.setdefault
        contents = _Recalled(b"", b"", *(shared(c, c) for c in map(Column._make, columns)))
        contents.split, contents.length, contents.size = split, len(bulk), unpack(bulk)[-1]
        # In CBOR, a byte starts the entry's list, and the bulk's header is as long as its length.
        contents.read = partial(self._read, root, _CHECKSUM + 1 + len(dumps(len(bulk))))
        return SoundSeal(
            digest,
            parents,
            time,
            contents,
            Summaries(shared(summaries[0], summaries[0]), summaries[1]),
            prints,
            left,
            [Control(*control) for control in controls],
            [nodes.Blob(hash=blob, size=size) for blob, size in blobs],
            spent,
        )

    def remember(self, seals: Mapping[bytes, SoundSeal], new: Set[bytes]) -> None:
        """`seals` is all of an archive's, whose entries are the last to be pruned."""
        written = 0
        for root in new:
            digest, parents, time, (ids, ends, *columns), *more, blobs, spent = seals[root]
            pairs = [(blob.hash, blob.size) for blob in blobs]
            entry = [ids + ends, len(ids), columns, digest, parents, time, *more, pairs, spent]
            size = self.store(root, "audit", entry, Column, Summaries, Control)
            if not size or (written := written + size) > CACHE_BYTES:
                break
        if written > CACHE_BYTES // 100 or any(root[0] % _PRUNE_ONE_IN == 0 for root in new):
            self._prune({root.hex() for root in seals})

    def load(self, root: bytes, topic: str) -> Any:
        """What was stored about a seal, or None."""
        try:
            with open(self._file(root, topic), "rb", buffering=0) as stream:
                data = stream.readall()
        except OSError:
            return None
        body = data[_CHECKSUM:]
        return cbor2.loads(body) if data[:_CHECKSUM] == self._checksum(root, topic, body) else None

    def store(self, root: bytes, topic: str, value: object, *tuples: type) -> int:
        """The bytes written. Others see all or none, and a torn file fails its checksum.

        `tuples` lists the types of the named tuples in the value.
        """
        body, temporary = dumps(value, *tuples), Path(self._folder, f"{secrets.token_hex(8)}.tmp")
        try:
            os.makedirs(self._folder, mode=0o700, exist_ok=True)
            temporary.write_bytes(self._checksum(root, topic, body) + body)
            temporary.replace(self._file(root, topic))
        except OSError:
            return 0
        finally:
            with suppress(OSError):
                temporary.unlink()
        return len(body)

    def _read(self, root: bytes, offset: int, start: int, end: int) -> bytes:
        """Part of an entry that passed its checksum. If that has gone since, the seal gives it."""
        with suppress(OSError), open(self._file(root, "audit"), "rb", buffering=0) as stream:
            stream.seek(offset + start)
            if len(data := stream.read(end - start)) == end - start:
                return data
        if proof := prove_file(self._archive, root):
            return (proof.contents.ids + proof.contents.ends)[start:end]
        why = f"{seal_path(root)}: the seal has changed or is missing"
        raise VerificationError(why, "seal-hash")

    def _prune(self, in_use: Set[str]) -> None:
        """Keeps the entries in use, and then the newest, as far as they fit."""
        found, kept = [], 0
        for file in self._top.glob(_ENTRIES):
            with suppress(OSError):
                about = file.lstat()
                found.append((file.stem in in_use, about.st_mtime, about.st_size, file))
        for *_, size, file in sorted(found, reverse=True):
            if (kept := kept + size) > CACHE_BYTES:
                with suppress(OSError):
                    file.unlink()

    def _file(self, root: bytes, topic: str) -> str:
        return f"{self._folder}{os.sep}{root.hex()}.{topic}"

    def _checksum(self, root: bytes, topic: str, body: bytes) -> bytes:
        return blake3(body, key=self._version).update(root + topic.encode()).digest()


@cache
def _version() -> bytes:
    """A hash of the auditor's source and of the readers'. Empty if the source is not installed."""
    sources = sorted(Path(evidence_verify.__file__).parent.rglob("*.py"))
    hasher = blake3(sys.byteorder.encode())
    for file in (*sources, *sorted(Path(__file__).parent.glob("*.py")), Path(inference.__file__)):
        hasher.update(blake3(file.read_bytes()).digest())
    return hasher.digest() if sources else b""
