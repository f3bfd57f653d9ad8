"""Where the ledger is when nobody says."""

import os
import tomllib
from pathlib import Path
from typing import Any

from evidence_verify.errors import InputError
from evidence_verify.store import locate, storage_errors

StrPath = str | os.PathLike[str]


def ledger_path(given: StrPath | None = None, start: Path | None = None) -> Path:
    """`given`, else $EVIDENCE_LEDGER, else the nearest project's setting, else `ledger`."""
    if given is not None:
        if not isinstance(given, str | os.PathLike) or given == "":
            raise InputError(f"{given!r:.60} is not the path of a ledger")
        return Path(given)
    if variable := os.environ.get("EVIDENCE_LEDGER"):
        return Path(variable)
    here = start or Path.cwd()
    for folder in (here, *here.parents):
        for file in (folder / "pyproject.toml", folder / "evidence.toml"):
            if (table := _table(file)) is not None:
                ledger = table.get("ledger", "ledger") if isinstance(table, dict) else None
                if not isinstance(ledger, str):
                    raise InputError(f"{file}: the setting 'ledger' must be a path in quotes")
                return Path(ledger) if folder == here else folder / ledger
        if (folder / ".git").exists():
            break
    return Path("ledger")


def existing_ledger(given: StrPath | None) -> Path:
    """For commands that add to a ledger, and for which a new one could only be a mistake."""
    return locate(ledger_path(given))[0].path


def has_unsealed(ledger: Path) -> bool:
    return any(ledger.glob(".work/journals/*.journal"))


def scratch_path(ledger: Path) -> Path:
    """Where unnamed runs go. Git ignores it, and no audit of the ledger reads it."""
    return ledger / ".work" / "scratch"


def _table(file: Path) -> Any:
    with storage_errors("read", file):
        if not file.is_file():
            return None
        try:
            document = tomllib.loads(file.read_text("utf-8-sig"))
        except ValueError as error:
            raise InputError(f"{file} is not valid TOML: {error}") from None
    tool = document.get("tool")
    default = document if file.name == "evidence.toml" else None
    return tool.get("evidence", default) if isinstance(tool, dict) else default
