"""`evidence bundle`: one zip that holds a ledger and all that cites it, under one signature."""

import io
import os
import shutil
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from pydantic import ValidationError

from evidence.checks import citing, strays
from evidence.checks.manifest import LEDGER, Manifest, attestation_folder, hash_of
from evidence.checks.verification import OLD_FORMS, as_errors, paths, verify, with_files
from evidence.citations.configs import sidecar
from evidence.citations.documents.files import load
from evidence.ledger.read.access import OpenLedger, sealed_path
from evidence.ledger.read.reader import BUNDLE, Reader
from evidence.ledger.write import attestations, privacy, signatures, stored_secrets
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.folder import framed, pointer_bytes, seal_bytes
from evidence.ledger.write.recovery import publishable
from evidence.system import durable, settings
from evidence.system.project import Project
from evidence.system.settings import StrPath
from evidence.text.answers import Answer
from evidence_verify import Audit
from evidence_verify.format import nodes
from evidence_verify.format.encoding import digest, format_id
from evidence_verify.format.errors import (
    EvidenceError,
    InputError,
    UnreadableError,
    VerificationError,
    located,
)
from evidence_verify.format.limits import MIB
from evidence_verify.format.store import POINTER, SIGSTORE, blob_path, seal_path, storage_errors
from evidence_verify.format.text import first_problem
from evidence_verify.report.results import raise_faults


@dataclass(frozen=True, kw_only=True)
class Bundled(Answer):
    """`root` is the bundle's own, and `parent` the ledger's head. `key` is that which signed.

    `files` lie beside the ledger. `attachments` and the `originals` of imports are within it.
    """

    file: str
    root: str
    parent: str
    key: str | None
    files: tuple[str, ...]
    attachments: tuple[str, ...]
    originals: tuple[str, ...]
    audit: Audit

    @property
    def answer(self) -> str:
        signed = f"signed with {self.key}" if self.key else "not signed: give --key to sign it"
        return f"Wrote {self.file}, {signed}."

    def details(self) -> Iterator[str]:
        lists = {
            "Beside the ledger": self.files,
            "Attachments in the ledger": self.attachments,
            "Originals of imports in the ledger": self.originals,
        }
        for title, names in lists.items():
            yield f"{title}:" if names else f"{title}: none"
            yield from (f"  {name}" for name in names)
        yield from map(str, self.audit.findings)

    def to_json(self) -> dict[str, Any]:
        fields = super().to_json()
        findings = fields.pop("audit")["findings"]
        return fields | {"findings": findings}


def bundle(
    file: StrPath,
    *,
    key: StrPath | None = None,
    configs: Iterable[StrPath] = (),
    docs: Iterable[StrPath] = (),
    include: Iterable[StrPath] = (),
    strict: bool | None = None,
    ledger: OpenLedger | StrPath | None = None,
) -> Bundled:
    """Pack the ledger with the project's configs and docs, and with those given, in a .zip.

    `include` is further files, such as a bibliography. The zip is written only if it passes
    `verify`, and the ledger itself does not change.
    """
    if (output := Path(file)).suffix.lower() != ".zip":
        raise InputError(f"a bundle's name ends in .zip, and {output} does not")
    project, folder = settings.find(), settings.ledger_folder(sealed_path(ledger))
    include = paths(include)
    included = citing.among(include)
    configs = _cited(project, "configs", [*paths(configs), *included.configs])
    docs = _cited(project, "docs", [*paths(docs), *included.docs])
    reader = publishable(folder, cached=False)
    strict = project.strict if strict is None else strict
    _refuse_faults(
        with_files(reader, strays.judged(reader, reader.audit()), configs, docs, strict=strict)
    )

    beside, manifest = _listed(project.file.parent, configs, docs, include, output)
    _refuse_secrets(reader, beside)
    attested = dict(_attestations(reader))
    hashes = manifest.files | {name: digest(data) for name, data in attested.items()}
    (batch := Batch()).facts(BUNDLE, manifest.model_dump() | {"files": hashes}, source="declared")
    body = b"".join(framed(data) for _, data in batch.nodes)
    root, seal = seal_bytes([reader.root], body, {"time": None, BUNDLE: True})
    signature = signatures.signature(root, Path(key)) if key else None
    own: dict[str, Path | bytes] = {path: folder / path for path in reader.files()}
    own |= {POINTER: pointer_bytes(root), seal_path(root): seal}
    own |= {signature.path: signature.armoured} if signature else {}
    with TemporaryDirectory() as scratch, storage_errors("write", output):
        members = {**beside, **attested, **{LEDGER + p: x for p, x in own.items()}}
        _pack(draft := Path(scratch, "bundle.zip"), members)
        _refuse_faults(audit := verify(draft, strict=False))
        with draft.open("rb") as stream:
            durable.write(output, iter(lambda: stream.read(MIB), b""))
    attachments, originals = _kept(reader)
    return Bundled(
        file=str(output),
        root=format_id(root),
        parent=format_id(reader.root),
        key=signature.key if signature else None,
        files=tuple(manifest.files),
        attachments=tuple(attachments),
        originals=tuple(originals),
        audit=audit,
    )


def _attestations(reader: Reader) -> Iterator[tuple[str, bytes]]:
    """The signatures that workflows made, by their paths in the zip. A damaged one is left out."""
    for root in reader.roots:
        for path in (path for path in reader.store.signatures(root) if path.endswith(SIGSTORE)):
            with suppress(UnreadableError, VerificationError):
                attestations.require_intact(reader.store, path, root)
                name = f"{attestation_folder(root)}/{path.rpartition('/')[2]}"
                yield name, attestations.read(reader.store, path)


def _refuse_faults(audit: Audit) -> None:
    try:
        raise_faults(as_errors(audit.findings, OLD_FORMS), see="evidence check --strict")
    except EvidenceError as error:
        raise located("no bundle was written", error) from None


def _refuse_secrets(reader: Reader, beside: Mapping[str, Path]) -> None:
    stored_secrets.refuse_seals(reader.store, reader.roots, "no bundle was written")
    for name, file in beside.items():
        with storage_errors("read", file), file.open("rb") as stream:
            pieces = iter(partial(stream.read, MIB), b"")
            privacy.refuse_file(f"no bundle was written, because {name}", pieces, "take it out")


def _cited(
    project: Project, kind: Literal["configs", "docs"], more: Iterable[StrPath]
) -> list[Path]:
    files = (*settings.listed(project, kind), *paths(more))
    return list({os.path.abspath(file): file for file in files}.values())


def _listed(
    top: Path, configs: Sequence[Path], docs: Sequence[Path], more: Sequence[Path], output: Path
) -> tuple[dict[str, Path], Manifest]:
    def named(files: Iterable[Path]) -> Iterator[tuple[str, Path]]:
        for file in files:
            if not Path(os.path.abspath(file)).is_relative_to(os.path.abspath(top)):
                raise InputError(f"{file} lies outside the project, {top.absolute()}: copy it in")
            if file.resolve() == output.resolve():
                raise InputError(f"{file} is the bundle itself: leave it out of --include")
            yield Path(os.path.relpath(file, top)).as_posix(), file

    documents = [*map(load, docs)]
    read = (file for document in documents for file in document.files)
    files = dict(sorted(named([*configs, *map(sidecar.path_of, configs), *read, *more])))
    hashes = {}
    for name, file in files.items():
        with storage_errors("read", file), file.open("rb") as stream:
            hashes[name] = hash_of(stream)
    config_names = sorted(dict(named(configs)))
    doc_names = sorted(dict(named(one.file for one in documents)))
    try:
        return files, Manifest(files=hashes, configs=config_names, docs=doc_names)
    except ValidationError as error:
        raise InputError(f"rename or move a file: {first_problem(error)}") from None


def _pack(file: Path, members: Mapping[str, Path | bytes]) -> None:
    """Without dates, owners or compression, which differ between machines."""
    with zipfile.ZipFile(file, "w") as packed:
        for name, content in sorted(members.items()):
            member = zipfile.ZipInfo(name)
            member.create_system, member.external_attr = 3, 0o100644 << 16
            member.file_size = content.stat().st_size if isinstance(content, Path) else len(content)
            with (
                content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as source,
                packed.open(member, "w") as target,
            ):
                shutil.copyfileobj(source, target, MIB)


def _kept(reader: Reader) -> tuple[list[str], list[str]]:
    """The attachments by name, and the originals by format and place: an import keeps no name."""
    attachments, originals = set[str](), set[str]()
    for node in (entry.node for entry in reader.facts("file")):
        assert isinstance(node, nodes.Facts)
        if node.source == "imported":
            places = (LEDGER + blob_path(blob.hash) for blob in node.blobs.values())
            originals.update(f"{node.name}: {place}" for place in places)
        else:
            attachments.add(node.name)
    return sorted(attachments), sorted(originals)
