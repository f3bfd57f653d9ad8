"""The command line. A command parses, calls and prints; it imports what it needs when it runs."""

import logging
import os
import signal
import sys
from typing import Annotated

import typer

from evidence.cli import (
    auditing,
    bisecting,
    changing,
    history,
    importing,
    measuring,
    publishing,
    qualifying,
    recovering,
    reviewing,
    starting,
    suites,
    syncing,
    viewing,
    witnessing,
)
from evidence.cli.timing_options import TimingCommand
from evidence_verify.format.errors import EvidenceError, InputError
from evidence_verify.format.text import prepare_output, printable

app = typer.Typer(
    name="evidence",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(starting.init)
app.command()(auditing.verify)
app.command()(auditing.check)
app.command()(viewing.show)
app.command()(viewing.log)
app.command()(viewing.diff)
app.command(cls=history.TrendCommand)(history.trend)
app.command(cls=TimingCommand)(measuring.run)
app.command(cls=TimingCommand)(measuring.compare)
app.command(cls=TimingCommand)(bisecting.bisect)
app.command()(suites.comment)
app.command()(measuring.judge)
app.command("import")(importing.import_)
app.command()(changing.freeze)
app.command()(changing.discard)
app.command()(history.rename)
app.command()(history.retire)
app.command()(publishing.note)
app.command()(publishing.render)
app.command()(publishing.report)
app.command()(publishing.export)
app.command()(publishing.merge)
app.command()(syncing.pull)
app.command()(syncing.push)
app.command()(publishing.sign)
app.command()(reviewing.bundle)
app.command()(reviewing.reproduce)
app.command()(recovering.repair)
app.command()(recovering.extract)
app.command()(qualifying.qualify)
app.command()(qualifying.doctor)
app.add_typer(witnessing.app, name="witness")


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

    Exit 0: it holds. 1: the evidence does not hold. 2: wrong usage, or input that cannot be judged.
    3: a gate refused. 4: a gate could not decide.
    """


def main() -> None:
    """The one place where errors become exit codes."""
    prepare_output(sys.stdout)
    prepare_output(sys.stderr)
    logging.basicConfig(format="%(message)s")
    # So that a cancelled job still cleans up, records the failure and seals.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        for argument in sys.argv[1:]:
            if any("\ud800" <= character <= "\udfff" for character in argument):
                raise InputError(f"the argument {argument!r} is not valid UTF-8")
        app(prog_name="evidence")
    except EvidenceError as error:
        said = "; ".join([str(error), *getattr(error, "__notes__", ())])
        print(f"error: {printable(said)}", file=sys.stderr)
        sys.exit(error.exit_code)
    except Exception as error:
        if os.environ.get("EVIDENCE_TRACEBACK"):
            raise
        if isinstance(error, OSError) and error.filename:  # such as a name that is too long
            print(printable(f"error: {error.filename}: {error.strerror}"), file=sys.stderr)
            sys.exit(2)
        hint = "this is a bug in evidence; set EVIDENCE_TRACEBACK=1 to see where"
        print(f"error: {printable(repr(error))}: {hint}", file=sys.stderr)
        sys.exit(2)
