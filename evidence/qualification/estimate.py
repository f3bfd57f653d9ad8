"""What can be told before measuring: how long is left, and how busy the plan keeps the backend."""

from collections.abc import Sequence
from dataclasses import dataclass

from evidence.qualification.plan import Plan
from evidence.qualification.state import State
from evidence.qualification.tasks import Task, groups, share_name
from evidence.text.answers import Answer
from evidence.text.display import share
from evidence_verify.format.text import counted

LONG_SECONDS = 30 * 60


@dataclass(frozen=True)
class Forecast(Answer):
    seconds: float
    message: str
    utilisation: str

    @property
    def answer(self) -> str:
        return self.message

    def details(self) -> list[str]:
        return [self.utilisation]


class Estimate:
    def __init__(self, plan: Plan, state: State, *, quick: bool) -> None:
        self._plan, self._state, self._warned = plan, state, quick
        self._pace: dict[str, tuple[float, float]] = {}  # by step: seconds taken, and expected
        deadlines = {name: float(plan.terms(name)["deadline"][0]) for name in plan.streams}
        self._latencies = dict.fromkeys(plan.neighbours, max(deadlines.values())) | deadlines
        self._guessed = set(plan.workloads)
        self._learn()

    def took(self, task: Task, seconds: float) -> None:
        self._learn()
        taken, expected = self._pace.get(task.step, (0, 0))
        self._pace[task.step] = taken + seconds, expected + task.seconds(self._latencies)

    def forecast(self, tasks: Sequence[Task]) -> Forecast:
        message = f"{len(tasks)} tasks, {self.words(tasks)}."
        return Forecast(self.seconds(tasks), message, self.utilisation())

    def seconds(self, tasks: Sequence[Task]) -> float:
        pace = {step: taken / expected for step, (taken, expected) in self._pace.items()}
        return sum(task.seconds(self._latencies) * pace.get(task.step, 1) for task in tasks)

    def words(self, tasks: Sequence[Task]) -> str:
        seconds = self.seconds(tasks)
        words = f"about {seconds / 60:.0f} min" if seconds > 100 else f"about {seconds:.0f} s"
        if self._guessed:
            words += " (latencies are unknown until measured, and taken as the deadlines)"
        if seconds > LONG_SECONDS and not self._warned:
            words, self._warned = f"{words}. That is long: --quick takes fewer samples", True
        return words

    def utilisation(self) -> str:
        plan = self._plan
        each = {name: self._latencies[name] / float(plan.period(name)) for name in plan.streams}
        trials = [self._state.hint(f"concurrency/{label}/slots") for label in groups(plan)]
        slots = max((int(found) for found in trials if found), default=1)
        total = sum(each.values()) / slots
        words = f"Planned utilisation: {share(total)} of {counted(slots, 'slot')}"
        if self._guessed & each.keys():
            return f"{words}, if every request took as long as its deadline."
        if len(each) > 1:
            words += f" (of one slot: {', '.join(f'{x} {share(each[x])}' for x in each)})"
        if (top := plan.shares[-1]) > 1:
            words += f", and {share(total * float(top))} at a load of {share_name(top)}"
        if total >= 1:
            words += ". That is more than the backend serves, so expect a backlog"
        return f"{words}."

    def _learn(self) -> None:
        """A mean that this run has measured again replaces the last run's."""
        for name in self._plan.workloads:
            if mean := self._state.hint(f"solo/{name}/mean"):
                self._latencies[name] = mean
                self._guessed.discard(name)
