"""A reproduction, for the terminal."""

import shlex
from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.table import Table

from evidence.exchange.reproduction import verdicts
from evidence.exchange.reproduction.recipe import Step
from evidence.exchange.reproduction.result import Reproduced, Reproduction
from evidence.ledger.read.intervals import Interval
from evidence.text.display import with_interval
from evidence.text.terminal import text
from evidence_verify import Claim
from evidence_verify.format.text import counted, listed
from evidence_verify.report.results import CITABLE, in_words

_STYLES = {"differs": "bold red", "reproduced": "green", "not comparable": "yellow"}
_SPREADS = ("/mad", "/mean", "/stdev", "/min", "/max")  # left out where there is a median
_STEPS, _NAMES = 20, 5


def as_text(found: Reproduction, theirs: str) -> RenderableType:
    parts: list[RenderableType] = [text(found.answer, "bold")]
    if found.root:
        rows = [one for name, one in found.claims.items() if _is_shown(name, one, found)]
        rows.sort(key=lambda one: (not one.carries_over, list(_STYLES).index(one.outcome)))
        parts += ["", _table(rows)]
        if hidden := len(found.claims) - len(rows):
            parts.append(text(f"--json has {counted(hidden, 'more claim')}, such as spreads."))
    if found.steps:
        parts += ["", *map(text, _recipe(found.steps, theirs))]
    if found.root:
        parts += ["", text(f"Recorded in your ledger: root {found.root}")]
    return Group(*parts)


def _is_shown(name: str, one: Reproduced, found: Reproduction) -> bool:
    is_spread = name.endswith(_SPREADS) and f"{name.rpartition('/')[0]}/median" in found.claims
    return one.outcome == "differs" or not (is_spread or one.reason == verdicts.OF_THE_RUN)


def _table(rows: Sequence[Reproduced]) -> Table:
    table = Table(box=None, pad_edge=False)
    for title in ("claim", "the author's", "yours", "outcome", "why"):
        table.add_column(title, overflow="fold")
    for one in rows:
        table.add_row(
            text(one.theirs.name),
            text(_shown(one.theirs, one.their_interval)),
            text(_shown(one.ours, one.our_interval)),
            text(one.outcome, _STYLES[one.outcome] * one.carries_over),
            text(one.reason),
        )
    return table


def _shown(claim: Claim | None, interval: Interval | None) -> str:
    if claim is None or claim.value is None:
        return "-"
    doubt = f" ({in_words(claim)})" * (claim.standing not in CITABLE)
    return with_interval(claim.value, claim.unit, interval) + doubt


def _recipe(steps: Sequence[Step], theirs: str) -> Iterator[str]:
    yield "The author ran the following. Read it before you run it; evidence never runs it for you."
    for step in steps[:_STEPS]:
        yield f"  {step.command_line or '(the command line was not recorded)'}"
        lists = {"timing": step.timed, "with": step.files, "for": step.series}
        for word, names in lists.items():
            yield from [f"    {word} {listed(names, _NAMES)}"] * bool(names)
        yield from [f"    at commit {step.commit!s:.12}"] * bool(step.commit)
        yield from [f"    on {step.machine}"] * bool(step.machine)
    if len(steps) > _STEPS:
        yield f"  --json has {len(steps) - _STEPS:,} more."
    if any(step.files for step in steps):
        command = f"evidence export code --ledger {shlex.quote(theirs)} -o code"
        yield f"`{command}` writes out the attached files."
    yield "Measure under the same names, and then run this command again."
