"""`verify --doc`: does a document say what the ledger says?"""

from collections.abc import Iterator
from pathlib import Path

from evidence.archive.reader import Reader
from evidence.citing.documents import citations
from evidence.citing.documents.document import Document
from evidence.citing.documents.markers import Misplaced, Place
from evidence.citing.documents.rendering import blamed, load
from evidence_verify import Finding
from evidence_verify.format.encoding import format_id, parse_id
from evidence_verify.format.errors import InputError, VerificationError
from evidence_verify.format.text import counted
from evidence_verify.report.results import CITABLE, Severity


def check(reader: Reader, file: Path) -> tuple[list[Finding], str | None]:
    """The findings on one document, and words for what was checked."""
    try:
        document = load(file)
        with blamed(Place(file)):
            root = _pinned(reader, document)
    except Misplaced as error:
        return [_of_error(error)], None
    findings = list(_findings(reader, document, root))
    return findings, f"{counted(len(document.markers), 'marker')} in {file}"


def _pinned(reader: Reader, document: Document) -> str:
    if len(set(document.roots)) != 1:
        raise VerificationError("it does not name one root: run `evidence render`", "doc-root")
    if document.roots[0] not in map(format_id, reader.roots):
        raise VerificationError(
            f"it was rendered from {document.roots[0]}, which is not the head or an ancestor",
            "doc-root",
        )
    return document.roots[0]


def _findings(reader: Reader, document: Document, root: str) -> Iterator[Finding]:
    pinned, cited = reader.at(parse_id(root)), []
    for marker in document.markers:
        try:
            with blamed(marker.place):
                one = citations.cite(marker, pinned, document.file.parent, draw=False)
        except Misplaced as error:
            yield _of_error(error)
            continue
        cited.append(one)
        if one.hashes and (was := document.hashes(marker)) != one.hashes:
            what = "its claims are" if was.get("image") == one.hashes["image"] else "it is"
            why = f"{marker.words[0]}: {what} not what was bound; run `evidence render`"
            yield _finding("error", "doc-figure", marker.place, why)
        if new := citations.names(marker, reader) - citations.names(marker, pinned):
            why = f"it is stale: {min(new)!r} has been claimed since; run `evidence render`"
            yield _finding("warning", "doc-stale", marker.place, why)
        for claim in one.claims:
            head = reader.current(claim.name) or claim
            if head.standing == "conflicted" != claim.standing:
                why = f"{claim.name!r} is now conflicted: {head.reason}"
                yield _finding("error", "doc-standing", marker.place, why)
            elif head.id != claim.id:
                why = f"{claim.name!r} is stale: it was claimed again; run `evidence render`"
                yield _finding("warning", "doc-stale", marker.place, why)
    if len(cited) == len(document.markers):
        for place, written, wanted, about in document.differences(cited, root):
            claims = about.claims if about else []
            bad = next(
                (c for c in claims if c.standing not in CITABLE and c.standing in wanted), None
            )
            why = f"it says {written!r}, but the ledger gives {wanted!r}"
            why += f" for {claims[0].name!r}" if len(claims) == 1 else ""
            if bad and bad.standing not in written:
                yield _finding("error", "doc-standing", place, f"{why}: {bad.reason}")
            else:
                yield _finding("error", "doc-mismatch", place, why)
    if document.unbound:
        why = f"nothing binds {counted(document.unbound, 'other number')} in its prose"
        yield _finding("note", "doc-unbound", Place(document.file), why)


def _of_error(misplaced: Misplaced) -> Finding:
    error = misplaced.error
    if isinstance(error, InputError) and misplaced.place.line:  # what render would have refused
        return _finding("error", "doc-binding", misplaced.place, str(error))
    severity: Severity = "error" if error.exit_code == 1 else "unjudged"
    return _finding(severity, error.code, misplaced.place, str(error))


def _finding(severity: Severity, code: str, place: Place, message: str) -> Finding:
    return Finding(
        code=code, severity=severity, message=message, file=str(place.file), line=place.line
    )
