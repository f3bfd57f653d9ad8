"""What a marker must show, as plain text. A document stored with one release is held to this."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

from evidence.citations import marks, refutation
from evidence.citations.documents import cells, figures
from evidence.citations.documents.cells import MarkedCell
from evidence.citations.documents.markers import Marker
from evidence.ledger.read.reader import Reader
from evidence.text.names import unknown_claim
from evidence_verify import Claim
from evidence_verify.format.errors import InputError, UnreadableError


@dataclass
class Cited:
    """A value's `cell`, a table's `rows`, or a `figure` with its caption as the `cell`."""

    marker: Marker
    claims: list[Claim]
    cell: MarkedCell
    rows: list[list[MarkedCell]] = field(default_factory=list)
    figure: figures.Figure | None = None

    @property
    def binding(self) -> str:
        """The hashes of a figure, as they are written after its marker."""
        hashes = self.figure.hashes if self.figure else {}
        return "".join(f" {key}={value}" for key, value in hashes.items())


def cite(marker: Marker, reader: Reader, folder: Path, form: int) -> Cited:
    """`folder` is what a figure's path is relative to.

    An earlier result that is cited on purpose has its marks as of the reader's root, so that the
    attempts since then are counted.
    """
    if marker.kind == "table":
        return _table(marker, reader, form)
    claims = _matching(marker, reader)
    if marker.kind != "value":
        figure = figures.of(marker, claims, reader, folder, form)
        caption = figures.caption(figure, claims, reader, form)
        text = (caption.text + cells.dated(marker.options, claims, reader)).lstrip()
        return Cited(marker, claims, caption._replace(text=text), figure=figure)
    if len(claims) > 1:
        raise InputError(f"{marker.words[0]!r} matches {len(claims)} claims, not one")
    return Cited(marker, claims, cells.of(claims[0], marker.options, reader, form))


def as_one_document(cited: Sequence[Cited], form: int) -> list[Cited]:
    """A mark that all of its several numbers have sets none of them apart, so it loses its sign."""
    numbers = dict(number for cell in _cells(cited) for number in cell.numbers)
    if form < 5 or len(numbers) < 2:
        return list(cited)
    common = set(marks.SIGNS).intersection(*numbers.values())

    def settled(cell: MarkedCell) -> MarkedCell:
        own = (mark._replace(is_general=mark.sign in common) for mark in cell.marks)
        return cell._replace(marks=tuple(own))

    return [
        replace(one, cell=settled(one.cell), rows=[[*map(settled, row)] for row in one.rows])
        for one in cited
    ]


def notes(cited: Iterable[Cited]) -> list[tuple[str, str]]:
    """Each sign in a document, with its sentence."""
    return marks.sentences(mark for cell in _cells(cited) for mark in cell.marks)


def names(marker: Marker, reader: Reader) -> set[str]:
    """Of the claims that it would cite."""
    columns = [
        f"/{c.partition(':')[0].strip()}" for c in marker.options.get("columns", "").split(",") if c
    ]
    patterns = (word + end for word in marker.words for end in columns or [""])
    return {name for pattern in patterns for name in reader.matching(pattern)}


def refuted(cited: Cited, reader: Reader, pinned: Reader) -> Iterator[tuple[Claim, str]]:
    """Each claim that newer evidence refutes, with the reason and the remedy."""
    options = cited.marker.options
    if "at" in options or options.get("field") in ("samples", "source"):
        return
    for claim in cited.claims:
        if why := refutation.of(reader, claim):
            is_current = reader.current(claim.name) == claim
            remedy = "measure or claim it again" if is_current else "run `evidence render`"
            dating = f"add at={pinned.root.hex():.12} to the marker to cite it with its date"
            yield claim, f"{claim.name!r} is refuted: {why}; {remedy}, or {dating}"


def _cells(cited: Iterable[Cited]) -> Iterator[MarkedCell]:
    return (cell for one in cited for row in ([one.cell], *one.rows) for cell in row)


def _matching(marker: Marker, reader: Reader, ending: str = "") -> list[Claim]:
    every: dict[str, None] = {}
    if "at" in marker.options:
        reader = reader.at(cells.root_asked(marker.options, reader))
    for pattern in (pattern + ending for pattern in marker.words):
        if not (found := reader.matching(pattern)):
            raise unknown_claim(pattern, reader.names)
        every |= dict.fromkeys(found)
    claims = [claim for claim in map(reader.current, every) if claim]
    if unknown := next((claim for claim in claims if claim.standing == "unverifiable"), None):
        raise UnreadableError(f"{unknown.name!r}: {unknown.reason}", "unknown-op")
    return claims


def _table(marker: Marker, reader: Reader, form: int) -> Cited:
    has_intervals = form > 1 and marker.options.get("field") != "plain"
    options = {"interval": "yes" if has_intervals else "no"} | marker.options
    if "columns" in options:
        claims, head, rows = _by_columns(marker, reader)
    else:
        claims = _matching(marker, reader)
        head = ["claim", "value", "samples", "source", "standing"]
        rows = [
            [c.name, c, f"{c.samples:,}", c.source if c.value is not None else "-", c.standing]
            for c in claims
        ]
    body = [
        [MarkedCell(x) if isinstance(x, str) else cells.of(x, options, reader, form) for x in row]
        for row in rows
    ]
    columns = (_with_title(*pair) for pair in zip(head, zip(*body, strict=True), strict=True))
    return Cited(marker, claims, MarkedCell(""), rows=[*map(list, zip(*columns, strict=True))])


def _by_columns(
    marker: Marker, reader: Reader
) -> tuple[list[Claim], list[str], list[list[str | Claim]]]:
    """A column is an ending of names, with a title of its own after a colon."""
    columns = [column.strip().partition(":") for column in marker.options["columns"].split(",")]
    found: dict[str, dict[str, Claim]] = {}
    for ending, _, _ in columns:
        for claim in _matching(marker, reader, f"/{ending}"):
            found.setdefault(claim.name.removesuffix(f"/{ending}"), {})[ending] = claim
    folders = zip(*(name.split("/")[:-1] for name in found), strict=False)
    shared = sum(len(parts[0]) + 1 for parts in takewhile(lambda p: len(set(p)) == 1, folders))
    return (
        [claim for row in found.values() for claim in row.values()],
        ["", *(title or ending for ending, _, title in columns)],
        [
            [name[shared:], *(row.get(end, "-") for end, _, _ in columns)]
            for name, row in found.items()
        ],
    )


def _with_title(title: str, column: tuple[MarkedCell, ...]) -> Iterator[MarkedCell]:
    """A sign that every number in a column has stands once, at its title."""
    filled = [set(cell.signs) for cell in column if cell.text not in ("-", "unmeasured")]
    common = set.intersection(*filled) if len(filled) > 1 else set()
    yield MarkedCell(
        title, marks=tuple(m for cell in column for m in cell.marks if m.sign in common)
    )
    for cell in column:
        yield cell._replace(marks=tuple(m for m in cell.marks if m.sign not in common))
