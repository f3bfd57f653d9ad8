"""An archive only grows, so one that is too costly to audit stays so. The writer looks first."""

import logging
import math
from collections.abc import Callable
from contextlib import AbstractContextManager

from evidence.archive.opening import effort_setting
from evidence.archive.reader import Reader, Unsealed
from evidence.ledger.batch import Batch
from evidence_verify.audit.effort import LETTER, Effort, price_of_reporting
from evidence_verify.format import limits, nodes
from evidence_verify.format.errors import InputError
from evidence_verify.ops.entry import Entry, behind

_KEPT_BACK = limits.EFFORT // 20  # for judging the current claims
_SHORT_REASON = 500  # letters, which a claim's own bytes more than pay for
_log = logging.getLogger("evidence")


def nothing_spent() -> Effort:
    return Effort(math.inf, start=0)


def admit(
    batch: Batch,
    unsealed: Unsealed,
    so_far: Effort,
    reading: Callable[[], AbstractContextManager[Reader]],
) -> tuple[int, int]:
    """The work that a batch asks of an audit, and the bytes with which it pays for that.

    `so_far` has both for the `unsealed` nodes. If the work is too much, a batch of mere arithmetic
    is refused. One with new samples is not, since they would be lost.
    """
    work, size, discards = nothing_spent(), sum(map(len, batch.blobs.values())), []
    for entry, data in batch.nodes:
        if entry.id not in unsealed.data:
            size += len(data)
            work.pay_for_node(entry)
            if type(entry.node) is nodes.Discard and len(entry.node.reason) > _SHORT_REASON:
                discards.append((entry.inputs[0], entry.node.reason))
    work.earn(size)
    if not discards and (not work.spent or work.left(effort_setting()) >= 0):
        return work.spent, size
    scale = effort_setting()
    with reading() as reader:
        left = reader.effort_left(scale) + so_far.left(scale) + work.left(scale)
        left -= scale * _KEPT_BACK + sum(_of_discard(reader, *one) for one in discards)
    if left < 0:
        remedy = "give a shorter reason" if discards else "pool fewer samples, or do so less often"
        words = (
            "this would make the ledger too costly for `evidence verify` to audit by default: "
            f"{remedy}, or set EVIDENCE_EFFORT above {scale:g} here and wherever it is audited"
        )
        if not any(type(entry.node) is nodes.Series for entry, _ in batch.nodes):
            raise InputError(f"nothing was written, because {words}", "too-costly")
        _log.warning("warning: %s", words)
    return work.spent, size


def _of_discard(reader: Reader, target: Entry, reason: str) -> int:
    """The reason stands beside every current claim that it withdraws."""
    names = reader.names_so_far
    if LETTER * len(reason) * len(names) < _KEPT_BACK // 10:
        return 0
    total = 0
    for claim in filter(None, map(reader.current, names)):
        withdrawn = any(entry.id == target.id for entry in behind([reader.entry(claim.id)]))
        total += price_of_reporting(claim) + LETTER * len(reason) * withdrawn
    return total
