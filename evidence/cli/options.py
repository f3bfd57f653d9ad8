"""Options that several commands share, and the one way in which a command ends."""

import inspect
import json
from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from evidence.text.job_log import inert_json

if TYPE_CHECKING:
    from evidence.text.answers import Answer
    from evidence_verify import Audit

LedgerOption = Annotated[
    Path | None,
    typer.Option(
        "--ledger",
        metavar="DIR",
        help="The ledger. Default: $EVIDENCE_LEDGER, the project's setting, or ./ledger.",
    ),
]
ConfigsOption = Annotated[
    list[Path] | None,
    typer.Option("--config", metavar="FILE", help="A frozen config to check too. Repeatable."),
]
DocsOption = Annotated[
    list[Path] | None,
    typer.Option("--doc", metavar="FILE", help="A rendered document to check too. Repeatable."),
]
TrustOption = Annotated[
    Path | None,
    typer.Option("--trust", metavar="ALLOWED_SIGNERS", help="Who may have signed the head."),
]
StrictOption = Annotated[
    bool | None,
    typer.Option(
        "--strict/--no-strict",
        help="Also fail on stale or refused citations, and on results typed in prose. "
        "Default: the project's setting.",
        show_default=False,
    ),
]
SourceOption = Annotated[
    str | None,
    typer.Option("--ledger", metavar="DIR", help="The ledger: a folder, a .zip or a URL."),
]
SchedulerOption = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Use this Dask cluster.")
]
# How to read another tool's results.
FormatOption = Annotated[
    str | None, typer.Option("--format", metavar="NAME", help="Default: told from the content.")
]
EncodingOption = Annotated[
    str | None, typer.Option("--encoding", metavar="NAME", help="If results are not in UTF-8.")
]
ValueOption = Annotated[
    str | None, typer.Option("--value", metavar="COLUMN", help="In a plain table: the samples.")
]
ByOption = Annotated[
    list[str] | None, typer.Option("--by", metavar="COLUMN", help="What groups them. Repeatable.")
]
UnitOption = Annotated[
    str | None, typer.Option("--unit", metavar="U", help="Theirs, if the file does not say.")
]
DecimalOption = Annotated[
    str | None, typer.Option("--decimal", metavar=".|,", help="The decimal mark, if it is unclear.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
_VERBOSE = ContextVar("verbose", default=False)


def with_verbose(command: Callable[..., Any], *, is_listed: bool) -> Callable[..., Any]:
    """Every command takes --verbose. Its help lists that only where it can add something."""

    @wraps(command)
    def run(verbose: bool, **options: object) -> Any:
        _VERBOSE.set(verbose)
        return command(**options)

    words = "Also print what is ordinary, such as each check that held."
    hint = Annotated[bool, typer.Option("-v", "--verbose", help=words, hidden=not is_listed)]
    flag = inspect.Parameter(
        "verbose", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=hint
    )
    own = inspect.signature(command).parameters.values()
    run.__signature__ = inspect.Signature([*own, flag])  # type: ignore[attr-defined]
    return run


def is_verbose() -> bool:
    return _VERBOSE.get()


def print_json(report: object) -> None:
    print(inert_json(json.dumps(report, indent=2)))


def finish(result: "Answer | Audit", as_json: bool, **more: object) -> NoReturn:
    """Print a result, and exit with its code.

    The JSON gains the keys of `more`. A `root` among them is also the text's last line.
    """
    if as_json:
        print_json(result.to_json() | more)
    else:
        print(result.text(verbose=is_verbose()))
        if root := more.get("root"):
            print(f"root {root}")
    raise typer.Exit(result.exit_code)
