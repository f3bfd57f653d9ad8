"""The timing commands' flags, made from the groups of options. Most are hyperfine's."""

import inspect
from collections.abc import Callable
from functools import wraps
from itertools import pairwise
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from evidence.measurement.options import flags_of

Command = Callable[..., None]
Name = Annotated[
    str | None, typer.Option("--name", metavar="N", help="Keep the result under this name.")
]
Pytest = Annotated[
    str | None,
    typer.Option("--pytest", metavar="'ARGS'", help="Time this pytest suite, and no command."),
]
Asv = Annotated[
    str | None,
    typer.Option("--asv", metavar="[CONF]", help="Time this ASV suite, and no command."),
]
Harness = Annotated[
    str | None,
    typer.Option("--suite", metavar="'CMD'", help="Take the times that this harness reports."),
]
Lists = Annotated[
    list[tuple[str, str]] | None,
    typer.Option("-L", "--parameter-list", metavar="VAR A,B", help="Put each value for {VAR}."),
]
Scans = Annotated[
    list[tuple[str, str, str]] | None,
    typer.Option("-P", "--parameter-scan", metavar="VAR MIN MAX", help="The same, for a range."),
]
Step = Annotated[
    str | None,
    typer.Option("-D", "--parameter-step-size", metavar="STEP", help="Of a scan. Default: 1."),
]


class BareFlags(TyperCommand):
    """Gives a bare --asv or --ci the value "". Unlike click, typer has no optional values."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        filled = [
            f"{word}=" if word in ("--asv", "--ci") and following.startswith("-") else word
            for word, following in pairwise([*args, "-"])
        ]
        return super().parse_args(ctx, filled)


def with_flags(*groups: type) -> Callable[[Command], Command]:
    """The command's `**options` become flags. It gets those that were given, as Python values."""
    flags = flags_of(*groups)

    def decorate(command: Command) -> Command:
        @wraps(command)
        def parsed(no_shell: bool, **given: Any) -> None:
            for name, option in flags.items():
                if (value := given.pop(name)) is not None:
                    given[name] = option.value(value, option.flags[-1])
            command(**given)

        *own, _ = inspect.signature(command).parameters.values()
        for name, one in flags.items():
            flag = typer.Option(*one.flags, metavar=one.metavar, help=one.help)
            own.append(_parameter(name, one.parsed, flag))
        # hyperfine's "no shell" is our default.
        own.append(_parameter("no_shell", bool, typer.Option("-N", hidden=True)))
        parsed.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
        return parsed

    return decorate


def _parameter(name: str, parsed: Any, flag: object) -> inspect.Parameter:
    hint = Annotated[parsed | None, flag]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint)
