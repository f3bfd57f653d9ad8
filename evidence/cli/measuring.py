"""Commands that time other commands."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

import evidence
from evidence.cli import timing_options as option
from evidence.cli.options import JsonOption, LedgerOption, print_json
from evidence.cli.timing_options import share
from evidence.system.settings import existing_ledger, ledger_path, scratch_path
from evidence.text.names import distinct
from evidence_verify.format.errors import EvidenceError, InputError
from evidence_verify.format.text import printable

if TYPE_CHECKING:
    from evidence import Ledger

RUN_SECONDS = 3
COMPARE_SECONDS = 60
_GATE_EXITS = {"failed": 3, "undecided": 4}


def run(
    commands: option.Commands,
    name: option.Name = None,
    command_name: option.Labels = None,
    warmup: option.Warmup = 0,
    runs: option.Runs = None,
    max_time: option.MaxTime = None,
    setup: option.Setup = None,
    prepare: option.Prepare = None,
    cleanup: option.Cleanup = None,
    parameter_list: option.Lists = None,
    parameter_scan: option.Scans = None,
    parameter_step_size: option.Step = None,
    ignore_failure: option.IgnoreFailure = False,
    show_output: option.ShowOutput = False,
    shell: option.Shell = False,
    affinity: option.Affinity = None,
    backend: option.Backends = None,
    max_load: option.MaxLoad = None,
    max_drift: option.MaxDrift = None,
    path: option.TimedPath = None,
    data: option.Data = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Time commands, one after another, under the load and clock guards."""
    given = dict(locals())
    from evidence.ledger.recorder import session_of
    from evidence.measuring.commands import Command, fixture
    from evidence.measuring.runs import Run
    from evidence.measuring.workload import Failure

    plan, recipes = option.plan(given, RUN_SECONDS), option.recipes(given)
    workloads = {label: Command(recipe) for label, recipe in recipes.items()}
    several, failed = len(workloads) > 1 or parameter_list or parameter_scan, False
    with _recording(given) as (opened, report):
        report["claims"] = {}
        for label, workload in workloads.items():
            full = label if name is None else f"{name}/{label}" if several else name
            measurement = Run(session_of(opened), full, plan)
            try:
                recording = measurement.measure(workload, fixture([workload]))
            except Failure as failure:
                failed = True
                _complain(failure, given)
            else:
                if not as_json:
                    print(f"{printable(full)}\n  {recording}")
            report["claims"] |= {claim.name: asdict(claim) for claim in measurement.claims()}
        if len(workloads) > 1 and not as_json:
            print("These ran one after another, so there is no verdict: see `evidence compare`.")
    raise typer.Exit(int(failed))


def compare(
    commands: option.Commands,
    name: option.Name = None,
    command_name: option.Labels = None,
    rev: option.Revisions = None,
    precision: option.Precision = None,
    aa_band: option.Band = None,
    fail_if_slower: option.Gate = None,
    warmup: option.Warmup = 1,
    runs: option.Runs = None,
    max_time: option.MaxTime = None,
    setup: option.Setup = None,
    prepare: option.Prepare = None,
    cleanup: option.Cleanup = None,
    parameter_list: option.Lists = None,
    parameter_scan: option.Scans = None,
    parameter_step_size: option.Step = None,
    ignore_failure: option.IgnoreFailure = False,
    show_output: option.ShowOutput = False,
    shell: option.Shell = False,
    affinity: option.Affinity = None,
    backend: option.Backends = None,
    max_load: option.MaxLoad = None,
    max_drift: option.MaxDrift = None,
    path: option.TimedPath = None,
    data: option.Data = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare commands with the first one, in random order and with an A/A control.

    With --fail-if-slower, exit 3 if a candidate is that much slower, and 4 if that cannot be told.
    """
    given = dict(locals())
    from evidence.ledger.recorder import session_of
    from evidence.measuring import revisions
    from evidence.measuring.commands import Command, fixture, side_by_side
    from evidence.measuring.runs import Run
    from evidence.measuring.workload import Failure

    plan, recipes = option.plan(given, COMPARE_SECONDS), option.recipes(given)
    if (len(rev) < 2 or len(recipes) > 1) if rev else len(recipes) < 2:
        raise InputError("give a baseline and a candidate: two commands, or one with --rev twice")
    labels = distinct(rev) if rev else list(recipes)
    first, *others = (Command(recipe) for recipe in side_by_side(recipes.values()))
    with ExitStack() as stack:
        if rev:
            recipe = replace(first.recipe, warnings=revisions.escapes(first.recipe.command))
            # The control is built apart too: two builds of one revision can differ in speed.
            first, control, *others = built = [
                Command(replace(recipe, folder=folder, facts={"revision": commit}))
                for commit, folder in stack.enter_context(revisions.checked_out([rev[0], *rev]))
            ]
            around, twins = fixture(built), []
        else:
            control, *twins = (Command(one.recipe) for one in (first, *others))
            around = fixture([first, *others], twins=[control, *twins])
        candidates: dict[str | None, Command] = dict(zip(labels[1:], others, strict=True))
        opened, report = stack.enter_context(_recording(given))
        comparison = Run(session_of(opened), labels[0] if name is None else name, plan)
        try:
            lone = {None: others[0]} if len(others) == 1 else None
            results = comparison.compare(first, control, lone or candidates, twins, around)
        except Failure as failure:
            _complain(failure, given)
            results = []
        report["claims"] = {claim.name: asdict(claim) for claim in comparison.claims()}
        report["comparisons"] = [result.to_json() for result in results]
        for label, result in zip(labels[1:], results if not as_json else (), strict=False):
            print(printable(f"{label}  against  {labels[0]}") + f"\n  {result}")
        if not (as_json or affinity) and any(r.verdict == "inconclusive" for r in results):
            print("Work that uses one core often resolves much sooner with --affinity CORE.")
    exits = [_GATE_EXITS[result.gate] for result in results if result.gate in _GATE_EXITS]
    raise typer.Exit(min(exits, default=0) if results else 1)


@contextmanager
def _recording(given: dict[str, Any]) -> Iterator[tuple["Ledger", dict[str, Any]]]:
    """The ledger to record in, and a report to fill. The report ends with where it all went."""
    publishable, folder = given["name"] is not None, ledger_path(given["ledger"])
    report: dict[str, Any] = {}
    with evidence.Ledger(folder if publishable else scratch_path(folder)) as opened:
        yield opened, report
    if given["as_json"]:
        print_json({"root": opened.root, "publishable": publishable, **report})
    elif publishable:
        print(f"root {opened.root}")
    else:
        print(f"Not publishable: this went to {scratch_path(folder)}. Give --name to keep it.")


def _complain(failure: EvidenceError, given: dict[str, Any]) -> None:
    hint = "" if given["show_output"] else "; --show-output shows why"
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
    """Record an outside judge's figure. If ours disagrees, it is refused, and the exit is 3."""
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
        from evidence.text.display import remarks_on

        remarks = remarks_on(claim)
        print("\n  ".join(map(printable, [f"{claim.name}: {claim.value}", *remarks])))
        print(f"root {opened.root}")
    raise typer.Exit(3 if claim.value == "disagrees" else 0)
