"""What an earlier run of the same name left behind."""

from collections.abc import Iterable

from evidence.ledger.write.batch import Batch
from evidence.ledger.write.session import Session
from evidence.runs.inference import AGREEMENT
from evidence.runs.record import Record

_DISPUTED = "an outside judge disagreed with an earlier run of this name"


class Earlier:
    def __init__(self, session: Session, name: str) -> None:
        self._session = session
        with session.reading() as reader:
            runs = [run for run in reader.runs_named(name) if run.kind != "witness"]
        claims = (claim for run in runs for claim in run.all_claims().values())
        self._standing = [claim.name for claim in claims if claim.value is not None]

    def warnings(self, records: Iterable[Record]) -> list[str]:
        """For a new run that is to make these records."""
        judged = [name for record in records for name in (record.name, *record.claims)]
        with self._session.reading() as reader:
            known = reader.names_so_far
            for name in (f"{one}/{AGREEMENT}" for one in judged if f"{one}/{AGREEMENT}" in known):
                if [one.value for one in reader.attempts(name) if one.value][-1:] == ["disagrees"]:
                    return [_DISPUTED]
        return []

    def retire(self, batch: Batch, kept: Iterable[str] = ()) -> None:
        """Its other figures, gate and judge say nothing of the new run, and must not seem to.

        The new run's claims are those in the batch, and those that are `kept`.
        """
        claimed = {*batch.claims(), *kept}
        if names := [name for name in self._standing if name not in claimed]:
            batch.retire(names, "the latest run did not compute this claim")
