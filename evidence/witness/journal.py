"""A witness's run as it is written. A survey or a soak takes many writes, and is still one run."""

from collections.abc import Iterable
from typing import TypeVar

from evidence.ledger.write.batch import Batch
from evidence.ledger.write.session import Session
from evidence.runs.record import Record
from evidence.runs.run import Run
from evidence_verify.ops.entry import Entry

_Run = TypeVar("_Run", bound=Run)


class Journal:
    def __init__(self, session: Session, name: str, parts: Iterable[str]) -> None:
        """A bad name is refused before the work, as is one whose `parts` are another run's."""
        self.session, self.name = session, session.name(name)
        self._claims: dict[str, Entry] = {}
        session.refuse_clashes([Record("witness", name, tuple(parts))])

    def commit(self, batch: Batch) -> None:
        """With a record of the run, which lists the batch's claims."""
        claims = batch.claims()
        batch.run(Record.of_claims("witness", self.name, claims))
        self.session.commit(batch)
        self._claims |= claims

    def read(self, typed: type[_Run], claims: Iterable[Entry] = (), name: str = "") -> _Run:
        """All that was written as a run, or else some of the claims as a run of that `name`."""
        written = Batch()
        written.nodes = [(claim, b"") for claim in [*claims] or self._claims.values()]
        written.records = [Record.of_claims("witness", name or self.name, written.claims())]
        (found,) = self.session.runs_as_written(written)
        assert isinstance(found, typed)
        return found
