"""One question's rounds: in what order its sides take their turns, and what they have given.

A round has a turn of each side, in random order. Where each round has fresh processes, it has many
turns, and a side's sample is their mean. A comparison has two copies of each side, such as two
builds. The even rounds are the first copies' and the odd ones the second's, whichever ran first.
"""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Literal, TypeVar

import numpy as np

from evidence.measurement import schedule as scheduling
from evidence.measurement.queues import Poller
from evidence.measurement.schedule import Schedule
from evidence.measurement.workload import Sample, Workload
from evidence_verify.ops.exact import Array

Stopped = Literal["", "resolved", "count", "time", "failure", "interrupted", "dropped"]
COPIES = 2
_Found = TypeVar("_Found")
_CORE_SECONDS = 0.1  # on one core at least, because each move costs the caches and a place in line
_PATIENCE = 10  # times a span, after which a side that is mostly not timed has had it too


@dataclass
class Round:
    turns: list[list[Sample]]  # by side
    order: list[int]  # of the workloads, in its first turn
    seconds: float
    _clocked: dict[tuple[int, str], Array] = field(default_factory=dict)

    def clocked(self, side: int, clock: str) -> Array:
        """For one call, in each turn."""
        if (side, clock) not in self._clocked:
            self._clocked[side, clock] = np.array([turn.on(clock) for turn in self.turns[side]])
        return self._clocked[side, clock]


class Rounds:
    """The workloads are the copies of the first side, then those of the second, and so on."""

    def __init__(self, workloads: Sequence[Workload], schedule: Schedule, copies: int = 1) -> None:
        self.workloads, self.schedule, self._copies = workloads, schedule, copies
        self.sides = len(workloads) // copies
        self.taken: list[Round] = []
        self.samples: list[list[Sample]] = [[] for _ in range(self.sides)]  # by side, then by round
        self.order = bytearray()  # the workloads' numbers as they ran
        self.seconds = 0.0  # since the run began
        self.timed = 0.0  # by the workloads' own timer, if the turns came one after another
        self.next_look = 0.0  # a count
        self.stopped: Stopped = ""
        self._spent, self._elapsed = [0.0] * self.sides, 0.0
        self._moves, self._move_due, self._is_abandoned = 0, 0.0, False

    @property
    def count(self) -> int:
        return len(self.taken)

    def has_had(self, seconds: float) -> bool:
        """Whether each side has made calls for this long, or has had every chance to.

        Fresh ones have, from the start.
        """
        elapsed = self._elapsed * 2 / self.sides
        return self.workloads[0].is_fresh or _is_enough(self._spent, elapsed, seconds)

    def has_called(self, seconds: float) -> bool:
        """As `has_had`, however long the calls' preparation takes."""
        return self.workloads[0].is_fresh or _is_enough(self._spent, 0, seconds)

    def are_means(self, side: int) -> bool:
        return any(sample.calls > 1 for sample in self.samples[side])

    def times(self, side: int, clock: str) -> Array:
        return np.array([sample.on(clock) for sample in self.samples[side]])

    def typical(self, side: int, clock: str) -> Array:
        """For each round, the median ratio of this side's turns to the first side's."""
        ratios = (one.clocked(side, clock) / one.clocked(0, clock) for one in self.taken)
        return np.array([*map(np.median, ratios)])

    def take(self, poller: Poller, most: int | None = None, span: float = 0.0) -> None:
        """A round for each copy, up to `most` in all. Each side's turns add up to `span`."""
        copies = list(range(min(self._copies, most - self.count) if most else self._copies))
        self._put_in_order(copies, self.workloads)
        if self.schedule.side_by_side and copies[1:]:
            new = self._side_by_side(copies, poller, span)
        else:
            core = self._next_core()
            new = {copy: self._round(copy, core, poller, span) for copy in copies}
        for copy in sorted(copies):
            self._add(new[copy].turns, span)
            self._elapsed += new[copy].seconds
        self.order.extend(number for copy in copies for number in new[copy].order)
        self.taken += [new[copy] for copy in sorted(copies)]  # last, since Ctrl-C may come any time

    def for_each(
        self, workloads: Sequence[Workload], step: Callable[[Workload], _Found]
    ) -> list[_Found]:
        """Something untimed, which they do at once if their rounds run side by side."""
        if not self.schedule.side_by_side:
            return [*map(step, workloads)]
        with ThreadPoolExecutor() as lanes:
            try:
                return [one.result() for one in [lanes.submit(step, one) for one in workloads]]
            except KeyboardInterrupt:
                for workload in workloads:
                    workload.abandon()
                raise

    def forget_unfinished(self) -> None:
        """What Ctrl-C has left of a round."""
        for samples in self.samples:
            del samples[self.count :]
        del self.order[self.count * self.sides :]
        for number, workload in enumerate(self.workloads):
            workload.keep(len(range(number % self._copies, self.count, self._copies)))

    def _add(self, turns: Sequence[Sequence[Sample]], span: float) -> None:
        for side, own in enumerate(turns):
            self.samples[side].append(sample := Sample.mean(own))
            self._spent[side] += sample.on(self.schedule.clock) * sample.calls
            if not (span or self.schedule.together):
                self.timed += sample.wall * sample.calls

    def _put_in_order(self, numbers: list[int], workloads: Sequence[Workload]) -> None:
        """A random one. Turns that have been run ahead keep the order that they had."""
        scheduling.shuffle(numbers)
        if workloads[0].ran_at is not None:
            numbers.sort(key=lambda number: workloads[number].ran_at or 0)

    def _next_core(self) -> int | None:
        if self._elapsed >= self._move_due:
            self._moves, self._move_due = self._moves + 1, self._elapsed + _CORE_SECONDS
        cores = self.schedule.cores
        return cores[self._moves % len(cores)] if cores else None

    def _side_by_side(self, copies: Sequence[int], poller: Poller, span: float) -> dict[int, Round]:
        (ours, theirs), cores = copies, list(self.schedule.cores)
        scheduling.shuffle(cores)
        self._is_abandoned = False
        with ThreadPoolExecutor(1) as lane:
            try:
                other = lane.submit(self._round, theirs, cores[1], poller, span)
                return {ours: self._round(ours, cores[0], poller, span), theirs: other.result()}
            except BaseException as error:
                self._is_abandoned = True
                if not isinstance(error, Exception):  # nobody wants to wait for the end of a turn
                    for workload in self.workloads:
                        workload.abandon()
                raise

    def _round(self, copy: int, core: int | None, poller: Poller, span: float) -> Round:
        sides, began = self.workloads[copy :: self._copies], time.monotonic()
        turns: list[list[Sample]] = [[] for _ in sides]
        spent, first, order = [0.0] * len(sides), list[int](), list(range(len(sides)))
        with scheduling.on_core(core, sides):
            while not self._is_abandoned:
                self._put_in_order(order, sides)
                first = first or [side * self._copies + copy for side in order]
                samples = self.schedule.turn([sides[side] for side in order], poller)
                for side, sample in zip(order, samples, strict=True):
                    turns[side].append(sample)
                    spent[side] += sample.on(self.schedule.clock) * sample.calls
                if left := [side.turns_left for side in sides if side.turns_left is not None]:
                    if not min(left):
                        break
                elif _is_enough(spent, time.monotonic() - began, span):
                    break
        return Round(turns, first, time.monotonic() - began)


def _is_enough(spent: Sequence[float], elapsed: float, wanted: float) -> bool:
    """One side may be far quicker than another, or most of the time may go into preparation."""
    return min(spent) >= wanted or max(*spent, elapsed) >= _PATIENCE * wanted
