"""The few ways in which things go wrong, and the exit code of each."""


class EvidenceError(Exception):
    """Base of every error that this package raises on purpose.

    `code` is the finding that an audit reports for the same fault.
    """

    exit_code = 2

    def __init__(self, message: str, code: str = "bad-input") -> None:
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


def located(where: object, error: EvidenceError) -> EvidenceError:
    """The same error, saying first which file or place it is about."""
    return type(error)(f"{where}: {error}", error.code)
