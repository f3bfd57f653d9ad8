"""The options that `run` and `compare` share, and what they mean. Most are hyperfine's."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from evidence.system.settings import ledger_path
from evidence.text import amounts
from evidence.text.names import distinct
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import printable

if TYPE_CHECKING:
    from evidence.measurement.commands import Recipe
    from evidence.measurement.plan import Plan


def _option(flags: str, metavar: str | None, words: str) -> Any:
    return typer.Option(*flags.split(), metavar=metavar, help=words)


_Text = str | None
_Texts = list[str] | None
_EACH = "Give it once for all commands, or once for each."
Commands = Annotated[list[str], typer.Argument(metavar="'CMD'", help="Each in quotes.")]
Name = Annotated[_Text, _option("--name", "N", "Keep the result under this name.")]
Labels = Annotated[_Texts, _option("-n --command-name", "TEXT", "A label, one for each command.")]
Warmup = Annotated[int, _option("-w --warmup", "N", "Untimed runs first.")]
Runs = Annotated[int | None, _option("-r --runs", "N", "Exactly this many runs of each.")]
MaxTime = Annotated[_Text, _option("--max-time", "TIME", "Stop after this long: 30, 30s, 2min.")]
Setup = Annotated[_Texts, _option("-s --setup", "CMD", f"Before a command's runs. {_EACH}")]
Prepare = Annotated[_Texts, _option("-p --prepare", "CMD", f"Before every run. {_EACH}")]
Cleanup = Annotated[_Texts, _option("-c --cleanup", "CMD", f"After a command's runs. {_EACH}")]
Lists = Annotated[_Texts, _option("-L --parameter-list", "VAR A,B", "Put each value for {VAR}.")]
Scans = Annotated[_Texts, _option("-P --parameter-scan", "VAR MIN MAX", "The same, for a range.")]
Step = Annotated[_Text, _option("-D --parameter-step-size", "STEP", "Of a scan. Default: 1.")]
IgnoreFailure = Annotated[bool, _option("-i --ignore-failure", None, "Time non-zero exits too.")]
ShowOutput = Annotated[bool, _option("--show-output", None, "Let the commands print.")]
Shell = Annotated[bool, _option("--shell", None, "Run the timed commands with /bin/sh.")]
Input = Annotated[_Text, _option("--input", "FILE", "Feed this file to each run's standard input.")]
Markdown = Annotated[Path | None, _option("--markdown", "FILE", "Write the ranked table here.")]
Csv = Annotated[Path | None, _option("--csv", "FILE", "The same as CSV, in seconds.")]
Affinity = Annotated[_Text, _option("--affinity", "CORES", "Pin to cores, such as 2 or 0,4-7.")]
Backends = Annotated[_Texts, _option("--backend", "PID|NAME", "A process whose load is ours.")]
MaxLoad = Annotated[_Text, _option("--max-load", "P%", "CPU use by others. Default: 10%.")]
MaxDrift = Annotated[_Text, _option("--max-drift", "P%", "Drift of CPU speed. Default: 5%.")]
TimedPath = Annotated[_Text, _option("--path", "TEXT", "What is timed. Default: end to end.")]
Data = Annotated[_Text, _option("--data", "TEXT", "The input, such as zeros or real.")]
Revisions = Annotated[_Texts, _option("--rev", "REF", "A git revision; the baseline first.")]
Copy = Annotated[_Texts, _option("--copy", "FILE", "Put this untracked file in each checkout.")]
Precision = Annotated[_Text, _option("--precision", "P%", "What counts as equal. Default: 0.5%.")]
Band = Annotated[_Text, _option("--aa-band", "P%", "How far the baseline may differ from itself.")]
Gate = Annotated[_Text, _option("--fail-if-slower", "P%", "Exit 3 if it is this much slower.")]
Clock = Annotated[str, _option("--clock", "own|cpu|wall", "own: less the waits for a free core.")]
Together = Annotated[bool, _option("--together", None, "Start a round's runs at once on one core.")]
SameOutput = Annotated[bool, _option("--same-output", None, "Exit 3 if the outputs differ.")]
Runner = Annotated[_Text, _option("--runner", "NAME", "Tells this machine from others like it.")]
Work = Annotated[_Text, _option("--work", "'N UNIT'", "Of one run, such as '64 MB', for its rate.")]
Pytest = Annotated[_Text, _option("--pytest", "'ARGS'", "Time this pytest suite, and no command.")]
Python = Annotated[_Text, _option("--python", "PROGRAM", "The Python that runs --pytest.")]
Timeout = Annotated[_Text, _option("--timeout", "TIME", "When a benchmark hangs. Default: 60s.")]
AllowChanged = Annotated[
    bool, _option("--allow-changed", None, "Pass a removed, skipped or changed benchmark.")
]

_WORDS = {"-L": 2, "--parameter-list": 2, "-P": 3, "--parameter-scan": 3}


class TimingCommand(TyperCommand):
    """typer cannot repeat an option of several words, so these become one word of JSON."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        joined, rest = [], list(args)
        while rest and rest[0] != "--":
            if (flag := rest.pop(0)) != "-N":  # hyperfine's "no shell" is our default
                joined.append(flag)
            if count := _WORDS.get(flag):
                joined.append(json.dumps(rest[:count]))
                del rest[:count]
        return super().parse_args(ctx, joined + rest)


def plan(given: Mapping[str, Any], default_time: float) -> "Plan":
    from evidence.measurement.plan import Plan

    plain = ("warmup", "runs", "path", "data", "clock", "together", "same_output", "runner")
    chosen = {key: given[key] for key in plain if key in given}
    for key in ("max_load", "max_drift", "precision", "aa_band", "fail_if_slower"):
        if (text := given.get(key)) is not None:
            chosen[key] = amounts.percentage(text, f"--{key.replace('_', '-')}")
    if given.get("work") is not None:
        chosen["work"] = amounts.amount(given["work"], "--work")
    return Plan(
        default_time=default_time,
        max_time=None if given["max_time"] is None else amounts.seconds(given["max_time"]),
        affinity=None if given["affinity"] is None else amounts.cores(given["affinity"]),
        backends=[int(text) if text.isdecimal() else text for text in given["backend"] or ()],
        progress=not given["show_output"],
        **chosen,
    )


def copies(given: Mapping[str, Any]) -> tuple[str, ...]:
    from evidence.measurement import working_tree

    return working_tree.to_copy(given["copy"] or ())


def caveats(revisions: Sequence[str], given: Mapping[str, Any]) -> list[str]:
    """Warn at once, and return the warnings to be repeated beside the answer."""
    from evidence.measurement import working_tree

    found = working_tree.caveats(revisions, ledger_path(given["ledger"]))
    for words in found:
        typer.echo(printable(f"warning: {words}"), err=True)
    return found


def recipes(given: Mapping[str, Any]) -> dict[str, "Recipe"]:
    """Each command with each combination of parameters, by its label."""
    from evidence.measurement import parameters
    from evidence.measurement.commands import Recipe, public

    step, commands = given["parameter_step_size"], given["commands"]
    if step and not given["parameter_scan"]:
        raise InputError("--parameter-step-size goes with --parameter-scan")
    lists = [(n, parameters.listed(text)) for n, text in _split(given["parameter_list"], "-L")]
    scans = [
        (n, parameters.scanned(a, b, step)) for n, a, b in _split(given["parameter_scan"], "-P")
    ]
    texts = {"command": commands}
    for key in ("setup", "prepare", "cleanup", "command_name"):
        if len(values := given[key] or []) not in (0, 1, len(commands)):
            raise InputError(f"give --{key.replace('_', '-')} once, or once for each command")
        if values:
            texts[key] = values * len(commands) if len(values) == 1 else values
    if given["input"] not in (None, "null", "/dev/null"):  # hyperfine's word for no input
        texts["input"] = [given["input"]] * len(commands)
    flags = {key: given[key] for key in ("shell", "show_output", "ignore_failure")}
    flags["copy"] = copies(given)
    labels, made = [], []
    for case in parameters.cases(lists + scans):
        for i in range(len(commands)):
            filled: dict[str, Any] = {
                key: parameters.fill(values[i], case) for key, values in texts.items()
            }
            if "input" in filled:
                filled["input"] = Path(filled["input"]).absolute()
            label = filled.pop("command_name", filled["command"])
            template = texts.get("command_name", commands)[i]
            values_of, label = {k: public(v) for k, v in case.items()}, public(label, case.values())
            unseen = [f"{k}={v}" for k, v in values_of.items() if f"{{{k}}}" not in template]
            labels.append(f"{label} [{', '.join(unseen)}]" if unseen else label)
            facts = {"parameters": values_of} if case else {}
            made.append(Recipe(**filled, **flags, facts=facts))
    return dict(zip(distinct(labels), made, strict=True))


def _split(joined: list[str] | None, flag: str) -> list[list[str]]:
    found: list[list[str]] = [
        json.loads(text) if text.startswith('["') else [] for text in joined or ()
    ]
    if any(len(words) != _WORDS[flag] for words in found):
        raise InputError(f"{flag} takes {_WORDS[flag]} separate words: see --help")
    return found
