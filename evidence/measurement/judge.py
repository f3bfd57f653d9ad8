"""Recording an outside judge's figure, and whether ours agrees with it."""

from typing import Any

from evidence.ledger.write import numbers
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.session import Session
from evidence.text.names import no_such_name
from evidence_verify import Claim, ops
from evidence_verify.format import nodes
from evidence_verify.format.encoding import parse_id
from evidence_verify.format.errors import InputError
from evidence_verify.ops.timing import rules


def judge(
    session: Session, name: str, figure: Any, spread: Any, by: str, unit: str | None
) -> Claim:
    if not isinstance(by, str) or not by.strip():
        raise InputError("say who the judge is")
    with session.reading(whole=True) as reader:
        claim = reader.current(name) or reader.current(f"{name}/ratio")
        if claim is None or not isinstance(claim.value, float):
            hint = "" if claim else no_such_name(name, reader.names_so_far)
            raise InputError(f"{name!r} is not a comparison, or a claim with a number{hint}")
        ours = session.use(reader, parse_id(claim.id))
    # The check goes on what gave the value, so that no other name for it escapes.
    while isinstance(ours.node, nodes.Claim):
        ours = ours.inputs[0]
    if ops.is_paired(ours.node):
        if ours.node.model_dump()["params"] != {"part": "ratio"}:
            raise InputError(f"a judge speaks about a comparison's ratio, which {name!r} is not")
        ours, name = ours.inputs[0], claim.name.removesuffix("/ratio")
    batch, unit = Batch(), claim.unit if unit is None else unit
    if ours.load and numbers.number(figure, "the figure") <= 0:
        raise InputError("a judge's figure for a comparison is a ratio: write -5 % as 0.95")
    prefix = rules.prefix_of(ours)
    operands = [
        ours,
        batch.constant(by, figure, unit=unit),
        batch.constant(f"{by}, spread", spread, unit=unit),
    ]
    batch.reduce(f"{prefix}undisputed", operands)
    agreement = batch.claim(f"{name}/agreement", batch.reduce(f"{prefix}agreement", operands))
    session.commit(batch)
    return session.judged(agreement)
