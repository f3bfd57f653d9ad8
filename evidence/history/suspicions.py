"""Where a bisection starts if it is given only a benchmark's name."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from evidence.history.commits import Line
from evidence.history.trends import trends
from evidence.ledger.read.reader import Reader, method
from evidence_verify.format.errors import InputError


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


def recorded_commands(reader: Reader, name: str) -> dict[str, str]:
    """The timed command and its hooks, from the last run of a name."""
    said = _last_method(reader, name)
    steps = ("command", "setup", "prepare", "cleanup", "input", "shell")
    return {step: str(facts[step]) for facts in said for step in steps if step in facts}


def recorded_copies(reader: Reader, name: str) -> list[str]:
    """What the last run of a name had for --copy, from the top of the working tree."""
    lists = (facts.get("copy") for facts in _last_method(reader, name))
    return [str(file) for files in lists if isinstance(files, list | tuple) for file in files]


def _last_method(reader: Reader, name: str) -> list[Mapping[str, Any]]:
    return [method(one) for one in reader.series(name, last=1) if one.source == "measured"]
