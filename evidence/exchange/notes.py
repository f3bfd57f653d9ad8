"""`evidence note`: the user's own words, recorded for those who read the report."""

from dataclasses import dataclass
from pathlib import Path

from evidence.ledger.write.recorder import Recorder, session_of
from evidence.text.answers import Answer
from evidence.text.names import did_you_mean, with_prefixes


@dataclass(frozen=True)
class Noted(Answer):
    root: str | None
    id: str
    warning: str | None

    @property
    def answer(self) -> str:
        return f"Noted as {self.id[:19]}."


def note(ledger: Path, text: str, kind: str, about: str | None, accept: str | None) -> Noted:
    with Recorder(ledger) as opened:
        noted = opened.note(text, kind=kind, about=about, accept=accept)
        with session_of(opened).reading() as reader:
            known = with_prefixes(reader.names_so_far) if about else []
    warning = None
    if about and about.rstrip("/") not in known:  # it may be measured later, so this is no error
        warning = f"nothing is named {about!r} so far{did_you_mean(about, known)}"
    return Noted(opened.root, noted, warning)
