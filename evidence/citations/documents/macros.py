"""The lines of a paper's macro file. Stored files are held to them, byte for byte."""

import re
from collections.abc import Iterator, Sequence

from evidence.citations import marks
from evidence.citations.documents import citations
from evidence.citations.documents.cells import MarkedCell
from evidence.citations.documents.citations import Cited
from evidence.citations.documents.markers import Marker
from evidence.text import escapes
from evidence.views.charts import pgf

_FIRST_USE = r"""\def\evidenceuse#1#2{\ifcsname evidence:#1:\detokenize{#2}\endcsname
  \csname evidence:#1:\detokenize{#2}\endcsname
  \else\PackageError{evidence}{No value for \detokenize{#2}}{Run: evidence render}\fi}"""
# The value comes last, so that \evidencemark sees what the author has put after it.
_USE = r"""\def\evidenceuse#1#2{\ifcsname evidence:#1:\detokenize{#2}\endcsname
  \else\PackageError{evidence}{No value for \detokenize{#2}}{Run: evidence render}\fi
  \csname evidence:#1:\detokenize{#2}\endcsname}"""
_MARKERS = r"""
\long\def\evidencedefine#1#2#3{\expandafter\def\csname evidence:#1:\detokenize{#2}\endcsname{#3}}
\def\evidence{\evidenceuse{value}}
\def\evidencetable{\evidenceuse{table}}
\def\evidencefigure{\evidenceuse{figure}}"""
# \evidencemark lets a following times sign, percent sign or unit go first.
_MARKS = r"""
\def\evidenceplot{\evidenceuse{plot}}
\ExplSyntaxOn
\regex_const:Nn \c__evidence_suffix_regex { (?: \cB. \cE. )?
  \$? (?: \x20 | \~ | \c{[,;\x20]} )? (?: \$ | \c{\(} )?
  (?: (?: \c{(?:text)?times|\%} | \x{d7} | \x{c3}\x{97} ) (?: \cB. \cE. )? | x\b
  | \c{ensuremath}? \cB. \c{times} \cE.
  | (?: [num]?s | [kMGT]i?B (?: /s )? ) \b ) }
\cs_new_protected:Npn \evidencemark #1 { \tl_set:Nn \l__evidence_mark_tl {#1}
  \peek_regex_replace_once:NnF \c__evidence_suffix_regex { \0 \u{l__evidence_mark_tl} } {#1} }
\ExplSyntaxOff
\protected\def\evidencenotes{\evidenceuse{notes}{}\global\let\evidencenotes\relax}
\AtEndDocument{\evidencenotes}"""
_SIGNS = {
    marks.DECLARED: r"\dagger",
    marks.IMPORTED: r"\ddagger",
    marks.UNCHECKED: r"\ast",
    marks.LOOSE: r"\mathsection",
    marks.ATTEMPTS: r"\mathparagraph",
    marks.OLDER: r"\|",
    marks.COPIED: r"\equiv",
    marks.CONDEMNED: r"\diamond",
    marks.THIN: r"\triangle",
    marks.BATCHES: r"\sqcap",
    marks.CAVEAT: r"\otimes",
    marks.INCONCLUSIVE: r"\approx",
    marks.OWN: r"\circ",
}
_PLAIN = re.compile(r"[-+.e\d]+")


def form_of(lines: Sequence[str]) -> int:
    has_notes = any(r"\evidencenotes" in line for line in lines)
    return marks.form_of(" ".join(lines)) if has_notes else 1


def head(cited: Sequence[Cited], root: str, form: int) -> Iterator[str]:
    yield f"% Written by `evidence render`. evidence root: {root}"
    yield from (_FIRST_USE + _MARKERS if form == 1 else _USE + _MARKERS + _MARKS).splitlines()
    if any(one.marker.kind == "plot" for one in cited):
        yield r"\RequirePackage{pgfplots}"
    if form > 1:
        notes = "".join(rf"\par\noindent {note}" for note in _notes(cited))
        notes = rf"\par\medskip{{\footnotesize{notes}\par}}" if notes else ""
        yield rf"\evidencedefine{{notes}}{{}}{{{notes}}}%"


def body(cited: Cited) -> str:
    marker, cell = cited.marker, cited.cell
    if marker.kind == "table":
        head, *rows = (" & ".join(map(_cell, row)) + r" \\" for row in cited.rows)
        layout = "l" + "r" * (len(cited.rows[0]) - 1)
        return rf"\begin{{tabular}}{{{layout}}} {head} \hline {' '.join(rows)} \end{{tabular}}"
    if cited.figure:
        chart = cited.figure.chart
        included = rf"\includegraphics[width=\linewidth]{{{marker.file}}}"
        signs = rf"\rlap{{{_signs(cell.signs)}}}" if cell.signs else ""  # it fills the line
        words = escapes.latex(cell.text + cell.after)
        return f"{pgf.draw(chart) if chart else included}{signs} {words}".rstrip()
    if _is_plain(marker, cell):
        return cell.text
    # In a box, so that it is text in a formula too.
    if cell.text[-1:].isdigit() and (after := _after(cell)):
        return rf"\mbox{{{escapes.latex(cell.text)}}}\evidencemark{{\mbox{{{after}}}}}"
    return rf"\mbox{{{_cell(cell)}}}"


def _is_plain(marker: Marker, cell: MarkedCell) -> bool:
    r"""Whether it must be a number and nothing else, as for `\num`."""
    is_asked = marker.kind == "value" and marker.options.get("field") == "plain"
    return is_asked and bool(_PLAIN.fullmatch(cell.text))


def _notes(cited: Sequence[Cited]) -> Iterator[str]:
    plain = {
        f"{_cell(one.cell)} for {escapes.latex(one.claims[0].name)}"
        for one in cited
        if _is_plain(one.marker, one.cell) and _after(one.cell)
    }
    if plain:
        yield f"These numbers stand in the text without their marks: {'; '.join(sorted(plain))}."
    for sign, words in citations.notes(cited):
        yield f"{_signs(sign)}{escapes.latex(words)}"


def _cell(cell: MarkedCell) -> str:
    return escapes.latex(cell.text) + _after(cell)


def _after(cell: MarkedCell) -> str:
    return escapes.latex(cell.after) + _signs(cell.signs)


def _signs(signs: str) -> str:
    return f"$^{{{''.join(f'{{{_SIGNS[sign]}}}' for sign in signs)}}}$" if signs else ""
