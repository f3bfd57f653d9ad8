"""The one loop that takes samples, and the one rule that stops it.

A comparison is first looked at when a rare cost, or a process with bad luck, has had its chance to
show. Later looks grow further apart, so that a lucky moment is seldom taken for the answer.
"""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Protocol

from evidence.measurement.plan import Plan
from evidence.measurement.queues import Poller
from evidence.measurement.rounds import Rounds, Stopped
from evidence.measurement.watch import Watch
from evidence.system.progress import Show
from evidence_verify.format import limits
from evidence_verify.ops.timing import blocks

# Rounds, unless the caller sets a count or a time. If one process in five is slow, 14 meet one
# in 19 of 20 cases.
FEWEST_SAMPLES, FEWEST_PAIRS = 10, 14
_LOOK_GROWTH = 1.25
_GATE_SECONDS = 300  # a gate goes on past a default limit, if it is likely to be decided by then
_GRACE_SECONDS, _GRACE_SHARE = 5, 0.25  # for the other questions, once one has failed its gate


class Question(Protocol):
    """A measurement, or a comparison with one candidate or several."""

    rounds: Rounds
    has_failed: bool  # as far as it has been looked at

    def advance(self, poller: Poller) -> None:
        """Take the next rounds."""

    def look(self, budget: float) -> float:
        """The seconds that its rounds need in all, or 0 if it has its answer."""


class Stage:
    """Where the work runs. This one is for work that is always ready for its next turn."""

    has_failed = False  # in a way that no question knows of

    @property
    def wants_more(self) -> bool:
        """Whether it has work of its own for another sweep."""
        return False

    def sweep(self, going: Sequence[Question], advance: Callable[[Question], None]) -> None:
        """Get each one's sides ready, and call `advance` while they are."""
        for question in going:
            advance(question)


def run(
    questions: Sequence[Question],
    plan: Plan,
    watch: Watch,
    show: Show,
    *,
    began: float | None = None,
    stage: Stage | None = None,
) -> None:
    """The time limit counts from when it `began`, by `time.monotonic`.

    After Ctrl-C the whole rounds stand as `interrupted`, if there are any.
    """
    watch.start()
    with closing(Poller()) as poller:
        try:
            _Run(questions, plan, watch, show, poller, began).take(stage or Stage())
        except KeyboardInterrupt:
            if not any(one.rounds.count for one in questions):
                raise
            for one in questions:
                one.rounds.stopped = one.rounds.stopped or "interrupted"
    watch.stop()


class _Run:
    def __init__(
        self,
        questions: Sequence[Question],
        plan: Plan,
        watch: Watch,
        show: Show,
        poller: Poller,
        began: float | None,
    ) -> None:
        self._questions, self._going = questions, questions
        self._plan, self._watch, self._show, self._poller = plan, watch, show, poller
        self._began = time.monotonic() if began is None else began
        self._budget = plan.max_time or plan.default_time
        self._needed = dict.fromkeys(questions, math.inf)  # seconds in all, as of the latest look
        self._grace_ends = math.inf

    def take(self, stage: Stage) -> None:
        while True:
            stage.sweep(self._going, self._advance)
            for one in self._going:
                one.rounds.stopped = one.rounds.stopped or self._why_stop(one)
            self._going = [one for one in self._going if not one.rounds.stopped]
            if not (self._going or stage.wants_more):
                return
            has_failed = stage.has_failed or any(one.has_failed for one in self._questions)
            if has_failed and self._going:
                elapsed = max(self._elapsed(one.rounds) for one in self._going)
                grace = max(_GRACE_SECONDS, _GRACE_SHARE * elapsed)
                self._grace_ends = min(self._grace_ends, elapsed + grace)

    def _elapsed(self, rounds: Rounds) -> float:
        """The caller's timer may run ahead of ours."""
        testing = sum(one.testing_seconds for one in rounds.workloads)
        return max(time.monotonic() - self._began - testing, rounds.timed)

    def _advance(self, question: Question) -> None:
        question.advance(self._poller)
        rounds, plan = question.rounds, self._plan
        elapsed = rounds.seconds = self._elapsed(rounds)
        self._watch.look(elapsed)
        expected = min(self._budget, max(self._needed[question], elapsed * 1.1))
        if plan.runs and rounds.count:
            expected = min(plan.max_time or math.inf, elapsed * plan.runs / rounds.count)
        if (total := len(self._questions)) > 1:
            self._show(elapsed, expected, f"{total - len(self._going)} of {total} decided")
        else:
            self._show(elapsed, expected, f"{rounds.count:,} rounds")

    def _why_stop(self, question: Question) -> Stopped:
        rounds, plan = question.rounds, self._plan
        has_fewest = rounds.count >= FEWEST_SAMPLES
        if rounds.sides > 1:
            has_met_pauses = rounds.has_had(plan.first_look)
            has_fewest = rounds.count >= FEWEST_PAIRS and has_met_pauses
            is_due = has_met_pauses and rounds.count >= max(rounds.next_look, blocks.FEWEST)
            if is_due and not plan.runs and self._is_answered(question, has_fewest=has_fewest):
                return "resolved"
        if rounds.count >= (plan.runs or limits.ROUNDS):
            return "count"
        if not (rounds.count or rounds.workloads[0].is_fresh):  # they have just begun again
            return ""
        elapsed = self._elapsed(rounds)
        needed = max(self._needed[question], elapsed)
        is_in_reach = plan.fail_if_slower is not None and needed < _GATE_SECONDS
        may_stop = plan.max_time or (has_fewest and not (plan.runs or is_in_reach))
        if elapsed >= self._budget and may_stop:
            return "time"
        return "failure" if elapsed >= self._grace_ends and not plan.runs else ""

    def _is_answered(self, question: Question, *, has_fewest: bool) -> bool:
        """Only a failure is taken from fewer rounds, since it cannot have missed anything."""
        rounds, plan = question.rounds, self._plan
        is_first = has_fewest and rounds.next_look <= FEWEST_PAIRS
        if is_first and plan.fail_if_slower is not None and not plan.max_time:
            # A gate on slow work, or on much of it, must get further than that.
            self._budget = max(self._budget, 2 * self._elapsed(rounds))
        rounds.next_look = min(
            rounds.count * _LOOK_GROWTH, math.inf if has_fewest else FEWEST_PAIRS
        )
        self._needed[question] = needed = question.look(self._budget)
        is_hasty = plan.fail_if_slower is not None and not rounds.has_called(plan.first_look / 2)
        return not needed and (question.has_failed or (has_fewest and not is_hasty))
