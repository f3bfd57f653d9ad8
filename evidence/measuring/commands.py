"""Timing commands, end to end."""

import logging
import marshal
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from evidence.measuring.workload import Extra, Failure, Workload
from evidence.text.display import quantity
from evidence_verify.format.errors import EvidenceError, InputError
from evidence_verify.format.text import printable

_log = logging.getLogger("evidence")
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_SHELL_SYNTAX = re.compile(r"[|&;<>`$*\n]|^\s*\w+=|(?<!\S)~")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A command, and the untimed commands around it."""

    command: str
    setup: str | None = None
    prepare: str | None = None
    cleanup: str | None = None
    shell: bool = False
    show_output: bool = False
    ignore_failure: bool = False
    folder: Path = field(default_factory=Path.cwd)
    facts: Mapping[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()

    def words(self, command: str) -> list[str]:
        if not command.strip():
            raise InputError("a command cannot be empty")
        if self.shell:
            return ["/bin/sh", "-c", command]
        try:
            words = shlex.split(command)
        except ValueError as error:
            raise InputError(f"cannot split {command!r} into words: {error}") from None
        if found := _SHELL_SYNTAX.search(_QUOTED.sub("_", command)):
            raise InputError(
                f"{command!r} seems to need a shell, for its {found[0].strip(' ')!r}: add --shell, "
                "or quote that if the program should get it as it is"
            )
        return words


class Ended(NamedTuple):
    code: int  # negative: killed by that signal
    seconds: float
    user: float
    system: float
    peak: int
    launcher_peak: int


class Launcher:
    def __init__(self) -> None:
        if os.name != "posix":
            raise InputError("timing commands needs a POSIX system")
        (their_in, our_out), (our_in, their_out) = os.pipe(), os.pipe()
        script = Path(__file__).with_name("launcher.py")
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", script, str(their_in), str(their_out)],
            pass_fds=(their_in, their_out),
        )
        os.close(their_in)
        os.close(their_out)
        self._requests, self._replies = os.fdopen(our_out, "wb", 0), os.fdopen(our_in, "rb")
        self._requests.write(marshal.dumps(dict(os.environ)))
        self._busy = False

    def run(self, recipe: Recipe, command: str) -> Ended:
        words = recipe.words(command)
        # Found here, so that the search of PATH is not part of the time.
        program = shutil.which(recipe.folder / words[0] if "/" in words[0] else words[0])
        if program is None and (recipe.setup not in (None, command) or "revision" in recipe.facts):
            commit = recipe.facts.get("revision")
            where = f"in {commit:.12}" if commit else "after the set-up"
            raise Failure(f"there is no program {public(words[0])!r} {where}")
        if program is None:
            raise InputError(
                f"there is no program {words[0]!r}: put each command in quotes with its arguments, "
                "and give --shell for a shell's builtin"
            )
        if hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(self._process.pid, os.sched_getaffinity(0))
        self._busy = True
        try:
            request = (os.path.abspath(program), words, str(recipe.folder), recipe.show_output)
            self._requests.write(marshal.dumps(request))
            reply = marshal.load(self._replies)
        except (EOFError, BrokenPipeError):
            raise Failure(f"the process that started {public(command)!r} was killed") from None
        self._busy = False
        if isinstance(reply, str):
            raise InputError(f"cannot start {words[0]!r}: {reply}")
        return Ended(*reply)

    def close(self) -> None:
        if self._busy:  # interrupted: leave nothing running
            with suppress(psutil.Error):
                for process in psutil.Process(self._process.pid).children(recursive=True):
                    with suppress(psutil.Error):
                        process.kill()
        self._requests.close()
        self._replies.close()
        self._process.wait()


class Command(Workload):
    timer = "wall clock"
    path = "end to end"

    def __init__(self, recipe: Recipe) -> None:
        for command in (recipe.command, recipe.setup, recipe.prepare, recipe.cleanup):
            if command is not None:
                recipe.words(command)
        self.recipe = recipe
        self.launcher: Launcher | None = None
        self._runs: list[Ended] = []
        self._warmup = 0

    def warm_up(self, times: int, like: Workload | None) -> None:
        for _ in range(times):
            self.sample()
        self._runs, self._warmup = [], times

    def sample(self) -> float:
        self.run(self.recipe.prepare)
        ended = self.run(self.recipe.command, lenient=self.recipe.ignore_failure)
        assert ended
        self._runs.append(ended)
        return ended.seconds

    def run(self, command: str | None, *, lenient: bool = False) -> Ended | None:
        if command is None:
            return None
        assert self.launcher
        ended = self.launcher.run(self.recipe, command)
        if ended.code < 0:
            raise Failure(f"{public(command)!r} was killed by signal {-ended.code}")
        if ended.code and not lenient:
            raise Failure(f"{public(command)!r} failed with exit code {ended.code}")
        return ended

    def method(self) -> dict[str, Any]:
        recipe, warnings = self.recipe, list(self.recipe.warnings)
        if failed := [run.code for run in self._runs if run.code]:
            codes = ", ".join(map(str, sorted(set(failed))))
            warnings.append(
                f"{len(failed)} of {len(self._runs)} runs failed (exit code {codes}), "
                "and are timed because of --ignore-failure"
            )
        if recipe.shell:
            warnings.append("the time includes starting a shell")
        steps = {step: getattr(recipe, step) for step in ("command", "setup", "prepare", "cleanup")}
        facts: dict[str, Any] = {step: public(text) for step, text in steps.items() if text}
        return facts | {"warmup": self._warmup, "warnings": warnings, **recipe.facts}

    def extras(self) -> dict[str, Extra]:
        hidden = [run.launcher_peak for run in self._runs if run.peak <= run.launcher_peak]
        floor = quantity(float(max(hidden, default=0)), "B")
        why = f"peak memory is under {floor}, too little to tell from the process that starts it"
        return {
            "user": Extra("s", [run.user for run in self._runs]),
            "system": Extra("s", [run.system for run in self._runs]),
            "memory": Extra("B", [run.peak for run in self._runs], why if hidden else None),
        }


def side_by_side(recipes: Iterable[Recipe]) -> list[Recipe]:
    """In a comparison all set-ups run first, so a later one may undo an earlier."""
    given, setups = list(recipes), dict[tuple[str | None, ...], str | None]()
    for recipe in given:
        if (
            setups.setdefault((recipe.prepare, *recipe.command.split()), recipe.setup)
            != recipe.setup
        ):
            raise InputError(
                f"{recipe.command!r} has two set-ups, and would be timed twice after the last: "
                "build into separate files, or use --prepare or --rev"
            )
    warning = "the set-ups differ, and all ran before any timing: none may undo another"
    return [replace(r, warnings=(warning,) * (len(set(setups.values())) > 1)) for r in given]


@contextmanager
def fixture(commands: Iterable[Command], twins: Iterable[Command] = ()) -> Iterator[None]:
    """Set each command up once, and clean up at the end. `twins` share another's set-up."""
    with ExitStack() as stack:
        launcher = stack.enter_context(closing(Launcher()))
        for twin in twins:
            twin.launcher = launcher
        for command in commands:
            command.launcher = launcher
            stack.callback(_clean_up, command)
            command.run(command.recipe.setup)
        yield


def _clean_up(command: Command) -> None:
    if command.recipe.cleanup is None:
        return
    # In a launcher of its own: an interrupt may have left the first one mid-command.
    assert command.launcher
    command.launcher.close()
    with closing(Launcher()) as command.launcher:
        try:
            command.run(command.recipe.cleanup)
        except EvidenceError as failure:
            _log.warning("warning: the clean-up did not finish: %s", printable(str(failure)))


def public(command: str) -> str:
    """A command as the ledger keeps it: without the home path."""
    home = str(Path.home()).rstrip("/")
    return re.sub(rf"(?<![\w/.-]){re.escape(home)}(?![\w.-])", "~", command) if home else command
