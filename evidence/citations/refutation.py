"""Whether newer evidence in the ledger refutes a number that a file cites.

Three things do: a wrong result, a paired comparison, and an unpaired run on the same kind of
machine that is further off than chance takes that benchmark. Any other newer run says nothing.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

from evidence.ledger.read import intervals, likeness
from evidence.ledger.read.intervals import Interval
from evidence.ledger.read.reader import HISTORY, Reader
from evidence.ledger.read.subjects import Subject, subject_in
from evidence.runs import inference
from evidence.runs.comparison import judged_by
from evidence.system import git
from evidence.text import changes
from evidence.text.display import quantity
from evidence.text.refusals import Refusal
from evidence_verify import Claim
from evidence_verify.format import nodes, units
from evidence_verify.format.store import Folder
from evidence_verify.ops.entry import Entry, behind
from evidence_verify.ops.statistics import median
from evidence_verify.ops.timing import rules
from evidence_verify.ops.witness.transcript import made_by
from evidence_verify.report.results import CITABLE

# All of these are factors. Unpaired runs of the same code differ twofold at times.
UNPAIRED = 3.0
_BEYOND_SCATTER = 1.5
_PAIRED, _PAIRED_ELSEWHERE = 1.1, 2.0  # between two intervals, on one kind of machine and on two
_REMEMBERED = 100  # runs that show how a benchmark scatters
_LASTING = 3  # runs in a row that make a step, whatever the scatter

_WRONG = frozenset(
    {"output-differs", "output-rejected", "output-not-finite", "output-impossible", "witness-wrong"}
)
_DISPROOFS = frozenset({"failed", "Snd", "different"})  # words that one run is enough to prove
_ERRATIC = frozenset({"mad", "stdev", "max"})  # one slow sample moves these by any factor


class _Paired(NamedTuple):
    ratio: float
    interval: Interval
    verdict: str | None  # a mean of several comparisons has none


def of(reader: Reader, claim: Claim) -> str | None:
    """What refutes it under the reader's root, in words."""
    if claim.value is None or claim.standing not in CITABLE:
        return None
    cited = reader.entry(claim.id)
    why = next(_Search(reader).against(cited), None)
    # Git is asked only now, since it is slow. It knows nothing of an archive from elsewhere.
    if why and isinstance(reader.store, Folder):
        is_unmerged = cache(partial(_is_unmerged, reader.store.path))
        return next(_Search(reader, is_unmerged).against(cited), None)
    return why


def is_mere_rerun(reader: Reader, claim: Claim) -> bool:
    """Whether a claim that is not refuted has given way only to other valid measurements."""
    now = reader.current(claim.name)
    if now is None or not {now.standing, claim.standing} <= CITABLE:
        return False
    if now.value == claim.value:
        return True
    return _declared(reader, now) == _declared(reader, claim) and _are_alike(claim, now)


class _Search:
    def __init__(self, reader: Reader, is_unmerged: Callable[[str], bool] | None = None) -> None:
        self._reader, self._is_unmerged = reader, is_unmerged

    def against(self, cited: Entry) -> Iterator[str]:
        """A run claims its figures anew. A claim made by hand is judged by what it rests on too."""
        yield from self._of_claim(cited)
        role = self._reader.role_of(_name(cited))
        if role and role.kind in ("qualification", "witness"):
            return
        # The newest attempt has agreed, but it may itself rest on old runs.
        newest = next(self._valid(self._later(cited), like=cited), cited)
        for ground in self._grounds(newest):
            if ground.node.kind == "claim":
                yield from self._of_claim(ground)
            else:
                yield from self._wrong(ground)
                yield from self._far_off(ground)

    def _of_claim(self, cited: Entry) -> Iterator[str]:
        yield from self._wrong(cited)
        yield from self._wrong_beside(cited)
        if isinstance(cited.value, str):
            newest = next(self._valid(self._later(cited)), cited)
            if newest.value in _DISPROOFS and newest.value != cited.value:
                yield f"the newest run of {_name(cited)!r} says {newest.value}"
        role = self._reader.role_of(_name(cited))
        if _is_paired(cited):
            yield from self._contradicted(cited)
        elif not (role and role.kind == "witness" and not cited.unit):  # residuals are random
            yield from self._changed_since(cited)
            if _op(cited) not in _ERRATIC:
                yield from self._far_off(cited)
            elif series := self._reader.series_behind(self._reader.claim(cited.id)):
                yield from self._far_off(series)

    # A wrong result

    def _wrong(self, cited: Entry) -> Iterator[str]:
        yield from self._unless_mended(self._later(cited))

    def _wrong_beside(self, cited: Entry) -> Iterator[str]:
        """A later check of its benchmark or witness, which need not claim this name again."""
        if run := self._run_of(cited):
            yield from self._unless_mended(self._claimed_after(cited, f"{run}/verdict"))
        verdicts = made_by("witnessed", tuple(behind([cited])))
        for name in {_name(one.inputs[0]).removesuffix("/residual") for one in verdicts} - {run}:
            yield from self._unless_mended(self._claimed_after(cited, f"{name}/verdict"))

    def _unless_mended(self, newest_first: Iterator[Entry]) -> Iterator[str]:
        for one in newest_first:
            standing, _ = self._reader.standing(one)
            if standing in CITABLE:
                return
            for part in behind([one]) if standing == "refused" else ():
                for check in self._reader.failed_checks(part):
                    if Refusal(check.op, check.detail).cause in _WRONG:
                        yield f"a newer run of {_name(one)!r} gave a wrong result ({check.detail})"
                        return

    # A paired comparison

    def _contradicted(self, cited: Entry) -> Iterator[str]:
        """By the newest comparison that can tell: a wide interval is no evidence either way."""
        if (then := _paired(cited)) is None:
            return
        for later in self._valid(self._later(cited)):
            if (now := _paired(later)) is None:
                continue
            is_alike, gap = _on_like_machines(cited, later), _gap(then.interval, now.interval)
            verdicts = {then.verdict, now.verdict}
            is_reversed = gap > 1 and len(verdicts - {"inconclusive", None}) == 2
            if is_reversed or gap > (_PAIRED if is_alike else _PAIRED_ELSEWHERE):
                was, found = (changes.signed(one.ratio, one.interval) for one in (then, now))
                yield f"a newer comparison gives {found} for {_name(cited)!r}, and not {was}"
                return
            if is_alike and now.verdict != "inconclusive":
                return

    def _changed_since(self, cited: Entry) -> Iterator[str]:
        """A time, by a later comparison of the same benchmark that shows the code to differ now."""
        run, series = self._run_of(cited), self._reader.series_behind(self._reader.claim(cited.id))
        if not (run and series and units.convertible(series.unit, "s")):
            return
        if inference.main_name(_name(series)):
            return
        later = next(self._valid(self._claimed_after(cited, f"{run}/ratio")), None)
        if not (later and (now := _paired(later)) and (candidate := judged_by(later))):
            return
        own = next(self._valid(self._claimed_with(series, f"{run}/ratio")), None)
        then = _paired(own) if own else None
        if _was_the_baseline(subject_in(series.inputs), candidate):
            is_refuted = _gap((1.0, 1.0), now.interval) > _PAIRED
        else:  # the comparison must have moved, and the candidate more than its baseline
            expected = then or _Paired(1.0, (1.0, 1.0), None)
            moved, shift = _log_factor(series, candidate), math.log(now.ratio / expected.ratio)
            is_refuted = (
                _gap(expected.interval, now.interval) > _PAIRED
                and _on_like_machines(series, candidate)
                and (moved or 0) / shift > 0.5
            )
        if is_refuted:
            yield f"a newer comparison of {run!r} gives {changes.signed(now.ratio, now.interval)}"
        elif not own and _on_like_machines(series, candidate):  # both sides may have moved
            rerun = next(self._valid(self._later(series), like=series), series)
            yield from self._far_from(series, self._reader.in_order([rerun, candidate])[-1])

    # Unpaired runs

    def _far_off(self, cited: Entry) -> Iterator[str]:
        newest = next(self._valid(self._later(cited), like=cited), None)
        if newest and any(map(_is_sampled, behind([newest], values_only=True))):
            yield from self._far_from(cited, newest)

    def _far_from(self, cited: Entry, newest: Entry) -> Iterator[str]:
        off = _log_factor(cited, newest) or 0
        if (apart := abs(off)) <= math.log(UNPAIRED):
            return
        others = filter(self._counts, (one for one in self._attempts(cited) if one.id != newest.id))
        runs = islice(self._valid(others, like=cited), _REMEMBERED)
        levels = [level for one in runs if (level := _log_factor(cited, one)) is not None]
        if apart > _scatter(levels) + math.log(_BEYOND_SCATTER) or _has_lasted([off, *levels]):
            now, then = (quantity(_level(one), one.unit) for one in (newest, cited))
            yield (
                f"the newest run of {_name(cited)!r} on that kind of machine gives {now}, and not "
                f"{then}"
            )

    # The attempts at a name, newest first

    def _attempts(self, like: Entry) -> Iterator[Entry]:
        if isinstance(like.node, nodes.Series):
            every = self._series(like.node.name)
            return (one for one in every if all(given.role != HISTORY for given in one.inputs))
        return self._claims(_name(like))

    def _series(self, name: str) -> Iterator[Entry]:
        """The last is nearly always enough, so the others are loaded only if they are asked for."""
        yield from self._reader.series(name, last=1)
        yield from reversed(self._reader.series(name)[:-1])

    def _claims(self, name: str) -> Iterator[Entry]:
        return map(self._reader.entry, reversed(self._reader.attempt_ids(name)))

    def _later(self, cited: Entry) -> Iterator[Entry]:
        if any(given.role == HISTORY for given in cited.inputs):  # it is not among the attempts
            return self._until(cited, self._attempts(cited))
        later = takewhile(lambda one: one.id != cited.id, self._attempts(cited))
        return filter(self._counts, later)

    def _claimed_after(self, cited: Entry, name: str) -> Iterator[Entry]:
        """Without those of its own run."""
        own = {one.id for one in behind([cited], values_only=True) if not one.operands}
        for one in self._until(cited, self._claims(name)):
            if own.isdisjoint(given.id for given in behind([one])):
                yield one

    def _claimed_with(self, series: Entry, name: str) -> Iterator[Entry]:
        recent = islice(self._claims(name), _REMEMBERED)
        return (one for one in recent if any(given.id == series.id for given in behind([one])))

    def _until(self, cited: Entry, newest_first: Iterator[Entry]) -> Iterator[Entry]:
        for one in newest_first:
            if one.id == cited.id or self._reader.in_order([cited, one])[-1].id == cited.id:
                return
            if self._counts(one):
                yield one

    def _counts(self, attempt: Entry) -> bool:
        """A run of code that is only on another branch says nothing of this one."""
        if self._is_unmerged is None:
            return True
        sources = filter(_is_sampled, behind([judged_by(attempt) or attempt], values_only=True))
        commits = {subject_in(source.inputs).commit for source in sources}
        return not any(map(self._is_unmerged, filter(None, commits)))

    def _valid(self, entries: Iterator[Entry], like: Entry | None = None) -> Iterator[Entry]:
        """With `like`, only those from the same kind of machine as that."""
        for one in entries:
            is_valid = self._reader.standing(one)[0] in CITABLE
            if is_valid and (like is None or _on_like_machines(like, one)):
                yield one

    def _grounds(self, claim: Entry) -> Iterator[Entry]:
        """The claims and series right behind it. Of a before and an after, only the after."""
        found, waiting, seen = dict[tuple[str, str], list[Entry]](), [claim], set[bytes]()
        while waiting:
            if (one := waiting.pop()).id not in seen:
                seen.add(one.id)
                if one.id != claim.id and (one.load or one.node.kind == "claim"):
                    found.setdefault((one.node.kind, _name(one)), []).append(one)
                waiting += () if _is_paired(one) else one.operands
        return (self._reader.in_order(some)[-1] for some in found.values())

    def _run_of(self, cited: Entry) -> str | None:
        """None for a baseline's figure, of which a candidate's faults say nothing."""
        role = self._reader.role_of(_name(cited))
        if role is None or "baseline" in role.part.split("/"):
            return None
        return role.name if role.part else inference.statistic_of(role.name)[0] or None


def _name(entry: Entry) -> str:
    return getattr(entry.node, "name", "")


def _op(claim: Entry) -> str:
    return getattr(claim.operands[0].node, "op", "") if claim.operands else ""


def _is_sampled(source: Entry) -> bool:
    return bool(source.load or getattr(source.node, "summary", False))


def _declared(reader: Reader, claim: Claim) -> set[tuple[str, object, str]]:
    every = behind([reader.entry(claim.id)], values_only=True)
    constants = (one for one in every if not one.operands)
    return {(_name(one), one.value, one.unit) for one in constants if not _is_sampled(one)}


def _are_alike(one: Claim, other: Claim) -> bool:
    if isinstance(one.value, float) and isinstance(other.value, float):
        # No factor leads from zero, so such a change is never refuted and has to be reported.
        return units.convertible(one.unit, other.unit) and (one.value != 0 or other.value == 0)
    return "inconclusive" in (one.value, other.value)


def _is_paired(claim: Entry) -> bool:
    return _op(claim) in (*inference.COMPARISON_OPS, *rules.MEANS)


def _paired(claim: Entry) -> _Paired | None:
    """What the comparison behind a claim found, if it had enough rounds for an interval."""
    if candidate := judged_by(claim):
        found = rules.analysis_of(candidate)
        ends = found.effect.interval
        return _Paired(found.effect.ratio, ends, found.verdict) if ends else None
    if isinstance(claim.value, float) and (ends := intervals.of(claim)):
        return _Paired(claim.value, ends, None)
    return None


def _was_the_baseline(cited: Subject, candidate: Entry) -> bool:
    """Whether a comparison is of another commit against the one that a figure was measured at."""
    if not cited.commit or cited.dirty or subject_in(candidate.inputs).commit == cited.commit:
        return False
    baselines = (one for one in candidate.inputs if one.load and "/baseline" in _name(one))
    return any(subject_in(one.inputs).commit == cited.commit for one in baselines)


def _is_unmerged(folder: Path, commit: str) -> bool:
    """Whether a branch has it, and HEAD does not. One that was amended is on no branch."""
    if not git.attempt("-C", folder, "rev-list", "-1", commit, "--not", "HEAD", "--"):
        return False
    branches = "refs/heads", "refs/remotes"
    return bool(git.attempt("-C", folder, "for-each-ref", "--contains", commit, *branches))


def _gap(one: Interval, other: Interval) -> float:
    """The factor between the nearer ends. It is at most 1 if they overlap."""
    lower, upper = sorted((one, other))
    return upper[0] / lower[1] if lower[1] > 0 else 1.0


def _level(entry: Entry) -> float | None:
    if entry.load:
        return median(entry.load())
    return entry.value if isinstance(entry.value, float) else None


def _log_factor(old: Entry, new: Entry) -> float | None:
    """None unless both are positive amounts of one kind."""
    then, now = _level(old), _level(new)
    if not (then and now and min(then, now) > 0 and units.convertible(new.unit, old.unit)):
        return None
    return math.log(now) - math.log(then) + math.log(units.factor(new.unit, old.unit))


def _scatter(levels: Sequence[float]) -> float:
    """The furthest that a run has strayed and come back. A step that stayed is a real change.

    The cited run is at level 0. If it is the one that strayed, that is no excuse for it.
    """
    triples = (three for three in zip(levels, levels[1:], levels[2:], strict=False) if three[1])
    return max((max(b - max(a, c), min(a, c) - b) for a, b, c in triples), default=0.0)


def _has_lasted(newest_first: Sequence[float]) -> bool:
    """Whether the newest runs are all far off one way, and outnumber all that were so before."""
    way = math.copysign(1, newest_first[0])
    are_far = [way * level > math.log(UNPAIRED) for level in newest_first]
    in_a_row = sum(takewhile(bool, are_far))
    return in_a_row >= _LASTING and in_a_row > sum(are_far[in_a_row:])


def _on_like_machines(one: Entry, other: Entry) -> bool:
    """Two runs whose machines are not recorded count as alike."""
    (kinds, facts), (other_kinds, other_facts) = _machines(one), _machines(other)
    differences = dict(likeness.differences(facts, other_facts))
    return kinds == other_kinds and "machines" not in differences


def _machines(entry: Entry) -> tuple[set[str], dict[str, object]]:
    sources = [*filter(_is_sampled, behind([entry], values_only=True))]
    facts: dict[str, object] = {}
    for given in (given for source in sources for given in source.inputs):
        if isinstance(given.node, nodes.Facts) and given.role in ("environment", "conditions"):
            facts |= given.node.facts
    facts.pop("host", None)  # a runner has another name each time
    return {subject_in(source.inputs).machine for source in sources}, facts
