"""Timing and comparing commands and suites, behind the Ledger's methods of those names.

Work that fails is recorded, and returned as a run that is false. After Ctrl-C, what was measured
is recorded too, and is the argument of the KeyboardInterrupt.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from evidence.history import backfill
from evidence.ledger.write.recorder import Recorder, session_of
from evidence.measurement import recipes, sides
from evidence.measurement.commands import Command, fixture
from evidence.measurement.comparer import Comparer
from evidence.measurement.options import (
    CommitsOptions,
    CompareCommandsOptions,
    SuiteCommitsOptions,
    SuiteOptions,
    TimeOptions,
)
from evidence.measurement.plan import Plan, checked
from evidence.measurement.revisions import choice, working_tree
from evidence.measurement.revisions.builds import Builds
from evidence.measurement.sampler import Measurer
from evidence.measurement.suites.request import Given, Kind, Request
from evidence.measurement.workload import Failure
from evidence.runs.candidates import Candidates
from evidence.runs.comparison import Comparison
from evidence.runs.measurement import Recording
from evidence.runs.suite import Suite
from evidence.system import durable
from evidence.text.names import distinct
from evidence.views.commands import Ranking, TimedCommand, Timings
from evidence_verify.format.errors import InputError

RUN_SECONDS = 3
COMPARE_SECONDS = 60
SUITE_SECONDS = 300


def time(
    ledger: Recorder, name: str | None, commands: Sequence[str], keywords: Mapping[str, Any]
) -> Recording | Timings:
    options = _checked(keywords, TimeOptions)
    if options.get("copy"):
        raise InputError("--copy goes with --commits")
    plan = Plan.of({"warmup": 0, **options}, RUN_SECONDS)
    labelled = recipes.of(commands, options)
    workloads = {label: Command(recipe) for label, recipe in labelled.items()}
    rows, context, interrupted = list[TimedCommand](), list[str](), False
    for label, workload in workloads.items():
        measurer = Measurer(session_of(ledger), recipes.name_of(name, label, labelled), plan)
        try:
            measurer.measure(workload, fixture([workload]))
        except Failure as failure:
            context = _hints(failure, options)
        except KeyboardInterrupt:  # before its first run had ended
            if measurer.run is None and not rows:
                raise
            interrupted = True
        if isinstance(measurer.run, Recording):
            rows.append(TimedCommand(label, workload.recipe.parameters, measurer.run))
        if interrupted := interrupted or measurer.interrupted:
            break
    ranking = Ranking(rows)
    _write(options, markdown=ranking.markdown, csv=ranking.csv)
    found = Timings.of(ranking) if recipes.are_several(labelled) else rows[0].run
    assert isinstance(found, Recording | Timings)
    found = replace(found, context=context)
    if interrupted:
        raise KeyboardInterrupt(found)
    return found


def time_commits(
    ledger: Recorder, name: str, commits: str, commands: Sequence[str], keywords: Mapping[str, Any]
) -> backfill.Backfill:
    options = checked(keywords, CommitsOptions)
    plan = Plan.of({"warmup": 0, **options}, RUN_SECONDS)
    labelled = recipes.of(commands, options)
    named = {recipes.name_of(name, label, labelled): one for label, one in labelled.items()}
    found = backfill.commits_in(commits)
    return backfill.fill(session_of(ledger), named, plan, found)


def time_suite(
    ledger: Recorder,
    name: str | None,
    kind: Kind,
    given: Given,
    commits: str | None,
    keywords: Mapping[str, Any],
) -> backfill.Points:
    options = checked(keywords, SuiteCommitsOptions)
    plan, request = Plan.of(options, SUITE_SECONDS), Request.of(kind, given, options)
    return backfill.fill_suite(session_of(ledger), name, request, plan, commits)


def compare(
    ledger: Recorder,
    name: str | None,
    commands: Sequence[str],
    revisions: Sequence[str],
    keywords: Mapping[str, Any],
) -> Comparison | Candidates:
    options = _checked(keywords, CompareCommandsOptions)
    if options.get("copy") and not revisions:
        raise InputError("--copy goes with --rev")
    plan, labelled = Plan.of(options, COMPARE_SECONDS), recipes.of(commands, options)
    if bool(revisions) != (len(labelled) == 1):
        raise InputError("give a baseline and a candidate: two commands, or one with --rev")
    names, commits, context, left_out = _chosen(ledger, revisions, plan)
    if revisions:
        labelled = dict.fromkeys(distinct(names), *labelled.values())
    (first, *labels), each = labelled, list(labelled.values())
    with closing(Builds(each[0], left_out)) as builds:
        built = sides.of_revisions(builds, commits) if commits else sides.of_commands(each)
        comparer = Comparer(session_of(ledger), first if name is None else name, plan)
        baseline, *others = built.sides
        candidates = dict(zip(labels if labels[1:] else [None], others, strict=True))
        try:
            found = comparer.compare(baseline, candidates, built.fixture, builds=built.builds)
        except Failure as failure:
            assert isinstance(comparer.run, Comparison | Candidates)
            found = comparer.run
            context += _hints(failure, options, commits)
        context += builds.remarks
    members = found.members if isinstance(found, Candidates) else {labels[0]: found}
    rows = [TimedCommand(first, each[0].parameters, members[labels[0]], "baseline/")]
    rows += [TimedCommand(k, labelled[k].parameters, members[k], "candidate/") for k in labels]
    ranking = Ranking(rows, context)
    _write(options, markdown=ranking.markdown, csv=ranking.csv)
    which = f"The baseline is {first}" if labels[1:] else f"{labels[0]}  against  {first}"
    found = replace(found, context=[*context, which])
    if comparer.interrupted:
        raise KeyboardInterrupt(found)
    return found


def compare_suite(
    ledger: Recorder,
    name: str | None,
    kind: Kind,
    given: Given,
    revisions: Sequence[str],
    keywords: Mapping[str, Any],
) -> Suite:
    from evidence.measurement.suites.runner import SuiteRun
    from evidence.views import comment

    options = _checked(keywords, SuiteOptions)
    plan, request = Plan.of(options, SUITE_SECONDS), Request.of(kind, given, options)
    if len(revisions) not in (1, 2):
        raise InputError(
            f"--{kind} compares two revisions: give --rev BASE for the working tree, or "
            "--rev BASE --rev CANDIDATE"
        )
    _, commits, warnings, left_out = _chosen(ledger, revisions, plan)
    run = SuiteRun(session_of(ledger), kind if name is None else name, plan, request)
    with closing(request.builds(left_out)) as builds:
        suite = run.compare(builds, *commits)
    suite = replace(suite, context=[*warnings, *run.hints, *builds.remarks])
    _write(options, markdown=lambda: comment.markdown(suite, remarks=suite.context))
    if run.interrupted:
        raise KeyboardInterrupt(suite)
    return suite


def _chosen(ledger: Recorder, revisions: Sequence[str], plan: Plan) -> choice.Choice:
    if not revisions:
        return choice.Choice([], [], [], [])
    return choice.of(revisions, ledger.path, is_gated=plan.is_gated)


def _checked(keywords: Mapping[str, Any], group: type) -> dict[str, Any]:
    """The files are looked at before the time is spent."""
    options = checked(keywords, group)
    for file in (Path(options[key]) for key in ("markdown", "csv") if key in options):
        if file.is_dir() or not file.absolute().parent.is_dir():
            raise InputError(f"cannot write the table to {file}: name a file in an existing folder")
    return options


def _write(options: Mapping[str, Any], **texts: Callable[[], str]) -> None:
    for key in (key for key in texts if key in options):
        durable.write_output(Path(options[key]), [texts[key]().encode()])


def _hints(failure: Failure, options: Mapping[str, Any], commits: Sequence[str] = ()) -> list[str]:
    remedy = "" if options.get("show_output") else f"; {working_tree.where_to_look(failure)}"
    hints = [f"It is recorded as a failure{remedy}."]
    if failure.commit:
        hints.append(working_tree.explained(failure, commits[0]))
    return hints
