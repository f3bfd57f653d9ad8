"""Discarding one node or a whole run, and claiming the last good run again."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from evidence.ledger.read.reader import RESTORATION, Reader
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.session import Session
from evidence.runs import inference
from evidence_verify import Claim
from evidence_verify.format import nodes
from evidence_verify.format.encoding import format_id, parse_id
from evidence_verify.format.errors import InputError
from evidence_verify.ops.entry import Entry, behind
from evidence_verify.report.results import CITABLE

_LEADING = ("ratio", "median")  # the figures by which a run is good or not


class Withdrawal(NamedTuple):
    discarded: list[Entry]  # the target first
    restored: list[str]  # the names of claims


def withdraw(
    session: Session, target: object, reason: str, *, run: bool, restore: bool
) -> Withdrawal:
    if isinstance(target, str):
        with session.reading(whole=True) as reader:
            is_comparison = run and not reader.series(target, last=1) and not reader.current(target)
            if is_comparison and reader.series(f"{target}/baseline", last=1):
                target = f"{target}/baseline"
            discarded = [session.use(reader, reader.find(target).id)]
    else:
        discarded = [session.resolve(target)]
    if run:
        with session.reading(whole=True) as reader:
            members = _one_run(reader, discarded[0])
            discarded += [session.use(reader, e.id) for e in members if e.id != discarded[0].id]
    batch = Batch()
    for entry in discarded:
        batch.discard(entry, reason)
    session.commit(batch)
    return Withdrawal(discarded, _restore(session, discarded) if restore else [])


def run_of(reader: Reader, source: Entry) -> list[Entry]:
    """What was measured together with a series: all of a comparison, or a command's CPU times."""
    return inference.taken_together(source, reader.recorded_with(source))


def left_standing(reader: Reader, discarded: Entry) -> list[str]:
    """The names of the series in the same run that are not withdrawn."""
    run = run_of(reader, reader.entry(discarded.id)) if _is_measured(discarded) else []
    return [_name(one) for one in run if reader.standing(one)[0] != "withdrawn"]


def resting_on(reader: Reader, entries: Sequence[Entry]) -> list[Claim]:
    """The current claims that the discards of these entries withdraw."""
    ids = {entry.id for entry in entries}
    return [
        claim
        for claim in reader.claims.values()
        if claim.standing == "withdrawn"
        and any(given.id in ids for given in behind([reader.entry(claim.id)]))
    ]


def _one_run(reader: Reader, target: Entry) -> list[Entry]:
    sources = [e for e in behind([target], values_only=True) if _is_measured(e)]
    members = run_of(reader, sources[0]) if sources else []
    if not members or not _ids(sources) <= _ids(members):
        what = "several runs" if members else "no run"
        raise InputError(f"{target.label} belongs to {what}: give the name or id of one series")
    return members


def _restore(session: Session, discarded: Sequence[Entry]) -> list[str]:
    """The figures of one withdrawn run all come back from one earlier run, or stay withdrawn."""
    session.seal({})
    batch, restored = Batch(), []
    with session.reading(whole=True) as reader:
        waiting = sorted(resting_on(reader, discarded), key=_importance)
        while waiting:
            bad, last_good = _runs_behind(reader, waiting[0]), reader.to_carry(waiting[0].name)
            good = _runs_behind(reader, last_good) if last_good else set()
            alike = [waiting[0], *(c for c in waiting[1:] if _ids(reader.sources(c)) & bad)]
            for claim in alike:
                if earlier := _attempt_in(reader, claim.name, good):
                    result, *support = session.use(reader, parse_id(earlier.id)).inputs
                    mark = batch.facts(RESTORATION, {"after": claim.id}, source="declared")
                    support = [given for given in support if given.role != RESTORATION]
                    batch.claim(claim.name, result, [*support, mark])
                    restored.append(claim.name)
            done = {claim.name for claim in alike}
            waiting = [claim for claim in waiting if claim.name not in done]
    session.commit(batch)
    return sorted(restored)


def _attempt_in(reader: Reader, name: str, run: set[bytes]) -> Claim | None:
    for attempt_id in reversed(reader.attempt_ids(name) if run else []):
        attempt = reader.claim(attempt_id)
        if attempt.standing in CITABLE and _ids(reader.sources(attempt)) & run:
            return attempt
    return None


def _runs_behind(reader: Reader, claim: Claim) -> set[bytes]:
    """An unmeasured claim has no value, so there the runs are those that support it."""
    entry = reader.entry(claim.id)
    sources = filter(_is_measured, behind([entry], values_only=bool(entry.operands)))
    return {one.id for source in sources for one in run_of(reader, source)}


def _importance(claim: Claim) -> tuple[int, int, str]:
    last = inference.statistic_of(claim.name)[1]
    rank = _LEADING.index(last) if last in _LEADING else len(_LEADING)
    return rank, claim.name.count("/"), claim.name


def _is_measured(entry: Entry) -> bool:
    return isinstance(entry.node, nodes.Series) or getattr(entry.node, "summary", False)


def _name(entry: Entry) -> str:
    return getattr(entry.node, "name", format_id(entry.id))


def _ids(entries: Iterable[Entry]) -> set[bytes]:
    return {entry.id for entry in entries}
