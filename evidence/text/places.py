"""The file, and the line in it, that an error or a finding is about."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from evidence_verify.format.errors import EvidenceError, StorageError, UnreadableError, located
from evidence_verify.report.results import Finding, Severity


class Place(NamedTuple):
    file: Path
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else str(self.file)

    def finding(self, severity: Severity, code: str, why: str, node: str | None = None) -> Finding:
        file, line = str(self.file), self.line
        return Finding(code=code, severity=severity, message=why, file=file, line=line, node=node)

    def unreadable(self, why: str, code: str = "bad-doc") -> "Misplaced":
        return Misplaced(UnreadableError(why, code), self)


class Misplaced(EvidenceError):
    """An error that keeps its place apart from its message, so that it can become a finding."""

    def __init__(self, error: EvidenceError, place: Place) -> None:
        super().__init__(f"{place}: {error}", error.code)
        self.error, self.place, self.exit_code = error, place, error.exit_code


@contextmanager
def blamed(place: Place) -> Iterator[None]:
    try:
        yield
    except Misplaced:
        raise
    except EvidenceError as error:
        raise Misplaced(error, place) from None


@contextmanager
def about(file: Path | str) -> Iterator[None]:
    """Put a file's name on errors, which keep their type. One of storage names its file already."""
    try:
        yield
    except StorageError:
        raise
    except EvidenceError as error:
        raise located(file, error) from None
