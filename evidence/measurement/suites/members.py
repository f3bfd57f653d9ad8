"""A suite's comparisons, and what is claimed of them together."""

from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction

from evidence.ledger.write.batch import Batch
from evidence.ledger.write.session import Session
from evidence.measurement import schedule as scheduling
from evidence.measurement.comparer import Comparing, Side
from evidence.measurement.comparison import Comparison
from evidence.measurement.earlier import Earlier
from evidence.measurement.rounds import Rounds
from evidence.measurement.suites.turns import Remote
from evidence.measurement.watch import Watch
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.timing import pairs

MEAN = {
    "ratio": "ratio", "ratio/low": "low", "ratio/high": "high", "control": "control",
}  # fmt: skip
SPEEDUP = {"speedup": "speedup", "speedup/low": "speedup_low", "speedup/high": "speedup_high"}
_CLAIMS = "claims"  # the role of the facts that list what a run claimed


def shared_confidence(comparisons: int) -> Fraction:
    """The error rate is split among the comparisons, their mean, and the control of each."""
    return 1 - (1 - pairs.CONFIDENCE) / (2 * comparisons + 2 * (comparisons > 1))


def check_name(session: Session, suite: str, member: str) -> None:
    """Refuse, before anything is timed, a name that is too long for its comparison's series."""
    session.name(f"{session.name(suite)}/{member}/candidate-again/own")


class Member(Comparing):
    """One benchmark's comparison. Its rounds are the suite's, and so are its guards."""

    can_run_together = False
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

    def finish(self, guards: Sequence[Entry]) -> Comparison:
        for samples in self.taken.samples:
            del samples[self.taken.count :]  # Ctrl-C may have come in the middle of `add`
        self._describe(self.taken, self._workloads[0], guards)
        return self._conclude(self.taken)[0]


def claim_parts(
    batch: Batch, name: str, series: Sequence[Entry], parts: Mapping[str, str]
) -> dict[str, Entry]:
    """Of the geometric mean of these comparisons, by their whole names."""
    return {
        f"{name}/{claim}": _attempt(batch, f"{name}/{claim}", "suite", series, {"part": part})
        for claim, part in parts.items()
    }


def conclude(
    session: Session,
    batch: Batch,
    name: str,
    series: Sequence[Entry],
    claimed: Collection[str],
    support: Sequence[Entry] = (),
) -> dict[str, Entry]:
    """Claim the mean of these comparisons beside the run's `claimed` names, and commit the batch.

    What an earlier run of this name claimed, and this run does not, is retired.
    """
    claims, verdict = claim_parts(batch, name, series, MEAN), f"{name}/verdict"
    names = {*claimed, *claims, verdict}
    listed = batch.facts(_CLAIMS, {"names": sorted(names)}, source="declared")
    claims[verdict] = _attempt(batch, verdict, "suite_verdict", series, {}, [listed, *support])
    with session.reading() as reader:
        inputs = (given for claim in reader.latest("claims", verdict) for given in claim.inputs)
        lists = (getattr(given.node, "facts", {}) for given in inputs if given.role == _CLAIMS)
        before = {one for facts in lists for one in facts.get("names", ())}
    Earlier(session, name, before).retire(batch, names)
    session.commit(batch)
    return claims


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
