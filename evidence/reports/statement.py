"""What a page adds to its evidence, as the data that dashboard/src/statement.ts declares.

The script builds the rows from the evidence. Figures are stated only where that does not fit.
"""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from evidence.history import trend_text
from evidence.history.changes import Point
from evidence.history.repository import Repository
from evidence.history.trends import Scale
from evidence.reports.content import Content
from evidence.reports.enclosures import Enclosures
from evidence.reports.histories import History
from evidence.reports.rows import Row, control_of
from evidence.runs.qualification import QualificationRun
from evidence_verify import Claim
from evidence_verify.format.text import printable

_DIGITS = 6  # of a point in a history, unless its whole part has more
_COMMIT_DIGITS = 12  # of one that is listed only for its place in the order
_TITLE_CHARS = 100
_FAULTS = 20
_SKETCHED = 300  # samples that stand for a series which is too large for the page

Json = dict[str, Any]


class Room(NamedTuple):
    """How much of the past a page has room for."""

    points: int  # in one history
    attempts: int  # of one row
    marks: int  # changes and breaks in one history


class _Numbers(dict[tuple[str, str | None], int]):
    """Numbers commits and their dates in the order in which they are first asked for."""

    def __missing__(self, key: tuple[str, str | None]) -> int:
        return self.setdefault(key, len(self))


class Absent:
    """The rows whose evidence is not enclosed. Each is worked out once, for all layouts."""

    def __init__(self, content: Content) -> None:
        self._content, self._known = content, dict[int, tuple[Json, int]]()

    def rows(self, enclosed: Enclosures) -> list[Json]:
        runs = {number: self._content.rows[number].run for number in self._numbers(enclosed)}
        within = {one.name: run.name for run in runs.values() for one in run.members.values()}
        return [self._row(n)[0] | {"within": within.get(run.name)} for n, run in runs.items()]

    def size(self, enclosed: Enclosures) -> int:
        """They take at least so many bytes of a page."""
        return sum(self._row(number)[1] for number in self._numbers(enclosed))

    def _numbers(self, enclosed: Enclosures) -> Iterator[int]:
        return (n for n, row in enumerate(self._content.rows) if not enclosed.has(row.claims))

    def _row(self, number: int) -> tuple[Json, int]:
        if number not in self._known:
            stated = _stated(self._content.rows[number])
            self._known[number] = stated, len(json.dumps(stated, separators=(",", ":")))
        return self._known[number]


def _stated(row: Row) -> Json:
    run, control = row.run, control_of(row.run)
    return {
        "name": run.name,
        "kind": row.kind,
        "lead": _figure(row.lead),
        "figures": [*map(_figure, row.claims)],
        "outcome": run.outcome,
        "result": run.result,
        "answer": run.answer,
        "value": row.value,
        "interval": row.interval,
        "shift": row.shift._asdict() if row.shift and not row.histories else None,
        "control": control and control._asdict(),
        "retired": run.retired,
        "judged": run.conclusion.judged if isinstance(run, QualificationRun) else None,
    }


class Statement:
    def __init__(self, content: Content, enclosed: Enclosures, room: Room, *, beside: bool) -> None:
        """`beside` says that the whole archive is in the page's own folder."""
        self._content, self._reader = content, content.reader
        self._enclosed, self._room, self._beside = enclosed, room, beside
        self._commits = _Numbers()

    def json(self, repository: Repository, absent: Absent) -> Json:
        content, enclosed = self._content, self._enclosed
        pasts = [self._past(row) for row in content.rows if row.histories or not enclosed.whole]
        titles = repository.titles(commit for commit, _ in self._commits)
        line = [*self._line()] if enclosed.whole or self._beside else []
        return {
            "root": content.audit.root,
            "faults": [str(f) for f in content.audit.findings if f.severity == "error"][:_FAULTS],
            "sound": self._reader.sound,
            "whole": enclosed.whole,
            "beside": self._beside,
            "enclosed": [run._asdict() for run in enclosed.runs],
            "digest": enclosed.digest,
            "absent": absent.rows(enclosed),
            "pasts": pasts,
            "commits": [
                [commit, date, printable(titles.get(commit, ""))[:_TITLE_CHARS]]
                for commit, date in self._commits
            ],
            "line": line,
            "repository": repository.address(is_known=bool(titles)),
        }

    def _line(self) -> Iterator[int]:
        histories = (history for row in self._content.rows for history in row.histories)
        measured = {point.commit for history in histories for point in history.trend.points}
        listed = {commit: number for (commit, _), number in self._commits.items()}
        for commit in filter(measured.__contains__, self._content.line):
            yield (
                listed[commit] if commit in listed else self._commits[commit[:_COMMIT_DIGITS], None]
            )

    def _past(self, row: Row) -> Json:
        found: Json = {"name": row.run.name, "histories": [*map(self._history, row.histories)]}
        if not self._enclosed.whole:
            most = self._room.attempts + 1
            last = self._reader.attempts(row.lead.name, last=most) if row.attempts > 1 else []
            found["earlier"] = [_figure(one) for one in reversed(last) if one.id != row.lead.id]
            found |= {"attempts": row.attempts, "otherMachines": row.other_machines}
            if not self._enclosed.has(row.claims):
                found["sketch"] = self._sketch(row.lead)
        return found

    def _sketch(self, claim: Claim) -> Json | None:
        for series in (source for source in self._reader.sources(claim) if source.load):
            step = -(-series.samples // min(_SKETCHED, self._room.points))
            values = _rounded(series.values[::step].tolist())
            return {"unit": series.unit, "step": step, "values": values}
        return None

    def _history(self, history: History) -> Json:
        trend, points = history.trend, history.trend.points
        suspicions = [*self._suspicions(history)]
        kept = _thinned(len(points), self._room.points, (one["points"][0] for one in suspicions))
        commits = [self._commits[_commit(history, i)] for i in kept]
        kind = {"machine": trend.machine, "unit": trend.unit, "byRun": history.by_run}
        found = kind | {"suspicions": suspicions, "unsettled": self._unsettled(history)}
        if self._enclosed.whole:
            return found
        stated = kind | {
            "better": trend.better,
            "total": len(points),
            "at": kept if len(kept) < len(points) else None,
            "values": _rounded(points[i].value for i in kept),
            "commits": commits,
            "refused": [i for i in kept if points[i].refused],
            "dirty": [i for i in kept if points[i].dirty],
            "remarks": trend_text.remarks(trend) if not history.by_run else [],
        }
        if trend.scale:
            stated["pairing"] = _pairing(trend.scale, [points[i] for i in kept])
        return found | {"points": stated}

    def _unsettled(self, history: History) -> Json | None:
        if not (verdict := history.unsettled):
            return None
        levels = verdict.accepted, verdict.now
        found: Json = {"doubt": verdict.doubt, "spans": [[x.start, x.end] for x in levels]}
        if len(history.trend.points) > self._room.points:
            found["levels"] = [level.value for level in levels]
        return found

    def _suspicions(self, history: History) -> Iterator[Json]:
        trend = history.trend
        at = {point.commit: number for number, point in enumerate(trend.points)}

        def placed(*commits: str) -> Json:
            known = [commit if commit in at else commits[0] for commit in commits]
            return {"points": [at[commit] for commit in known], "commits": known}

        moves = sorted([*trend.changes, *trend.drifts], key=lambda one: -abs(one.slowdown))
        regressions = trend.regressions() if moves else []
        for move in moves[: self._room.marks]:
            found = placed(move.commit, move.first, move.last)
            found["kind"] = "drift" if move in trend.drifts else "step"
            found["accepted"] = move.accepted and move.accepted[:500]
            found |= {"undone": move.undone, "stands": move in regressions}
            if len(trend.points) > self._room.points:
                found["levels"] = [move.before, move.after]
            yield found
        for one in [one for one in trend.breaks if one.commit in at][-self._room.marks :]:
            text, steps = trend_text.of_break(one)[:500], one.change is not None
            yield placed(one.commit) | {"kind": "break", "text": text, "steps": steps}


def _commit(history: History, number: int) -> tuple[str, str | None]:
    point = history.trend.points[number]
    commit = history.behind[number][0].run.subject.commit if history.by_run else point.commit
    return commit or "", point.date


def _pairing(scale: Scale, points: Sequence[Point]) -> Json:
    reaches = (math.log(one.interval[1] / one.value) if one.interval else 0 for one in points)
    return {
        "scale": scale.commit,
        "machine": scale.machine,
        "reaches": [float(f"{reach:.3g}") for reach in reaches],
        "anchors": [f"{one.anchor:.8}" for one in points],
    }


def _figure(claim: Claim) -> Json:
    fields = ("name", "value", "unit", "samples", "source", "standing", "reason")
    return {field: getattr(claim, field) for field in fields}


def _thinned(count: int, most: int, wanted: Iterable[int]) -> list[int]:
    """Half are the newest, and half are spread evenly over the older ones."""
    if count <= most:
        return list(range(count))
    half = most // 2
    older = ((count - half) * i // half for i in range(half))
    around = (max(0, at - before) for at in wanted for before in (0, 1))
    return sorted({*older, *around, *range(count - half, count)})


def _rounded(values: Iterable[float]) -> list[float]:
    return [
        round(value) if 10**_DIGITS <= abs(value) < 1e15 else float(f"{value:.{_DIGITS}g}")
        for value in values
    ]
