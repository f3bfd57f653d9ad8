"""Why a comparison has no answer, and what to try."""

from collections.abc import Iterator
from fractions import Fraction

from evidence.measurement.plan import Plan
from evidence.measurement.rounds import Rounds
from evidence.measurement.schedule import SHORTEST_TOGETHER
from evidence.runs import resolution
from evidence.system import sensors
from evidence.text.display import duration
from evidence.text.refusals import UNSHARED_STATE
from evidence_verify.format.text import percent
from evidence_verify.ops.timing.comparison import Analysis

_HOPELESS_SECONDS = 3600


def when_unanswered(
    found: Analysis, taken: Rounds, plan: Plan, *, flags: bool, may_share: bool
) -> Iterator[str]:
    """`flags` says whether options are named as on the command line, or as in Python.

    `may_share` says whether the runs could share a core, with --together.
    """

    def spelled(flag: str, keyword: str) -> str:
        return flag if flags else keyword

    rule, cpu = found.rule, spelled("--clock cpu", 'clock="cpu"')
    if found.wrong_output:
        yield spelled("--show-output shows what each side prints.", "Call both, and compare.")
        return
    if found.control_state == "failed":
        yield (
            "Make the build reproducible, so that two builds of one revision run alike."
            if rule.builds
            else UNSHARED_STATE
        )
        return
    if (found.gate != "undecided") if rule.gate else (found.verdict != "inconclusive"):
        return
    if rule.gate and rule.uncounted:
        yield "The candidate must wait for the work that it starts, or its time cannot be known."
    if rule.gate and found.hides_threads:
        one_core = f", or {spelled('--affinity CORE', 'affinity=[CORE]')} for the time on one core"
        yield (
            "The machine is too busy to pass this on wall time. Use a quiet one, or ask less: "
            f"{cpu} for CPU time{one_core * sensors.CAN_PIN}."
        )
    if rule.gate and found.effect.gate(rule) != "undecided":
        return
    limit = percent(Fraction(*rule.gate or rule.precision))
    aim = f"decide your {limit} limit" if rule.gate else f"resolve ±{limit}"
    needed = resolution.seconds_needed(found, taken.seconds)
    longer = spelled("--runs", "runs") if plan.runs else spelled("--max-time", "max_time")
    if found.effect.interval is None:
        fewest = resolution.fewest_rounds(plan.confidence)
        yield f"It takes at least {fewest} rounds to {aim}: raise {longer}."
        return
    start = f"Too noisy to {aim} in {duration(taken.seconds)}."
    if needed < _HOPELESS_SECONDS:
        yield f"{start} It would take about {duration(needed)}: raise {longer}."
    else:
        other = "the change is close to the limit" if rule.gate else "ask for a coarser precision"
        yield f"{start} It would take over an hour: {other}."
    long_enough = all((arm[0].cpu or 0) >= SHORTEST_TOGETHER for arm in taken.samples)
    if may_share and not plan.together and taken.schedule.alone and long_enough:
        yield "--together is usually much faster, if the runs need no port or file to themselves."
    elif rule.clock == "wall" and not found.hides_threads:
        yield f"{cpu} is usually much faster, if the work waits for nothing."
