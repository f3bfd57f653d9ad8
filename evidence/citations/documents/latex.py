r"""Markers in LaTeX: `\evidence{NAME}`, defined in a macro file beside the document."""

import os
import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from evidence.citations import marks
from evidence.citations.documents import macros, markers, prose
from evidence.citations.documents.citations import Cited
from evidence.citations.documents.document import Difference, Document, Picture
from evidence.citations.documents.markers import Marker
from evidence.text.places import Place

_SUFFIX = ".evidence.tex"
_VERBATIM = ("verbatim", "lstlisting", "minted", "comment")
# Each distinct delimiter of \verb can cost one search to the end, so there are only so many.
_SILENT = re.compile(
    rf"\\begin\{{({'|'.join(_VERBATIM)})\*?\}}.*?\\end\{{\1\*?\}}"
    r"|\\verb\*?([^a-z\u0100-\U0010ffff]).*?\2"
    r"|\\(?:url|href)\{[^{}]*\}|\\[\\%]|%[^\n]*",
    re.DOTALL,
)
_USE = re.compile(r"\\evidence(table|figure|plot)?(?![A-Za-z])\s*(?:\{([^{}#]*)\})?")
_DEFINITION = re.compile(r"\\evidencedefine\{\w+\}\{[^{}]*\}")
_INPUT = re.compile(
    r"\\(?:input|include|subfile|InputIfFileExists"
    r"|(?:sub)?(?:import|inputfrom|includefrom)\*?\s*+\{(?P<folder>[^{}]*+)\})"
    r'(?:\s*+\{(?P<braced>[^{}]++)\}|(?<=\\input)\s++(?P<bare>"[^"\n]++"|[^\s{}\\]++))'
)
_PICTURE_FOLDERS = re.compile(r"\\graphicspath\s*+\{((?:\s*+\{[^{}]*+\})++)")
_NUMBER_MACRO = re.compile(
    r"\\(?:(?:re)?newcommand|providecommand|def)\*?\s*+\{?\\([A-Za-z]++)\}?\s*+"
    r"\{\$?(\d[\d.,]*+)\$?(?:\\xspace)?\}"
)
_NOT_PROSE = re.compile(
    r"\\(?:cite\w*|\w*ref|label|url|include\w*|usepackage|documentclass)"
    rf"(?:\[[^\][]*\])?\{{[^{{}}]*\}}|{prose.ADDRESS}"
)
_PICTURE = re.compile(r"\\includegraphics\*?(?:\[[^\][]*\])?\s*\{([^{}]+)\}|\\begin\{\w*axis\}")
_PICTURE_ENDINGS = ("", ".pdf", ".png", ".jpg", ".jpeg", ".eps")
_EXEMPTION = re.compile(f"%{prose.NOT_A_RESULT}", re.I)
_MARKUP = re.compile(r"\\([A-Za-z]++)[ \t]*+|\\.|[${}~]")
# What a command shows, as far as that can make a number a result. Those of siunitx are among them.
_SHOWS = {
    "times": "×", "texttimes": "×", "percent": "%", r"\%": "%", "per": "/", "second": "s",
    "minute": "min", "hour": "h", "byte": "B", "bit": "bit", "pico": "p", "nano": "n",
    "micro": "µ", "mu": "µ", "textmu": "µ", "upmu": "µ", "milli": "m", "kilo": "k", "mega": "M",
    "giga": "G", "ns": "ns", "us": "us", "ms": "ms", "s": "s", "~": " ", r"\,": " ", r"\;": " ",
    "\\ ": " ", r"\\": prose.OPAQUE,
}  # fmt: skip


class Latex(Document):
    example_marker = r"\evidence{NAME/median}"
    exemption = "% not a result"

    def __init__(self, file: Path) -> None:
        if file.name.endswith(_SUFFIX):  # the macro file stands for its paper
            file = file.with_name(f"{file.name.removesuffix(_SUFFIX)}.tex")
        super().__init__(file)
        self._macros = file.with_suffix(_SUFFIX)
        self._lines = (
            markers.load(self._macros).splitlines() if os.path.exists(self._macros) else []
        )
        starts = filter(None, map(_DEFINITION.match, reversed(self._lines)))
        self._definitions = {start[0]: start.string for start in starts}
        self.roots = markers.ROOT.findall("\n".join(self._lines))
        self.form = macros.form_of(self._lines)
        self._loads_macros = False

        read = dict(self._follow())
        whole = "\n".join(text for _, text in read.values())
        listed = re.findall(r"\{([^{}]*)\}", "".join(_PICTURE_FOLDERS.findall(whole)))
        shows = _SHOWS | {name: f" {number}" for name, number in _NUMBER_MACRO.findall(whole)}
        for one, (source, text) in read.items():
            self._read_markers(text, one)
            self._read_pictures(text, one, listed)
            self._read_prose(source, one, shows)
        self.sources = [*read, self._macros]
        if self.markers and not self._loads_macros:
            why = f"it never reads its numbers: put \\input{{{self._macros.name}}} in the preamble"
            raise Place(self.file).unreadable(why)

    def rendered(self, cited: Sequence[Cited], root: str) -> tuple[Path, str]:
        lines = _wanted(cited, root, marks.DOCUMENT_FORM)
        return self._macros, "".join(f"{line}\n" for line in lines)

    def differences(self, cited: Sequence[Cited], root: str, form: int) -> Iterator[Difference]:
        wanted = _wanted(cited, root, form)
        found = [
            (n, line.lstrip("\ufeff").rstrip())
            for n, line in enumerate(self._lines, 1)
            if line.strip()
        ]
        for right, (number, line) in zip_longest(wanted, found, fillvalue=(None, "")):
            right = right if isinstance(right, str) else ""
            if line != right:
                yield Difference(Place(self._macros, number), line, right, wanted.get(right))

    def _follow(self) -> Iterator[tuple[Path, tuple[str, str]]]:
        """The paper and each file that it reads: its text, whole and without what is silent."""
        waiting, seen = deque([self.file]), {os.path.realpath(self.file)}
        while waiting:
            source = _without_unclosed(markers.load(file := waiting.popleft()))
            markers.refuse_conflicts(text := _SILENT.sub(_blank, source), file)
            yield file, (source, text)
            for place, found in markers.placed(_INPUT, text, file):
                name = os.path.join(found["folder"] or "", found["braced"] or found["bare"])
                tried = [*self._tried(name, file, [], (".tex", ""))]
                if os.path.realpath(self._macros) in map(os.path.realpath, tried):
                    self._loads_macros = True
                elif not (given := next(filter(os.path.isfile, tried), None)):
                    self.unread.append((place, name))
                elif (real := os.path.realpath(given)) not in seen:
                    seen.add(real)
                    waiting.append(given)

    def _tried(
        self, name: str, file: Path, folders: Sequence[str], endings: Sequence[str]
    ) -> Iterator[Path]:
        r"""Where TeX would look. Beside the file that asks is for \import and \subfile."""
        name = name.strip().replace('"', "")
        for folder in (self.file.parent, *(self.file.parent / x for x in folders), file.parent):
            yield from (folder / f"{name}{ending}" for ending in endings)

    def _read_markers(self, text: str, file: Path) -> None:
        for place, use in markers.placed(_USE, text, file):
            if use[2] is None:
                why = "bad marker: it takes one argument in braces, without %, # or further braces"
                raise place.unreadable(why)
            key = re.sub(r"\s+", " ", use[2])  # as TeX reads it
            kind = use[1] or "value"
            marker = markers.parse(kind, key, place, has_file=kind == "figure")
            comment = self._definitions.get(_start(marker), "").rpartition("}%")[2]
            hashes = dict(re.findall(r" (image|claims)=(\w+)", comment))
            self.markers.append(replace(marker, hashes=hashes))

    def _read_pictures(self, text: str, file: Path, folders: Sequence[str]) -> None:
        for place, found in markers.placed(_PICTURE, text, file):
            files = self._tried(found[1], file, folders, _PICTURE_ENDINGS) if found[1] else ()
            local = next(filter(os.path.isfile, files), None)
            self.pictures.append(Picture(place, found[1] or "a pgfplots axis", local))

    def _read_prose(self, source: str, file: Path, shows: Mapping[str, str]) -> None:
        text = _SILENT.sub(_masked, source)
        text = _USE.sub(lambda found: prose.in_place_of(found[0], prose.BOUND), text)
        for opaque in (_INPUT, _NOT_PROSE):
            text = opaque.sub(lambda found: prose.in_place_of(found[0]), text)
        self.unbound += prose.count_numbers(text.rpartition(r"\begin{document}")[2])
        shown = _MARKUP.sub(lambda found: shows.get(found[1] or found[0], ""), _apart(text))
        self.typed += prose.results(shown, file)


def _start(marker: Marker) -> str:
    return f"\\evidencedefine{{{marker.kind}}}{{{marker.text}}}"


def _wanted(cited: Sequence[Cited], root: str, form: int) -> dict[str, Cited | None]:
    """Each line, with what it cites. They are sorted, so moving a sentence changes none."""
    lines = {f"{_start(one.marker)}{{{macros.body(one)}}}%{one.binding}": one for one in cited}
    return dict.fromkeys(macros.head(cited, root, form)) | dict(sorted(lines.items()))


def _blank(match: re.Match[str]) -> str:
    """Spaces in place of text that says nothing, so that every offset and line stays."""
    return re.sub(r"[^\n]", " ", match[0])


def _masked(silent: re.Match[str]) -> str:
    text = silent[0]
    if text.startswith("%"):
        return prose.EXEMPTION if _EXEMPTION.match(text) else ""
    return text if text in (r"\%", r"\\") else prose.in_place_of(text)


def _apart(text: str) -> str:
    r"""A number stays a word of its own without its markup, as in `\newcommand{\s}{2\times}`."""
    return re.sub(r"(?<=[{$])(?<!\\times.)(?=\d)|(?<=\\times)(?=[ \t]++[^\W\d])", "~", text)


def _without_unclosed(text: str) -> str:
    """An environment that never ends silences nothing, and each would cost a search to the end."""
    for name in _VERBATIM:
        last = max(0, *(text.rfind(f"\\end{{{name}{star}}}") for star in ("", "*")))
        text = text[:last] + text[last:].replace(f"\\begin{{{name}", f"\\BEGIN{{{name}")
    return text
