"""Markers in Markdown: `<!-- evidence: NAME -->12 ms<!-- /evidence -->`."""

import html
import os
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.common.utils import normalizeReference

from evidence.citations import marks
from evidence.citations.documents import citations, markers, prose
from evidence.citations.documents.cells import MarkedCell
from evidence.citations.documents.citations import Cited
from evidence.citations.documents.document import Difference, Document, Picture
from evidence.citations.documents.markers import Marker
from evidence.citations.splices import Splice, spliced
from evidence.text import escapes
from evidence.text.places import Place

# Whichever starts first holds the other as mere text. Each length of backticks can cost one search
# to the end, so there are only so many.
_CODE_OR_COMMENT = re.compile(
    r"\\.|<!--.*?(?:-->|\Z)|(?<!`)(`{1,16}+)(?!`)[^\0]+?(?<!`)\1(?!`)"
    r'|<span class="evidence">[^<\0]*+(?:<sup>[^<\0]*+</sup>)?</span>',
    re.DOTALL,
)
_OURS = re.compile(
    r"<!--\s*(?:(/)\s*evidence\s*|evidence(?:\s+(\w+))?\s*:(.*?)|evidence\s+(notes)\s*)-->",
    re.DOTALL | re.I,
)
_EXEMPTION = re.compile(f"<!--{prose.NOT_A_RESULT}", re.I)
# What an author may put after a bare number. Our marks follow it.
_SUFFIX = re.compile(
    r"(?:[*_]{1,3}|</\w+>)?(?:[ \xa0\u2009\u202f]|&nbsp;|&thinsp;)?"
    rf"(?:[×%]|&times;|\$\\times\$|\\%|{prose.UNIT}|[kKMGT]?i?B\b)(?:/[^\W\d]+)?"
)
_NOT_PROSE = re.compile(
    rf"\]\((?:[^()]|\([^()]*+\))*+\)|{prose.ADDRESS}|^ *+\d++[.)] |^ *+\[[^][]*+\]:.*", re.MULTILINE
)
_MARKUP = re.compile(r"</?[A-Za-z][^<>]*+>|[*$\[\]\x03]|(?<![^\W_])_++|_++(?![^\W_])|\\(?=\W)")
_IMAGE = re.compile(
    r"!\[([^][]*+)\](?:\(\s*+(?:<([^<>]++)|([^\s()<>]++))|\[([^][]++)\])?"
    r"""|<img\b[^<>]*?\bsrc=(?:["']([^"'<>]++)|([^\s<>]++))"""
)
_HASHES = re.compile(r"(?<!\s)\s++(image|claims)=\w*")
_BREAK = "\0"
_NOTHING = "\x03"  # keeps an offset until the markup goes
_CONTAINER = re.compile(r"(?:[ \t>]|[-*+] |\d++[.)] )*+")
_CLOSE = "<!-- /evidence -->"
_NOTES = "<!-- evidence notes -->"
_RULE = re.compile(r"[|\s:>-]*")
# Rendering replaces a body, so it must hold nothing of the author's.
_FOREIGN = {
    "value": r"\n\s*\n",
    "notes": rf"\n[ \t>\r]*+\n[ \t>]*+(?![{marks.SIGNS}]|{marks.EVERY}|Ranges and|A spread is)\S",
    "block": r"(?m)^[ \t>]*+[^|!\s]",
}


class _Span(NamedTuple):
    start: int
    body: int
    close: int | None  # None: the author has written only the opening
    end: int
    marker: Marker | None  # None: the notes


class Markdown(Document):
    example_marker = "<!-- evidence: NAME/median -->"
    exemption = "<!-- not a result -->"

    def __init__(self, file: Path) -> None:
        super().__init__(file)
        self._text = markers.load(file)
        self._newline = "\r\n" if "\r\n" in self._text else "\n"
        self._starts = [0, *(match.end() for match in re.finditer(r"\r\n?|\n", self._text))]
        self._spans: list[_Span] = []
        self._pins: list[tuple[int, int]] = []
        self._trailers: dict[int, int] = {}  # marks that stand after a suffix: start -> end
        self._parsed: dict[str, Any] = {}  # what the parser learns, such as the links' targets

        visible = self._without_fences()
        markers.refuse_conflicts(visible.replace(_BREAK, "\n"), file)
        for found in _CODE_OR_COMMENT.finditer(visible):
            if found[0].startswith("<span"):
                self._trailers[found.start()] = found.end()
            elif not _EXEMPTION.match(found[0]) and (
                ours := _OURS.fullmatch(self._text, *found.span())
            ):
                self._take(found.start(), found.end(), ours)
        self._has_notes = any(span.marker is None for span in self._spans)
        bodies = (self._written(span) for span in self._spans)
        if self._has_notes or self._trailers or any("<sup>" in body for body in bodies):
            notes = (self._written(span) for span in self._spans if span.marker is None)
            self.form = marks.form_of(_plain(" ".join(notes)))
        self._read_prose(visible)

    @property
    def was_rendered(self) -> bool:
        return bool(self.roots) or any(span.close is not None for span in self._spans)

    def rendered(self, cited: Sequence[Cited], root: str) -> tuple[Path, str]:
        text, pin = self._text, f"<!-- evidence root: {root} -->"
        edits = [Splice(start, end, "") for start, end in self._trailers.items()]
        for span, one, body, trailer in self._wanted(cited):
            opening = text[span.start : span.body]
            if one and (bound := one.binding):
                opening = f"{_HASHES.sub('', opening).removesuffix('-->').rstrip()}{bound} -->"
            body = body.replace("\n", self._newline + self._indent(span)) if "\n" in body else body
            body = re.sub(r"(?<! ) ++(?=\r?\n)", "", body)
            edits.append(Splice(span.start, span.end, opening + body + _CLOSE))
            if trailer:
                edits.append(Splice(at := self._after_suffix(span), at, trailer))
        notes = "" if self._has_notes else f"{_NOTES}{_notes(cited)}{_CLOSE}\n\n"
        notes = notes.replace("\n", self._newline)
        if self._pins:
            first, *others = self._pins
            edits += [Splice(*first, notes + pin), *(Splice(*place, pin) for place in others)]
        else:
            gap = self._newline * (1 if text.endswith("\n") else 2)
            edits.append(Splice(len(text), len(text), gap + notes + pin + self._newline))
        return self.file, spliced(text, edits)

    def differences(self, cited: Sequence[Cited], root: str, form: int) -> Iterator[Difference]:
        for span, one, wanted, trailer in self._wanted(cited):
            if span.marker and span.marker.kind != "value":
                yield from self._different_lines(span, wanted, one)
                continue
            written = self._as_read(span, wanted) if span.marker else self._written(span)
            if trailer:
                at = self._after_suffix(span)
                written += self._text[span.end : self._trailers.get(at, at)]
                wanted += self._text[span.end : at] + trailer
            if _plain(written) != _plain(wanted):
                yield Difference(self._place(span.start), written.strip(), wanted.strip(), one)
        if form > 1 and not self._has_notes and (notes := _notes(cited).strip()):
            yield Difference(Place(self.file, len(self._starts)), "", notes, None)

    def _wanted(self, cited: Sequence[Cited]) -> Iterator[tuple[_Span, Cited | None, str, str]]:
        """Each span, with what it cites, its body, and what follows the author's suffix."""
        rest = iter(cited)
        for span in self._spans:
            if span.marker is None:
                yield span, None, _notes(cited), ""
                continue
            one = next(rest)
            is_bare = span.marker.kind == "value" and one.cell.text[-1:].isdigit()
            if is_bare and self._after_suffix(span) > span.end and (trailer := _marks(one.cell)):
                body = escapes.markdown(one.cell.text)
                yield span, one, body, f'<span class="evidence">{trailer}</span>'
            else:
                yield span, one, _body(one), ""

    def _written(self, span: _Span) -> str:
        return self._text[span.body : span.close or span.body]

    def _as_read(self, span: _Span, wanted: str) -> str:
        """A digit or sign set against a value's marker would read as part of the number."""
        before = re.search(
            r"(\d[.,]?|(?<![\w)>-])[-−+.])\Z", self._text[max(0, span.start - 9) : span.start]
        )
        ends_in_a_letter = wanted.partition("<sup>")[0][-1:].isalpha()
        joining = r"[.,e]?\d+|[A-Za-z]+" if ends_in_a_letter else r"[.,e]?\d+"
        after = re.match(joining, self._text[span.end : span.end + 9])
        return f"{before[0] if before else ''}{self._written(span)}{after[0] if after else ''}"

    def _after_suffix(self, span: _Span) -> int:
        found = _SUFFIX.match(self._text, span.end)
        return found.end() if found else span.end

    def _different_lines(
        self, span: _Span, wanted: str, cited: Cited | None
    ) -> Iterator[Difference]:
        first = self._place(span.body).line or 1
        ours, theirs = (
            [
                (n, line)
                for n, line in enumerate(text.splitlines(), first)
                if not _RULE.fullmatch(line)
            ]
            for text in (wanted, self._written(span))
        )
        for (_, right), (line, found) in zip_longest(ours, theirs, fillvalue=(first, "")):
            if _plain(found) != _plain(right):
                yield Difference(Place(self.file, line), found.strip(), right, cited)

    def _take(self, start: int, end: int, ours: re.Match[str]) -> None:
        place, kind = self._place(start), (ours[2] or ours[4] or "value").lower()
        if ours[1]:
            if not self._spans or self._spans[-1].close is not None:
                raise place.unreadable("this closes no marker")
            span = self._spans[-1]
            foreign = _FOREIGN.get(span.marker.kind if span.marker else "notes", _FOREIGN["block"])
            body = self._text[span.body : start]
            if "<!--" in body or "<span" in body or re.search(foreign, body):
                line = self._place(span.start).line
                why = f"this would close the marker of line {line}, across other text"
                raise place.unreadable(why)
            self._spans[-1] = span._replace(close=start, end=end)
        elif kind == "root":
            self.roots.append(ours[3].strip())
            self._pins.append((start, end))
        elif kind == "notes":
            self._spans.append(_Span(start, end, None, end, None))
        else:
            marker = markers.parse(kind, ours[3], place, has_file=kind in ("figure", "plot"))
            self.markers.append(marker)
            self._spans.append(_Span(start, end, None, end, marker))

    def _read_prose(self, visible: str) -> None:
        chars = list(_CODE_OR_COMMENT.sub(_masked, visible))
        for span in self._spans:
            chars[span.start : span.end] = prose.BOUND.ljust(span.end - span.start, _NOTHING)
        for found in re.finditer(r"[\r\n|]", self._text):
            chars[found.start()] = found[0]
        text = "".join(chars).replace(_BREAK, " ")
        for image in _IMAGE.finditer(text):
            label = normalizeReference(image[4] or image[1] or "")
            target = self._parsed.get("references", {}).get(label, {}).get("href")
            name = image[2] or image[3] or image[5] or image[6] or target or "a picture"
            file = self.file.parent / unquote(name)
            is_local = not os.path.isabs(name) and os.path.isfile(file)
            self.pictures.append(
                Picture(self._place(image.start()), name, file if is_local else None)
            )
        text = _NOT_PROSE.sub(lambda m: prose.in_place_of(m[0]), re.sub(r"\r\n?", "\n", text))
        text = _MARKUP.sub(_without_markup, text)
        text = re.sub(r"&#?\w{1,32};", lambda m: html.unescape(m[0]).replace("\n", " "), text)
        self.unbound = prose.count_numbers(text)
        self.typed = prose.results(text.replace(r"\times", "×"), self.file)

    def _without_fences(self) -> str:
        """As long as the text. Where a block or a table's cell starts, no code span goes on."""
        chars, starts = list(self._text), [*self._starts, len(self._text)]
        parser = MarkdownIt().enable("table").disable("inline")
        for token in parser.parse(self._text.replace("\ufeff", " ", 1), self._parsed):
            if token.map:
                start, end = (starts[line] for line in token.map)
                if token.type == "fence":
                    chars[start:end] = re.sub(r"[^\n]", " ", self._text[start:end])
                elif token.type == "tr_open":
                    chars[start:end] = re.sub(r"(?<!\\)\|", _BREAK, self._text[start:end])
                if start:
                    chars[start - 1] = _BREAK
        return "".join(chars)

    def _place(self, offset: int) -> Place:
        return Place(self.file, bisect_right(self._starts, offset))

    def _indent(self, span: _Span) -> str:
        line = self._starts[bisect_right(self._starts, span.start) - 1]
        lead = _CONTAINER.fullmatch(self._text, line, span.start)
        return re.sub(r"[^>\t]", " ", lead[0]) if lead else ""


def _masked(found: re.Match[str]) -> str:
    """As long as the code, comment or escape that it stands for."""
    text = found[0]
    if text.startswith("\\"):
        return text
    if _EXEMPTION.match(text):
        return prose.EXEMPTION.ljust(len(text), _NOTHING)
    return (prose.OPAQUE if text.startswith("`") else "").ljust(len(text), _NOTHING)


def _without_markup(found: re.Match[str]) -> str:
    return prose.in_place_of(found[0], " " if found[0].startswith("<br") else "")


def _body(cited: Cited) -> str:
    marker = cited.marker
    if marker.kind == "value":
        return _cell(cited.cell)
    if marker.kind == "table":
        head, *rows = ([*map(_cell, row)] for row in cited.rows)
        # Not a `Table`, whose layout may change: stored documents are held to this one.
        rule = ["---", *["---:"] * (len(head) - 1)]
        lines = [f"| {' | '.join(row)} |" for row in (head, rule, *rows)]
    else:
        alt = escapes.markdown(marker.options.get("alt", ", ".join(marker.words)))
        lines = [f"![{alt}]({marker.file}) {_cell(cited.cell)}".rstrip()]
    return "\n".join(["", "", *lines, "", ""])


def _cell(cell: MarkedCell) -> str:
    return escapes.markdown(cell.text) + _marks(cell)


def _marks(cell: MarkedCell) -> str:
    return f"{cell.after}<sup>{cell.signs}</sup>" if cell.signs else cell.after


def _notes(cited: Sequence[Cited]) -> str:
    lines = [f"{sign} {escapes.markdown(words)}".strip() for sign, words in citations.notes(cited)]
    return "\n\n".join(["", *lines, ""]) if lines else ""


def _plain(text: str) -> str:
    """Without what formatters change and readers do not see: padding, wrapping and escapes."""
    unquoted = re.sub(r"(?m)^[ \t>]+", " ", text)
    unescaped = html.unescape(re.sub(r"\\([^\w\s|]|_)", r"\1", unquoted))
    return re.sub(r" ?(?<!\\)\| ?", "|", " ".join(unescaped.split()))
