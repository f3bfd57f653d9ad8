"""The command line. A command parses, calls and prints; it imports what it needs when it runs."""

import logging
import os
import signal
import sys
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from copy import copy
from functools import wraps
from importlib import import_module
from itertools import takewhile
from typing import Annotated, Any, NoReturn

import typer

from evidence.cli import audits, guide, history, witnesses
from evidence.cli.options import print_json, with_verbose
from evidence.cli.timing_options import BareFlags
from evidence.system import settings, waiting
from evidence.text.job_log import Inert
from evidence_verify.format.errors import EvidenceError, InputError
from evidence_verify.format.text import prepare_output, printable
from evidence_verify.report.layout import folded


def _guarded(command: Callable[..., Any]) -> Callable[..., Any]:
    """A mistake in the settings stops a command before it does anything, but not its --help."""

    @wraps(command)
    def run(**options: object) -> Any:
        settings.refuse_mistakes()
        return command(**options)

    # These two report the mistake in the shape of an audit.
    return command if command in (audits.verify, audits.check) else run


app = typer.Typer(
    name="evidence",
    no_args_is_help=True,
    cls=guide.ByJob,
    epilog=(
        "`evidence COMMAND --help` has each command's options, and an example.\n\n"
        "Exit 0: success. 1: a number does not follow from its samples, or a timed command failed. "
        "2: wrong usage, or input that cannot be read. 3: a gate failed, as for a regression. "
        "4: a gate could not decide."
    ),
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_PARSERS = {
    "trend": history.TrendCommand,
    **dict.fromkeys(("run", "compare", "bisect", "init"), BareFlags),
}
_WITH_ASIDES = ("run", "compare", "show", "diff", "freeze", "verify", "check")
# The functions that are commands, by module. `guide` gives each its job and its examples.
_COMMANDS = {
    "audits": ("verify", "check", "reproduce"),
    "bisection": ("bisect",),
    "citations": ("render", "freeze", "bundle"),
    "corrections": ("discard", "rename", "retire", "repair", "extract"),
    "history": ("trend",),
    "imports": ("import_",),
    "measurements": ("run", "compare", "judge"),
    "qualification": ("qualify",),
    "referee": ("referee",),
    "remotes": ("pull", "push", "merge"),
    "reports": ("report", "note", "export", "sign", "attest"),
    "setup": ("init", "doctor"),
    "suites": ("comment",),
    "views": ("show", "diff", "log"),
}
for _module, _functions in _COMMANDS.items():
    for _function in _functions:
        _command = getattr(import_module(f"evidence.cli.{_module}"), _function)
        _name = _function.rstrip("_")
        _command = with_verbose(_guarded(_command), is_listed=_name in _WITH_ASIDES)
        app.command(cls=_PARSERS.get(_name), **guide.help_of(_name))(_command)
for _one in witnesses.app.registered_commands:
    _one.callback = _one.callback and with_verbose(_one.callback, is_listed=True)
app.add_typer(witnesses.app, **guide.help_of("witness"))


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"evidence {version('evidence-ledger')}")
        raise typer.Exit


@app.callback()
def _evidence(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Benchmark numbers that a stranger can recompute.

    Every sample is kept in a ledger, which is a folder that only ever gains files. To try it:

    \b
      evidence run 'sleep 0.1' --name nap
      evidence show
    """


def main() -> None:
    prepare_output(sys.stdout)
    prepare_output(sys.stderr)
    name = "".join(sys.argv[1:2])
    tells_its_own = name == "qualify" or "--show-output" in sys.argv
    with (
        waiting.shown(printable(name), None if tells_its_own else sys.stderr),
        redirect_stdout(Inert(sys.stdout, waiting.end)),
        redirect_stderr(Inert(sys.stderr, waiting.clear)),
    ):
        _run()


def _only(names: list[str]) -> typer.Typer:
    """typer builds every command's options before it runs one, which outlasts many a command."""
    if not (wanted := [one for one in app.registered_commands if one.name in names]):
        return app
    narrowed = copy(app)
    narrowed.registered_commands, narrowed.registered_groups = wanted, []
    return narrowed


class _Folding(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        lines = super().format(record).split("\n")
        return "\n".join(part for line in lines for part in folded(line))


def _run() -> None:
    """The one place where errors become exit codes."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Folding())
    logging.basicConfig(handlers=[handler])
    # So that a cancelled job still cleans up, records the failure and seals.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # no nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        for argument in sys.argv[1:]:
            if any("\ud800" <= character <= "\udfff" for character in argument):
                raise InputError(f"the argument {argument!r} is not valid UTF-8")
        _only(sys.argv[1:2])(prog_name="evidence")
    except SystemExit as stop:
        # typer has printed a usage error. Where its class lives differs between typer's releases.
        if usage := getattr(stop.__context__, "format_message", None):
            _tell_programs("usage", usage(), 2)
        raise
    except EvidenceError as error:
        said = "; ".join([str(error), *getattr(error, "__notes__", ())])
        _fail(error.code, said, error.exit_code)
    except Exception as error:
        if os.environ.get("EVIDENCE_TRACEBACK"):
            raise
        if isinstance(error, OSError) and error.filename:  # such as a name that is too long
            _fail("storage", f"{error.filename}: {error.strerror}", 2)
        hint = "this is a bug in evidence; set EVIDENCE_TRACEBACK=1 to see where"
        _fail("bug", f"{error!r}: {hint}", 2)


def _fail(code: str, said: str, exit_code: int) -> NoReturn:
    print(*folded(f"error: {printable(said)}"), sep="\n", file=sys.stderr)
    _tell_programs(code, said, exit_code)
    sys.exit(exit_code)


def _tell_programs(code: str, said: str, exit_code: int) -> None:
    """The arguments may not have been parsed. Those after `--` are not options."""
    if "--json" in takewhile(lambda argument: argument != "--", sys.argv[1:]):
        print_json({"error": code, "answer": said, "exit_code": exit_code})
