"""A project's settings, and where its ledger is when nobody says."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evidence.system import limits, structured
from evidence_verify.format.errors import InputError
from evidence_verify.format.store import locate, storage_errors

StrPath = str | os.PathLike[str]
_KEYS = ("ledger", "configs", "docs", "trust", "strict", "branch", "remote")


@dataclass(frozen=True)
class Settings:
    """Paths in it are relative to its file."""

    file: Path = Path("evidence.toml")
    table: dict[str, Any] = field(default_factory=dict)

    def text(self, key: str, what: str = "a name") -> str | None:
        value = self.table.get(key)
        if value is not None and not _is_text(value):
            raise InputError(f"{self.file}: the setting {key!r} must be {what} in quotes")
        return value

    def flag(self, key: str) -> bool:
        if not isinstance(value := self.table.get(key, False), bool):
            raise InputError(f"{self.file}: the setting {key!r} is true or false, without quotes")
        return value

    def path(self, key: str) -> Path | None:
        value = self.text(key, "a path")
        return None if value is None else self.file.parent / value

    @property
    def ledger(self) -> Path:
        return self.path("ledger") or self.file.parent / "ledger"

    def patterns(self, key: str) -> list[str]:
        """A typo in a key would leave files unchecked, so the keys are held to here."""
        if unknown := self.table.keys() - set(_KEYS):
            known = ", ".join(_KEYS)
            raise InputError(
                f"{self.file}: there is no setting {min(unknown)!r}; there are {known}"
            )
        value = self.table.get(key, [])
        found = [value] if isinstance(value, str) else value
        if not isinstance(found, list) or not all(map(_is_text, found)):
            raise InputError(f"{self.file}: the setting {key!r} must be a list of paths in quotes")
        return found


def find(start: Path | None = None, read: Callable[[Path], bytes | None] | None = None) -> Settings:
    """The nearest ones, up to the top of the git work tree. `read` may look in another revision."""
    here = start or Path.cwd()
    for folder in (here, *here.parents):
        for name in ("pyproject.toml", "evidence.toml"):
            file = Path(name) if folder == here else folder / name
            data = (read or read_if_present)(folder / name)
            if data is not None and (table := _table(file, data)) is not None:
                return Settings(file, table)
        if (folder / ".git").exists():
            break
    return Settings()


def ledger_path(given: StrPath | None = None, start: Path | None = None) -> Path:
    """`given`, else $EVIDENCE_LEDGER, else the nearest project's setting, else `ledger`."""
    if given is None and not (given := os.environ.get("EVIDENCE_LEDGER")):
        return find(start).ledger
    if not isinstance(given, str | os.PathLike) or given == "":
        raise InputError(f"{given!r:.60} is not the path of a ledger")
    if re.match(r"[\w+:]{2,}:/", str(given)):  # a Path has made its // one
        raise InputError(
            "this needs a ledger on disk: only verify, report, export and reproduce take a URL"
        )
    return Path(given)


def ledger_folder(given: StrPath | None) -> Path:
    """For those that need the folder itself, which may be named by its root.json."""
    if is_zip(path := ledger_path(given)):
        raise InputError(f"{path} is a zip, and this needs a folder: unpack it first")
    return path.parent if path.is_file() else path


def existing_ledger(given: StrPath | None) -> Path:
    """For commands that add to a ledger, and for which a new one could only be a mistake."""
    return locate(ledger_folder(given))[0].path


def is_zip(path: Path) -> bool:
    with storage_errors("read", path):
        if not path.is_file():
            return False
        with path.open("rb") as stream:
            return stream.read(2) == b"PK"


def has_unsealed(ledger: Path) -> bool:
    return any(ledger.glob(".work/journals/*.journal"))


def scratch_path(ledger: Path) -> Path:
    """Where unnamed runs go. Git ignores it, and no audit of the ledger reads it."""
    return ledger / ".work" / "scratch"


def is_scratch(ledger: Path) -> bool:
    """It may be named by its root.json, or through a link."""
    folder = Path(os.path.realpath(ledger.parent if os.path.isfile(ledger) else ledger))
    return folder == scratch_path(folder.parent.parent)


def refuse_scratch(ledger: Path) -> None:
    if is_scratch(ledger):
        raise InputError("a scratch run is not publishable: measure again with --name")


def listed(settings: Settings, key: str) -> list[Path]:
    """The files that a list names. A pattern leaves out our own sidecars, and `!` any others."""
    found: dict[Path, None] = {}
    for given in settings.patterns(key):
        pattern = given.removeprefix("!")
        matches = [settings.file.parent / pattern]
        if "*" in pattern:
            try:
                matches = sorted(settings.file.parent.glob(pattern))
            except (ValueError, NotImplementedError, OSError, RecursionError) as error:
                raise InputError(f"{settings.file}: bad pattern {pattern!r}: {error}") from None
            ours = (".evidence.json", ".evidence.tex")
            matches = [file for file in matches if file.is_file() and not file.name.endswith(ours)]
        if given != pattern:
            found = {file: None for file in found if file not in matches}
        elif not matches:
            raise InputError(f"{settings.file}: no file matches {pattern!r} in {key!r}")
        else:
            found |= dict.fromkeys(matches)
    return list(found)


def read_if_present(file: Path) -> bytes | None:
    with storage_errors("read", file):
        return file.read_bytes() if file.is_file() else None


def _is_text(value: object) -> bool:
    return isinstance(value, str) and value != "" and "\0" not in value


def _table(file: Path, data: bytes) -> dict[str, Any] | None:
    try:
        if len(data) > limits.CONFIG_BYTES:
            raise structured.Unsupported(f"it has more than {limits.CONFIG_BYTES} bytes")
        document = structured.load_toml(data.decode("utf-8-sig"))
    except structured.Unsupported as error:
        raise InputError(f"{file} is not read: {error}") from None
    except ValueError as error:
        raise InputError(f"{file} is not valid TOML: {error}") from None
    tool = document.get("tool")
    default = document if file.name == "evidence.toml" else None
    table = tool.get("evidence", default) if isinstance(tool, dict) else default
    if table is not None and not isinstance(table, dict):
        raise InputError(f"{file}: tool.evidence must be a table")
    return table
