"""What audits have proved of each seal, kept in the user's cache folder.

A seal never changes, so its entry holds for good, in any clone and after any merge. Standing is not
kept, since a later seal may bring a discard. Whatever goes wrong here changes only the speed.
"""

import os
import secrets
import sys
from collections.abc import Mapping, Set
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Self

import cbor2
import platformdirs
from blake3 import blake3

import evidence_verify
from evidence.runs import inference
from evidence.system import git
from evidence.system.limits import CACHE_BYTES
from evidence_verify.audit.catalog import Column, Contents
from evidence_verify.audit.instruments import Control
from evidence_verify.fast.audit import SoundSeal
from evidence_verify.fast.proofs import Summaries
from evidence_verify.format import nodes
from evidence_verify.format.encoding import dumps
from evidence_verify.format.store import Folder, Store

_ENTRIES = "seals-*/*"  # one folder for each version of the auditor
_CHECKSUM = 32
_PRUNE_ONE_IN = 32  # new entries


class Cache:
    def __init__(self, top: Path, version: bytes) -> None:
        self._top, self._version = top, version
        self._folder = str(top / f"seals-{version.hex()[:16]}")
        self._names: dict[bytes, bytes] = {}  # the runs of one suite share their columns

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
                return cls(top, _version()) if _version() else None
        return None

    def recall(self, root: bytes) -> SoundSeal | None:
        if (found := self.load(root, "audit")) is None:
            return None
        digest, parents, time, contents, summaries, prints, left, controls, blobs, spent = found
        ids, ends, *columns = contents
        shared = self._names.setdefault
        columns = [Column(shared(keys, keys), shared(at, at)) for keys, at in columns]
        return SoundSeal(
            digest,
            parents,
            time,
            Contents(ids, ends, *columns),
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
            *before, _, spent = seals[root]
            pairs = [(blob.hash, blob.size) for blob in seals[root].blobs]
            entry = [*before, pairs, spent]
            size = self.store(root, "audit", entry, Contents, Column, Summaries, Control)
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
        return blake3(root + topic.encode(), key=self._version).update(body).digest()


@cache
def _version() -> bytes:
    """A hash of the auditor's source and of the readers'. Empty if the source is not installed."""
    sources = sorted(Path(evidence_verify.__file__).parent.rglob("*.py"))
    hasher = blake3(sys.byteorder.encode())
    for file in (*sources, *sorted(Path(__file__).parent.glob("*.py")), Path(inference.__file__)):
        hasher.update(blake3(file.read_bytes()).digest())
    return hasher.digest() if sources else b""
