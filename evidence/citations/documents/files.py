"""Reading a document, in the syntax that its name implies."""

from pathlib import Path

from evidence.citations.documents.document import Document
from evidence.citations.documents.latex import Latex
from evidence.citations.documents.markdown import Markdown
from evidence.text.places import Place, blamed
from evidence_verify.format.errors import InputError, VerificationError, advised

_SYNTAXES = {".md": Markdown, ".markdown": Markdown, ".tex": Latex}


def load(file: Path) -> Document:
    with blamed(Place(file)):
        if file.suffix.lower() not in _SYNTAXES:
            raise InputError(f"a document's name ends in {', '.join(_SYNTAXES)}", "bad-doc")
        document: Document = _SYNTAXES[file.suffix.lower()](file)
        if not document.markers:
            error = VerificationError("it binds nothing: it has no evidence marker", "doc-unbound")
            raise advised(error, f"write {document.example_marker} where a number goes")
    return document
