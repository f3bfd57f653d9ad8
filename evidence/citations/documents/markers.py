"""What a marker asks for. Markdown and LaTeX share one grammar: `NAME unit=ms digits=1`."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from evidence.system.limits import DOCUMENT_BYTES
from evidence.text.places import Place, blamed
from evidence.views.charts import of_claims
from evidence_verify.format.errors import UnreadableError
from evidence_verify.format.store import read_file

ROOT = re.compile(r"evidence root:\s*(\S+)")

_FIGURE = ("alt", "at", "image", "claims")
_OPTIONS = {
    "value": ("unit", "digits", "field", "interval", "at"),
    "table": ("unit", "digits", "field", "interval", "columns", "at"),
    "figure": _FIGURE,
    "plot": (*of_claims.OPTIONS, *_FIGURE),
}
_TOKEN = re.compile(r'\s*(?:([a-z]+)=)?("(?:\\.|[^"\\])*"|[^\s"]+)(?=\s|$)')


@dataclass(frozen=True)
class Marker:
    kind: str
    text: str  # as it was written
    words: list[str]  # names of claims, or patterns
    options: dict[str, str]
    place: Place
    file: str | None  # of a picture
    hashes: dict[str, str]  # that the picture was last bound to


def parse(kind: str, written: str, place: Place, *, has_file: bool) -> Marker:
    words, options, position, text = [], {}, 0, written.strip()
    try:
        if kind not in _OPTIONS:
            raise ValueError(f"there is no {kind!r} marker; there are table, figure and plot")
        while position < len(text):
            if not (token := _TOKEN.match(text, position)):
                raise ValueError("a quote is not closed, or not followed by a space")
            value = json.loads(token[2], strict=False) if token[2].startswith('"') else token[2]
            if re.search("[\0\ud800-\udfff]", value):
                raise ValueError(f"{value!r} is not text")
            if token[1] is None:
                words.append(value)
            elif token[1] not in _OPTIONS[kind] or token[1] in options:
                known = ", ".join(_OPTIONS[kind])
                raise ValueError(
                    f"{token[1]!r} is repeated, or not one of {known}; quote a name with ="
                )
            else:
                options[token[1]] = value
            position = token.end()
        if kind == "value" and len(words) != 1:
            raise ValueError("it takes one claim's name: put one with spaces in double quotes")
        if has_file and len(words) < 2:
            raise ValueError("it takes claims' names, and its file before them")
        if not words:
            raise ValueError("it takes claims' names")
    except ValueError as error:
        raise place.unreadable(f"bad marker: {error}") from None
    file = words.pop(0) if has_file else None
    hashes = {key: options[key] for key in ("image", "claims") if key in options}
    return Marker(kind, written, words, options, place, file, hashes)


def load(file: Path) -> str:
    """With its line ends, and any byte-order mark, as they are."""
    with blamed(Place(file)):
        try:
            if "\0" in (text := read_file(file, DOCUMENT_BYTES).decode()):
                raise UnicodeError("it holds a NUL byte")
        except UnicodeError as error:
            raise UnreadableError(f"not UTF-8: {error}; save it as UTF-8", "bad-doc") from None
    return text


def placed(
    pattern: re.Pattern[str], text: str, file: Path
) -> Iterator[tuple[Place, re.Match[str]]]:
    """Each match, with the line that it starts on."""
    line, position = 1, 0
    for found in pattern.finditer(text):
        line, position = line + text.count("\n", position, found.start()), found.start()
        yield Place(file, line), found


def refuse_conflicts(text: str, file: Path) -> None:
    if re.search(r"^<{7} ", text, re.MULTILINE) and re.search(r"^>{7} ", text, re.MULTILINE):
        why = "it has conflict markers: take either side's numbers and root, then render it again"
        raise Place(file).unreadable(why, "conflict-markers")
