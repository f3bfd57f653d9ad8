"""A wrong result stands against its name until the code changes, or it is discarded.

Each wrong result leaves a fault: facts that rest on it, and say what the code was. A later claim of
that name takes the faults that still stand as inputs, so every auditor refuses it too.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from evidence.ledger.read.reader import Reader
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.session import Session
from evidence.measurement import code
from evidence.witness.stages import Subject
from evidence_verify.ops.entry import Entry

_ATTEMPTS = 16  # that are looked through; each passes on the faults that stood at its time


def against(
    session: Session,
    batch: Batch,
    name: str,
    verdict: Entry | None,
    subject: Subject,
    context: Sequence[Entry],
) -> list[Entry]:
    """What a new claim of this name must rest on: its own fault if it is wrong, or earlier ones."""
    declared = [subject.options.get(key) or None for key in ("tf32", "intermediate")]
    precision = [*declared, min(subject.acquired.accumulator, 24)]
    fingerprints = partial(code.fingerprints, context, precision=precision)
    if verdict and verdict.value == "wrong":
        return [batch.facts(code.ROLE, fingerprints(), source="measured", inputs=[verdict])]
    return standing(session, name, fingerprints)


def standing(
    session: Session, name: str, fingerprints: Callable[[], Mapping[str, str]]
) -> list[Entry]:
    with session.reading() as reader:
        earlier = _not_discarded(reader, name)
        now = fingerprints() if earlier else {}
        return [session.use(reader, one.id) for one in earlier if code.is_same(one, now)]


def _not_discarded(reader: Reader, name: str) -> list[Entry]:
    """The discard of a claim sets aside the faults up to it."""
    found: dict[bytes, Entry] = {}
    for claim in map(reader.entry, reversed(reader.attempt_ids(name)[-_ATTEMPTS:])):
        if reader.judgement(claim).discarded:
            break
        found |= {given.id: given for given in claim.inputs if given.role == code.ROLE}
    return [one for one in found.values() if reader.standing(one)[0] == "refused"]
