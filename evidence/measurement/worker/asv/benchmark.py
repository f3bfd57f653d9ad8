"""One of ASV's benchmarks, in its own process. asv_runner runs it, with our loop for its own."""

import hashlib
import itertools
import json
import math
import os
import tempfile
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from asv_runner.benchmarks._base import Benchmark
from asv_runner.benchmarks.time import TimeBenchmark as TimeBenchmark
from asv_runner.benchmarks.timeraw import TimerawBenchmark
from asv_runner.run import _run
from asv_runner.setup_cache import _setup_cache

from .. import turns
from ..calls import CannotTime, Counts, Function, Job
from ..channel import Channel
from . import repeats

# As ASV's own, but less the waits for a core. It imports no more, since imports are what is timed.
_RAW = '''
from timeit import default_timer, timeit
def own():
    try:
        with open("/proc/thread-self/schedstat", "rb") as file:
            return default_timer() - int(file.read().split()[1]) / 1e9
    except OSError:
        return default_timer()
print(timeit(stmt="""{stmt}""", setup="""{setup}""", number={number}, timer=own))
'''
_RAW_CALLS = Counts(rounds=2, iterations=1, warmup_rounds=0)  # each starts a process


def may_repeat(benchmark: Any) -> bool:
    """Whether it has a set-up that several calls might share."""
    is_plain = type(benchmark) is TimeBenchmark
    return is_plain and bool(benchmark._setups) and benchmark.number != 1


def run(channel: Channel, setting: dict[str, Any], order: dict[str, Any]) -> dict[str, str]:
    """Returns how it ended."""

    def timed(benchmark: Any, *arguments: object) -> bool:
        with turns.undisturbed(no_gc=True):  # as timeit has it
            if order["do"] == "try repeats":
                return repeats.are_alike(benchmark, arguments)
            job = _job(benchmark, arguments, repeats=order["repeats"])
            turns.take(channel, job, order, is_first=setting["describe"])
        return True

    def choose(benchmark: Any, index: int) -> None:
        """Parameters that come from a set have another order in each process."""
        cases = [*map(list, itertools.product(*benchmark.params))]
        by_index(benchmark, cases.index(order["shown"]) if order["shown"] in cases else index)

    by_index = Benchmark.set_param_idx
    TimeBenchmark.run, Benchmark.set_param_idx = timed, choose
    try:
        result = _result(setting, order)
    except BaseException as error:
        if isinstance(error, NotImplementedError) and order["do"] == "set up cache":
            return {"status": "skipped"}
        # An exception's own words can hold paths and secrets, so `why` has only its type.
        name = type(error).__name__
        why = str(error) if isinstance(error, CannotTime) else f"it ended with {name}"
        shown = traceback.format_exc()[-turns.SHOWN_CHARS :]
        return {"status": "failing", "why": why, "shown": shown}
    if not isinstance(result, int | float) or not math.isfinite(result):
        return {"status": "skipped", "why": "" if type(result) is float else "it gives no number"}
    if order["do"] == "try repeats":
        return {"status": "passed" if result else "skipped"}
    if order["is_figure"]:
        channel.ask(figure=float(result))
    return {"status": "passed"}


def _result(setting: dict[str, Any], order: dict[str, Any]) -> object:
    """NaN if it is skipped. A `setup_cache` runs once in a checkout, in the folder of its users."""
    scratch, root = Path(setting["scratch"]), setting["benchmarks"]
    if order["cache"] is None:
        os.chdir(tempfile.mkdtemp(dir=scratch))
    else:
        (folder := scratch / hashlib.sha256(order["cache"].encode()).hexdigest()).mkdir(
            exist_ok=True
        )
        os.chdir(folder)
        if order["do"] == "set up cache":
            _setup_cache((root, order["id"], "{}"))
            return True
    _run((root, order["id"], "{}", "None", file := scratch / "result.json"))
    return json.loads(file.read_bytes())


def _job(benchmark: Any, arguments: tuple[object, ...], *, repeats: bool) -> Job:
    """`repeats` says that a call leaves what the set-up made as it was."""
    call: Function = partial(benchmark.func, *arguments) if arguments else benchmark.func
    if isinstance(benchmark, TimerawBenchmark):
        raw = _Raw(benchmark._get_timer(*arguments), benchmark.number or 1)
        return Job(benchmark.func, raw.call, raw.own_time, counts=_RAW_CALLS, is_elsewhere=True)
    if not benchmark._setups or (repeats and not benchmark.number):
        return Job(benchmark.func, call, benchmark.timer)

    def prepare() -> Function:
        benchmark.redo_setup()
        return call

    span = benchmark.number if repeats else 1
    return Job(benchmark.func, call, benchmark.timer, prepare, span=span)


class _Raw:
    """Code that is timed in a new process, with a clock that moves by what that one reports."""

    def __init__(self, timer: Any, number: int) -> None:
        timer.subprocess_tmpl = _RAW
        self._timeit: Callable[[int], float] = timer.timeit
        self._number, self._seconds = number, 0.0

    def call(self) -> None:
        self._seconds += self._timeit(self._number) / self._number

    def own_time(self) -> float:
        return self._seconds
