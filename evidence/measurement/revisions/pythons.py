"""The user's Python: what it has installed, and installing for it without changing it."""

import json
import logging
import os
import shutil
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from importlib.metadata import Distribution, PathDistribution
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from packaging.utils import canonicalize_name

from evidence.system import programs
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import printable

_DESCRIBE = """
import importlib.machinery, json, sys
print(json.dumps({
    "path": [entry for entry in sys.path if entry],
    "suffixes": importlib.machinery.EXTENSION_SUFFIXES,
    "version": "%d.%d.%d" % sys.version_info[:3],
}))
"""
_DESCRIBE_SECONDS, _SHOWN_CHARS = 60, 1500
_log = logging.getLogger("evidence")


def installed_in(folders: Iterable[str | Path]) -> dict[str, Distribution]:
    """By name, the first of each. Only folders are listed, since reading all metadata is slow."""
    found: dict[str, Distribution] = {}
    for folder in folders:
        with suppress(OSError):
            for entry in sorted(os.listdir(folder)):
                name, ending = os.path.splitext(entry)
                if ending in (".dist-info", ".egg-info"):
                    name = canonicalize_name(name.partition("-")[0])
                    found.setdefault(name, PathDistribution(Path(folder, entry)))
    return found


def markers_of(version: str) -> dict[str, str]:
    """For a requirement's conditions. The rest are those of this machine."""
    return {"python_full_version": version, "python_version": version.rpartition(".")[0]}


def origin_of(installed: Distribution) -> dict[str, Any]:
    """Empty if it came from an index."""
    with suppress(ValueError):
        return dict(json.loads(installed.read_text("direct_url.json") or "{}"))
    return {}


def source_of(installed: Distribution) -> Path | None:
    """The folder that it was installed from."""
    origin = origin_of(installed)
    if "dir_info" not in origin:
        return None
    return Path(url2pathname(urlsplit(origin["url"]).path)).resolve()


def files_of(installed: Distribution) -> dict[str, Path]:
    """By their paths from the folder that it is installed in."""
    return {
        str(file): Path(os.path.abspath(str(installed.locate_file(file))))
        for file in installed.files or ()
    }


class Python:
    def __init__(self, program: str) -> None:
        """Raises InputError if the program is no Python."""
        printed = programs.output(program, "-c", _DESCRIBE, timeout=_DESCRIBE_SECONDS)
        try:
            about = json.loads(printed.splitlines()[-1])
        except (ValueError, IndexError):
            raise InputError(f"{program} is no Python") from None
        self.program, self.installed = program, installed_in(about["path"])
        self.suffixes: list[str] = about["suffixes"]
        self.markers = markers_of(about["version"])

    def install(self, what: Sequence[str], target: Path, folder: Path) -> None:
        """Into an empty folder, without dependencies. Paths in `what` start at `folder`."""
        program, *arguments = self._installer
        options = "--quiet", "--no-deps", "--target", target
        programs.output(program, *arguments, *options, *what, folder=folder)

    @cached_property
    def _installer(self) -> list[str]:
        """Each has its own settings, such as the index, so the one that is in use comes first."""
        uv, pip = shutil.which("uv"), shutil.which("pip") or shutil.which("pip3")
        if "pip" in self.installed:
            return [self.program, "-m", "pip", "install"]
        if uv:
            return [uv, "pip", "install", "--python", self.program]
        return [
            *([pip] if pip else [sys.executable, "-m", "pip"]),
            "--python",
            self.program,
            "install",
        ]


def merge(source: Path, target: Path) -> None:
    """Copy a file, or the files of a folder, but for those that the target has."""
    if source.is_dir():
        target.mkdir(parents=True, exist_ok=True)
        for entry in source.iterdir():
            if entry.name != "__pycache__":
                merge(entry, target / entry.name)
    elif not os.path.lexists(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)


def tell(doing: str, error: InputError | None = None) -> None:
    """An installer's own words can hold paths and secrets, so they are only printed."""
    why = f": {str(error)[-_SHOWN_CHARS:]}" if error else "."
    _log.warning("%s", printable(f"{doing}{why}"))
