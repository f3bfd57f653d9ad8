"""`evidence init` and `evidence doctor`."""

from typing import Annotated

import typer

from evidence.cli.options import JsonOption, finish


def init(
    ci: Annotated[
        bool, typer.Option("--ci", help="Add GitHub workflows that judge each pull request.")
    ] = False,
    pre_commit: Annotated[
        bool, typer.Option("--pre-commit", help="Add a hook that runs `evidence check`.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Set a project up: its settings, and on request CI workflows and a pre-commit hook.

    A file that is there already is left as it is.
    """
    from evidence.exchange import scaffold

    finish(scaffold.set_up(ci=ci, pre_commit=pre_commit), as_json)


def doctor(as_json: JsonOption = False) -> None:
    """Say what this machine can observe, how noisy it is, and what to change."""
    from evidence.measurement.doctor import examine

    finish(examine(), as_json)
