"""From what the user named to plain results: which files, and of which format."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from evidence.importers import formats, siblings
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


class _SiblingError(_Unrecognised):
    pass


def find(given: StrPath | BinaryIO, format: str | None, options: Options) -> list[Found]:
    """The results of a stream, of a file, or of each file in a folder."""
    format = formats.chosen(format, options)
    if not isinstance(given, str | os.PathLike):
        return [_read(str(getattr(given, "name", "a stream")), given, format, options)]
    if not Path(given).is_dir():
        return [_read(str(given), Path(given), format, options)]
    found, strangers, advice = [], [], ""
    for path in _files_under(Path(given)):
        try:
            found.append(_read(str(path), path, format, options, guess=True))
        except _Unrecognised as error:
            advice = advice or (f". {error}" if isinstance(error, _SiblingError) else "")
            strangers.append(printable(str(path)))
    if not found:
        raise InputError(f"{given}: found no results in this folder{advice}")
    if strangers:
        _log.warning("note: passed over, as no results: %s", listed(strangers, 5))
    return sorted(found, key=lambda one: one.results.order)


@contextmanager
def errors_in(label: str) -> Iterator[None]:
    """Each says first which file it is about, as a StorageError does already."""
    try:
        yield
    except StorageError:
        raise
    except OverflowError as error:
        raise InputError(f"{label}: a number is out of range: {error}") from None
    except EvidenceError as error:
        raise located(label, error) from None


def _read(
    label: str, source: Path | BinaryIO, format: str | None, options: Options, guess: bool = False
) -> Found:
    """With `guess`, as in a folder, a file that is not even of the named format is passed over."""
    with errors_in(label):
        file = ResultFile(source, options)
        if guess or not format:
            format = _recognised(file, format, guess)
        if not ((results := formats.read(format, file)).benchmarks or results.runs):
            raise InputError(siblings.advice(file) or "it holds no benchmarks")
    companions = {name: one.original for name, one in file.companions.items()}
    return Found(label, format, {"content": file.original} | companions, results)


def _recognised(file: ResultFile, only: str | None, guess: bool) -> str:
    try:
        for name, format in formats.every():
            if only in (None, name) and format.recognises(file):
                return name
    except InputError as error:
        kind = _Unrecognised if error.code == "bad-encoding" else InputError
        raise kind(str(error)) from None
    refuse_git_leftovers(file.data)
    if isinstance(file.documents, UnreadableError):
        if guess and file.path and not {".json", ".jsonl"} & set(file.path.suffixes):
            raise _Unrecognised("")
        raise file.documents
    kind = _SiblingError if siblings.advice(file) else _Unrecognised
    raise kind(formats.why_unknown(file))


def _files_under(folder: Path) -> Iterator[Path]:
    passes = [one.passes_over for _, one in formats.every() if hasattr(one, "passes_over")]
    with storage_errors("read", folder):
        for parent, folders, names in os.walk(folder):
            if "root.json" in names and "seals" in folders:  # a ledger
                folders.clear()
                continue
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
                if path.is_file() and not any(rule(path) for rule in passes):
                    yield path
