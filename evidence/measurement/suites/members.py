"""A suite's comparisons, and what is claimed of them together."""

from collections.abc import Mapping, Sequence
from fractions import Fraction

from evidence.ledger.write.batch import Batch
from evidence.ledger.write.session import Session
from evidence.measurement import schedule as scheduling
from evidence.measurement.comparer import Comparer, Side
from evidence.measurement.rounds import Rounds
from evidence.measurement.suites.turns import Remote
from evidence.measurement.watch import Watch
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.timing import pairs

MEAN = {
    "ratio": "ratio", "ratio/low": "low", "ratio/high": "high", "control": "control",
}  # fmt: skip
SPEEDUP = {"speedup": "speedup", "speedup/low": "speedup_low", "speedup/high": "speedup_high"}


def shared_confidence(comparisons: int) -> Fraction:
    """The error rate is split among the comparisons, their mean, and the control of each."""
    estimates = comparisons + 1 if comparisons > 1 else comparisons
    return 1 - (1 - pairs.CONFIDENCE) / (2 * estimates)


def check_name(session: Session, suite: str, member: str) -> None:
    """Refuse, before anything is timed, a name that is too long for its comparison's series."""
    session.name(f"{session.name(suite)}/{member}/candidate-again/own")


class Member(Comparer):
    """One benchmark's comparison. Its rounds are the suite's, and so are its guards."""

    taken: Rounds

    def begin(self, arms: Sequence[Remote], watch: Watch, cores: Sequence[int]) -> None:
        self._arrange(Side(*arms[:2]), {None: Side(*arms[2:])}, builds=True)
        self._watch, self._cores = watch, list(cores)
        self.restart(scheduling.choose(arms, [arm.latest for arm in arms], self._plan))

    def restart(self, schedule: scheduling.Schedule) -> None:
        self.taken = Rounds(schedule, [[] for _ in self._workloads], bytearray())
        self._commit_rules(schedule)

    def add(self, order: Sequence[int], seconds: float) -> scheduling.Schedule | None:
        """Count the arms' latest figures. Returns another schedule if they call for one."""
        for samples, arm in zip(self.taken.samples, self._workloads, strict=True):
            samples.append(arm.sample())
        self.taken.order.extend(order)
        self.taken.seconds = seconds
        return scheduling.revised(self.taken.schedule, self.taken.samples, self._plan)

    def is_answered(self, budget: float) -> bool:
        return not self._need(self.taken, budget)

    def finish(self, guards: Sequence[Entry]) -> Batch:
        """It is for the suite to commit."""
        for samples in self.taken.samples:
            del samples[self.taken.count :]  # Ctrl-C may have come in the middle of `add`
        self._describe(self.taken, self._workloads[0], guards)
        self._claim(self.taken)
        return self._finished()


def claim_mean(
    batch: Batch,
    name: str,
    series: Sequence[Entry],
    parts: Mapping[str, str],
    support: Sequence[Entry] = (),
) -> list[str]:
    """Of the geometric mean of these comparisons. Returns the parts that were claimed."""
    for claim, part in parts.items():
        _attempt(batch, f"{name}/{claim}", "suite", series, {"part": part})
    _attempt(batch, f"{name}/verdict", "suite_verdict", series, {}, support)
    return [*parts, "verdict"]


def _attempt(
    batch: Batch,
    name: str,
    op: str,
    series: Sequence[Entry],
    params: Mapping[str, str],
    support: Sequence[Entry] = (),
) -> Entry:
    if not series:
        return batch.unmeasured(name, "no benchmark could be compared", support)
    return batch.attempt(name, op, series, params, support)
