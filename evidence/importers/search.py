"""From what the user named to plain results: which files, and of which format."""

import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

from evidence.importers import formats
from evidence.importers.files import Options, ResultFile
from evidence.importers.results import Results
from evidence.system.settings import StrPath
from evidence_verify.format.errors import (
    EvidenceError,
    InputError,
    StorageError,
    UnreadableError,
    located,
)
from evidence_verify.format.store import storage_errors
from evidence_verify.format.text import listed, printable, refuse_git_leftovers

_log = logging.getLogger("evidence")


class Found(NamedTuple):
    """`originals` is the file, as `content`, and its companions."""

    label: str
    format: str
    originals: dict[str, bytes]
    results: Results


class _Unrecognised(InputError):
    pass


@dataclass(frozen=True)
class Finder:
    format: str | None
    options: Options

    def all_in(self, given: StrPath | BinaryIO) -> list[Found]:
        if not isinstance(given, str | os.PathLike):
            return [self._one(str(getattr(given, "name", "a stream")), given)]
        if not Path(given).is_dir():
            return [self._one(str(given), Path(given))]
        found, strangers = [], []
        for path in _files_under(Path(given)):
            try:
                found.append(self._one(str(path), path, guess=True))
            except _Unrecognised:
                strangers.append(printable(str(path)))
        if not found:
            raise InputError(f"{given}: found no results in this folder")
        if strangers:
            _log.warning("note: passed over, as no results: %s", listed(strangers, 5))
        return sorted(found, key=lambda one: one.results.order)

    def _one(self, label: str, source: Path | BinaryIO, *, guess: bool = False) -> Found:
        try:
            file = (
                ResultFile.load(source, self.options)
                if isinstance(source, Path)
                else ResultFile(source, None, self.options)
            )
            format = self._format(file, guess)
            if not ((results := formats.read(format, file)).benchmarks or results.runs):
                raise InputError("it holds no benchmarks")
            companions = {name: one.original for name, one in file.companions.items()}
            return Found(label, format, {"content": file.original} | companions, results)
        except StorageError:
            raise
        except OverflowError as error:
            raise InputError(f"{label}: a number is out of range: {error}") from None
        except EvidenceError as error:
            raise located(label, error) from None

    def _format(self, file: ResultFile, guess: bool) -> str:
        """In a folder, a file that is not even of the named format is passed over."""
        if self.format and not guess:
            return self.format
        try:
            if name := formats.recognise(file, self.format):
                return name
        except InputError as error:
            kind = _Unrecognised if error.code == "bad-encoding" else InputError
            raise kind(str(error)) from None
        refuse_git_leftovers(file.data)
        if isinstance(file.documents, UnreadableError):
            if guess and file.path and not {".json", ".jsonl"} & set(file.path.suffixes):
                raise _Unrecognised("")
            raise file.documents
        raise _Unrecognised(formats.why_unknown(file))


def _files_under(folder: Path) -> Iterator[Path]:
    known = formats.every().values()
    passes = [rule for module in known if (rule := getattr(module, "passes_over", None))]
    with storage_errors("read", folder):
        for parent, folders, names in os.walk(folder):
            if "root.json" in names and "seals" in folders:  # a ledger
                folders.clear()
                continue
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
                if path.is_file() and not any(rule(path) for rule in passes):
                    yield path
