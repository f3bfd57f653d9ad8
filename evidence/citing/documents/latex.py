r"""Markers in LaTeX: `\evidence{NAME}`, defined in a macro file beside the document."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from evidence.citing import marks
from evidence.citing.documents import macros, markers, prose
from evidence.citing.documents.citations import Cited
from evidence.citing.documents.document import Difference, Document, Picture
from evidence.citing.documents.markers import Marker, Place, blank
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
_USE = re.compile(r"\\evidence(table|figure|plot)?(?![A-Za-z])\s*(?:\{([^{}#]*)\})?")
_DEFINITION = re.compile(r"\\evidencedefine\{\w+\}\{[^{}]*\}")
_INPUT = re.compile(r"\\(?:input|include)\s*\{([^{}]+)\}")
_NOT_PROSE = re.compile(
    r"\\(?:cite\w*|\w*ref|label|url|input|include\w*|usepackage|documentclass)"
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
    def __init__(self, file: Path) -> None:
        stem = file.name.removesuffix(SUFFIX).removesuffix(".tex")
        super().__init__(file.with_name(f"{stem}.tex"))
        self._macros = file.with_name(stem + SUFFIX)
        self._lines = (
            markers.load(self._macros).splitlines() if os.path.exists(self._macros) else []
        )
        starts = filter(None, map(_DEFINITION.match, reversed(self._lines)))
        self._definitions = {start[0]: start.string for start in starts}
        self.roots = markers.ROOT.findall("\n".join(self._lines))
        self.form = macros.form_of(self._lines)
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
                    self.sources.append(given)
        self.sources.append(self._macros)
        if self.markers and not self._loads_macros:
            why = f"it never reads its numbers: put \\input{{{self._macros.name}}} in the preamble"
            raise Place(self.file).blame(UnreadableError(why, "bad-doc"))

    def hashes(self, marker: Marker) -> dict[str, str]:
        line = self._definitions.get(self._start(marker), "")
        return dict(re.findall(r" (image|claims)=(\w+)", line.rpartition("}%")[2]))

    def rendered(self, cited: Sequence[Cited], root: str) -> tuple[Path, str]:
        return self._macros, "".join(f"{line}\n" for line in self._wanted(cited, root, marks.FORM))

    def differences(self, cited: Sequence[Cited], root: str) -> Iterator[Difference]:
        wanted = self._wanted(cited, root, self.form)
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
        source = _without_unclosed(markers.load(file))
        text = _SILENT.sub(blank, source)
        markers.refuse_conflicts(text, file)
        line, position = 1, 0
        for use in _USE.finditer(text):
            line, position = line + text.count("\n", position, use.start()), use.start()
            if use[2] is None:
                why = "bad marker: it takes one argument in braces, without %, # or further braces"
                raise Place(file, line).blame(UnreadableError(why, "bad-doc"))
            key = re.sub(r"\s+", " ", use[2])  # as TeX reads it
            kind = use[1] or "value"
            marker = markers.parse(kind, key, Place(file, line), has_file=kind == "figure")
            self.markers.append(marker)
            self._keys[id(marker)] = key
        self._read_pictures(text, file)
        self._read_prose(source, file)
        return _INPUT.findall(text)

    def _read_pictures(self, text: str, file: Path) -> None:
        line, position = 1, 0
        for found in _PICTURE.finditer(text):
            line, position = line + text.count("\n", position, found.start()), found.start()
            files = (self.file.parent / f"{found[1]}{ending}" for ending in _PICTURE_ENDINGS)
            local = next(filter(os.path.isfile, files), None) if found[1] else None
            self.pictures.append(Picture(Place(file, line), found[1] or "a pgfplots axis", local))

    def _read_prose(self, source: str, file: Path) -> None:
        text = _SILENT.sub(_masked, source)
        for opaque in (_USE, _NOT_PROSE):
            text = opaque.sub(lambda found: prose.in_place_of(found[0]), text)
        self.unbound += prose.count_numbers(text.rpartition(r"\begin{document}")[2])
        shown = _MARKUP.sub(lambda found: _SHOWS.get(found[1] or found[0], ""), _apart(text))
        self.typed += prose.results(shown, file)

    def _start(self, marker: Marker) -> str:
        return f"\\evidencedefine{{{marker.kind}}}{{{self._keys[id(marker)]}}}"

    def _wanted(self, cited: Sequence[Cited], root: str, form: int) -> dict[str, Cited | None]:
        """Each line, with what it cites. They are sorted, so moving a sentence changes none."""
        pairs, lines = list(zip(self.markers, cited, strict=True)), dict[str, Cited | None]()
        for marker, one in pairs:
            bound = "".join(f" {key}={value}" for key, value in one.hashes.items())
            lines[f"{self._start(marker)}{{{macros.body(marker, one)}}}%{bound}"] = one
        return dict.fromkeys(macros.head(pairs, root, form)) | dict(sorted(lines.items()))


def _masked(silent: re.Match[str]) -> str:
    text = silent[0]
    if text.startswith("%"):
        return prose.EXEMPTION * bool(_EXEMPTION.match(text))
    return text if text in (r"\%", r"\\") else prose.in_place_of(text)


def _apart(text: str) -> str:
    r"""A number stays a word of its own without its markup, as in `\newcommand{\s}{2\times}`."""
    return re.sub(r"(?<=[{$])(?=\d)|(?<=\\times)(?=[ \t]++[^\W\d])", "~", text)


def _without_unclosed(text: str) -> str:
    """An environment that never ends silences nothing, and each would cost a search to the end."""
    for name in _VERBATIM:
        last = max(0, *(text.rfind(f"\\end{{{name}{star}}}") for star in ("", "*")))
        text = text[:last] + text[last:].replace(f"\\begin{{{name}", f"\\BEGIN{{{name}")
    return text
