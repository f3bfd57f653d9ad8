"""`evidence init` and `evidence doctor`."""

from typing import Annotated

import typer

from evidence.cli.options import JsonOption, finish


def init(
    ci: Annotated[
        str | None,
        typer.Option(
            "--ci", metavar="[github|gitlab]", help="Have CI judge each change. Default: origin's."
        ),
    ] = None,
    no_try: Annotated[
        bool, typer.Option("--no-try", help="Do not try CI's steps in a clean checkout first.")
    ] = False,
    pre_commit: Annotated[
        bool, typer.Option("--pre-commit", help="Add a hook that runs `evidence check`.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Set a project up: its settings, and on request CI workflows and a pre-commit hook.

    A file that is there already is left as it is. --ci installs the project in a temporary
    checkout and runs its benchmarks once, and exits 1 if that fails.
    """
    from evidence.exchange.scaffold import files, workflows

    system = None if ci is None else workflows.system_named(ci)
    finish(files.set_up(ci=system, pre_commit=pre_commit, tries=not no_try), as_json)


def doctor(as_json: JsonOption = False) -> None:
    """Say what this machine can observe, how noisy it is, and what to change."""
    from evidence.measurement.doctor import examine

    finish(examine(), as_json)
