"""`evidence attest`: what a workflow signs through Sigstore, and the file that keeps its signature.

Nothing here checks a signature. That is left to the auditor, who knows whom to trust.
"""

import base64
import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evidence.ledger.write.folder import pointer_bytes
from evidence.ledger.write.recovery import publishable
from evidence.system import durable
from evidence.text.answers import Answer
from evidence_verify.format import limits
from evidence_verify.format.encoding import digest, format_id, parse_id
from evidence_verify.format.errors import EvidenceError, InputError, VerificationError
from evidence_verify.format.store import POINTER, SIGSTORE, Files, read_file, signature_folder
from evidence_verify.format.text import counted, read_json

# A type of our own, so that a workflow which attests files for a release signs no ledger by that.
PREDICATE = "urn:evidence-ledger:workflow-run:1"
IN_TOTO = "application/vnd.in-toto+json"
_STATEMENT = "https://in-toto.io/Statement/v1"
_MOST_BYTES = 4 * limits.MIB
_MALFORMED = (EvidenceError, LookupError, TypeError, ValueError)


@dataclass(frozen=True, kw_only=True)
class Request(Answer):
    """The last four fields are the inputs of the action actions/attest."""

    root: str
    seals: tuple[str, ...]
    subject_name: str
    subject_digest: str
    predicate_type: str
    predicate: str

    @property
    def answer(self) -> str:
        made = counted(len(self.seals), "seal")
        return f"Give actions/attest these inputs, to sign the head and {made} of this run."

    def details(self) -> Iterator[str]:
        for key in ("subject_name", "subject_digest", "predicate_type", "predicate"):
            yield f"{key.replace('_', '-')}: {getattr(self, key)}"


@dataclass(frozen=True, kw_only=True)
class Kept(Answer):
    root: str
    file: str
    public: bool  # whether it has an entry in a log

    @property
    def answer(self) -> str:
        if self.public:
            return f"Kept the signature of {self.root}."
        return (
            f"Kept the signature of {self.root}, but it is in no public log, as for a private "
            "repository, so --signed-by cannot check it."
        )


def request(ledger: Path, pushed: Path) -> Request:
    """`pushed` is a folder of what `evidence push --json` printed in this run's other jobs."""
    reader = publishable(ledger, cached=False)
    made = {root for file in sorted(pushed.rglob("*.json")) for root in _seals_in(file)}
    if lost := made.difference(reader.roots):
        raise InputError(
            f"this run pushed {format_id(min(lost))}, which {ledger} lacks: run `evidence pull`"
        )
    seals = tuple(map(format_id, sorted(made)))
    return Request(
        root=format_id(reader.root),
        seals=seals,
        subject_name=POINTER,
        subject_digest=f"sha256:{_subject(reader.root)}",
        predicate_type=PREDICATE,
        predicate=json.dumps({"root": format_id(reader.root), "seals": seals}),
    )


def keep(ledger: Path, bundle: Path) -> Kept:
    """The root need not be the head, which another run may have moved."""
    data = read_file(bundle, _MOST_BYTES)
    try:
        root = _root_named(data)
    except VerificationError as error:
        raise InputError(f"{bundle} was not kept, since {error}") from None
    if root not in publishable(ledger).roots:
        raise InputError(f"{bundle} signs {format_id(root)}, which is no root of {ledger}")
    file = ledger / signature_folder(root) / f"{digest(data).hex()[:32]}{SIGSTORE}"
    durable.write(file, [data])
    return Kept(root=format_id(root), file=str(file), public=is_logged(data))


def read(store: Files, path: str) -> bytes:
    with store.open(path) as stream:
        return stream.read(_MOST_BYTES) if stream else b""


def require_intact(store: Files, path: str, root: bytes) -> None:
    """Raises unless the file names the root, and is the one that was kept under its name."""
    data = read(store, path)
    if _root_named(data) != root or not path.endswith(f"/{digest(data).hex()[:32]}{SIGSTORE}"):
        raise VerificationError("this is not the signature that was kept", "signature-invalid")


def is_logged(bundle: bytes) -> bool:
    material = _fields(bundle).get("verificationMaterial")
    return isinstance(material, dict) and bool(material.get("tlogEntries"))


def stated(kind: str, payload: bytes) -> tuple[bytes, set[bytes]]:
    """The root that a statement is about, and the seals that its run says it made."""
    try:
        statement = read_json(payload, "signature-invalid")
        if (kind, statement["_type"], statement["predicateType"]) == (
            IN_TOTO,
            _STATEMENT,
            PREDICATE,
        ):
            root = parse_id(statement["predicate"]["root"])
            if [one["digest"]["sha256"] for one in statement["subject"]] == [_subject(root)]:
                return root, {*map(parse_id, statement["predicate"]["seals"])}
    except _MALFORMED:
        pass
    raise VerificationError(
        "it signs something other than what `evidence attest` prints", "signature-invalid"
    )


def _subject(root: bytes) -> str:
    return hashlib.sha256(pointer_bytes(root)).hexdigest()


def _fields(bundle: bytes) -> dict[str, Any]:
    try:
        return {**read_json(bundle, "signature-invalid")}
    except _MALFORMED:
        raise VerificationError("it is not a Sigstore bundle", "signature-invalid") from None


def _root_named(bundle: bytes) -> bytes:
    try:
        envelope = _fields(bundle)["dsseEnvelope"]
        kind, payload = envelope["payloadType"], base64.b64decode(envelope["payload"])
    except _MALFORMED:
        why = "it is not a Sigstore bundle that holds an attestation"
        raise VerificationError(why, "signature-invalid") from None
    return stated(kind, payload)[0]


def _seals_in(file: Path) -> list[bytes]:
    """A push that failed has printed nothing, or its error, and has made none."""
    data = read_file(file, _MOST_BYTES)
    try:
        printed = {**read_json(data, "bad-json")} if data.strip() else {}
        return [*map(parse_id, printed.get("seals", ()))]
    except _MALFORMED:
        raise InputError(f"{file} is not what `evidence push --json` prints") from None
