"""`evidence.bisect`: from a request, or a benchmark's history, to a search among commits."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import Unpack

from evidence.api.commands import COMPARE_SECONDS, SUITE_SECONDS
from evidence.history import bisection, suite_bisection, suspicions
from evidence.ledger.read import access
from evidence.ledger.write.recorder import Recorder, session_of
from evidence.ledger.write.session import Session
from evidence.measurement import recipes, sides
from evidence.measurement.comparer import Comparer
from evidence.measurement.options import BisectOptions
from evidence.measurement.plan import Plan, checked, refuse_misplaced
from evidence.measurement.revisions import choice, working_tree
from evidence.measurement.revisions.builds import Builds
from evidence.measurement.suites.request import Request, named
from evidence.measurement.workload import Failure
from evidence.system.settings import StrPath
from evidence_verify.format.errors import InputError


def bisect(
    command: str | None = None,
    *,
    good: str | None = None,
    bad: str | None = None,
    name: str | None = None,
    pytest: str | Sequence[str] | None = None,
    asv: StrPath | None = None,
    suite: str | None = None,
    ledger: Recorder | StrPath | None = None,
    **options: Unpack[BisectOptions],
) -> bisection.Bisection:
    """Find the commit that changed the speed of a command, or of a benchmark in a suite.

    What is left out comes from the history of the benchmark `name`: the ends from its trend, and
    the command from its last run.
    """
    given, folder = checked(options, BisectOptions), access.sealed_path(ledger)
    chosen = named(pytest=pytest, asv=asv, suite=suite)
    refuse_misplaced(given, is_suite=bool(chosen))
    if command and chosen:
        raise InputError(
            f"give a command or --{chosen[0]}, and not both: put all of a suite's words in one "
            "string, as in --pytest 'tests -k sort'"
        )
    if name and not good:
        name, good, suspected = suspicions.latest_change(access.sound(folder), name)
        bad = bad or suspected
    if name and not (command or chosen):
        given = suspicions.as_recorded(access.sound(folder), name, given)
        command = given.pop("command")
    if not good or not (command or chosen):
        raise InputError(
            "give a command or a suite with --good REV, or the --name of a benchmark's trend"
        )
    commits = bisection.candidates(good, bad or "HEAD")
    ends, benchmark = (commits[0], commits[-1]), None
    plan = Plan.of(given | {"times_only": True}, COMPARE_SECONDS if command else SUITE_SECONDS)
    context = choice.warnings(ends, folder)
    with Recorder(folder) as opened, ExitStack() as stack:
        session = session_of(opened)
        try:
            compare: bisection.Compare
            if command:
                ((label, recipe),) = recipes.of([command], given).items()
                builds = stack.enter_context(closing(Builds(recipe)))
                work, compare = recipe.key(), partial(_compare, session, builds)
            else:
                assert chosen
                request = Request.of(*chosen, given)
                builds = stack.enter_context(closing(request.builds()))
                suites = suite_bisection.Suites(session, request, builds)
                label = benchmark = suites.choose(plan, *ends, name)
                work = replace(request, only=benchmark).key()
                compare = partial(suites.compare, benchmark)
            full = f"bisect/{name or label}/{bisection.question(work, plan)}"
            found = bisection.Search(session, full, plan, compare).run(commits)
        except Failure as failure:
            said = [f"{failure}.", working_tree.explained(failure, commits[0]), *context]
            raise Failure(" ".join(filter(None, said))) from None
    return replace(found, root=opened.root, benchmark=benchmark, context=context)


def _compare(
    session: Session, builds: Builds, baseline: str, candidate: str, name: str, plan: Plan
) -> None:
    comparer = Comparer(session, name, plan)
    (before, after), fixture, _ = sides.of_revisions(builds, [baseline, candidate])
    comparer.compare(before, {None: after}, fixture, builds=True)
    if comparer.interrupted:
        raise KeyboardInterrupt
