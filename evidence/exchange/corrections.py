"""`evidence note`, `discard`, `rename` and `retire`: what a user says about earlier results."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from evidence.ledger.write import withdrawal
from evidence.ledger.write.recorder import Recorder, session_of
from evidence.text.answers import Answer
from evidence.text.names import did_you_mean, with_prefixes
from evidence_verify.format.encoding import format_id
from evidence_verify.format.text import counted
from evidence_verify.report.results import raise_faults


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


@dataclass(frozen=True, kw_only=True)
class Discarded(Answer):
    """`discarded` and `also_discarded` are ids, and `labels` says in words what each is.

    `withdrawn` and `restored` name claims, and `left_standing` the other series of the same run.
    """

    root: str | None
    discarded: str
    also_discarded: list[str]
    labels: dict[str, str]
    withdrawn: list[str]
    was_to_restore: bool
    restored: list[str]
    left_standing: list[str]

    @property
    def answer(self) -> str:
        named = (f"{label} ({node[:19]})" for node, label in self.labels.items())
        return f"Discarded {', '.join(named)}."

    def details(self) -> Iterator[str]:
        if self.withdrawn or not self.restored:
            yield f"Withdrawn: {', '.join(self.withdrawn) or 'no current claim'}"
        if self.restored:
            yield f"Restored from the last good run: {', '.join(self.restored)}"
        elif self.was_to_restore:
            yield "Nothing was restored, since no earlier run stands: measure again."
        if self.left_standing:
            yield (
                f"From the same run, {', '.join(self.left_standing)} still stand. To withdraw "
                f"those too: evidence discard {self.discarded[7:19]} --run --reason TEXT"
            )


def discard(ledger: Path, target: str, reason: str, *, run: bool, restore: bool) -> Discarded:
    with Recorder(ledger) as opened:
        with (session := session_of(opened)).reading(whole=True) as reader:
            raise_faults(reader.findings, but="unknown-op")
        entries, restored = withdrawal.withdraw(session, target, reason, run=run, restore=restore)
        opened.seal()
        with session.reading(whole=True) as reader:
            return Discarded(
                root=opened.root,
                discarded=format_id(entries[0].id),
                also_discarded=[format_id(entry.id) for entry in entries[1:]],
                labels={format_id(entry.id): entry.label for entry in entries},
                withdrawn=[claim.name for claim in withdrawal.resting_on(reader, entries)],
                was_to_restore=restore,
                restored=restored,
                left_standing=withdrawal.left_standing(reader, entries[0]),
            )


@dataclass(frozen=True)
class Renamed(Answer):
    root: str | None
    id: str
    old: str
    new: str

    @property
    def answer(self) -> str:
        return f"The trend of {self.new} now includes {self.old}."

    def details(self) -> list[str]:
        return ["The old name's claims stand until you `evidence retire` it."]


def rename(ledger: Path, old: str, new: str) -> Renamed:
    with Recorder(ledger) as opened:
        noted = opened.rename(old, new)
    return Renamed(opened.root, noted, old, new)


@dataclass(frozen=True)
class Retired(Answer):
    root: str | None
    name: str
    retired: list[str]

    @property
    def answer(self) -> str:
        return f"Retired {counted(len(self.retired), 'claim')} under {self.name}."


def retire(ledger: Path, name: str, reason: str) -> Retired:
    with Recorder(ledger) as opened:
        names = opened.retire(name, reason=reason)
    return Retired(opened.root, name, names)
