"""The few ways in which things go wrong, and the exit code of each."""

from typing import TypeVar

from evidence_verify.format.remedies import remedy

REPAIR = "; `evidence repair` restores damaged files from git's history or from a copy"
_DAMAGE = frozenset(
    {
        "bad-pointer", "root-hash", "seal-missing", "seal-framing", "seal-truncated",
        "seal-trailing", "seal-hash", "blob-missing", "blob-hash",
    }
)  # fmt: skip


class EvidenceError(Exception):
    """Base of every error that this package raises on purpose.

    `code` is the finding that an audit reports for the same fault. The message of a damaged file
    always names the way back.
    """

    exit_code = 2

    def __init__(self, message: str, code: str = "bad-input") -> None:
        if code in _DAMAGE and "evidence repair" not in message:
            message += REPAIR
        super().__init__(message)
        self.code = code


class InputError(EvidenceError, ValueError):
    """The caller's data or request is wrong. Nothing was written."""


class VerificationError(EvidenceError):
    """The evidence was read, and it does not hold."""

    exit_code = 1


class UnreadableError(EvidenceError):
    """The bytes are there but cannot be judged: a newer format, conflict markers, an LFS stub."""


class StorageError(EvidenceError):
    """A file could not be read or written. This says nothing against the evidence."""

    def __init__(self, message: str, code: str = "storage") -> None:
        super().__init__(message, code)


_Error = TypeVar("_Error", bound=EvidenceError)


def advised(error: _Error, *advice: str | None) -> _Error:
    """What to do next goes in the exception's notes, so that a finding's message is as it was."""
    for words in dict.fromkeys(filter(None, advice)):
        error.add_note(words)
    return error


def located(where: object, error: EvidenceError) -> EvidenceError:
    """The same error, saying first which file or place it is about."""
    own = [remedy(error.code, str(where))] if error.code == "conflict-markers" else []
    advice = getattr(error, "__notes__", None) or own
    return advised(type(error)(f"{where}: {error}", error.code), *advice)
