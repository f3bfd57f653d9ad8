"""What follows from the tasks' results. It measures nothing, so it can always be done again."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, permutations, product

from evidence.ledger.read.qualifications import facts_of
from evidence.ledger.write.batch import requirement
from evidence.qualification import verdicts
from evidence.qualification.contracts import Contracts
from evidence.qualification.derivation import Derivation
from evidence.qualification.guards import CONTAMINATION
from evidence.qualification.plan import FULL, Plan
from evidence.qualification.state import NOT_RUN, State
from evidence.qualification.tasks import RANGE, STEPS, Task, fit_parts, groups, level
from evidence.qualification.trials import ONE_SLOT
from evidence.runs.handles import Limit
from evidence.runs.qualification import CONCLUSION, OUTCOME, Conclusion
from evidence_verify.format.text import counted
from evidence_verify.ops.serving.service import APART
from evidence_verify.report.results import CITABLE


def conclude(plan: Plan, state: State, tasks: Sequence[Task]) -> None:
    made = Derivation(state)
    obtained = _obtained(made, tasks)
    _slots(plan, made)
    _utilisation(plan, made)
    _pairs(plan, made)
    _ranges(plan, made)
    contracts = Contracts(plan, made)
    accounts = verdicts.judge(plan, made, contracts)

    # The outcome's value is the share of tasks that gave a result. Its standing is the outcome.
    batch = made.batch
    policy = batch.policy([requirement(Limit("min", at_least=1))])
    tally = batch.series(
        state.full("tasks"),
        [*map(int, obtained)],
        unit="",
        source="measured",
        inputs=[state.session.environment(batch), policy],
    )
    said = Conclusion(
        reasons=made.reasons, remarks=made.remarks, accounts=accounts, judged=contracts.judged
    )
    facts = batch.facts(CONCLUSION, said.model_dump(), source="declared")
    state.claim(batch, OUTCOME, batch.reduce("mean", [tally]), [facts, *made.grounds])
    state.end(batch)


def _obtained(made: Derivation, tasks: Sequence[Task]) -> list[bool]:
    """Past the contracts' rates nothing was promised, so a run there may go without a result."""
    obtained, lacking, overloaded = [], dict[str, str](), dict[object, str]()
    for task in tasks:
        reason = _lacking(made, task)
        if task.share <= FULL:
            obtained.append(reason is None)
            if reason:
                lacking[task.name] = reason
        elif reason and reason != NOT_RUN:
            overloaded.setdefault((task.share, task.path), f"{task.name} gave no result: {reason}")
    made.reasons += _by_cause(made.state, [t for t in tasks if t.name in lacking], lacking)
    made.remarks += overloaded.values()
    for step in STEPS:
        runs = {made.state.run_behind(task.claims[0]) for task in tasks if task.step == step}
        if len(runs - {None}) > 1:
            made.reasons.append(f"{step}: its results are from different runs; measure it again")
            obtained.append(False)
    return obtained


def _by_cause(state: State, tasks: Sequence[Task], reasons: Mapping[str, str]) -> Iterator[str]:
    """Tasks that were discarded for one cause come once, with the remedy for the worst of them."""
    causes = defaultdict[str, list[tuple[float, str, str]]](list)
    for task in tasks:
        found = state.current(task.claims[0])
        inputs = found[1].inputs if found else ()
        if why := next((facts_of(one) for one in inputs if one.role == CONTAMINATION), None):
            causes[why["cause"]].append((why["size"], task.name, why["reason"]))
        else:
            causes[task.name] = []
    for cause, alike in causes.items():
        if not alike:
            yield f"{cause}: {reasons[cause]}"
            continue
        _, worst, reason = max(alike)
        others = f" and {counted(len(alike) - 1, 'other task')}" if alike[1:] else ""
        yield f"{worst}{others} {'were' if others else 'was'} discarded: {reason}"


def _lacking(made: Derivation, task: Task) -> str | None:
    """Why the task has no result."""
    found = {name: made.state.current(name) for name in task.claims}
    if not all(found[name] for name in task.needed):
        made.nothing(task.claims, NOT_RUN)  # nothing that still holds stands in its place
        return NOT_RUN
    made.nothing([name for name in found if not found[name]], NOT_RUN)
    for claim, _ in filter(None, map(found.get, task.needed)):
        if claim.standing not in CITABLE:
            return None if claim.reason == ONE_SLOT else claim.reason
    present = filter(None, found.values())
    made.grounds += [entry for claim, entry in present if claim.standing in CITABLE]
    return None


def _slots(plan: Plan, made: Derivation) -> None:
    labels = list(groups(plan))
    made.derive("slots", "max", [f"concurrency/{label}/slots" for label in labels])
    if made.value("slots") and made.number("slots") == (tried := plan.measure.max_slots):
        made.remarks.append(f"There may be more than {tried} slots: no more clients were tried")
    for name in plan.streams:
        own = [f"concurrency/{label}/slots" for label in labels if label.startswith(f"{name}/")]
        made.derive(f"slots/{name}", "max", own)


def _utilisation(plan: Plan, made: Derivation) -> None:
    """From whole latencies: a slot is often held for a request's transport too."""
    names = [f"utilisation/{name}" for name in plan.streams]
    for name, stream in zip(names, plan.streams, strict=True):
        made.derive(name, "ratio", [f"solo/{stream}/mean", f"contract/{stream}/period"])
    if (shares := made.values(names)) and (slots := made.value("slots")):
        made.attempt("utilisation", "ratio", [made.batch.reduce("sum", shares), slots])
    else:
        made.nothing(["utilisation"], "it needs the solo profiles and the slots")


def _pairs(plan: Plan, made: Derivation) -> None:
    for a, b in combinations(plan.streams, 2):
        ratios = [f"interference/{a}/{b}/ratio", f"interference/{b}/{a}/ratio"]
        made.derive(f"pair/{a}/{b}", "separation", ratios, partial=True)
        if (found := made.value(f"pair/{a}/{b}")) and found.value == "apart":
            made.remarks.append(f"Proposal: do not run {a} and {b} together")
    for a, b in permutations(plan.streams, 2):
        low, high = ends = [f"interference/{a}/{b}/{end}" for end in ("low", "high")]
        if made.values(ends) and made.number(low) < APART <= made.number(high):
            made.remarks.append(
                f"These samples cannot tell whether {b} slows {a} by {APART}× or more: "
                f"try a measure.samples of {4 * plan.measure.samples}"
            )


def _ranges(plan: Plan, made: Derivation) -> None:
    numbers = range(1, plan.measure.runs + 1)
    for at, path, name in product(map(level, plan.shares), plan.paths, plan.workloads):
        for part, op in product(fit_parts(plan.workloads[name]), RANGE):
            runs = [f"{at}fit/{path}/run-{n}/{name}/{part}" for n in numbers]
            made.derive(f"{at}fit/{path}/{name}/{part}/{op}", op, runs)
