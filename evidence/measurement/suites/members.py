"""A suite's comparisons, and what is claimed of them together."""

from collections.abc import Mapping, Sequence

from evidence.ledger.write.batch import Batch
from evidence.ledger.write.session import Session
from evidence.measurement import pauses
from evidence.measurement.comparer import Comparer
from evidence.measurement.engine import FEWEST_PAIRS
from evidence.measurement.rounds import COPIES
from evidence.measurement.sampler import EXTREMES
from evidence.measurement.watch import Watch
from evidence.measurement.workload import Side, Workload
from evidence.runs.inference import SUMMARY
from evidence_verify.ops.entry import Entry

_LONG_LATER = 0.5  # seconds for each side
MEAN = {
    "ratio": "ratio", "ratio/low": "low", "ratio/high": "high", "control": "control",
}  # fmt: skip
SPEEDUP = {"speedup": "speedup", "speedup/low": "speedup_low", "speedup/high": "speedup_high"}


def check_name(session: Session, suite: str, member: str) -> None:
    """Refuse, before anything is timed, a name that is too long for its comparison's series."""
    session.name(f"{session.name(suite)}/{member}/candidate/unqueued/typical")


class Member(Comparer):
    """One benchmark's comparison. Its rounds are the suite's, and so are its guards."""

    # Each sample is the mean of a process, so there are no extremes to claim.
    _statistics = tuple(op for op in SUMMARY if op not in EXTREMES)
    spare = 0.0  # the seconds that each side may have in the next round, if it needs no long one

    def arrange(self, arms: Sequence[Workload], watch: Watch, cores: Sequence[int]) -> None:
        self._arrange(Side(*arms[:COPIES]), {None: Side(*arms[COPIES:])}, builds=True)
        self._watch, self._cores = watch, list(cores)

    def finish(self, guards: Sequence[Entry]) -> Batch:
        """It is for the suite to commit."""
        self._describe(guards)
        self._claim()
        return self._finished()

    def _span(self) -> float:
        plan = self._plan
        long = plan.first_look / COPIES
        if pauses.need_long_rounds(self.rounds, float(plan.fail_if_slower or plan.precision)):
            # Past the first look, more calls tell more of pauses than more processes would.
            return long if self.rounds.count < FEWEST_PAIRS else max(long, _LONG_LATER)
        return min(max(self.spare, pauses.SHORTEST_SPAN), long)


def claim_mean(
    batch: Batch,
    name: str,
    series: Sequence[Entry],
    parts: Mapping[str, str],
    support: Sequence[Entry] = (),
) -> list[str]:
    """Of the geometric mean of these comparisons. Returns the parts that were claimed."""
    for claim, part in parts.items():
        _attempt(batch, f"{name}/{claim}", "totals_suite", series, {"part": part})
    _attempt(batch, f"{name}/verdict", "totals_suite_verdict", series, {}, support)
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
