"""A project's settings, and where its ledger is when nobody says."""

import os
import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from evidence.system import limits, structured
from evidence_verify.format.errors import EvidenceError, InputError
from evidence_verify.format.store import locate, storage_errors

if TYPE_CHECKING:
    from evidence.system.project import Project

StrPath = str | os.PathLike[str]


def find(start: Path | None = None) -> "Project":
    """The nearest ones, up to the top of the git work tree."""
    from evidence.system.project import Project  # pydantic would slow `evidence --help`

    return Project.of(*nearest(start))


def nearest(
    start: Path | None = None, read: Callable[[Path], bytes | None] | None = None
) -> tuple[Path, dict[str, Any]]:
    """Their file and what it says, unchecked. `read` may look in another revision."""
    here = start or Path.cwd()
    for folder in (here, *here.parents):
        for name in ("pyproject.toml", "evidence.toml"):
            file = Path(name) if folder == here else folder / name
            data = (read or read_if_present)(folder / name)
            if data is not None and (table := _table(file, data)) is not None:
                return file, table
        if (folder / ".git").exists():
            break
    return Path("evidence.toml"), {}


def refuse_mistakes(start: Path | None = None) -> None:
    """For callers that need no setting. So a file that cannot be read at all does not stop them."""
    try:
        _, table = nearest(start)
    except (EvidenceError, OSError):
        return
    if table:
        find(start)


def ledger_path(given: StrPath | None = None, start: Path | None = None) -> Path:
    """`given`, else $EVIDENCE_LEDGER, else the nearest project's setting, else `ledger`."""
    if given is None and not (given := os.environ.get("EVIDENCE_LEDGER")):
        return find(start).ledger_path
    refuse_mistakes(start)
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
    folder = ledger_folder(given)
    return folder if has_unsealed(folder) else locate(folder)[0].path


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


def listed(project: "Project", key: Literal["configs", "docs"]) -> list[Path]:
    """The files that a list names. A pattern leaves out our own sidecars, and `!` any others."""
    found: dict[Path, None] = {}
    for given in getattr(project, key):
        pattern = given.removeprefix("!")
        matches = [project.file.parent / pattern]
        if "*" in pattern:
            try:
                matches = sorted(project.file.parent.glob(pattern))
            except (ValueError, NotImplementedError, OSError, RecursionError) as error:
                raise InputError(f"{project.file}: bad pattern {pattern!r}: {error}") from None
            ours = (".evidence.json", ".evidence.tex")
            matches = [file for file in matches if file.is_file() and not file.name.endswith(ours)]
        if given != pattern:
            found = {file: None for file in found if file not in matches}
        elif not matches:
            raise InputError(f"{project.file}: no file matches {pattern!r} in {key!r}")
        else:
            found |= dict.fromkeys(matches)
    return list(found)


def read_if_present(file: Path) -> bytes | None:
    with storage_errors("read", file):
        return file.read_bytes() if file.is_file() else None


@lru_cache(maxsize=8)  # a command asks for the settings several times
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
