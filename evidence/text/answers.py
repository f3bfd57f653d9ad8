"""What every public call and command returns, so that all are printed and tested in one way."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from evidence_verify.report.layout import Whole, laid_out


class Answer(ABC):
    """A subclass is a dataclass, whose fields are its JSON."""

    # What only the call that measured could know, as of the working tree. It is not recorded.
    context: Sequence[str] = ()

    @property
    @abstractmethod
    def answer(self) -> str:
        """One sentence: the first line that is printed."""

    @property
    def exit_code(self) -> int:
        return 0

    @property
    def has_caveat(self) -> bool:
        """If so, the answer is never folded: its first line alone would be untrue."""
        return False

    def details(self) -> Iterable[str]:
        """The lines that follow the answer. One that tells nothing unusual is an `Aside`."""
        return ()

    def to_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = asdict(self)  # type: ignore[call-overload]
        return fields | {"answer": self.answer, "exit_code": self.exit_code}

    def __bool__(self) -> bool:
        """So that `if` and `assert` can fail."""
        return self.exit_code == 0

    def text(self, *, verbose: bool = False) -> str:
        """As it is printed. `verbose` adds what any ordinary result has to say."""
        answer = Whole(self.answer) if self.has_caveat else self.answer
        details = (line for line in self.details() if line not in self.context)
        return laid_out(answer, [*self.context, *details], verbose=verbose, indent="  ")

    def __str__(self) -> str:
        """So that `print` cannot fail on a pipe with a legacy code page, as Windows gives it."""
        encoding, text = getattr(sys.stdout, "encoding", None) or "utf-8", self.text()
        if not "→".encode(encoding, "ignore"):
            text = text.replace("→", "->")
        return text.encode(encoding, "backslashreplace").decode(encoding)
