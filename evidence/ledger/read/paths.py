"""The seals and signatures of a store that has a list of its paths: a zip, a URL or a commit."""

import posixpath
import re
from collections.abc import Collection, Iterator
from functools import cached_property

from evidence_verify.format.store import signature_folder

_SEAL = re.compile(r"seals/([0-9a-f]{2})/(\1[0-9a-f]{62})\.cbor")


class Listed:
    """A subclass sets `files` to the paths within the archive, before anything is listed."""

    files: Collection[str]

    def seals(self) -> Iterator[bytes]:
        return (bytes.fromhex(m[2]) for m in map(_SEAL.fullmatch, sorted(self.files)) if m)

    def signatures(self, root: bytes) -> Iterator[str]:
        return iter(self._signatures.get(signature_folder(root), ()))

    @cached_property
    def _signatures(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for file in sorted(file for file in self.files if file.endswith(".sig")):
            found.setdefault(posixpath.dirname(file), []).append(file)
        return found
