"""What follows for one node from its inputs. The producer and the auditor both call this."""

from collections.abc import Sequence

from evidence_verify import nodes, ops, samples
from evidence_verify.entry import Entry
from evidence_verify.errors import InputError, VerificationError
from evidence_verify.ops.base import Outcome

_WEAKEST_FIRST: tuple[nodes.Source, ...] = ("declared", "imported", "measured")


def derive(entry: Entry) -> None:
    """Fill in an entry's value, unit, sample count and source, or raise why there are none."""
    node = entry.node
    check_links(node, entry.inputs)
    if isinstance(node, nodes.Series):
        data = node.samples
        size = len(data) if isinstance(data, bytes) else data.size
        entry.samples = samples.count(size, inline=isinstance(data, bytes))
        entry.unit, entry.source = node.unit, node.source
    elif isinstance(node, nodes.Constant):
        entry.value, entry.unit = node.value, node.unit
        entry.source = "declared" if node.summary else None
    elif isinstance(node, nodes.Facts):
        checks = (
            nodes.validate(nodes.Policy, node.facts, "policy").checks
            if node.role == "policy"
            else []
        )
        for check in checks:
            if check.op in ops.OPS:
                ops.demand(check.op, check.params)
            else:
                entry.unknown = f"its policy requires the unknown op {check.op!r}"
        entry.requirements = tuple(checks)
    elif unknown := next((o.unknown for o in entry.operands if o.unknown), None):
        entry.unknown = unknown
    elif isinstance(node, nodes.Claim):
        given = claimable(entry.inputs[0])
        entry.value, entry.unit = given.value, given.unit
        entry.samples, entry.source = given.samples, given.source
    elif isinstance(node, nodes.Reduction):
        if node.op in ops.OPS:
            take(entry, ops.compute(node.op, node.params, entry.inputs))
        else:
            entry.unknown = f"it needs the unknown op {node.op!r}"


def take(reduction: Entry, outcome: Outcome) -> None:
    reduction.value, reduction.unit, reduction.samples = outcome[:3]
    reduction.detail, reduction.cautions = outcome.detail, outcome.cautions
    sources = {operand.source for operand in reduction.inputs}
    reduction.source = next((source for source in _WEAKEST_FIRST if source in sources), None)


def check_links(node: nodes.Node, inputs: Sequence[Entry]) -> None:
    if isinstance(node, nodes.Root):
        raise VerificationError("a root stands only at the start of a seal", "bad-node")
    if any(isinstance(given.node, nodes.Discard) for given in inputs):
        raise InputError("a discard cannot be an input", "bad-inputs")
    if isinstance(node, nodes.Claim | nodes.Reduction) and not inputs:
        raise InputError("it needs an input that gives its value", "bad-inputs")
    if isinstance(node, nodes.Discard) and (
        len(inputs) != 1 or isinstance(inputs[0].node, nodes.Reduction)
    ):
        raise InputError(
            "a discard names one observation or claim; a reduction is only arithmetic", "bad-inputs"
        )


def claimable(given: Entry) -> Entry:
    if given.value is None:
        hint = ": reduce it first, say to its median" if given.load else ""
        raise InputError(f"{given.label} has no value to claim{hint}", "bad-inputs")
    return given


def lies(entry: Entry) -> list[VerificationError]:
    """Where what a node records differs from what was derived for it."""
    node = entry.node
    pairs: list[tuple[str, object, object]] = []
    if entry.unknown is None and isinstance(node, nodes.Reduction | nodes.Claim):
        pairs.append(("value", node.value, entry.value))
        if isinstance(node, nodes.Claim):
            pairs.append(("unit", node.unit, entry.unit))
            pairs.append(("samples", node.samples, entry.samples))
            pairs.append(("source", node.source, entry.source or "declared"))
    return [
        VerificationError(
            f"records {field} {recorded!r}, recomputed {derived!r}", f"{node.kind}-{field}"
        )
        for field, recorded, derived in pairs
        if recorded != derived or type(recorded) is not type(derived)
    ]
