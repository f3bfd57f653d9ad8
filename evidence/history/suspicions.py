"""Where a bisection starts if it is given only a benchmark's name."""

import logging
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from evidence.history.commits import Line
from evidence.history.trends import trends
from evidence.ledger.read.reader import Reader, method
from evidence.system import git
from evidence.text.redaction import MARK
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import printable

_log = logging.getLogger("evidence")


class Suspicion(NamedTuple):
    name: str
    good: str
    bad: str


def latest_change(reader: Reader, name: str) -> Suspicion:
    """From a measured commit before the change could have begun to one after it must have."""
    line = Line()
    found = [
        (line.rank.get(change.last, -1), number, change, trend)
        for trend in trends(reader, [name], line)
        for number, change in enumerate([*trend.drifts, *trend.changes])
    ]
    if not found:
        raise InputError(f"the trend of {name!r} shows no change: give --good and --bad")
    rank, _, change, trend = max(found, key=lambda one: one[:2])
    ranks = [line.rank[point.commit] for point in trend.points if point.commit in line.rank]
    before = [one for one in ranks if one < line.rank.get(change.first, -1)]
    if change in trend.drifts and change.first in line.rank:
        before.append(line.rank[change.first])
    if rank < 0 or not before:
        raise InputError(
            f"this clone lacks the commits around the change at {change.commit:.12}: "
            "run `git fetch --unshallow`, or give --good and --bad"
        )
    # Where the place is in doubt, the likely range misses it now and then.
    margin = 0 if change.first == change.last or change in trend.drifts else 1
    good, bad = before[-1 - margin :][0], [one for one in ranks if one >= rank][: margin + 1][-1]
    return Suspicion(trend.name, line.commits[good], line.commits[bad])


def as_recorded(reader: Reader, name: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, with the "command" of a name's last run, and whatever else of it they lack.

    Each is logged, since it is going to be run.
    """
    last = [method(one) for one in reader.series(name, last=1) if one.source == "measured"]
    facts = last[0] if last else {}
    if "command" not in facts:
        raise InputError(f"{name!r} was not timed as a command: give the command, or --pytest")
    found = {"shell": bool(facts.get("shell")), **options}
    for step in ("command", "setup", "prepare", "cleanup", "input"):
        if step not in facts or step in options:
            continue
        if MARK in (text := str(facts[step])):
            how = "as the argument" if step == "command" else f"with --{step}"
            raise InputError(
                f"the {step} of {name!r} was recorded without its secrets, as {text!r}: "
                f"give it {how}"
            )
        _log.warning("The %s, as recorded: %s", step, printable(text))
        found[step] = text
    if "copy" not in options and isinstance(files := facts.get("copy"), list | tuple):
        found["copy"] = [os.path.relpath(git.top() / str(file)) for file in files]
        _log.warning("To copy, as recorded: %s", printable(", ".join(found["copy"])))
    return found
