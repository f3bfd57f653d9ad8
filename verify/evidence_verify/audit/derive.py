"""What follows for one node from its inputs. The producer and the auditor both call this."""

from collections.abc import Sequence

from evidence_verify import ops
from evidence_verify.format import nodes
from evidence_verify.format.errors import EvidenceError, InputError, VerificationError
from evidence_verify.ops import samples
from evidence_verify.ops.base import Outcome
from evidence_verify.ops.entry import Entry
from evidence_verify.report.notes import note

_WEAKEST_FIRST: tuple[nodes.Source, ...] = ("declared", "imported", "measured")


def derive(entry: Entry) -> None:
    """Fill in an entry's value, unit, sample count and source, or raise why there are none."""
    node = entry.node
    check_links(node, entry.inputs)
    if type(node) is nodes.Series:
        data = node.samples
        size = len(data) if isinstance(data, bytes) else data.size
        entry.samples = samples.count(size, inline=isinstance(data, bytes))
        entry.unit, entry.source = node.unit, node.source
    elif type(node) is nodes.Constant:
        entry.value, entry.unit = node.value, node.unit
        entry.source = "declared" if node.summary else None
    elif type(node) is nodes.Facts:
        checks = (
            nodes.validate(nodes.Policy, node.facts, "policy").checks
            if node.role == "policy"
            else []
        )
        for check in checks:
            if check.op in ops.OPS:
                ops.demand(check.op, check.params)
            else:
                entry.unknown = note("unknown-requirement", check.op)
        entry.requirements = tuple(checks)
    elif unknown := next(filter(None, [o.unknown for o in entry.operands]), None):
        entry.unknown = unknown
    elif type(node) is nodes.Claim:
        given = claimable(entry.inputs[0])
        entry.value, entry.unit = given.value, given.unit
        entry.samples, entry.source = given.samples, given.source
    elif type(node) is nodes.Reduction:
        if node.op in ops.OPS:
            set_outcome(entry, ops.compute(node.op, node.params, entry.inputs))
        else:
            entry.unknown = note("unknown-op", node.op)


def set_outcome(reduction: Entry, outcome: Outcome) -> None:
    reduction.value, reduction.unit, reduction.samples = outcome[:3]
    reduction.detail, reduction.cautions = outcome.detail, outcome.cautions
    sources = {operand.source for operand in reduction.inputs}
    reduction.source = next(filter(sources.__contains__, _WEAKEST_FIRST), None)


def check_links(node: nodes.Node, inputs: Sequence[Entry]) -> None:
    kind = type(node)
    if kind is nodes.Root:
        raise VerificationError("a root stands only at the start of a seal", "bad-node")
    for given in inputs:
        if type(given.node) is nodes.Discard:
            raise InputError("a discard cannot be an input", "bad-inputs")
    if not inputs and kind in (nodes.Claim, nodes.Reduction):
        raise InputError("it needs an input that gives its value", "bad-inputs")
    if kind is nodes.Discard and (len(inputs) != 1 or type(inputs[0].node) is nodes.Reduction):
        raise InputError(
            "a discard names one observation or claim; a reduction is only arithmetic", "bad-inputs"
        )


def claimable(given: Entry) -> Entry:
    if given.value is None:
        hint = ": reduce it first, say to its median" if given.load else ""
        raise InputError(f"{given.label} has no value to claim{hint}", "bad-inputs")
    return given


def mismatches(entry: Entry) -> list[EvidenceError]:
    """Where what a node records differs from what was derived for it."""
    node = entry.node
    if entry.unknown or not (type(node) is nodes.Reduction or type(node) is nodes.Claim):
        return []
    pairs: list[tuple[str, object, object]] = [("value", node.value, entry.value)]
    if type(node) is nodes.Claim:
        pairs += [
            ("unit", node.unit, entry.unit),
            ("samples", node.samples, entry.samples),
            ("source", node.source, entry.source or "declared"),
        ]
    return [
        VerificationError(
            f"records {field} {recorded!r}, recomputed {derived!r}", f"{node.kind}-{field}"
        )
        for field, recorded, derived in pairs
        if recorded != derived or type(recorded) is not type(derived)
    ]
