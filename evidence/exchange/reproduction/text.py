"""A reproduction's table, and the author's steps in words."""

import shlex
from collections.abc import Iterator, Mapping, Sequence

from evidence.exchange.reproduction import verdicts
from evidence.exchange.reproduction.recipe import Step
from evidence.exchange.reproduction.verdicts import Reproduced
from evidence.ledger.read.intervals import Interval
from evidence.text.display import with_interval
from evidence.text.table import Table
from evidence_verify import Claim
from evidence_verify.format.text import counted, listed
from evidence_verify.report.results import CITABLE, in_words

_ORDER = ("differs", "reproduced", "not comparable")
_SPREADS = ("/mad", "/mean", "/stdev", "/min", "/max")  # left out where there is a median
_STEPS, _NAMES = 20, 5


def table(claims: Mapping[str, Reproduced]) -> Table:
    shown = [one for name, one in claims.items() if _is_shown(name, claims)]
    shown.sort(key=lambda one: (not one.carries_over, _ORDER.index(one.outcome)))
    rows = [
        (
            one.theirs.name,
            _shown(one.theirs, one.their_interval),
            _shown(one.ours, one.our_interval),
            one.outcome,
            one.reason,
        )
        for one in shown
    ]
    hidden = len(claims) - len(shown)
    foot = [f"--json has {counted(hidden, 'more claim')}, such as spreads."] if hidden else []
    return Table(("claim", "the author's", "yours", "outcome", "why"), rows, foot=foot)


def _is_shown(name: str, claims: Mapping[str, Reproduced]) -> bool:
    one = claims[name]
    is_spread = name.endswith(_SPREADS) and f"{name.rpartition('/')[0]}/median" in claims
    return one.outcome == "differs" or not (is_spread or one.reason == verdicts.OF_THE_RUN)


def _shown(claim: Claim | None, interval: Interval | None) -> str:
    if claim is None or claim.value is None:
        return "-"
    doubt = "" if claim.standing in CITABLE else f" ({in_words(claim)})"
    return with_interval(claim.value, claim.unit, interval) + doubt


def recipe(steps: Sequence[Step], theirs: str) -> Iterator[str]:
    yield "The author ran the following. Read it before you run it; evidence never runs it for you."
    for step in steps[:_STEPS]:
        yield f"  {step.command_line or '(the command line was not recorded)'}"
        facts = {
            "timing": listed(step.timed, _NAMES),
            "with": listed(step.files, _NAMES),
            "for": listed(step.series, _NAMES),
            "at commit": step.commit and step.commit[:12],
            "on": step.machine,
        }
        yield from (f"    {word} {fact}" for word, fact in facts.items() if fact)
    if len(steps) > _STEPS:
        yield f"  --json has {len(steps) - _STEPS:,} more."
    if any(step.files for step in steps):
        command = f"evidence export code --ledger {shlex.quote(theirs)} -o code"
        yield f"`{command}` writes out the attached files."
    yield "Measure under the same names, and then run this command again."
