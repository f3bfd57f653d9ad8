"""Each benchmark over the commits, on one kind of machine, with what changed in it."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from evidence.history import verdicts
from evidence.history.changes import Break, Change, Point, findings
from evidence.history.commits import Line, Order
from evidence.history.company import Company
from evidence.history.levels import Levels
from evidence.history.remarks import Remarks
from evidence.history.verdicts import Verdict
from evidence.ledger.read import access
from evidence.ledger.read.access import OpenLedger
from evidence.ledger.read.pairings import Pairing
from evidence.ledger.read.reader import Reader
from evidence.ledger.read.results import Result
from evidence.ledger.read.subjects import Subject
from evidence.runs.inference import statistic_of
from evidence.runs.points import around
from evidence.system.settings import StrPath
from evidence.text.direction import Better, better
from evidence.text.names import no_such_name, under
from evidence_verify.format import units
from evidence_verify.format.errors import InputError

PAIRED = "any machine, paired"
_ALONE = Company()
_LEADS = ("median", "estimate")
_OF_LATE = 20  # points
_UNMEASURED = 10  # commits at which nothing was measured, as when they only change the manual


@dataclass(frozen=True)
class Scale:
    """A paired trend's values are multiples of what this commit took on this machine."""

    commit: str
    machine: str


@dataclass(frozen=True, kw_only=True)
class Trend:
    """`left_out` counts the runs that were `discarded`, had `no_commit`, or lie `off_the_line`.

    If it is no longer measured, `missed` counts the newer commits, and `replaced` says whether
    another trend of its name goes on. A paired trend has a `scale`, and takes in all machines.
    `doubt` says why its newest point may not have measured its commit. An unpaired trend is
    `overruled` by a paired one that covers all the commits that a gate would judge in it.
    """

    name: str
    machine: str
    unit: str
    better: Better | None
    order: Order
    points: list[Point]
    changes: list[Change]
    drifts: list[Change]
    breaks: list[Break]
    levels: Levels
    left_out: dict[str, int]
    retired: bool
    missed: int = 0
    replaced: bool = False
    scale: Scale | None = None
    doubt: str | None = None
    overruled: bool = False
    company: Company = _ALONE

    def verdict(self, limit: float = 0) -> Verdict | None:
        """Where it stands now against its last accepted level. None if no gate judges it."""
        if self.retired or self.overruled or self.better is None or not self.points:
            return None
        values, is_paired = [point.value for point in self.points], self.scale is not None
        found = verdicts.judge(
            self.levels, values, self.better, limit, self.company, is_paired=is_paired
        )
        if self.doubt and found.outcome == "passed" and not found.now.accepted:
            found = replace(found, outcome="undecided", doubt="unproved")
        if found.outcome == "failed" or not self.missed:
            return found
        if self.replaced:  # the machine that goes on may never have seen the level before
            return found if found.doubt == "new" else None
        return replace(found, outcome="undecided", doubt="unmeasured")

    def regressions(self, limit: float = 0) -> list[Change]:
        """If it fails at this limit, the changes that led to that; the largest first."""
        if not (verdict := self.verdict(limit)) or verdict.outcome != "failed":
            return []
        since = {point.commit for point in self.points[verdict.accepted.start + 1 :]}
        worse = [c for c in (*self.changes, *self.drifts) if c.slowdown > 0 and c.commit in since]
        return sorted([c for c in worse if not c.undone] or worse, key=lambda c: -c.slowdown)


class Traced(NamedTuple):
    """A trend, with the runs behind each of its points, and all the runs of its kind."""

    trend: Trend
    behind: list[list[Result]]
    runs: Sequence[Result]


def trend(
    *names: str, ledger: OpenLedger | StrPath | None = None, rev: str | None = None
) -> list[Trend]:
    """The trends of these benchmarks or prefixes, or of all; the largest regressions first.

    Commits are in the first-parent order of `rev`, or of HEAD, in the current folder's repository.
    """
    return trends(access.sound(access.location(ledger)), names, Line(rev))


def trends(reader: Reader, names: Sequence[str], line: Line) -> list[Trend]:
    results = by_name(reader, remarks := Remarks(reader))
    measured = _measured(reader, results, line)
    found: list[Trend] = []
    for name in _chosen(results, names, remarks):
        kinds = [one.trend for one in of_name(name, results[name], line, remarks)]
        kinds = [replace(one, missed=_missed(one, measured, line)) for one in kinds]
        goes_on = any(one.points and not one.missed for one in kinds)
        kinds = [replace(one, replaced=goes_on and bool(one.missed)) for one in kinds]
        found += [replace(one, overruled=_is_overruled(one, kinds, line)) for one in kinds]
    company = company_of(found)
    return sorted((replace(one, company=company) for one in found), key=_worst_first)


def company_of(trends: Iterable[Trend]) -> Company:
    """Of those that a gate judges together."""
    judged = [t for t in trends if t.points and t.better and not (t.retired or t.replaced)]
    unpaired = [[point.value for point in one.points] for one in judged if not one.scale]
    return Company.of(len({one.name for one in judged}), unpaired)


def _is_overruled(one: Trend, kinds: Sequence[Trend], line: Line) -> bool:
    """Not on another kind of machine that is still measured, which may have troubles of its own."""
    paired = next((k for k in kinds if k.scale and k.unit == one.unit), None)
    if one.scale or not (paired and paired.scale and one.points and one.better):
        return False
    if not (one.replaced or one.machine == paired.scale.machine):
        return False
    accepted = verdicts.last_accepted(one.levels.held, one.better)
    since = max(1, min([accepted.end, *(tail.start for tail in one.levels.newest)])) - 1
    ends = paired.points[0], one.points[since], one.points[-1], paired.points[-1]
    ranks = [line.rank.get(point.commit, -1) for point in ends]
    return ranks[0] >= 0 and ranks == sorted(ranks) and ranks[0] < ranks[-1]


def _measured(
    reader: Reader, results: Mapping[str, Sequence[Result]], line: Line
) -> dict[str, int]:
    """The rank of each commit at which anything was measured, or at which a benchmark failed."""
    dates: dict[str, str] = {}
    runs = {id(one.run): one.run for some in results.values() for one in some if not one.aside}
    for run in runs.values():
        if run.subject.commit and run.state != "discarded":
            commit = line.full(run.subject.commit)
            dates.setdefault(commit, line.date(commit) or run.subject.date or run.time)
    for subject in _of_failures(reader, results):
        if subject.commit:
            commit = line.full(subject.commit)
            if date := line.date(commit) or subject.date:
                dates.setdefault(commit, date)
    return {commit: rank for rank, commit in enumerate(line.arranged(dates)[0])}


def _of_failures(reader: Reader, names: Iterable[str]) -> Iterator[Subject]:
    """What was measured where a benchmark's latest run gave no figure."""
    for name in names:
        for claim in filter(None, (reader.current(f"{name}/{part}") for part in _LEADS)):
            if claim.standing == "unmeasured":
                yield from reader.subjects(claim)


def _missed(trend: Trend, measured: Mapping[str, int], line: Line) -> int:
    """The commits since its last point, if it never went without one for so long of late."""
    for rank, slack in ((measured, 0), (line.rank, _UNMEASURED)):
        ranks = [rank[p.commit] for p in trend.points[-_OF_LATE:] if p.commit in rank]
        longest = max((b - a - 1 for a, b in pairwise(ranks)), default=0)
        if ranks and (since := len(rank) - 1 - ranks[-1]) > longest + slack:
            return since
    return 0


def by_name(reader: Reader, remarks: Remarks) -> dict[str, list[Result]]:
    """Under the names that they have now."""
    found = defaultdict[str, list[Result]](list)
    for result in reader.results():
        found[remarks.name_now(result.name)].append(result)
    return dict(found)


def _worst_first(one: Trend) -> tuple[float, float, str]:
    largest = max((abs(c.change or 0) for c in (*one.changes, *one.drifts)), default=0)
    verdict = one.verdict()
    return -verdict.slowdown if verdict and verdict.outcome == "failed" else 0, -largest, one.name


def _chosen(
    results: Mapping[str, Sequence[Result]], names: Sequence[str], remarks: Remarks
) -> Iterable[str]:
    usual = [n for n, runs in results.items() if not runs[-1].aside and not remarks.is_retired(n)]
    chosen = [] if names else usual
    for given in map(remarks.name_now, names):
        exact = [name for name in (given, statistic_of(given)[0]) if name in results]
        found = [name for name in usual if under(name, given) or name.startswith(f"{given}::")]
        if given in results:
            found.append(given)
        if not (found := found or [name for name in results if under(name, given)] or exact):
            raise InputError(f"the ledger has no benchmark {given!r}{no_such_name(given, results)}")
        chosen += found
    return dict.fromkeys(chosen)


def of_name(name: str, results: Sequence[Result], line: Line, remarks: Remarks) -> Iterator[Traced]:
    """One for each kind of machine and unit."""
    kinds: dict[tuple[str, str], list[Result]] = {}
    conversions = dict(_conversions(results))
    for result in results:
        unit, factor = conversions[result.run.unit]
        converted = result if factor == 1 else result._replace(value=result.value * factor)
        machine = PAIRED if result.run.pairing else result.run.subject.machine
        kinds.setdefault((machine, unit), []).append(converted)
    found = [_of_kind(name, *kind, some, line, remarks) for kind, some in kinds.items()]
    yield from (one for one in found if not one.behind)
    found = sorted((f for f in found if f.behind), key=lambda f: f.trend.points[0].date or "")
    yield from _in_succession([one for one in found if not one.trend.scale], line)
    yield from _in_succession([one for one in found if one.trend.scale], line)


def _in_succession(found: Sequence[Traced], line: Line) -> Iterator[Traced]:
    """Each after the first begins with a break."""
    yield from found[:1]
    drawn = [one.trend for one in found[:1]]
    for new, behind, runs in found[1:]:
        old, start = drawn[-1], new.points[0].commit
        if old.machine == new.machine:
            first = Break(kind="unit", commit=start, before=old.unit, after=new.unit)
        else:
            first = Break(kind="machine", commit=start, before=old.machine, after=new.machine)
        drawn.append(replace(new, breaks=[first, *new.breaks], levels=_continued(new, drawn, line)))
        yield Traced(drawn[-1], behind, runs)


def _continued(new: Trend, older: Sequence[Trend], line: Line) -> Levels:
    """Its levels, after the accepted one of the machine that it replaced, if it did replace one."""

    def order(point: Point) -> tuple[int, str]:
        return line.rank.get(point.commit, -1), point.date or ""

    alike = [one for one in older if (one.unit, one.better) == (new.unit, new.better)]
    if not alike or not new.better:
        return new.levels
    old = max(alike, key=lambda one: order(one.points[-1]))
    if order(old.points[-1]) >= order(new.points[0]):
        return new.levels
    accepted = verdicts.last_accepted(old.levels.held, new.better)
    return new.levels.following(replace(accepted, start=0, end=0, accepted=None))


def _conversions(results: Sequence[Result]) -> Iterator[tuple[str, tuple[str, float]]]:
    """Each unit, with the newest one that it can be converted to, and the factor."""
    newest_first = dict.fromkeys(result.run.unit for result in reversed(results))
    for unit in newest_first:
        newest = next(one for one in newest_first if units.convertible(one, unit))
        yield unit, (newest, float(units.factor(unit, newest)))


def _of_kind(
    name: str, machine: str, unit: str, results: Sequence[Result], line: Line, remarks: Remarks
) -> Traced:
    left_out = Counter(discarded=0, no_commit=0, off_the_line=0)
    by_commit: dict[str, list[Result]] = {}
    for result in results:
        if result.run.state == "discarded" or not (commit := result.run.subject.commit):
            left_out["discarded" if result.run.state == "discarded" else "no_commit"] += 1
        else:
            by_commit.setdefault(line.full(commit), []).append(result)
    dates = {c: line.date(c) or some[0].run.subject.date for c, some in by_commit.items()}
    commits, order = line.arranged({c: dates[c] or by_commit[c][0].run.time for c in by_commit})
    left_out["off_the_line"] = sum(len(by_commit[c]) for c in by_commit.keys() - commits)
    best = [_best(by_commit[commit]) for commit in commits]
    points = [_point(c, dates[c], some) for c, some in zip(commits, best, strict=True)]
    wanted = better(unit, results[-1].run.better)
    runs = [some[-1].run for some in best]
    pairings = [*filter(None, map(_pairing, best))]
    found = Trend(
        name=name,
        machine=machine,
        unit=unit,
        better=wanted,
        order=order,
        points=points,
        **findings(points, runs, wanted, line, remarks.acceptances(name), pairings)._asdict(),
        left_out=dict(left_out),
        retired=remarks.is_retired(name),
        scale=Scale(pairings[-1].scale, pairings[-1].machine) if pairings else None,
        doubt=(pairings[-1].doubt or None) if pairings else None,
    )
    return Traced(found, best, results)


def run_by_run(traced: Traced, line: Line) -> Traced:
    """For runs that commits do not tell apart. Each is a point, with its number for a commit."""
    kept = [result for result in traced.runs if result.run.state != "discarded"]
    points = [_point(str(n), one.run.time or None, [one]) for n, one in enumerate(kept, 1)]
    runs = [result.run for result in kept]
    left_out = {"discarded": len(traced.runs) - len(kept)}
    found = replace(
        traced.trend,
        points=points,
        **findings(points, runs, traced.trend.better, line, ())._asdict(),
        left_out=left_out,
    )
    return Traced(found, [[result] for result in kept], traced.runs)


def _best(results: list[Result]) -> list[Result]:
    """Runs of a clean tree before those of a dirty one, and then sound ones before refused ones."""
    if len(results) == 1:
        return results
    if latest := results[-1].run.pairing:  # points on two scales have no median
        results = [r for r in results if r.run.pairing and r.run.pairing.origin == latest.origin]
    flaws = [(r.run.subject.dirty, r.run.state == "refused") for r in results]
    return [result for result, flaw in zip(results, flaws, strict=True) if flaw == min(flaws)]


def _point(commit: str, date: str | None, results: Sequence[Result]) -> Point:
    value, run = results[0].value, results[0].run
    if len(results) > 1:
        value = statistics.median(result.value for result in results)
    point = Point(commit, value, date, len(results), run.state == "refused", run.subject.dirty)
    if pairing := _pairing(results):
        return point._replace(interval=around(value, pairing.reach), anchor=pairing.anchor)
    return point


def _pairing(results: Sequence[Result]) -> Pairing | None:
    """Of a commit's runs together."""
    if not (some := [one.run.pairing for one in results if one.run.pairing]):
        return None
    return some[-1]._replace(reach=math.hypot(*(one.reach for one in some)) / len(some))
