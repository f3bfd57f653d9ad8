"""The closed set of reductions. An op's meaning never changes; a new meaning gets a new name."""

from collections.abc import Sequence
from typing import Any

from evidence_verify import nodes
from evidence_verify.effort import STEP, Effort
from evidence_verify.entry import Entry, behind
from evidence_verify.errors import InputError
from evidence_verify.ops.agreement import AGREEMENT
from evidence_verify.ops.arithmetic import ARITHMETIC
from evidence_verify.ops.base import Op, Outcome, read_params
from evidence_verify.ops.checks import CHECKS
from evidence_verify.ops.devices import DEVICES
from evidence_verify.ops.guards import GUARDS
from evidence_verify.ops.paired import PAIRED
from evidence_verify.ops.service import SERVICE
from evidence_verify.ops.statistics import STATISTICS
from evidence_verify.ops.streams import STREAMS
from evidence_verify.ops.witness import WITNESS

OPS: dict[str, Op] = STATISTICS | ARITHMETIC | CHECKS | GUARDS | PAIRED | AGREEMENT
OPS |= WITNESS | DEVICES | SERVICE | STREAMS


def is_paired(node: nodes.Node) -> bool:
    return isinstance(node, nodes.Reduction) and node.op in OPS and OPS[node.op].paired


def pay(effort: Effort, name: str, operands: Sequence[Entry]) -> None:
    """For all that an op may read: series, their conditions, and what is behind pooled results."""
    op = OPS.get(name)
    if op is None or (op.cached and len(operands) == 1 and operands[0].load):
        return
    for given in operands:
        effort.spend(STEP * len(given.inputs))
        if given.load:
            effort.spend(op.weight * sum(one.samples for one in (given, *given.inputs) if one.load))
    if op.cached or op.pools:
        effort.spend(STEP * sum(1 + len(e.operands) for e in behind(operands, values_only=True)))


def compute(name: str, params: dict[str, Any], operands: Sequence[Entry]) -> Outcome:
    op = OPS[name]
    try:
        if not operands:
            raise InputError("it has no inputs", "bad-inputs")
        return op.compute(operands, read_params(op, params))
    except InputError as error:
        raise InputError(f"cannot compute {name}: {error}", error.code) from None


def demand(name: str, params: dict[str, Any]) -> str:
    """Words for what a check demands."""
    op = OPS[name]
    if op.demand is None:
        raise InputError(f"{name!r} is not a check", "bad-params")
    return op.demand(read_params(op, params))
