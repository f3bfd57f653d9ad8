"""An archive only grows, so one that is too costly to audit stays so. The writer looks first."""

import logging
import math
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager

from evidence.ledger.read.access import effort_setting
from evidence.ledger.read.reader import Reader, Unsealed
from evidence.ledger.write.batch import Batch
from evidence_verify.audit.effort import LETTER, Effort, price_of_reporting
from evidence_verify.format import limits, nodes
from evidence_verify.format.errors import InputError
from evidence_verify.ops.entry import Entry, behind

_KEPT_BACK = limits.EFFORT // 20  # for judging the current claims
SHORT_REASON = 500  # letters, which a claim's own bytes more than pay for
_FOR_REASONS = "give a discard a shorter reason, and build nothing on what has a long one"
_log = logging.getLogger("evidence")


def nothing_spent() -> Effort:
    return Effort(math.inf, start=0)


def admit(
    batch: Batch,
    unsealed: Unsealed,
    so_far: Effort,
    discarded: Mapping[bytes, str],
    reading: Callable[[], AbstractContextManager[Reader]],
) -> tuple[int, int]:
    """The work that a batch asks of an audit, and the bytes with which it pays for that.

    `so_far` has both for the `unsealed` nodes, and `discarded` the long reasons that the writer
    knows of. If the work is too much, a batch of mere arithmetic is refused. One with new samples
    is not, since they would be lost.
    """
    work, size, reasons = nothing_spent(), sum(map(len, batch.blobs.values())), dict(discarded)
    for entry, data in batch.nodes:
        if entry.id not in unsealed.data:
            size += len(data)
            work.pay_for_node(entry)
            pooled = 8 * entry.samples if len(entry.operands) > 1 else 0  # bytes
            if pooled > limits.CACHED_SAMPLE_BYTES:
                work.pay_for_reading_again(pooled if entry.operands[0].load else 0, sorted_too=True)
            if type(entry.node) is nodes.Discard and len(entry.node.reason) > SHORT_REASON:
                reasons[entry.inputs[0].id] = entry.node.reason
    work.earn(size)
    if not reasons and (not work.spent or work.left(effort_setting()) >= 0):
        return work.spent, size
    scale = effort_setting()
    with reading() as reader:
        left = reader.effort_left(scale) + so_far.left(scale) + work.left(scale)
        repeating = _of_reasons(reader, batch, reasons, scale)
        left -= scale * _KEPT_BACK + repeating
    if left < 0:
        remedy = _FOR_REASONS if repeating else "pool fewer samples, or do so less often"
        words = (
            "this would make the ledger too costly for `evidence verify` to audit by default: "
            f"{remedy}, or set EVIDENCE_EFFORT above {scale:g} here and wherever it is audited"
        )
        if not any(type(entry.node) is nodes.Series for entry, _ in batch.nodes):
            raise InputError(f"nothing was written, because {words}", "too-costly")
        _log.warning("warning: %s", words)
    return work.spent, size


def _of_reasons(reader: Reader, batch: Batch, reasons: Mapping[bytes, str], scale: float) -> int:
    """The reason for a discard stands beside every current claim that it withdraws."""
    new = {getattr(e.node, "name", ""): e for e, _ in batch.nodes if e.node.kind == "claim"}
    longest, names = max(map(len, reasons.values()), default=0), reader.names_so_far
    if LETTER * longest * (len(names) + len(new)) < scale * _KEPT_BACK / 2:
        return 0

    def price(claim: Entry) -> int:
        return LETTER * max(len(reasons.get(entry.id, "")) for entry in behind([claim]))

    old = filter(None, map(reader.current, names - new.keys()))
    prices = (max(price_of_reporting(claim), price(reader.entry(claim.id))) for claim in old)
    return sum(prices) + sum(map(price, new.values()))
