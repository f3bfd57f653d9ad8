import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest
import typer

from evidence.cli import app, guide
from evidence.measurement import options
from evidence.measurement.plan import Plan
from evidence.measurement.suites.request import Request
from tests.conftest import python

GROUP = typer.main.get_command(app)
EVERY = [[name] for name in GROUP.commands]
EVERY += [["witness", name] for name in GROUP.commands["witness"].commands]
# How each shell is asked to complete a line, once it has read the script in $1.
SHELLS = {
    "bash": (
        'source "$1"; COMP_WORDS=($2); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); '
        '_evidence_completion evidence; echo "${COMPREPLY[@]}"'
    ),
    "zsh": (
        'compdef() { :; }; _arguments() { echo "$@"; }; source "$1"; words=(${=2}); '
        "CURRENT=${#words}; _evidence_completion"
    ),
    "fish": "source $argv[2]; complete --do-complete $argv[3]",
}


@pytest.mark.parametrize("columns", ["50", "80"])
def test_every_command_is_listed_under_its_job_and_in_full(cli, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", columns)
    out = cli("--help").out
    assert "\nMeasure:\n  run " in out
    listed = " ".join((out + cli("witness", "--help").out).split())
    for *_, name in EVERY:
        assert f" {name} {guide.COMMANDS[name][0]}" in listed
    assert set(guide.COMMANDS) == {words[-1] for words in EVERY}


@pytest.mark.parametrize("words", EVERY, ids=" ".join)
def test_each_command_has_examples_that_parse(cli, words):
    out = cli(*words, "--help").out
    examples = re.findall(r"^ +evidence (.*)", re.split(r"Examples?:", out)[1], re.M)
    assert examples
    for example in map(shlex.split, examples):
        assert example[: len(words)] == words
        command = GROUP
        while hasattr(command, "commands"):
            command = command.commands[example.pop(0)]
        command.make_context(command.name, example)  # wrong usage raises


def test_each_option_of_a_plan_is_in_a_group():
    groups = options.Sampling, options.Guards, options.Pairing, options.Size, options.Rate
    declared = {name for group in groups for name in group.__annotations__}
    assert "check" in options.Functions.__annotations__  # commands have no such option
    ours = {"default_time", "among", "confidence", "times_only"}
    assert declared | {"check"} == {one.name for one in fields(Plan)} - ours


def test_the_defaults_that_help_states_are_the_real_ones():
    real = {one.name: one.default for one in (*fields(Plan), *fields(Request))}
    real["min_time"] = Plan(default_time=1).first_look
    stated = {
        name: option.value(found[1], name)
        for name, option in options.flags_of(options.BisectOptions).items()
        if (found := re.search(r"Default: ([\d.]+[%s]|own)", option.help))
    }
    assert len(stated) == 6 and stated.items() <= real.items()


@pytest.mark.parametrize("flag", ["--help", "--version"])
def test_help_loads_no_large_library(flag):
    blocked = "import sys; sys.modules.update(dict.fromkeys('rich numpy pydantic jinja2'.split()))"
    done = python(f"{blocked}\nimport evidence.cli\nevidence.cli.main()", flag)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("shell", SHELLS)
def test_a_real_shell_completes_commands_and_options(shell, monkeypatch):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("HOME", os.getcwd())

    def run(script, *arguments):
        command = [shell, "-c", script, *(["-", *arguments] if arguments else [])]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    Path("script").write_text(run("evidence --show-completion; true"))
    for line, wanted in (("evidence comp", "compare"), ("evidence run --max-l", "--max-load")):
        assert wanted in run(SHELLS[shell], "./script", line)
