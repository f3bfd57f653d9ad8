"""Commands that time other commands."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

import evidence
from evidence.cli import suites
from evidence.cli import timing_options as option
from evidence.cli.options import JsonOption, LedgerOption, print_json
from evidence.system.settings import existing_ledger, ledger_path, scratch_path
from evidence.text.amounts import share
from evidence.text.names import distinct
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import printable

if TYPE_CHECKING:
    from evidence import Claim, Comparison, Ledger
    from evidence.measurement.commands import Recipe
    from evidence.measurement.plan import Plan
    from evidence.measurement.workload import Failure

RUN_SECONDS = 3
COMPARE_SECONDS = 60
_INTERRUPTED = 130


def run(
    commands: option.Commands,
    name: option.Name = None,
    command_name: option.Labels = None,
    commits: Annotated[
        str | None,
        typer.Option(metavar="OLD..NEW", help="Measure each of these commits, to start a trend."),
    ] = None,
    copy: option.Copy = None,
    warmup: option.Warmup = 0,
    runs: option.Runs = None,
    max_time: option.MaxTime = None,
    setup: option.Setup = None,
    prepare: option.Prepare = None,
    cleanup: option.Cleanup = None,
    parameter_list: option.Lists = None,
    parameter_scan: option.Scans = None,
    parameter_step_size: option.Step = None,
    input: option.Input = None,
    ignore_failure: option.IgnoreFailure = False,
    show_output: option.ShowOutput = False,
    shell: option.Shell = False,
    affinity: option.Affinity = None,
    backend: option.Backends = None,
    max_load: option.MaxLoad = None,
    max_drift: option.MaxDrift = None,
    path: option.TimedPath = None,
    data: option.Data = None,
    work: option.Work = None,
    markdown: option.Markdown = None,
    csv: option.Csv = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Time commands, one after another, and watch for other load and for throttling.

    A time that was taken on a busy machine is kept, but a config cannot cite it.
    `evidence compare` copes with load.
    """
    given = dict(locals())
    from evidence.ledger.write.recorder import session_of
    from evidence.measurement.commands import Command, fixture
    from evidence.measurement.sampler import Measurer
    from evidence.measurement.workload import Failure
    from evidence.text import remarks

    if copy and not commits:
        raise InputError("--copy goes with --commits")
    plan, recipes = option.plan(given, RUN_SECONDS), option.recipes(given)
    workloads = {label: Command(recipe) for label, recipe in recipes.items()}
    several, code, rows = len(workloads) > 1 or parameter_list or parameter_scan, 0, []
    if commits:
        named = {(f"{name}/{label}" if several else name or ""): r for label, r in recipes.items()}
        raise typer.Exit(_backfill(named, plan, given))
    with _recording(given) as (opened, report):
        report["claims"], said = {}, dict[str, list[remarks.Remark]]()
        for label, workload in workloads.items():
            full = label if name is None else f"{name}/{label}" if several else name
            measurement, refusal = Measurer(session_of(opened), full, plan), None
            try:
                recording = measurement.measure(workload, fixture([workload]))
            except Failure as failure:
                code = 1
                _complain(failure, given)
            except KeyboardInterrupt:  # before its first run had ended
                code = _INTERRUPTED
            else:
                refusal = recording.refusal
                said[full] = recording.remarks()
                if not as_json:  # the remarks on several commands wait, so that each comes once
                    later = {one.words for one in said[full]} if len(workloads) > 1 else set()
                    own = [line for line in recording.details() if line not in later]
                    print("\n  ".join(map(printable, [f"{full}: {recording.answer}", *own])))
            claims = {} if measurement.run is None else measurement.run.all_claims()
            report["claims"] |= {name: asdict(claim) for name, claim in claims.items()}
            if claims:
                parts, values = _under(f"{full}/", claims), workload.recipe.facts.get("parameters")
                rows.append((label, values or {}, parts, False, refusal))
            if measurement.interrupted or code == _INTERRUPTED:
                code = _INTERRUPTED
                break
        _tabulate(rows, given, shown=len(rows) > 1)
        for line in remarks.once_each(said.items()) if len(workloads) > 1 and not as_json else ():
            print(printable(line))
    raise typer.Exit(code)


def _backfill(recipes: Mapping[str, "Recipe"], plan: "Plan", given: dict[str, Any]) -> int:
    from evidence.history import backfill
    from evidence.ledger.write.recorder import session_of
    from evidence.measurement import working_tree
    from evidence.text import refusals, remarks
    from evidence.text.display import quantity

    if given["name"] is None:
        raise InputError("--commits needs a --name, under which `evidence trend` shows the results")
    if given["markdown"] or given["csv"]:
        raise InputError("--commits writes no table: leave out --markdown and --csv")
    commits, outcomes = backfill.commits_in(given["commits"]), list[dict[str, Any]]()
    option.caveats(commits[:1], given)
    with _recording(given) as (opened, report):
        report |= {"claims": {}, "commits": outcomes}
        doubts: dict[str, list[remarks.Remark]] = {}
        for name, recipe in recipes.items():
            for one in backfill.fill(session_of(opened), name, recipe, plan, commits):
                claims = one.recording.claims if one.recording else {}
                value = claims["median"].value if claims else None
                outcomes.append(
                    {"name": name, "commit": one.commit, "value": value, "failure": one.failure}
                )
                report["claims"] |= {c.name: asdict(c) for c in claims.values() if one.claimed}
                said = quantity(value, "s") if claims else one.failure or "measured already"
                if one.recording and claims["median"].reason:
                    refusal = one.recording.refusal
                    said += f", {refusals.label(claims['median'], refusal)}"
                    doubts[f"{name} at {one.commit:.12}"] = [*remarks.on(claims["median"], refusal)]
                if not given["as_json"]:
                    print(printable(f"{name} at {one.commit:.12}: {said}"), flush=True)
        for line in () if given["as_json"] else remarks.once_each(doubts.items()):
            print(printable(line))
    if all_failed := all(one["failure"] for one in outcomes):
        typer.echo(printable(working_tree.remedy(None)), err=True)
    return int(all_failed)


def compare(
    commands: Annotated[
        list[str] | None, typer.Argument(metavar="'CMD'", help="Each in quotes.")
    ] = None,
    name: option.Name = None,
    command_name: option.Labels = None,
    rev: option.Revisions = None,
    copy: option.Copy = None,
    pytest: option.Pytest = None,
    python: option.Python = None,
    timeout: option.Timeout = None,
    allow_changed: option.AllowChanged = False,
    precision: option.Precision = None,
    aa_band: option.Band = None,
    fail_if_slower: option.Gate = None,
    together: option.Together = False,
    clock: option.Clock = "own",
    same_output: option.SameOutput = False,
    runner: option.Runner = None,
    warmup: option.Warmup = 1,
    runs: option.Runs = None,
    max_time: option.MaxTime = None,
    setup: option.Setup = None,
    prepare: option.Prepare = None,
    cleanup: option.Cleanup = None,
    parameter_list: option.Lists = None,
    parameter_scan: option.Scans = None,
    parameter_step_size: option.Step = None,
    input: option.Input = None,
    ignore_failure: option.IgnoreFailure = False,
    show_output: option.ShowOutput = False,
    shell: option.Shell = False,
    affinity: option.Affinity = None,
    backend: option.Backends = None,
    max_load: option.MaxLoad = None,
    max_drift: option.MaxDrift = None,
    path: option.TimedPath = None,
    data: option.Data = None,
    work: option.Work = None,
    markdown: option.Markdown = None,
    csv: option.Csv = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare commands with the first one, or a pytest suite in two revisions.

    The runs take turns, so that load hits both sides alike, and the baseline is also compared
    with itself. With --fail-if-slower, exit 3 if a candidate is that much slower, and 4 if that
    cannot be told.
    """
    given = dict(locals())
    from evidence.ledger.write.recorder import session_of
    from evidence.measurement import sides
    from evidence.measurement.comparer import Comparer
    from evidence.measurement.workload import Failure
    from evidence.runs.comparison import Comparison

    if copy and not rev:
        raise InputError("--copy goes with --rev")
    if suite := suites.request(given):
        if not rev or len(rev) != 2:
            raise InputError("--pytest compares two revisions: give --rev BASE --rev CANDIDATE")
        plan = option.plan(given, suites.SUITE_SECONDS)
        caveats = option.caveats(rev, given)
        with _recording(given) as (opened, report):
            code = suites.compare(session_of(opened), plan, suite, given, report, caveats)
        raise typer.Exit(code)
    if not commands:
        raise InputError("give the commands to compare, each in quotes, or a suite with --pytest")
    plan, recipes = option.plan(given, COMPARE_SECONDS), option.recipes(given)
    if (len(rev) < 2 or len(recipes) > 1) if rev else len(recipes) < 2:
        raise InputError("give a baseline and a candidate: two commands, or one with --rev twice")
    labels, each = distinct(rev) if rev else list(recipes), list(recipes.values())
    caveats = option.caveats(rev, given) if rev else []
    with (
        sides.of_revisions(each[0], rev) if rev else sides.of_commands(each) as found,
        _recording(given) as (opened, report),
    ):
        baseline, *others = found.sides
        candidates = dict(zip(labels[1:] if others[1:] else [None], others, strict=True))
        comparing = Comparer(session_of(opened), labels[0] if name is None else name, plan)
        try:
            done = comparing.compare(baseline, candidates, found.fixture, builds=found.builds)
            results = [done] if isinstance(done, Comparison) else [*done.members.values()]
        except Failure as failure:
            _complain(failure, given)
            results = []
        assert comparing.run is not None
        report["claims"] = {name: asdict(one) for name, one in comparing.run.all_claims().items()}
        report["comparisons"] = [result.to_json() for result in results]
        if results:
            parameters = [recipe.facts.get("parameters", {}) for recipe in each]
            _present(labels, parameters * len(rev) if rev else parameters, results, given, caveats)
    if comparing.interrupted:
        raise typer.Exit(_INTERRUPTED)
    raise typer.Exit(comparing.run.exit_code)


def _present(
    labels: Sequence[str],
    parameters: Sequence[Mapping[str, str]],
    results: Sequence["Comparison"],
    given: dict[str, Any],
    caveats: Sequence[str],
) -> None:
    """The answers, the worst first, and then the table."""
    labelled = list(zip(labels[1:], results, strict=True))
    worst_first = sorted(labelled, key=lambda one: (one[1].exit_code or 5, -(one[1].ratio or 0)))
    shared = set.intersection(*(set(r.details()) for r in results)) if results[1:] else set()
    warnings = [f"Warning: {words}" for words in caveats]
    for label, result in worst_first if not given["as_json"] else ():
        lines = [result.answer, *warnings, f"{label}  against  {labels[0]}", *result.details()]
        warnings = []
        print("\n  ".join(printable(line) for line in lines if line not in shared))
    if shared and not given["as_json"]:
        lines = [line for line in results[0].details() if line in shared]
        print("\n  ".join(map(printable, ["For every candidate:", *lines])))
    rows = [(labels[0], parameters[0], _under("baseline/", results[0].claims), True)]
    for (label, result), values in zip(labelled, parameters[1:], strict=True):
        rows.append(
            (label, values, {**result.claims, **_under("candidate/", result.claims)}, False)
        )
    _tabulate(rows, given, shown=len(results) > 1)


def _under(prefix: str, claims: Mapping[str, "Claim"]) -> dict[str, "Claim"]:
    return {n.removeprefix(prefix): c for n, c in claims.items() if n.startswith(prefix)}


def _tabulate(rows: Sequence[tuple[Any, ...]], given: dict[str, Any], *, shown: bool) -> None:
    """Each row is the fields of a `ranking.Row`, whose module loads only if there is a table."""
    shown = shown and not given["as_json"]
    if not (rows and (shown or given["markdown"] or given["csv"])):
        return
    from evidence.text import terminal
    from evidence.views import commands as ranking
    from evidence_verify.format.store import storage_errors

    table = ranking.Ranking(ranking.Row(*fields) for fields in rows)
    if shown:
        print()
        terminal.show(table.terminal())
        if not table.paired:
            print(ranking.UNPAIRED)
    for flag, text in (("markdown", table.markdown), ("csv", table.csv)):
        if given[flag]:
            with storage_errors("write", given[flag]):  # in place, since it may be /dev/stdout
                given[flag].write_text(text(), encoding="utf-8")


@contextmanager
def _recording(given: dict[str, Any]) -> Iterator[tuple["Ledger", dict[str, Any]]]:
    """The ledger to record in, and a report to fill. The report ends with where it all went."""
    publishable, folder = given["name"] is not None, ledger_path(given["ledger"])
    for file in filter(None, (given["markdown"], given["csv"])):  # before the time is spent
        if file.is_dir() or not file.absolute().parent.is_dir():
            raise InputError(f"cannot write the table to {file}: name a file in an existing folder")
    report: dict[str, Any] = {}
    with evidence.Ledger(folder if publishable else scratch_path(folder)) as opened:
        yield opened, report
    if given["as_json"]:
        print_json({"root": opened.root, "publishable": publishable, **report})
    elif publishable:
        print(f"root {opened.root}")
    else:
        print("This result was not added to the ledger. Give --name to keep it.")


def _complain(failure: "Failure", given: dict[str, Any]) -> None:
    from evidence.measurement import working_tree
    from evidence.system import git

    hint = "" if given["show_output"] else "; --show-output shows why"
    if failure.commit:
        hint += f". {working_tree.explained(failure, git.commit(given['rev'][0]))}"
    typer.echo(printable(f"error: {failure}, which is recorded as a failure{hint}"), err=True)


def judge(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A comparison, or a claim.")],
    figure: Annotated[
        str, typer.Option(metavar="X", help="Theirs: a value, a ratio, or a change such as -5%.")
    ],
    spread: Annotated[str, typer.Option(metavar="X", help="Their ±, written the same way.")],
    by: Annotated[str, typer.Option(metavar="TEXT", help="Who they are.")],
    unit: Annotated[str | None, typer.Option(metavar="U", help="Default: the claim's.")] = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Record an outside judge's figure. If ours disagrees, it cannot be cited: exit 3."""
    is_change = "%" in figure
    if is_change != ("%" in spread) or (is_change and unit):
        raise InputError(
            "write --figure and --spread both in % or both without, and % needs no unit"
        )
    theirs, within = float(share(figure, "--figure") + is_change), float(share(spread, "--spread"))
    with evidence.Ledger(existing_ledger(ledger)) as opened:
        claim = opened.judge(name, theirs, spread=within, by=by, unit="" if is_change else unit)
    if as_json:
        print_json({"root": opened.root, "claims": {claim.name: asdict(claim)}})
    else:
        from evidence.text import remarks

        said = remarks.in_words(claim)
        print("\n  ".join(map(printable, [f"{claim.name}: {claim.value}", *said])))
        print(f"root {opened.root}")
    raise typer.Exit(3 if claim.value == "disagrees" else 0)
