"""Users' text stays text, in every format that we write."""

import re

from evidence_verify.format.text import printable

_MARKUP = re.compile(
    r"[\\`*_{}\[\]<>|&~#!$@]|:(?=\S)|(?<=www)\.|^[-+=](?![\d.])(?=.)|(?<=\d)[.)](?= )"
)
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_TEX = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}",
    "`": r"\textasciigrave{}", '"': r"\texttt{\char34}", "*": "{*}",
    "µ": r"\textmu{}", "μ": r"\textmu{}", "°": r"\textdegree{}", "±": r"\textpm{}",
    "×": r"\texttimes{}", "−": r"\textminus{}",
    **{character: f"\\{character}" for character in "#$%&_{}"},
}  # fmt: skip


def markdown(words: str) -> str:
    """No renderer takes it for markup, a link, a mention or the start of a block."""
    # Entities, because a backslash escapes nothing within a block of HTML.
    return _MARKUP.sub(lambda m: _ENTITIES.get(m[0], f"\\{m[0]}"), printable(words).strip())


def latex(words: str) -> str:
    """A hyphen is a minus before a number, and otherwise never joins into a dash."""
    text = "".join(_TEX.get(character, character) for character in printable(words))
    return re.sub(r"^-(?=\d)", r"\\textminus{}", text).replace("--", "-{}-")


def cell(words: str) -> str:
    """No spreadsheet takes it for a formula."""
    text = printable(words)
    return f"'{text}" if text.lstrip()[:1] in tuple("=+-@") else text


def annotation(words: str) -> str:
    """Within a GitHub workflow command, as its message or a property."""
    return re.sub("[%:,]", lambda match: f"%{ord(match[0]):02X}", printable(words))
