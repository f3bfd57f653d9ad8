"""What an earlier run of the same name left behind."""

from collections.abc import Callable, Iterable, Mapping

from evidence.ledger.read.reader import Reader
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.session import Session
from evidence.measurement import code
from evidence.runs.inference import AGREEMENT
from evidence.runs.measurement import Recording
from evidence.runs.record import Record
from evidence.runs.run import Run
from evidence_verify.ops.entry import Entry, behind, method

_ATTEMPTS = 16  # that are looked through; each passes on the fault that stood at its time
_DISPUTED = "an outside judge disagreed with an earlier run of this name"


class Earlier:
    def __init__(self, session: Session, name: str) -> None:
        self._session = session
        with session.reading() as reader:
            runs = [r for r in reader.runs_named(name, with_strays=True) if r.kind != "witness"]
            self._runs = [(_was_timed(run, reader), [*run.all_claims()]) for run in runs]

    def warnings(self, records: Iterable[Record]) -> list[str]:
        """For a new run that is to make these records."""
        judged = [name for record in records for name in (record.name, *record.claims)]
        with self._session.reading() as reader:
            known = reader.names_so_far
            for name in (f"{one}/{AGREEMENT}" for one in judged if f"{one}/{AGREEMENT}" in known):
                if [one.value for one in reader.attempts(name) if one.value][-1:] == ["disagrees"]:
                    return [_DISPUTED]
        return []

    def fault(self, name: str, fingerprints: Callable[[], Mapping[str, str]]) -> Entry | None:
        """Of a rejected output behind this claim, unless it was discarded or the code differs."""
        with self._session.reading() as reader:
            for claim in map(reader.entry, reversed(reader.attempt_ids(name)[-_ATTEMPTS:])):
                if reader.standing(claim)[0] == "withdrawn":
                    break
                for one in behind([claim]):
                    # A witness's fault has an input, and stands by itself.
                    is_ours = one.role == code.ROLE and not one.inputs
                    if is_ours and code.is_same(one, fingerprints()):
                        return self._session.use(reader, one.id)
        return None

    def retire(self, batch: Batch, kept: Iterable[str] = ()) -> None:
        """Its other figures, gate and judge say nothing of the new run, and must not seem to.

        The new run's claims are those in the batch, and those that are `kept`. Samples that came
        from elsewhere cannot be taken again, so they stay unless the new run replaces them.
        """
        claimed = {*batch.claims(), *kept}
        ended = (own for was_timed, own in self._runs if was_timed or not claimed.isdisjoint(own))
        if names := [name for own in ended for name in own if name not in claimed]:
            batch.retire(names, "the latest run did not compute this claim")


def _was_timed(run: Run, reader: Reader) -> bool:
    if not isinstance(run, Recording):
        return run.kind in ("comparison", "suite", "claim")
    sources = reader.sources(run.lead) if run.kind == "measurement" else []
    return any(one.node.kind == "claim" or "timer" in method(one) for one in sources)
