"""The result of a suite, a command or the referee, as a pull request's comment."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeGuard

from evidence.ledger.read.reader import Reader
from evidence.runs.comparison import UNREMARKABLE, Comparison, explained, table_of, worst_first
from evidence.runs.referee import Refereed
from evidence.runs.run import Run
from evidence.runs.suite import Suite
from evidence.text import escapes
from evidence.text.display import shortened
from evidence.text.names import did_you_mean
from evidence.text.table import Cell, Content
from evidence_verify.format.errors import InputError, VerificationError
from evidence_verify.report.layout import shown

COMMENT_BYTES = 60_000  # GitHub takes 65,536 characters
_FINDINGS = 20


def is_possible(run: Run) -> TypeGuard[Suite | Comparison]:
    return isinstance(run, Comparison | Refereed) or (isinstance(run, Suite) and bool(run.listing))


def run_named(reader: Reader, name: str) -> Suite | Comparison:
    """The latest run of that name, if a comment can be made of it."""
    run = next(filter(is_possible, reader.runs_named(name)), None)
    if run is None:
        known = (run.name for run in reader.runs() if is_possible(run))
        raise InputError(
            f"the ledger has no single run of a suite named {name!r}: give the --name that "
            f"`evidence compare` had{did_you_mean(name, known, 1)}"
        )
    is_void = run.is_void if isinstance(run, Suite) and run.listing else False
    if is_void or run.standing == "withdrawn":
        raise VerificationError(f"the run of {name!r} is {run.standing}: {run.reason}")
    return run


def of_a_command(comparison: Comparison, closing: str = "") -> str:
    start = [f"### {escapes.markdown(comparison.answer)}", ""]
    table = _table({comparison.name: comparison}, COMMENT_BYTES)
    said = [*shown(comparison.details())][:_FINDINGS]
    return "\n".join([*start, *table, *_paragraphs([*said, closing] if closing else said)])


def of_an_attempt(attempt: Refereed, closing: str = "") -> str:
    start = [f"### {escapes.markdown(attempt.answer)}", ""]
    table = [*attempt.table().markdown(), ""] if attempt.speedup else []
    return "\n".join(
        [*start, *table, *_paragraphs([*filter(None, [*attempt.findings(), closing])])]
    )


def markdown(suite: Suite, closing: str = "", remarks: Sequence[str] = ()) -> str:
    """The answer, then what changed, worst first.

    `remarks` are what only the run itself knew, and `closing` is a sentence of ours for the end.
    """
    ranked = sorted(suite.members.items(), key=lambda pair: worst_first(pair[1]))
    noted = {label: one for label, one in ranked if worst_first(one)[0] < UNREMARKABLE}
    rest = {label: one for label, one in ranked if label not in noted}
    start = [f"### {escapes.markdown(suite.answer)}", ""]
    start += _paragraphs([*dict.fromkeys([*suite.warnings(), *remarks])])
    findings = _reasons(suite) + _paragraphs([*suite.findings()][:_FINDINGS])
    end = [f"<sub>{escapes.markdown(f'{suite.method()} {closing}')}</sub>", ""]
    room = COMMENT_BYTES - _size([*start, *findings, *end]) - 1000
    table, folded = _table(noted, room), list[str]()
    if rest:
        tally = Counter(one.tallied for one in rest.values())
        title = ", ".join(f"{count} {words}" for words, count in tally.items())
        others = _table(rest, room - _size(table))
        folded = [f"<details><summary>{title}</summary>", "", *others, "</details>", ""]
    return "\n".join([*start, *table, *findings, *folded, *end])


def _reasons(suite: Suite) -> list[str]:
    """Why the worst are slower, in at most a quarter of the comment."""
    lines: list[str] = []
    for label, why in explained(suite.members).items():
        if _size(longer := [*lines, *why.markdown(label)]) < COMMENT_BYTES / 4:
            lines = longer
    return lines


def _paragraphs(sentences: Sequence[str]) -> list[str]:
    return [line for words in sentences for line in (escapes.markdown(words), "")]


def _table(comparisons: Mapping[str, Comparison], room: int) -> list[str]:
    """As many rows as fit in so many bytes."""
    if not comparisons:
        return []
    table = table_of(comparisons, "benchmark")
    head, rule, *rows = replace(table, rows=[[*map(_short, row)] for row in table.rows]).markdown()
    for count, row in enumerate(rows):
        if (room := room - _size([row])) < 0:
            return [
                head,
                rule,
                *rows[:count],
                "",
                f"{len(rows) - count} more are in the ledger.",
                "",
            ]
    return [head, rule, *rows, ""]


def _short(content: Content) -> Content:
    return (
        content._replace(words=shortened(content.words)) if isinstance(content, Cell) else content
    )


def _size(lines: Sequence[str]) -> int:
    return sum(len(line.encode()) + 1 for line in lines)
