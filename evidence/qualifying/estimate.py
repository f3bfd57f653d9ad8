"""How long is left, from the real list of tasks and what has been seen so far."""

from collections.abc import Sequence

from evidence.qualifying.plan import Plan, amount
from evidence.qualifying.record import Record
from evidence.qualifying.tasks import Task

LONG_SECONDS = 30 * 60


class Estimate:
    def __init__(self, plan: Plan, record: Record, *, quick: bool) -> None:
        self._plan, self._record, self._warned = plan, record, quick
        self._pace: dict[str, tuple[float, float]] = {}  # by step: seconds taken, and expected
        self._latencies = {
            name: float(amount(w.deadline or "")) for name, w in plan.workloads.items()
        }
        self._guessed = set(plan.workloads)
        self._learn()

    def took(self, task: Task, seconds: float) -> None:
        self._learn()
        taken, expected = self._pace.get(task.step, (0, 0))
        self._pace[task.step] = taken + seconds, expected + task.seconds(self._latencies)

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

    def _learn(self) -> None:
        for name in list(self._guessed):
            if mean := self._record.value(f"solo/{name}/mean"):
                self._latencies[name] = float(mean.value or 0)
                self._guessed.discard(name)
