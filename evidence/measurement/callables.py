"""`Ledger.measure` and `Ledger.compare`: from Python callables and options to a run."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from evidence.ledger.write.session import Session
from evidence.measurement import fresh
from evidence.measurement.comparer import Comparer
from evidence.measurement.cuda.timer import CudaTimer
from evidence.measurement.functions import Timed, as_input_error
from evidence.measurement.options import CompareOptions, MeasureOptions
from evidence.measurement.plan import Plan, checked
from evidence.measurement.sampler import Measurer, Sampler
from evidence.measurement.worker.calls import EventLoop, Job
from evidence.measurement.worker.preparation import preparation
from evidence.measurement.workload import Side, Workload
from evidence.runs.candidates import Candidates
from evidence.runs.comparison import Comparison
from evidence.runs.measurement import Recording
from evidence_verify.format.errors import InputError
from evidence_verify.ops.entry import Entry

MEASURE_SECONDS = 1
COMPARE_SECONDS, GATE_SECONDS = 10, 60
_HOOKS = ("setup", "prepare", "cleanup")
_OF_THE_WORK = (*_HOOKS, "timer", "memory")

Target = Callable[..., object]  # it takes nothing, or what `prepare` returns


def measure(
    session: Session,
    name: str,
    function: Target,
    support: Sequence[Entry],
    options: Mapping[str, Any],
) -> Recording:
    plan = plan_of(options)
    with closing(EventLoop()) as loop:
        workload, fixture = _workload(function, options, loop), _fixture(options, loop)
        if (processes := options.get("processes")) is not None:
            plan, workload = _in_fresh_processes(function, processes, plan, options)
            fixture = _ended_afterwards(workload)
        run = Measurer(session, name, plan, support)
        recording = run.measure(workload, fixture)
    pass_on_interrupt(run)
    return recording


def compare(
    session: Session,
    name: str,
    baseline: Target,
    candidate: Target | Mapping[str, Target],
    support: Sequence[Entry],
    options: Mapping[str, Any],
) -> Comparison | dict[str, Comparison]:
    labelled: Mapping[Any, Target] = (
        candidate if isinstance(candidate, Mapping) else {None: candidate}
    )
    plan = plan_to_compare(options)
    found = compare_with(Comparer(session, name, plan, support), baseline, labelled, options)
    return dict(found.members) if isinstance(found, Candidates) else found


def compare_with(
    comparer: Comparer,
    baseline: Target,
    candidates: Mapping[Any, Target],
    options: Mapping[str, Any],
) -> Comparison | Candidates:
    with closing(EventLoop()) as loop:

        def side(function: Target) -> Side:
            return Side(*(_workload(function, options, loop) for _ in Side._fields))

        sides = {label: side(function) for label, function in candidates.items()}
        found = comparer.compare(side(baseline), sides, _fixture(options, loop))
    pass_on_interrupt(comparer)
    return found


def pass_on_interrupt(sampler: Sampler) -> None:
    """What was measured is in the ledger, and the traceback shows it."""
    if sampler.interrupted:
        interrupt = KeyboardInterrupt()
        interrupt.add_note(f"Recorded so far: {sampler.run}")
        raise interrupt


def plan_of(
    options: Mapping[str, Any], group: type = MeasureOptions, seconds: float = MEASURE_SECONDS
) -> Plan:
    given = checked(options, group)
    for hook in (*_HOOKS, "check"):
        if hook in given and not callable(given[hook]):
            raise InputError(f"{hook} must be a function")
    return Plan.of(given, seconds)


def plan_to_compare(options: Mapping[str, Any]) -> Plan:
    is_gated = options.get("fail_if_slower") is not None
    plan = plan_of(options, CompareOptions, GATE_SECONDS if is_gated else COMPARE_SECONDS)
    is_on_device = isinstance(options.get("timer"), CudaTimer)
    if plan.fail_if_larger is not None and (is_on_device or options.get("memory") is False):
        raise InputError("fail_if_larger cannot go with a CudaTimer or memory=False: leave it out")
    return plan


def _workload(function: Target, options: Mapping[str, Any], loop: EventLoop) -> Workload:
    timer, prepare = options.get("timer", time.perf_counter), options.get("prepare")
    prepared = prepare and preparation(function, prepare, loop)
    if isinstance(timer, CudaTimer) and (options.get("memory") or options.get("processes")):
        raise InputError("memory= and processes= are for work on the CPU: leave them out here")
    job, memory = Job(function, function, timer, prepared), options.get("memory")
    timed = Timed(job, loop, memory=bool(memory))
    if memory is False:
        timed.memory = None
    return timed


@contextmanager
def _fixture(options: Mapping[str, Any], loop: EventLoop) -> Iterator[None]:
    with as_input_error():
        if setup := options.get("setup"):
            loop.result_of(setup())
        try:
            yield
        finally:
            if cleanup := options.get("cleanup"):
                loop.result_of(cleanup())


def _in_fresh_processes(
    function: Target, processes: object, plan: Plan, options: Mapping[str, Any]
) -> tuple[Plan, fresh.InFreshProcesses]:
    if type(processes) is not int or not 1 <= processes <= (plan.runs or processes):
        raise InputError("processes is a whole number from 1 up, and no more than runs")
    runs = plan.runs or fresh.RUNS_EACH * processes
    opener = partial(_opened, function, {k: options[k] for k in _OF_THE_WORK if k in options})
    workload = fresh.InFreshProcesses(
        opener, processes, runs, memory=bool(options.get("memory")), check=plan.check
    )
    return replace(plan, runs=runs), workload


@contextmanager
def _opened(function: Target, options: Mapping[str, Any]) -> Iterator[Workload]:
    with closing(EventLoop()) as loop, _fixture(options, loop):
        yield _workload(function, options, loop)


@contextmanager
def _ended_afterwards(workload: fresh.InFreshProcesses) -> Iterator[None]:
    try:
        yield
        workload.close()
    finally:
        workload.close(abruptly=True)
