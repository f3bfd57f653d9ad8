"""Two implementations over several cases, such as a kernel's shapes, in this process."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from evidence.ledger.write import rates
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.session import Session
from evidence.measurement import callables
from evidence.measurement.comparer import Comparer
from evidence.measurement.earlier import Earlier
from evidence.measurement.sampler import on_failure
from evidence.measurement.suites import members
from evidence.measurement.worker.calls import name_of
from evidence.measurement.worker.preparation import arguments_needed
from evidence.runs.inference import PAIRED, SPEEDUPS
from evidence.runs.record import Record
from evidence.runs.suite import Speedups
from evidence_verify.format.errors import InputError
from evidence_verify.ops.entry import Entry

Case = Any  # the arguments of one call: a tuple of them, or a single one
_LEADS = ("verdict", "baseline/median", "candidate/median")


class _Case(Comparer):
    paired_parts = (*PAIRED, *SPEEDUPS)


def compare(
    session: Session,
    name: str,
    baseline: Callable[..., object],
    candidate: Callable[..., object],
    cases: Mapping[Any, Case],
    support: Sequence[Entry],
    options: Mapping[str, Any],
) -> Speedups:
    """Each case is a comparison of its own, so that none evicts another's data from the caches."""
    labelled = _labelled(session, name, cases)
    if not (callable(baseline) and callable(candidate)):
        raise InputError("the baseline and the candidate are functions that take a case")
    asked = {label: _options_for(case, options) for label, case in labelled.items()}
    earlier, begun = Earlier(session, name), dict[str, _Case]()
    parts = {**members.MEAN, **members.SPEEDUP}
    record = Record("suite", name, (*parts, "verdict"))
    foreseen = (Record("comparison", record.name_of(one), _LEADS, within=name) for one in labelled)
    session.refuse_clashes([record, *foreseen])

    def commit(batch: Batch) -> None:
        done = {label: one.run for label, one in begun.items() if one.run is not None}
        batch.run(record._replace(members=tuple(done)))
        earlier.retire(batch, (claim for run in done.values() for claim in run.all_claims()))
        session.commit(batch)

    def record_failure(why: str) -> None:
        """Or else the earlier run of the suite would still be taken for the latest."""
        batch = Batch()
        for claim in record.claims:
            batch.unmeasured(claim, why)
        commit(batch)

    with on_failure(record_failure):
        for label, case in labelled.items():
            made_by_prepare = asked[label].get("prepare") is not options.get("prepare")
            first, second = (
                _spreading(f) if made_by_prepare else partial(f, *case)
                for f in (baseline, candidate)
            )
            plan = replace(callables.plan_to_compare(asked[label]), among=len(labelled))
            begun[label] = _Case(session, record.name_of(label), plan, support, within=name)
            callables.compare_with(begun[label], first, {None: second}, asked[label])

    batch = Batch()
    members.claim_mean(batch, name, [one.judged[0] for one in begun.values()], parts)
    commit(batch)
    with session.reading() as reader:
        return next(run for run in reader.runs_named(name) if isinstance(run, Speedups))


def _labelled(session: Session, name: str, cases: Mapping[Any, Case]) -> dict[str, tuple[Any, ...]]:
    if not isinstance(cases, Mapping) or not cases:
        raise InputError('cases maps each label to its arguments, such as {"small": (a, b)}')
    labelled = {label: _arguments(case) for label, case in by_label(cases).items()}
    for label in labelled:
        members.check_name(session, name, label)
    return labelled


def by_label(cases: Mapping[Any, Case]) -> dict[str, Case]:
    """A shape such as (64, 128) becomes "64x128"."""
    labelled = {
        "x".join(map(str, key)) if isinstance(key, tuple) else str(key): case
        for key, case in cases.items()
    }
    if len(labelled) < len(cases) or not all(label.strip() for label in labelled):
        raise InputError("each case needs a label of its own")
    return labelled


def _options_for(case: tuple[Any, ...], options: Mapping[str, Any]) -> dict[str, Any]:
    """`work` and `prepare` may be functions of the case."""
    chosen = dict(options)
    if callable(work := options.get("work")):
        chosen["work"] = rates.amount(work(*case))
    if callable(prepare := options.get("prepare")) and arguments_needed(prepare):

        def arguments() -> tuple[Any, ...]:
            made = prepare(*case)
            return case if made is None else _arguments(made)

        chosen["prepare"] = arguments
    return chosen


def _arguments(case: Case) -> tuple[Any, ...]:
    return case if type(case) is tuple else (case,)


def _spreading(function: Callable[..., object]) -> Callable[[tuple[Any, ...]], object]:
    def call(arguments: tuple[Any, ...]) -> object:
        return function(*arguments)

    call.__qualname__ = name_of(function)
    return call
