"""`evidence render`: write claims into documents, and pin them to the root."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from evidence.citations.documents import citations, figures
from evidence.citations.documents.document import Document
from evidence.citations.documents.files import load
from evidence.citations.marks import DOCUMENT_FORM
from evidence.ledger.read.access import OpenLedger, sealed_path
from evidence.ledger.read.reader import Reader
from evidence.ledger.write.recovery import publishable
from evidence.runs.refusals import refusal_of
from evidence.system import durable
from evidence.system.settings import StrPath
from evidence.text import refusals
from evidence.text.answers import Answer
from evidence.text.places import Misplaced, blamed
from evidence_verify import Claim
from evidence_verify.format.encoding import format_id
from evidence_verify.format.errors import InputError, VerificationError, located
from evidence_verify.format.text import counted, listed
from evidence_verify.report.results import CITABLE


@dataclass(frozen=True, kw_only=True)
class Rendered(Answer):
    """`bound` counts a document's markers, and `unbound` the other numbers in its prose.

    `cautions` say which numbers were written as not valid, why, and what to do.
    """

    file: str
    root: str
    bound: int
    unbound: int
    written: tuple[str, ...]
    cautions: tuple[str, ...] = ()

    @property
    def answer(self) -> str:
        numbers = f"{counted(self.bound, 'marker')} filled in"
        if self.unbound:
            numbers += f", {counted(self.unbound, 'other number')} typed by hand"
        done = f"wrote {', '.join(self.written)}" if self.written else "unchanged"
        return f"{self.file}: {numbers}; {done}; root {self.root[:19]}"

    def details(self) -> tuple[str, ...]:
        return self.cautions


def render(*documents: StrPath, ledger: OpenLedger | StrPath | None = None) -> list[Rendered]:
    """Refresh every marker in Markdown or LaTeX files. If one cannot be, no file is written."""
    reader = publishable(sealed_path(ledger))
    plots: dict[Path, bytes] = {}
    try:
        planned = [_plan(load(Path(file)), reader, plots) for file in documents]
    except Misplaced as error:
        raise located(error.place, error.error) from None
    return [
        Rendered(
            file=str(document.file),
            root=root,
            bound=len(document.markers),
            unbound=document.unbound,
            written=tuple(str(f) for f, text in files.items() if durable.update_text(f, text)),
            cautions=_cautions(cited, reader),
        )
        for document, root, files, cited in planned
    ]


def _plan(
    document: Document, reader: Reader, plots: dict[Path, bytes]
) -> tuple[Document, str, dict[Path, bytes], list[citations.Cited]]:
    """Its root, files to write and citations. `plots` gathers those of all the documents."""
    root, cited, files = format_id(reader.root), _cite(document, reader), dict[Path, bytes]()
    for one in cited:
        for _, why in citations.refuted(one, reader, reader):
            with blamed(one.marker.place):
                raise VerificationError(why, "doc-refuted")
        if figure := one.figure:
            with blamed(one.marker.place):
                figures.refuse_to_bind(figure, one.marker.hashes)
                if figure.chart and figure.file:
                    files[figure.file] = figure.image
                    if plots.setdefault(figure.file.resolve(), figure.image) != figure.image:
                        why = f"another plot goes to {one.marker.file}: name a file for each"
                        raise InputError(why)
    # While it says the same it keeps its pin, or every two branches would conflict in it.
    for earlier in (old for old in reader.roots if [format_id(old)] == document.roots):
        with suppress(Misplaced):
            if earlier != reader.root and _cite(document, reader.at(earlier)) == cited:
                root = format_id(earlier)
    file, text = document.rendered(cited, root)
    return document, root, files | {file: text.encode()}, cited


def _cautions(cited: list[citations.Cited], reader: Reader) -> tuple[str, ...]:
    """One for each cause."""
    claims = {claim.name: claim for one in cited for claim in one.claims}
    alike = defaultdict[tuple[str, str], list[Claim]](list)
    for claim in claims.values():
        if claim.standing not in CITABLE and claim.value is not None:
            alike[claim.standing, refusals.label(claim, refusal_of(reader, claim))].append(claim)
    return tuple(
        f"{listed([claim.name for claim in some], 1)} {'are' if some[1:] else 'is'} marked "
        f'"({standing})" until you measure and render again; '
        + refusals.explained(some[0], refusal_of(reader, some[0]))
        for (standing, _), some in alike.items()
    )


def _cite(document: Document, reader: Reader) -> list[citations.Cited]:
    cited = []
    for marker in document.markers:
        with blamed(marker.place):
            cited.append(citations.cite(marker, reader, document.file.parent, DOCUMENT_FORM))
    return citations.as_one_document(cited, DOCUMENT_FORM)
