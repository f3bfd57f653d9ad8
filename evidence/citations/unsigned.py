"""Under `--signed-by`, a file may cite only what a signed run recorded."""

from collections.abc import Container, Iterable, Iterator

from evidence.ledger.read.reader import Reader
from evidence.text.places import Place
from evidence_verify import Claim, Finding

Seals = Container[bytes] | None  # those of signed runs, if a signer is demanded


def findings(
    head: Reader, signed: Seals, claims: Iterable[Claim], place: Place
) -> Iterator[Finding]:
    """Of earlier results. The audit of the ledger has named the current ones."""
    if signed is None:
        return
    for claim in claims:
        now = head.current(claim.name)
        if not (now and now.id == claim.id) and head.rests_outside(claim, signed):
            why = (
                f"it cites an earlier result of {claim.name!r}, which no signed run recorded: "
                "cite one that the workflow measured"
            )
            yield place.finding("error", "outside-workflow", why, claim.id)
