"""The files that a qualification depends on: where each is, and the hash of what it holds."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from blake3 import blake3

from evidence_verify.format import nodes
from evidence_verify.format.errors import InputError
from evidence_verify.format.store import storage_errors

FACT = "depends_on"  # in a run's facts, a list of these


class Dependency(nodes.Model):
    path: str  # from the config's folder, unless it is absolute once ~ and ${NAME} are filled in
    on_path: bool  # a program, which is looked for on PATH
    hash: str

    def change(self, folder: Path) -> str | None:
        """What is different about it here."""
        if not (found := _find(self.path, folder, self.on_path)):
            return f"{self.path} is not {'on PATH' if self.on_path else f'found from {folder}'}"
        return None if _fingerprint(found) == self.hash else f"{self.path} has changed"


def record(
    given: str, plan_folder: Path, config_folder: Path, written: Iterable[Path]
) -> Dependency:
    """`written` are the files that the qualification itself will change."""
    on_path = "/" not in given and not _find(given, plan_folder, False)
    if not (found := _find(given, plan_folder, on_path)):
        raise InputError(f"depends_on: there is no file, folder or program {given}")
    for own in (x.resolve() for x in written):
        if own.is_relative_to(found.resolve()):
            raise InputError(
                f"depends_on: {given} would change with {own.name}, which qualify writes: "
                "list the models and programs themselves"
            )
    if not on_path and not _expanded(given).is_absolute():
        between = os.path.relpath(plan_folder.resolve(), config_folder.resolve())
        given = Path(between, given).as_posix()
    return Dependency(path=given, on_path=on_path, hash=_fingerprint(found))


def _expanded(path: str) -> Path:
    return Path(os.path.expanduser(os.path.expandvars(path)))


def _find(path: str, folder: Path, on_path: bool) -> Path | None:
    found = shutil.which(path) if on_path else folder / _expanded(path)
    return Path(found) if found and (os.path.isfile(found) or os.path.isdir(found)) else None


def _fingerprint(path: Path) -> str:
    """A folder's covers the names and contents below it, but for hidden files and __pycache__."""
    with storage_errors("read", path):
        if path.is_file():
            return blake3().update_mmap(path).hexdigest()
        whole, above = blake3(), {path.resolve(), *path.resolve().parents}
        for child in sorted(path.iterdir()):
            is_content = not child.name.startswith(".") and child.name != "__pycache__"
            if is_content and (child.is_file() or child.is_dir()) and child.resolve() not in above:
                whole.update(os.fsencode(f"{child.name}\0{_fingerprint(child)}"))
        return whole.hexdigest()
