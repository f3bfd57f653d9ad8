"""`verify --doc`: does a document say what the ledger says?"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from evidence.citations import forms, refutation, unsigned
from evidence.citations.documents import cells, citations, figures
from evidence.citations.documents.citations import Cited
from evidence.citations.documents.document import Difference, Document
from evidence.citations.documents.files import load
from evidence.citations.documents.markers import Marker
from evidence.ledger.read.reader import Reader
from evidence.runs.refusals import refusal_of
from evidence.text import refusals
from evidence.text.places import Misplaced, Place, blamed
from evidence_verify import Claim, Finding
from evidence_verify.format.encoding import format_id, parse_id
from evidence_verify.format.errors import InputError, VerificationError
from evidence_verify.format.text import counted
from evidence_verify.report.layout import Aside
from evidence_verify.report.results import CITABLE, TYPED, Severity, finding_of, repeatable

_DOUBTFUL = ("refused", "withdrawn", "conflicted")


@dataclass
class _Reading:
    """A document as one form gives it. Each fault comes with the citation that it is about."""

    cited: list[Cited] = field(default_factory=list)
    errors: list[Finding] = field(default_factory=list)  # of the markers that cite nothing
    faults: list[tuple[Finding, Cited | None]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.errors) + len(self.faults)


def check(
    reader: Reader, file: Path, within: Path | None = None, signed: unsigned.Seals = None
) -> tuple[list[Finding], str | None]:
    """The findings on one document, and words for what was checked.

    A bundle's document must read nothing but what is `within` the bundle's folder.
    """
    try:
        document = load(file)
        with blamed(Place(file)):
            root = _pinned(reader, document)
            if within and not all(
                one.resolve().is_relative_to(within.resolve()) for one in document.files
            ):
                raise VerificationError("it reads a file from outside the bundle", "bundle-missing")
    except Misplaced as error:
        return [_of_error(error)], None
    findings = list(_findings(reader, document, root, signed))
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


def _findings(
    reader: Reader, document: Document, root: str, signed: unsigned.Seals
) -> Iterator[Finding]:
    pinned = reader.at(parse_id(root))
    oldest = max(document.form, forms.oldest_allowed(pinned))
    reading = forms.fewest_faults(oldest, partial(_read, pinned, document, root))
    yield from reading.errors
    for one in reading.cited:
        yield from _since_the_pin(one.marker, one, pinned, reader)
        yield from unsigned.findings(reader, signed, one.claims, one.marker.place)
    # A discard also changes the plot, the signs and the notes. One finding says why.
    fallen = {id(about) for found, about in reading.faults if found.code == "doc-standing"}
    for found, about in reading.faults:
        follows = fallen and (about is None or id(about) in fallen)
        if not follows or found.code not in ("doc-mismatch", "doc-figure"):
            yield found
    if oldest == 1:
        why = (
            "it is in the form of version 0.1.0, which shows fewer marks and whose plots cannot "
            "be checked; run `evidence render`"
        )
        yield Place(document.file).finding("warning", "doc-old-form", why)
    yield from _of_prose(document)


def _read(pinned: Reader, document: Document, root: str, form: int) -> _Reading:
    reading = _Reading()
    for marker in document.markers:
        try:
            with blamed(marker.place):
                reading.cited.append(citations.cite(marker, pinned, document.file.parent, form))
        except Misplaced as error:
            reading.errors.append(_of_error(error))
    reading.cited = citations.as_one_document(reading.cited, form)
    for one in reading.cited:
        try:
            with blamed(one.marker.place):
                reading.faults += [(found, one) for found in _of_figure(one.marker, one)]
        except Misplaced as error:
            reading.errors.append(_of_error(error))
    if not reading.errors:
        differences = document.differences(reading.cited, root, form)
        reading.faults += [(_of_difference(one), one.cited) for one in differences]
    return reading


def _of_figure(marker: Marker, cited: Cited) -> Iterator[Finding]:
    if not (figure := cited.figure) or not figure.file:
        return
    if figure.chart and figures.stored(figure.file) != figure.image:
        why = f"{marker.file} is not the plot that its claims give; run `evidence render`"
        yield marker.place.finding("error", "doc-figure", why)
    elif (was := marker.hashes) != figure.hashes:
        what = "its claims are" if was.get("image") == figure.hashes["image"] else "it is"
        why = f"{marker.file}: {what} not what was bound; run `evidence render`"
        yield marker.place.finding("error", "doc-figure", why)
    if not figure.chart:
        yield _own_figure(marker.place, str(marker.file))


def _own_figure(place: Place, name: str) -> Finding:
    why = Aside("not checked against the data; only a `plot` marker's picture can be")
    return repeatable(place.finding("note", "doc-own-figure", why), name, "picture")


def _since_the_pin(marker: Marker, cited: Cited, pinned: Reader, head: Reader) -> Iterator[Finding]:
    def stale(why: str, claim: Claim | None = None) -> Finding:
        severity: Severity = (
            "note" if claim and refutation.is_mere_rerun(head, claim) else "warning"
        )
        return marker.place.finding(severity, "doc-stale", f"{why}; run `evidence render`")

    is_dated, refuted = "at" in marker.options, dict(citations.refuted(cited, head, pinned))
    has_moved = pinned.root != head.root and not is_dated
    shows_marks = marker.options.get("field") not in cells.FACTS
    if has_moved and (new := citations.names(marker, head) - citations.names(marker, pinned)):
        yield stale(f"it is stale: {min(new)!r} has been claimed since")
    for claim in cited.claims:
        now = claim if is_dated else head.current(claim.name) or claim
        if now.standing == "conflicted" != claim.standing:
            why = f"{claim.name!r} is now conflicted: {now.reason}"
            yield marker.place.finding("error", "doc-standing", why)
        elif claim in refuted:
            yield marker.place.finding("error", "doc-refuted", refuted[claim])
        elif now.id != claim.id:
            yield stale(f"{claim.name!r} is stale: it was claimed again", claim)
        elif has_moved and shows_marks and head.choice_behind(claim) != pinned.choice_behind(claim):
            yield stale(f"{claim.name!r} is stale: what it rests on was measured again", claim)
        if claim.standing in _DOUBTFUL:
            why = f"{claim.standing}: {claim.reason}"
            if claim.standing == "refused":
                why = f'{refusals.label(claim, refusal_of(pinned, claim))}, so marked "(refused)"'
            yield repeatable(marker.place.finding("note", "doc-cites", why), claim.name, "number")


def _of_difference(difference: Difference) -> Finding:
    place, written, wanted, about = difference
    claims = about.claims if about else []
    bad = next((c for c in claims if c.standing not in CITABLE and c.standing in wanted), None)
    why = f"it says {written!r:.500}, but the ledger gives {wanted!r:.500}"
    why += f" for {claims[0].name!r}" if len(claims) == 1 else ""
    if bad and bad.standing not in written:
        return place.finding("error", "doc-standing", f"{why}: {bad.reason}")
    return place.finding("error", "doc-mismatch", why)


def _of_prose(document: Document) -> Iterator[Finding]:
    yield from (_own_figure(picture.place, picture.name) for picture in document.pictures)
    for place, name in document.unread:
        why = f"it reads {name!r}, which was not found beside it, and so is not checked or bundled"
        yield place.finding("note", "doc-unread", why)
    remedy = f"use a marker, or put `{document.exemption}` after it"
    for place, text, exempt in document.typed:
        code, why = "doc-result", f"like a result, but typed by hand: {remedy}"
        if exempt:
            code, why = "doc-exempt", Aside("marked as not a result")
        yield repeatable(place.finding("note", code, why), repr(text), "number")
    if document.unbound:
        what = f"{counted(document.unbound, 'other number')} in its prose"
        yield repeatable(Place(document.file).finding("note", "doc-unbound", TYPED), what)


def _of_error(misplaced: Misplaced) -> Finding:
    error = misplaced.error
    if isinstance(error, InputError) and misplaced.place.line:  # what render would have refused
        return misplaced.place.finding("error", "doc-binding", str(error))
    return replace(finding_of(error, str(misplaced.place.file)), line=misplaced.place.line)
