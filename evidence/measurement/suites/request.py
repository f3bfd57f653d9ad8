"""Which suite is to be compared, and how its revisions are built."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self, get_args

from evidence.ledger.write import numbers
from evidence.measurement.commands import Recipe
from evidence.measurement.revisions import working_tree
from evidence.measurement.revisions.builds import Builds
from evidence.system.hosts import HOST
from evidence.text.redaction import public
from evidence_verify.format.errors import InputError

Kind = Literal["pytest", "asv", "suite"]  # as its flag is called
Given = str | os.PathLike[str] | Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Request:
    kind: Kind
    arguments: Sequence[str]  # pytest's; or the one that is ASV's config, or the command
    bench: str | None = None  # a pattern for ASV's names
    python: str | None = None
    setup: str | None = None
    cleanup: str | None = None
    timeout: float = 60.0  # for any one step of a benchmark
    has_own_timeout: bool = False  # the user gave it
    allow_changed: bool = False
    compares_changed: bool = False
    only: str | None = None  # the one benchmark to run
    show_output: bool = False
    copy: tuple[str, ...] = ()  # as in a command's Recipe

    @classmethod
    def of(cls, kind: Kind, given: Given, options: Mapping[str, Any]) -> Self:
        """From `checked` options."""
        names = ("timeout", "allow_changed", "show_output", "bench")
        chosen = {name: options[name] for name in names if name in options}
        for hook in ("setup", "cleanup"):
            chosen[hook], *more = numbers.several(options.get(hook) or None)
            if more:
                raise InputError(f"give --{hook} once: it runs in every checkout")
        if "python" in options:
            if kind == "suite":
                raise InputError("--python goes with --pytest or --asv: name it in the command")
            chosen["python"] = os.fspath(options["python"])
        if "bench" in options:
            _check_pattern(kind, options["bench"])
        return cls(
            kind=kind,
            arguments=_words(kind, given),
            copy=working_tree.to_copy(options.get("copy", ())),
            has_own_timeout="timeout" in options,
            **chosen,
        )

    def key(self) -> dict[str, object]:
        """All that decides what is timed."""
        names = ["arguments", "python", "setup", "cleanup", "timeout", "only", "copy"]
        if self.kind != "pytest":
            names += ["kind", "bench"]
        return {name: getattr(self, name) for name in names} | {"folder": Path.cwd()}

    def described(self) -> str:
        """What tells it from a project's other suites, in the ledger."""
        return public(shlex.join(filter(None, [self.kind, *self.arguments, self.bench])))

    def builds(self, left_out: Sequence[str] = ()) -> Builds:
        hooks: dict[str, Any] = {name: getattr(self, name) for name in ("setup", "cleanup", "copy")}
        command = self.arguments[0] if self.kind == "suite" else self.kind
        recipe = Recipe(command=command, show_output=self.show_output, **hooks)
        return Builds(recipe.with_any_shell(), left_out)


def named(**given: Given | None) -> tuple[Kind, Given] | None:
    """The suite that a call has named, by one of the keywords that are kinds."""
    found = [(kind, one) for kind in get_args(Kind) if (one := given[kind]) is not None]
    if found[1:]:
        raise InputError(f"give --{found[0][0]} or --{found[1][0]}, and not both")
    return found[0] if found else None


def _words(kind: Kind, given: Given) -> list[str]:
    """pytest's arguments in one string are split as a shell would."""
    if kind != "pytest":
        if not isinstance(given, str | os.PathLike):
            raise InputError(f"--{kind} takes one string, not {given!r:.60}")
        return [os.fspath(given)]
    if not isinstance(given, str):
        return [os.fspath(given)] if isinstance(given, os.PathLike) else list(given)
    try:
        return shlex.split(HOST.as_posix(given))
    except ValueError as error:
        raise InputError(f"cannot split --pytest {given!r} into words: {error}") from None


def _check_pattern(kind: Kind, pattern: str) -> None:
    if kind != "asv":
        raise InputError(f"--bench goes with --asv: select benchmarks within --{kind}'s string")
    try:
        re.compile(pattern)
    except re.error as error:
        raise InputError(f"--bench {pattern!r} is no regular expression: {error}") from None
