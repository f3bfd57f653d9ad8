r"""Markers in LaTeX: `\evidence{NAME}`, defined in a macro file beside the document."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from evidence.citing.documents import markers
from evidence.citing.documents.citations import Cited
from evidence.citing.documents.document import Difference, Document
from evidence.citing.documents.markers import Marker, Place, blank
from evidence.text import escaping
from evidence_verify.format.errors import UnreadableError

SUFFIX = ".evidence.tex"
_VERBATIM = ("verbatim", "lstlisting", "minted", "comment")
# Each distinct delimiter of \verb can cost one search to the end, so there are only so many.
_SILENT = re.compile(
    rf"\\begin\{{({'|'.join(_VERBATIM)})\*?\}}.*?\\end\{{\1\*?\}}"
    r"|\\verb\*?([^a-z\u0100-\U0010ffff]).*?\2"
    r"|\\(?:url|href)\{[^{}]*\}|\\[\\%]|%[^\n]*",
    re.DOTALL,
)
_USE = re.compile(r"\\evidence(table|figure)?(?![A-Za-z])\s*(?:\{([^{}#]*)\})?")
_DEFINITION = re.compile(r"\\evidencedefine\{\w+\}\{[^{}]*\}")
_INPUT = re.compile(r"\\(?:input|include)\s*\{([^{}]+)\}")
_NOT_PROSE = re.compile(r"\\(cite\w*|\w*ref|label|url|input|include\w*)(\[[^\][]*\])?\{[^{}]*\}")
_HEAD = r"""\def\evidenceuse#1#2{\ifcsname evidence:#1:\detokenize{#2}\endcsname
  \csname evidence:#1:\detokenize{#2}\endcsname
  \else\PackageError{evidence}{No value for \detokenize{#2}}{Run: evidence render}\fi}
\long\def\evidencedefine#1#2#3{\expandafter\def\csname evidence:#1:\detokenize{#2}\endcsname{#3}}
\def\evidence{\evidenceuse{value}}
\def\evidencetable{\evidenceuse{table}}
\def\evidencefigure{\evidenceuse{figure}}"""


class Latex(Document):
    def __init__(self, file: Path) -> None:
        stem = file.name.removesuffix(SUFFIX).removesuffix(".tex")
        self.file, self._macros = file.with_name(f"{stem}.tex"), file.with_name(stem + SUFFIX)
        self._lines = (
            markers.load(self._macros).splitlines() if os.path.exists(self._macros) else []
        )
        starts = filter(None, map(_DEFINITION.match, reversed(self._lines)))
        self._definitions = {start[0]: start.string for start in starts}
        self.roots = markers.ROOT.findall("\n".join(self._lines))
        self.markers, self.unbound = [], 0
        self._keys: dict[int, str] = {}  # by the marker's identity
        self._loads_macros = False

        waiting, seen = [self.file], {os.path.realpath(self.file)}
        while waiting:
            for name in self._scan(waiting.pop(0)):
                given = self.file.parent / f"{name.strip().removesuffix('.tex')}.tex"
                real = os.path.realpath(given)
                if real == os.path.realpath(self._macros):
                    self._loads_macros = True
                elif real not in seen and os.path.isfile(given):  # others are on TeX's own path
                    seen.add(real)
                    waiting.append(given)
        if self.markers and not self._loads_macros:
            why = f"it never reads its numbers: put \\input{{{self._macros.name}}} in the preamble"
            raise Place(self.file).blame(UnreadableError(why, "bad-doc"))

    def hashes(self, marker: Marker) -> dict[str, str]:
        line = self._definitions.get(self._start(marker), "")
        return dict(re.findall(r" (image|claims)=(\w+)", line.rpartition("}%")[2]))

    def rendered(self, cited: Sequence[Cited], root: str) -> tuple[Path, str]:
        return self._macros, "".join(f"{line}\n" for line in self._wanted(cited, root))

    def differences(self, cited: Sequence[Cited], root: str) -> Iterator[Difference]:
        wanted = self._wanted(cited, root)
        found = [
            (n, line.lstrip("\ufeff").rstrip())
            for n, line in enumerate(self._lines, 1)
            if line.strip()
        ]
        for right, (number, line) in zip_longest(wanted, found, fillvalue=(None, "")):
            right = right if isinstance(right, str) else ""
            if line != right:
                yield Difference(Place(self._macros, number), line, right, wanted.get(right))

    def _scan(self, file: Path) -> list[str]:
        text = _SILENT.sub(blank, _without_unclosed(markers.load(file)))
        markers.refuse_conflicts(text, file)
        line, position = 1, 0
        for use in _USE.finditer(text):
            line, position = line + text.count("\n", position, use.start()), use.start()
            if use[2] is None:
                why = "bad marker: it takes one argument in braces, without %, # or further braces"
                raise Place(file, line).blame(UnreadableError(why, "bad-doc"))
            key = re.sub(r"\s+", " ", use[2])  # as TeX reads it
            self.markers.append(marker := markers.parse(use[1] or "value", key, Place(file, line)))
            self._keys[id(marker)] = key
        body = _USE.sub(" ", text).rpartition(r"\begin{document}")[2]
        self.unbound += markers.count_numbers(_NOT_PROSE.sub(" ", body))
        return _INPUT.findall(text)

    def _start(self, marker: Marker) -> str:
        return f"\\evidencedefine{{{marker.kind}}}{{{self._keys[id(marker)]}}}"

    def _wanted(self, cited: Sequence[Cited], root: str) -> dict[str, Cited | None]:
        """Each line, with what it cites. They are sorted, so moving a sentence changes none."""
        lines: dict[str, Cited | None] = {}
        for marker, one in zip(self.markers, cited, strict=True):
            body = escaping.latex(one.text)
            if marker.kind == "value":  # in a box, so that it is text in a formula too
                plain = marker.options.get("field") == "plain" and re.fullmatch(
                    r"[-+.e\d]+", one.text
                )
                body = one.text if plain else rf"\mbox{{{body}}}"
            elif marker.kind == "table":
                head, *rows = (" & ".join(map(escaping.latex, row)) + r" \\" for row in one.rows)
                layout = "l" + "r" * (len(one.rows[0]) - 1)
                body = (
                    rf"\begin{{tabular}}{{{layout}}} {head} \hline {' '.join(rows)} \end{{tabular}}"
                )
            elif marker.kind == "figure":
                body = rf"\includegraphics[width=\linewidth]{{{marker.words[0]}}} {body}".rstrip()
            bound = "".join(f" {key}={value}" for key, value in one.hashes.items())
            lines[f"{self._start(marker)}{{{body}}}%{bound}"] = one
        top = [f"% Written by `evidence render`. evidence root: {root}", *_HEAD.splitlines()]
        return dict.fromkeys(top) | dict(sorted(lines.items()))


def _without_unclosed(text: str) -> str:
    """An environment that never ends silences nothing, and each would cost a search to the end."""
    for name in _VERBATIM:
        last = max(0, *(text.rfind(f"\\end{{{name}{star}}}") for star in ("", "*")))
        text = text[:last] + text[last:].replace(f"\\begin{{{name}", f"\\BEGIN{{{name}")
    return text
