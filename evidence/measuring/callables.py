"""`Ledger.measure` and `Ledger.compare`: from Python callables and options to a run."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from typing import Any

from evidence.ledger.handles import Recording
from evidence.ledger.session import Session
from evidence.measuring.comparing import Comparing, Side
from evidence.measuring.comparison import Comparison
from evidence.measuring.cuda import CudaTimer, OnDevice
from evidence.measuring.functions import Function, Timed
from evidence.measuring.options import CompareOptions, MeasureOptions
from evidence.measuring.plan import Plan
from evidence.measuring.runs import Measurement, Run
from evidence.measuring.worker.calls import EventLoop, Job
from evidence.measuring.worker.preparing import preparation
from evidence.measuring.workload import Workload
from evidence_verify.format.errors import InputError
from evidence_verify.ops.entry import Entry

MEASURE_SECONDS = 1
COMPARE_SECONDS = 10
_HOOKS = ("setup", "prepare", "cleanup")


def measure(
    session: Session,
    name: str,
    function: Function,
    support: Sequence[Entry],
    options: Mapping[str, Any],
) -> Recording:
    plan = _plan(options, MeasureOptions.__optional_keys__, MEASURE_SECONDS)
    run = Measurement(session, name, plan, support)
    recording = run.measure(_workload(function, options), _fixture(options))
    _pass_on_interrupt(run, [recording])
    return recording


def compare(
    session: Session,
    name: str,
    baseline: Function,
    candidate: Function | Mapping[str, Function],
    support: Sequence[Entry],
    options: Mapping[str, Any],
) -> Comparison | dict[str, Comparison]:
    plan = _plan(options, CompareOptions.__optional_keys__, COMPARE_SECONDS)
    run = Comparing(session, name, plan, support)
    labelled: Mapping[Any, Function] = (
        candidate if isinstance(candidate, Mapping) else {None: candidate}
    )

    def side(function: Function) -> Side:
        return Side(_workload(function, options), _workload(function, options))

    candidates = {label: side(function) for label, function in labelled.items()}
    results = run.compare(side(baseline), candidates, _fixture(options))
    _pass_on_interrupt(run, results)
    return (
        dict(zip(candidate, results, strict=True)) if isinstance(candidate, Mapping) else results[0]
    )


def _pass_on_interrupt(run: Run, results: Iterable[object]) -> None:
    """What was measured is in the ledger, and the traceback shows it."""
    if run.interrupted:
        interrupt = KeyboardInterrupt()
        for result in results:
            interrupt.add_note(f"Recorded so far: {result}")
        raise interrupt


def _plan(options: Mapping[str, Any], known: Set[str], seconds: float) -> Plan:
    if unknown := options.keys() - known:
        raise InputError(
            f"there is no option {min(unknown)!r}; the options are {', '.join(sorted(known))}"
        )
    for hook in _HOOKS:
        if options.get(hook) is not None and not callable(options[hook]):
            raise InputError(f"{hook} must be a function")
    chosen = {k: v for k, v in options.items() if k not in (*_HOOKS, "timer") and v is not None}
    for key in ("affinity", "backends"):
        if key in chosen:
            one = isinstance(chosen[key], str) or not isinstance(chosen[key], Iterable)
            chosen[key] = [chosen[key]] if one else list(chosen[key])
    return Plan(**{"warmup": 1, "default_time": seconds, **chosen})


def _workload(function: Function, options: Mapping[str, Any]) -> Workload:
    timer, prepare = options.get("timer", time.perf_counter), options.get("prepare")
    if isinstance(timer, CudaTimer):
        return OnDevice(function, timer, prepare)
    return Timed(
        Job(function, function, timer, prepare and preparation(function, prepare, EventLoop())),
        EventLoop(),
    )


@contextmanager
def _fixture(options: Mapping[str, Any]) -> Iterator[None]:
    if setup := options.get("setup"):
        setup()
    try:
        yield
    finally:
        if cleanup := options.get("cleanup"):
            cleanup()
