"""What a page states, as the data that dashboard/src/statement.ts declares."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from evidence.history import trend_text
from evidence.history.repository import Repository
from evidence.ledger.read.reader import Reader
from evidence.reports.content import Content
from evidence.reports.enclosures import Enclosures
from evidence.reports.histories import History
from evidence.reports.rows import Row, control_of
from evidence_verify import Claim
from evidence_verify.format.text import printable

_DIGITS = 6  # of a point in a history
_ROOT_DIGITS = 12
_TITLE_CHARS = 100
_FAULTS = 20
_RUNS_PER_POINT = 4  # on average, in a full history. With more, the page does not list them
_SKETCHED = 300  # samples that stand for a series which is too large for the page

Json = dict[str, Any]


class Room(NamedTuple):
    """How much of the past a page has room for."""

    points: int  # in one history
    attempts: int  # of one row
    marks: int  # changes and breaks in one history


class _Numbers(dict[Any, int]):
    """Numbers its keys in the order in which they are first asked for."""

    def __missing__(self, key: Any) -> int:
        return self.setdefault(key, len(self))


class Statement:
    def __init__(self, reader: Reader, enclosed: Enclosures, room: Room, *, beside: bool) -> None:
        """`beside` says that the whole archive is in the page's own folder."""
        self._reader, self._enclosed, self._room, self._beside = reader, enclosed, room, beside
        self._histories, self._commits, self._roots = _Numbers(), _Numbers(), _Numbers()

    def of(self, content: Content, repository: Repository) -> Json:
        rows = [*map(self._row, content.rows)]
        histories = [*map(self._history, self._histories)]
        titles = repository.titles(commit for commit, _ in self._commits)
        return {
            "root": content.audit.root,
            "prefix": content.prefix,
            "faults": [str(f) for f in content.audit.findings if f.severity == "error"][:_FAULTS],
            "sound": self._reader.sound,
            "whole": self._enclosed.whole,
            "beside": self._beside,
            "repository": repository.address(is_known=bool(titles)),
            "rows": rows,
            "histories": histories,
            "commits": [
                [commit, date, printable(titles.get(commit, ""))[:_TITLE_CHARS]]
                for commit, date in self._commits
            ],
            "roots": [root.hex()[:_ROOT_DIGITS] for root in self._roots],
        }

    def _row(self, row: Row) -> Json:
        control = control_of(row.run)
        found = {
            "name": row.run.name,
            "kind": row.kind,
            "lead": row.lead.name,
            "outcome": row.run.outcome,
            "result": row.run.result,
            "claims": [self._claim(row, claim) for claim in row.claims],
            "interval": row.interval,
            "shift": row.shift and row.shift._asdict(),
            "histories": [self._histories[history] for history in row.histories],
            "otherMachines": row.other_machines,
            "control": control and control._asdict(),
            "attempts": row.attempts,
            "retired": row.run.retired,
        }
        if not self._enclosed.whole:
            last = self._reader.attempts(row.lead.name, last=self._room.attempts + 1)
            found["earlier"] = [_figure(one) for one in reversed(last) if one.id != row.lead.id]
            if row.lead.name not in self._enclosed.claims:
                found["sketch"] = self._sketch(row.lead)
        return found

    def _claim(self, row: Row, claim: Claim) -> Json:
        return _figure(claim) | {
            "id": claim.id,
            "name": claim.name,
            "remarks": [one.words for one in row.remarks_on(claim) if one.code != claim.standing],
            "thin": "thin-percentile" in claim.note_codes,
            "enclosed": self._enclosed.whole or claim.name in self._enclosed.claims,
        }

    def _sketch(self, claim: Claim) -> Json | None:
        for series in (source for source in self._reader.sources(claim) if source.load):
            step = -(-series.samples // min(_SKETCHED, self._room.points))
            values = _rounded(series.values[::step].tolist())
            return {"unit": series.unit, "step": step, "values": values}
        return None

    def _history(self, history: History) -> Json:
        trend, points = history.trend, history.trend.points
        at = {point.commit: number for number, point in enumerate(points)}
        moves = sorted([*trend.changes, *trend.drifts], key=lambda one: -abs(one.slowdown))
        moves = moves[: self._room.marks]
        broken = [one for one in trend.breaks if one.commit in at][-self._room.marks :]
        marks = [
            {
                "at": at[move.commit],
                "from": at.get(move.first, at[move.commit]),
                "to": at.get(move.last, at[move.commit]),
                "text": history.words(move),
                "detail": move.accepted and f"Accepted: {move.accepted:.500}",
                "direction": None if move.accepted or move.undone else move.direction,
                "size": trend_text.signed_percent(move.change),
            }
            for move in moves
        ]
        breaks = [{"at": at[one.commit], "text": trend_text.of_break(one)[:500]} for one in broken]
        marked = [at[one.commit] for one in moves] + [at[one.commit] for one in broken]
        kept = _thinned(len(points), self._room.points, marked)
        found: Json = {
            "machine": trend.machine,
            "unit": trend.unit,
            "better": trend.better,
            "byRun": history.by_run,
            "total": len(points),
            "at": kept if len(kept) < len(points) else None,
            "values": _rounded(points[i].value for i in kept),
            "commits": [self._commits[self._commit(history, i)] for i in kept],
            "refused": [i for i in kept if points[i].refused],
            "dirty": [i for i in kept if points[i].dirty],
            "marks": marks,
            "breaks": breaks,
            "remarks": trend_text.remarks(trend) if not history.by_run else [],
        }
        runs = sum(len(history.behind[i]) for i in kept)
        if runs <= _RUNS_PER_POINT * self._room.points:
            found["behind"] = [self._places(history, i) for i in kept]
        return found

    def _commit(self, history: History, number: int) -> tuple[str, str | None]:
        point = history.trend.points[number]
        commit = history.behind[number][0].run.subject.commit if history.by_run else point.commit
        return commit or "", point.date

    def _places(self, history: History, number: int) -> list[int]:
        """Of the runs that a point is the median of: a root's number and a position, for each."""
        return [n for run in history.behind[number] for n in (self._roots[run.root], run.position)]


def _figure(claim: Claim) -> Json:
    fields = ("value", "unit", "samples", "source", "standing", "reason")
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
    return [float(f"{value:.{_DIGITS}g}") for value in values]
