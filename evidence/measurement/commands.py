"""Timing commands, end to end."""

import logging
import os
import re
import shlex
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from blake3 import blake3

from evidence.importers.harnesses import remedy_for
from evidence.ledger.write import environment
from evidence.measurement.launcher_client import Exit, Launch
from evidence.measurement.worker.first_call import FirstCall
from evidence.measurement.workload import Extra, Failure, Sample, Trial, Workload
from evidence.system import sensors
from evidence.system.hosts import HOST
from evidence.text.display import quantity
from evidence.text.job_log import inert
from evidence.text.redaction import MARK, Odds, public, redact
from evidence_verify.format.errors import EvidenceError, InputError
from evidence_verify.format.text import printable

if sys.platform == "win32":
    from evidence.measurement.job_launcher import JobLauncher as Launcher
else:
    from evidence.measurement.launcher_client import Launcher

_log = logging.getLogger("evidence")
_COLD_SECONDS = 0.05  # for a program and its libraries to be read from the disk
_KEPT_BYTES = 1 << 21
_PIPE_BYTES, _BYTE_SECONDS = 1 << 16, 20e-9  # what a pipe holds, and the cost of each byte beyond
_HARMLESS_SHARE = 0.01
_SHOWN_BYTES = 4000  # of each stream of a set-up that failed
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_UNCOUNTED = "this system does not count what a command uses"


def _shell_syntax(command: str) -> re.Match[str] | None:
    return HOST.shell_syntax.search(_QUOTED.sub("_", HOST.as_posix(command)))


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A command, and the untimed commands around it."""

    command: str
    setup: str | None = None
    prepare: str | None = None
    cleanup: str | None = None
    input: Path | None = None  # a file for the command's standard input
    shell: bool = False
    show_output: bool = False
    ignore_failure: bool = False
    folder: Path = field(default_factory=Path.cwd)
    tree: Path | None = None  # the checked-out revision that the folder is in
    environment: Mapping[str, str] = field(default_factory=dict)  # on top of ours
    facts: Mapping[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    copy: tuple[str, ...] = ()  # untracked files for each checkout

    @property
    def parameters(self) -> dict[str, str]:
        return dict(self.facts.get("parameters", {}))

    def key(self) -> dict[str, object]:
        """All that decides what is timed."""
        steps = ("command", "setup", "prepare", "cleanup", "input")
        return {k: getattr(self, k) for k in (*steps, "shell", "ignore_failure", "folder", "copy")}

    def words(self, command: str, *, hook: bool = False) -> list[str]:
        """A hook is not timed, so it gets a shell whenever it seems to need one."""
        if not command.strip():
            raise InputError("a command cannot be empty")
        syntax = _shell_syntax(command)
        if self.shell or (hook and syntax):
            return HOST.in_shell(command)
        try:
            words = shlex.split(HOST.as_posix(command))
        except ValueError as error:
            raise InputError(f"cannot split {command!r} into words: {error}") from None
        if syntax:
            other = "--input FILE or " if syntax[0] == "<" else ""
            raise InputError(
                f"{command!r} seems to need a shell, for its {syntax[0].strip(' ')!r}: add {other}"
                "--shell, or quote that if the program should get it as it is"
            )
        return words

    def with_any_shell(self) -> "Recipe":
        """For a command whose own time does not count, as a hook's does not."""
        return replace(self, shell=bool(_shell_syntax(self.command)))

    def program(self) -> str:
        """The command's first word, as well as that can be told without a shell."""
        try:
            words = shlex.split(HOST.as_posix(self.command))
        except ValueError:
            words = self.command.split()
        return next((word for word in words if not re.match(r"\w+=", word)), "")

    def find(self, program: str) -> str | None:
        return HOST.find(program, self.folder, self.environment.get("PATH"))

    def job(self, command: str, *, hook: bool = False) -> Launch:
        words = self.words(command, hook=hook)
        program, commit = self.find(words[0]), self.facts.get("revision")
        if program is None and (self.setup not in (None, command) or commit):
            where = f"in {commit:.12}" if commit else "after the set-up"
            raise Failure(f"there is no program {public(words[0])!r} {where}").at(commit)
        if program is None:
            raise InputError(
                f"there is no program {words[0]!r}: put each command in quotes with its arguments, "
                "and give --shell for a shell's builtin"
            )
        given = None if hook or self.input is None else str(self.input)
        if given and not (os.path.isfile(given) and os.access(given, os.R_OK)):
            raise InputError(f"--input needs a file that every run can read, and {given} is none")
        return Launch(
            program, words, str(self.folder), {**self.environment}, given, self.show_output
        )


class Launchers:
    """One for the timed commands, and one for the hooks, whose servers must outlive them."""

    def __init__(self) -> None:
        self._open: dict[str, Launcher] = {}

    def __getitem__(self, role: Literal["timed", "hooks"]) -> Launcher:
        if role in self._open and self._open[role].busy:  # an interrupt has left it mid-command
            self._open.pop(role).close()
        if role not in self._open:
            self._open[role] = Launcher(role)
        return self._open[role]

    def reaped(self) -> dict[int, float]:
        return {launcher.pid: launcher.reaped for launcher in self._open.values()}

    def abandon(self) -> None:
        """From another thread than the one that waits for a run."""
        for launcher in [*self._open.values()]:
            launcher.abandon()

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()


class _Printed:
    """A run's standard output, of which only the start and the end are kept."""

    def __init__(self, *, is_shown: bool) -> None:
        self.hash, self._is_shown, self._size = blake3(), is_shown, 0
        self._start, self._end = bytearray(), bytearray()

    def add(self, data: bytes) -> None:
        self.hash.update(data)
        self._size += len(data)
        (self._start if len(self._start) < _KEPT_BYTES else self._end).extend(data)
        del self._end[:-_KEPT_BYTES]
        if self._is_shown:
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()

    def ends(self) -> bytes:
        return bytes(self._start + self._end)

    @property
    def seconds(self) -> float:
        """A generous estimate of how long the run waited for us to read."""
        return max(self._size - _PIPE_BYTES, 0) * _BYTE_SECONDS


class Command(Workload):
    timer = "wall clock"
    path = "end to end"
    is_process = True
    prepare_option = "--prepare"
    memory = "resident"

    def __init__(self, recipe: Recipe) -> None:
        recipe.words(recipe.command)
        for hook in (recipe.setup, recipe.prepare, recipe.cleanup):
            if hook is not None:
                recipe.words(hook, hook=True)
        self.recipe, self.launchers = recipe, Launchers()
        self._runs: list[Exit] = []
        self._warmup, self._is_shared = 0, False
        self._cores: Sequence[int] | None = None  # for hooks, which a round's one core would slow

    def warm_up(self, times: int) -> None:
        self._cores = sensors.usable_cores()
        tree, program = self.recipe.tree, self.recipe.find(self.recipe.program())
        self._is_shared = bool(
            tree and program and not Path(program).resolve().is_relative_to(tree)
        )
        for _ in range(times):
            if self.first_call:
                self.sample()
            else:
                self._captured()
        self._runs, self._warmup = [], times

    def trial(self) -> Trial:
        sample, printed = self._captured()
        self._warmup += 1
        return Trial(sample, f"exit {self._runs.pop().code}, blake3:{printed.hash.hexdigest()}")

    def sample(self) -> Sample:
        """The first run shows what the command prints. It counts, unless reading that slowed it."""
        if not self.first_call:
            sample, printed = self._captured()
            if printed.seconds <= _HARMLESS_SHARE * sample.wall:
                return sample
            self._runs.pop()
            self._warmup += 1
        return self._sample([self])[0]

    def sample_with(self, others: Sequence[Workload]) -> list[Sample]:
        try:
            return self._sample([self, *(one for one in others if isinstance(one, Command))])
        except Failure as failure:
            raise Failure(
                f"{failure} under --together, where runs cannot share a port or a file"
            ).at(failure.commit) from None

    def hook(self, command: str | None) -> None:
        if command is not None:
            job = self.recipe.job(command, hook=True)
            self._check(command, *self.launchers["hooks"].run([job], self._cores), lenient=False)

    def build(self, setup: str) -> None:
        """Run a checkout's set-up. A failure shows its output, since the checkout will be gone."""
        with tempfile.TemporaryDirectory() as folder:
            kept = os.path.join(folder, "output"), os.path.join(folder, "errors")
            job = self.recipe.job(setup, hook=True)._replace(kept=kept)
            (ended,) = self.launchers["hooks"].run([job], self._cores)
            printed = "\n".join(end_of(Path(file), _SHOWN_BYTES).rstrip() for file in kept).strip()
        if ended.code and printed:
            lines = redact(printed, odds=Odds.LIKELY).expandtabs().splitlines()
            lines.insert(0, "The set-up failed, and its output ends with:")
            _log.warning("%s", inert("\n    ".join(map(printable, lines))))
        self._check(setup, ended, lenient=False)

    def threads(self) -> tuple[int, int | None]:
        return self.launchers["timed"].pid, None

    def absorb(self, copy: Workload) -> None:
        assert isinstance(copy, Command)
        self._runs += copy._runs
        self.left_running |= copy.left_running

    def keep(self, count: int) -> None:
        del self._runs[count:]

    def reaped(self) -> Mapping[int, float]:
        return self.launchers.reaped()

    def method(self) -> dict[str, Any]:
        recipe, warnings = self.recipe, list(self.recipe.warnings)
        if failed := [run.code for run in self._runs if run.code]:
            codes = ", ".join(map(str, sorted(set(failed))))
            warnings.append(
                f"{len(failed)} of {len(self._runs)} runs failed (exit code {codes}), "
                "and are timed because of --ignore-failure"
            )
        if self.left_running:
            bash = recipe.shell and "&>" in recipe.command
            warnings.append(
                f"{public(recipe.command)!r} left work still running in the background, which is "
                "not in its time; its process group was ended. "
                + ("To /bin/sh, &> may mean &" if bash else "Start a server with --setup")
            )
        if self._is_shared:
            warnings.append(
                f"the program {public(recipe.program())!r} lies outside the revision's worktree, "
                "so only the files that it reads or imports from there can differ"
            )
        if recipe.shell:
            warnings.append("the time includes starting a shell")
        steps = {step: getattr(recipe, step) for step in ("command", "setup", "prepare", "cleanup")}
        steps["input"] = recipe.input and environment.public_name(recipe.input)
        values = recipe.parameters.values()
        facts: dict[str, Any] = {step: public(text, values) for step, text in steps.items() if text}
        if hidden := [step for step, text in facts.items() if MARK in text]:
            warnings.append(f"secrets in the {' and the '.join(hidden)} are recorded as {MARK}")
        facts |= {"shell": True} if recipe.shell else {}
        facts |= {"copy": list(recipe.copy)} if recipe.copy else {}
        return facts | {"warmup": self._warmup, "warnings": warnings, **recipe.facts}

    def extras(self) -> dict[str, Extra]:
        if not all(run.peak for run in self._runs):  # as under Wine
            return dict.fromkeys(("user", "system", "memory"), Extra("", [], _UNCOUNTED))
        hidden = [run.launcher_peak for run in self._runs if run.peak <= run.launcher_peak]
        floor = quantity(float(max(hidden, default=0)), "B")
        why = f"peak memory is under {floor}, too little to tell from the process that starts it"
        return {
            "user": Extra("s", [run.user for run in self._runs]),
            "system": Extra("s", [run.system for run in self._runs]),
            "memory": Extra("B", [run.peak for run in self._runs], why if hidden else None),
        }

    def _captured(self) -> tuple[Sample, _Printed]:
        printed = _Printed(is_shown=self.recipe.show_output)
        (sample,) = self._sample([self], printed.add)
        if not self.first_call:
            if remedy := remedy_for(printed.ends()):
                raise InputError(
                    f"{public(self.recipe.command)!r} is a benchmark harness, which may run for "
                    f"the same time however slow the code is. {remedy}. If you do mean its whole "
                    f"process, give --shell and end the command with >{os.devnull}"
                )
            aside = sample.wall - sample.on("own") + printed.seconds
            self.first_call = FirstCall(sample.wall, aside, _COLD_SECONDS)
        return sample, printed

    def _sample(
        self, commands: Sequence["Command"], capture: Callable[[bytes], object] | None = None
    ) -> list[Sample]:
        for command in commands:
            command.hook(command.recipe.prepare)
        jobs = [command.recipe.job(command.recipe.command) for command in commands]
        ended = self.launchers["timed"].run(jobs, capture=capture)
        for command, run in zip(commands, ended, strict=True):
            command._check(command.recipe.command, run, lenient=command.recipe.ignore_failure)
            command._runs.append(run)
            command.left_running |= run.left_running
            command.hid_children |= run.ignores_children
        return [run.sample() for run in ended]

    def _check(self, command: str, ended: Exit, *, lenient: bool) -> None:
        commit = self.recipe.facts.get("revision")
        if ended.code < 0:
            raise Failure(f"{public(command)!r} was killed by signal {-ended.code}").at(commit)
        if ended.code and not lenient:
            raise Failure(f"{public(command)!r} failed with exit code {ended.code}").at(commit)


@contextmanager
def fixture(commands: Iterable[Command], twins: Iterable[Command] = ()) -> Iterator[None]:
    """Set each command up once, and clean up at the end. `twins` share another's set-up."""
    with ExitStack() as stack:
        launchers = stack.enter_context(closing(Launchers()))
        for twin in twins:
            twin.launchers = launchers
        for command in commands:
            command.launchers = launchers
            stack.callback(clean_up, command)
            set_up([command])
        yield


def set_up(commands: Sequence[Command]) -> None:
    """Run their set-ups at once. One that fails runs again alone: it may need a lock or port."""
    hooks = [(one, one.recipe.setup) for one in commands if one.recipe.setup is not None]
    try:
        if hooks[1:]:
            jobs = [one.recipe.job(setup, hook=True) for one, setup in hooks]
            ended = commands[0].launchers["hooks"].run(jobs)
            hooks = [hook for hook, run in zip(hooks, ended, strict=True) if run.code]
        for command, setup in hooks:
            if command.recipe.tree and not command.recipe.show_output:
                command.build(setup)
            else:
                command.hook(setup)
    except Failure as failure:
        failure.in_setup = True
        raise


def end_of(file: Path, size: int) -> str:
    """So many of its last bytes."""
    with file.open("rb") as stream:
        stream.seek(max(file.stat().st_size - size, 0))
        return stream.read().decode(errors="replace")


def clean_up(command: Command) -> None:
    command.launchers.close()  # first end whatever an interrupt has left running
    try:
        command.hook(command.recipe.cleanup)
    except EvidenceError as failure:
        _log.warning("warning: the clean-up did not finish: %s", printable(str(failure)))
