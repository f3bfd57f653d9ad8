"""Markers in Markdown: `<!-- evidence: NAME -->12 ms<!-- /evidence -->`."""

import html
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

from evidence.citing.documents import markers
from evidence.citing.documents.citations import Cited
from evidence.citing.documents.document import Difference, Document
from evidence.citing.documents.markers import Marker, Place, blank
from evidence.text import escaping
from evidence_verify.format.errors import UnreadableError

# Whichever starts first holds the other as mere text. Each length of backticks can cost one search
# to the end, so there are only so many.
_CODE_OR_COMMENT = re.compile(
    r"\\.|<!--.*?(?:-->|\Z)|(?<!`)(`{1,16}+)(?!`)[^\0]+?(?<!`)\1(?!`)", re.DOTALL
)
_OURS = re.compile(
    r"<!--\s*(?:(/)\s*evidence\s*|evidence(?:\s+(\w+))?\s*:(.*?))-->", re.DOTALL | re.I
)
_NOT_PROSE = re.compile(
    r"\]\((?:[^()]|\([^()]*+\))*+\)|<[^<>]*+>|\b\w++://\S+|^ *+\d++[.)] |&#\w++;", re.MULTILINE
)
_HASHES = re.compile(r"(?<!\s)\s++(image|claims)=\w*")
_BREAK = "\0"
_CONTAINER = re.compile(r"(?:[ \t>]|[-*+] |\d++[.)] )*+")
_CLOSE = "<!-- /evidence -->"
_RULE = re.compile(r"[|\s:>-]*")


class _Span(NamedTuple):
    start: int
    body: int
    close: int | None  # None: the author has written only the opening
    end: int


class Markdown(Document):
    def __init__(self, file: Path) -> None:
        self.file, self._text = file, markers.load(file)
        self._newline = "\r\n" if "\r\n" in self._text else "\n"
        self._starts = [0, *(match.end() for match in re.finditer(r"\r\n?|\n", self._text))]
        self.markers, self.roots = [], []
        self._spans: list[_Span] = []
        self._pins: list[tuple[int, int]] = []

        visible = self._without_fences()
        markers.refuse_conflicts(visible.replace(_BREAK, "\n"), file)
        for found in _CODE_OR_COMMENT.finditer(visible):
            if ours := _OURS.fullmatch(self._text, *found.span()):
                self._take(found.start(), found.end(), ours)
        prose = list(_CODE_OR_COMMENT.sub(blank, visible).replace(_BREAK, "\n"))
        for span in self._spans:
            prose[span.start : span.end] = " " * (span.end - span.start)
        self.unbound = markers.count_numbers(_NOT_PROSE.sub(" ", "".join(prose)))

    def hashes(self, marker: Marker) -> dict[str, str]:
        return {key: marker.options[key] for key in ("image", "claims") if key in marker.options}

    def rendered(self, cited: Sequence[Cited], root: str) -> tuple[Path, str]:
        text, pin = self._text, f"<!-- evidence root: {root} -->"
        edits = [(start, end, pin) for start, end in self._pins]
        for marker, span, one in zip(self.markers, self._spans, cited, strict=True):
            opening = text[span.start : span.body]
            if one.hashes:
                bound = "".join(f" {key}={value}" for key, value in one.hashes.items())
                opening = f"{_HASHES.sub('', opening).removesuffix('-->').rstrip()}{bound} -->"
            if "\n" in (body := self._body(marker, one)):
                body = body.replace("\n", self._newline + self._indent(span))
            edits.append(
                (span.start, span.end, opening + re.sub(r"(?<! ) ++(?=\r?\n)", "", body) + _CLOSE)
            )
        if not self._pins:
            gap = self._newline * (1 if text.endswith("\n") else 2)
            edits.append((len(text), len(text), gap + pin + self._newline))
        pieces, position = [], 0
        for start, end, new in sorted(edits):
            pieces += [text[position:start], new]
            position = end
        return self.file, "".join(pieces) + text[position:]

    def differences(self, cited: Sequence[Cited], root: str) -> Iterator[Difference]:
        for marker, span, one in zip(self.markers, self._spans, cited, strict=True):
            written = self._text[span.body : span.close or span.body]
            wanted = self._body(marker, one)
            if marker.kind == "value":
                # A digit or sign set against the marker would read as part of the number.
                before = re.search(
                    r"(\d[.,]?|(?<![\w)>-])[-−+.])\Z",
                    self._text[max(0, span.start - 9) : span.start],
                )
                after = re.match(
                    r"[.,e]?\d+" + "|[A-Za-z]+" * wanted[-1:].isalpha(),
                    self._text[span.end : span.end + 9],
                )
                written = f"{before[0] if before else ''}{written}{after[0] if after else ''}"
                if _plain(written) != _plain(wanted):
                    yield Difference(marker.place, written, wanted, one)
                continue
            first = self._place(span.body).line or 1
            ours, theirs = (
                [
                    (n, line)
                    for n, line in enumerate(text.splitlines(), first)
                    if not _RULE.fullmatch(line)
                ]
                for text in (wanted, written)
            )
            for (_, right), (line, found) in zip_longest(ours, theirs, fillvalue=(first, "")):
                if _plain(found) != _plain(right):
                    yield Difference(Place(self.file, line), found.strip(), right, one)

    def _body(self, marker: Marker, cited: Cited) -> str:
        if marker.kind == "value":
            return escaping.markdown(cited.text)
        if marker.kind == "table":
            lines = escaping.markdown_table(cited.rows[0], cited.rows[1:])
        else:
            alt = marker.options.get("alt", ", ".join(marker.words[1:]))
            image = f"![{escaping.markdown(alt)}]({marker.words[0]})"
            lines = [f"{image} {escaping.markdown(cited.text)}".rstrip()]
        return "\n".join(["", "", *lines, "", ""])

    def _take(self, start: int, end: int, ours: re.Match[str]) -> None:
        place, kind = self._place(start), (ours[2] or "value").lower()
        if ours[1]:
            if not self._spans or self._spans[-1].close is not None:
                raise place.blame(UnreadableError("this closes no marker", "bad-doc"))
            span, marker = self._spans[-1], self.markers[-1]
            # Rendering replaces the body, so it must hold nothing of the author's.
            body = self._text[span.body : start]
            foreign = r"\n\s*\n" if marker.kind == "value" else r"(?m)^[ \t>]*+[^|!\s]"
            if "<!--" in body or re.search(foreign, body):
                why = f"this would close the marker of line {marker.place.line}, across other text"
                raise place.blame(UnreadableError(why, "bad-doc"))
            self._spans[-1] = span._replace(close=start, end=end)
        elif kind == "root":
            self.roots.append(ours[3].strip())
            self._pins.append((start, end))
        else:
            self.markers.append(markers.parse(kind, ours[3], place))
            self._spans.append(_Span(start, end, None, end))

    def _without_fences(self) -> str:
        """As long as the text. Where a block or a table's cell starts, no code span goes on."""
        chars, starts = list(self._text), [*self._starts, len(self._text)]
        parser = MarkdownIt().enable("table").disable("inline")
        for token in parser.parse(self._text.replace("\ufeff", " ", 1)):
            if token.map:
                start, end = (starts[line] for line in token.map)
                if token.type == "fence":
                    chars[start:end] = re.sub(r"[^\n]", " ", self._text[start:end])
                elif token.type == "tr_open":
                    chars[start:end] = re.sub(r"(?<!\\)\|", _BREAK, self._text[start:end])
                chars[start - 1 : start] = _BREAK * bool(start)
        return "".join(chars)

    def _place(self, offset: int) -> Place:
        return Place(self.file, bisect_right(self._starts, offset))

    def _indent(self, span: _Span) -> str:
        line = self._starts[bisect_right(self._starts, span.start) - 1]
        lead = _CONTAINER.fullmatch(self._text, line, span.start)
        return re.sub(r"[^>\t]", " ", lead[0]) if lead else ""


def _plain(text: str) -> str:
    """Without what formatters change and readers do not see: padding, wrapping and escapes."""
    unquoted = re.sub(r"(?m)^[ \t>]+", " ", text)
    unescaped = html.unescape(re.sub(r"\\([^\w\s|]|_)", r"\1", unquoted))
    return re.sub(r" ?(?<!\\)\| ?", "|", " ".join(unescaped.split()))
