"""The closed set of reductions. An op's meaning never changes; a new meaning gets a new name."""

from collections.abc import Sequence
from typing import Any

from evidence_verify import nodes
from evidence_verify.entry import Entry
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
