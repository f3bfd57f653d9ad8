"""The closed set of reductions. An op's meaning never changes; a new meaning gets a new name."""

from collections.abc import Sequence
from typing import Any

from evidence_verify.format import nodes
from evidence_verify.format.errors import InputError
from evidence_verify.ops.arithmetic import ARITHMETIC
from evidence_verify.ops.base import Op, Outcome, read_params
from evidence_verify.ops.checks import CHECKS
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.serving.service import SERVICE
from evidence_verify.ops.serving.streams import STREAMS
from evidence_verify.ops.statistics import STATISTICS
from evidence_verify.ops.timing.agreement import AGREEMENT
from evidence_verify.ops.timing.comparison import COMPARISON
from evidence_verify.ops.timing.guards import GUARDS
from evidence_verify.ops.timing.outputs import OUTPUTS
from evidence_verify.ops.timing.paired import PAIRED
from evidence_verify.ops.timing.sizes import SIZES
from evidence_verify.ops.timing.suites import SUITES
from evidence_verify.ops.timing.totals import TOTALS
from evidence_verify.ops.witness.devices import DEVICES
from evidence_verify.ops.witness.verdicts import WITNESS

OPS: dict[str, Op] = STATISTICS | ARITHMETIC | CHECKS | GUARDS | PAIRED | AGREEMENT
OPS |= WITNESS | DEVICES | SERVICE | STREAMS | COMPARISON | OUTPUTS | SUITES | TOTALS | SIZES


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
