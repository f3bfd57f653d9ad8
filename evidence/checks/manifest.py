"""A bundle's last seal, which lists the hash of every file beside the ledger in its zip."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, BinaryIO, Self

from blake3 import blake3
from pydantic import AfterValidator, ValidationError, model_validator

from evidence.ledger.read.reader import BUNDLE, Reader
from evidence.ledger.read.stores import Zipped
from evidence.ledger.write.folder import pointer_bytes
from evidence.ledger.write.signatures import require_valid
from evidence_verify import Finding
from evidence_verify.format import files, limits, nodes
from evidence_verify.format.errors import EvidenceError, UnreadableError, VerificationError
from evidence_verify.format.store import POINTER, SSH, seal_path, storage_errors
from evidence_verify.format.text import first_problem

LEDGER = "ledger/"  # its folder in the zip


def _inside(path: str) -> str:
    parts = path.split("/")
    if {"", ".", ".."}.intersection(parts) or set("\\:\0").intersection(path):
        raise ValueError(f"{path!r} is not a plain relative path")
    if f"{parts[0].lower()}/" == LEDGER or parts[-1] == POINTER:
        raise ValueError(f"{path!r} would be taken for a part of the ledger")
    return path


class Manifest(nodes.Model):
    """`configs` and `docs` are those among the `files` that are checked against the ledger."""

    files: dict[Annotated[str, AfterValidator(_inside)], bytes]
    configs: list[str]
    docs: list[str]

    @model_validator(mode="after")
    def _lists_what_it_checks(self) -> Self:
        if missing := {*self.configs, *self.docs} - self.files.keys():
            raise ValueError(f"{min(missing)!r} is not among the files")
        return self


def attestation_folder(root: bytes) -> str:
    """It lies beside the ledger, because a bundle's ledger may hold only signatures by keys."""
    return f"attestations/{root.hex()}"


def hash_of(stream: BinaryIO) -> bytes:
    hasher = blake3()
    while chunk := stream.read(limits.MIB):
        hasher.update(chunk)
    return hasher.digest()


def at_head(reader: Reader) -> Manifest | None:
    if not (found := reader.facts_in(reader.root, BUNDLE)):
        return None
    try:
        return Manifest.model_validate(found[-1].facts)
    except ValidationError as error:
        raise UnreadableError(f"its list of files: {first_problem(error)}", "bad-bundle") from None


def unpack(manifest: Manifest, zipped: Zipped, reader: Reader, folder: Path) -> Iterator[Finding]:
    """Write the listed files to a folder, and find every way in which the zip differs from them."""
    signatures = [path for path in zipped.signatures(reader.root) if path.endswith(SSH)]
    of_ledger = {LEDGER + path for path in (POINTER, *reader.files(), *signatures)}
    for path in sorted(zipped.everything - of_ledger - manifest.files.keys()):
        yield _fault("bundle-added", "this file was added after the bundle was made", path)
    for path, wanted in manifest.files.items():
        with zipped.open(f"../{path}") as stream, storage_errors("write", file := folder / path):
            if stream is None:
                yield _fault("bundle-missing", "the bundle lists this file, and lacks it", path)
            elif hash_of(stream) != wanted:
                yield _fault("bundle-changed", "this is not the file that was bundled", path)
            else:
                stream.seek(0)
                file.parent.mkdir(parents=True, exist_ok=True)
                with file.open("wb") as target:
                    shutil.copyfileobj(stream, target)
    with zipped.open(POINTER) as stream:
        pointer = stream.read(limits.POINTER_BYTES) if stream else b""
    if pointer != pointer_bytes(reader.root):
        yield _fault("bundle-changed", "this is not the file that was bundled", LEDGER + POINTER)
    for path in signatures:
        try:
            require_valid(zipped, path, reader.root)
        except EvidenceError as error:
            yield _fault("bundle-changed", f"this is no signature of it: {error}", LEDGER + path)


def left_behind(reader: Reader) -> Iterator[Finding]:
    """Pointing root.json at the parent must not turn a bundle into a zip with nothing to check."""
    for root in (root for root in reader.store.seals() if root not in reader.roots):
        with suppress(UnreadableError, VerificationError):  # the audit has warned of it
            if files.read_root(reader.store, root).meta.get(BUNDLE) is True:
                why = f"this seal lists the bundle's files, and {POINTER} no longer reaches it"
                yield _fault("bundle-changed", why, seal_path(root))


def _fault(code: str, message: str, file: str) -> Finding:
    return Finding(
        code=code, severity="error", message=f"{message}; ask its author for a new copy", file=file
    )
