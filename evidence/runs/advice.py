"""Why a comparison has no answer, and what to try."""

import os
from collections.abc import Iterator
from fractions import Fraction

from evidence.runs import resolution
from evidence.text import refusals
from evidence.text.display import duration
from evidence.text.refusals import Spelling
from evidence_verify.format.text import percent
from evidence_verify.ops.timing.analysis import Analysis

_HOPELESS_SECONDS = 3600


def on(found: Analysis, seconds: float, by_count: bool, spelling: Spelling) -> Iterator[str]:
    """`by_count` says that a number of rounds ended it, and not the time."""

    def spelled(flag: str, keyword: str) -> str:
        return flag if spelling is refusals.COMMAND else keyword

    rule, cpu = found.rule, spelled("--clock cpu", 'clock="cpu"')
    if found.wrong_output:
        yield spelled("--show-output shows what each side prints.", "Call both, and compare.")
        return
    if found.control_state == "failed":
        if rule.builds:
            yield "Make the build reproducible, so that two builds of one revision run alike."
        else:
            yield refusals.UNSHARED_STATE
        return
    is_answered = found.gate != "undecided" if rule.gate else found.verdict != "inconclusive"
    if is_answered:
        return
    if rule.gate and rule.uncounted:
        yield "The candidate must wait for the work that it starts, or its time cannot be known."
    if found.in_lockstep and found.reading == "passed":
        yield "Use a quiet machine, where no thread of the baseline has to wait for a core."
    elif rule.gate and found.hides_threads:
        less = f"{cpu} for CPU time"
        if hasattr(os, "sched_setaffinity"):
            less += f", or {spelled('--affinity CORE', 'affinity=[CORE]')} for the time on one core"
        yield (
            "The machine is too busy to pass this on wall time. "
            f"Use a quiet one, or ask less: {less}."
        )
    if rule.gate and found.reading != "undecided":
        return
    if resolution.needs_quiet(found):
        yield (
            "The candidate uses its threads differently, and under load no clock shows what that "
            "costs. Use a quiet machine."
        )
        return
    limit = percent(Fraction(*rule.gate or rule.precision))
    aim = f"decide the limit of {limit}" if rule.gate else f"resolve ±{limit}"
    longer = spelled("--runs", "runs") if by_count else spelled("--max-time", "max_time")
    if found.effect.interval is None:
        yield f"These rounds are too few to {aim}: raise {longer}."
        return
    start = f"Too noisy to {aim} in {duration(seconds)}."
    if (needed := resolution.seconds_needed(found, seconds)) < _HOPELESS_SECONDS:
        yield f"{start} It would take about {duration(needed)}: raise {longer}."
    elif rule.gate:
        yield f"{start} It would take over an hour: the change is close to the limit."
    else:
        yield f"{start} It would take over an hour: ask for a coarser precision."
    if found.clocks:
        yield (
            "Threads that spin while they wait cannot be timed under load. If a library has such, "
            "give it one thread, as OPENBLAS_NUM_THREADS=1 or OMP_NUM_THREADS=1 does."
        )
    elif rule.clock == "wall" and not found.hides_threads:
        yield f"{cpu} is usually much faster, if the work waits for nothing."
