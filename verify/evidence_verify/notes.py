"""What must be said wherever a claim is shown, although it does not change the standing."""

from collections.abc import Iterator, Mapping, Sequence, Set
from typing import TYPE_CHECKING

from evidence_verify import instruments, nodes, ops
from evidence_verify.entry import Entry
from evidence_verify.witness.transcript import made_by

if TYPE_CHECKING:
    from evidence_verify.standing import Check

LEVELS = ("/median", "/mean", "/min", "/max")
_TELLING_ROLES = {"method", "policy", "survey"}
_TELLING_OPS = {"quantile", "witnessed"}
_GUARDS = {"quiet": "load", "steady": "clock"}


def notes(
    behind: Sequence[Entry], checks: Mapping[bytes, Mapping[bytes, "Check"]], condemned: Set[str]
) -> Iterator[str]:
    """`behind` is all that the claim's value comes from."""
    roles = {given.role for entry in behind for given in entry.inputs}
    ops_used = {e.node.op for one in behind for e in one.inputs if type(e.node) is nodes.Reduction}
    checked = any(entry.id in checks for entry in behind)
    if not (checked or roles & _TELLING_ROLES or ops_used & _TELLING_OPS):
        return  # as for most claims
    paired = any(ops.is_paired(entry.node) for entry in behind)
    for entry in behind:
        for check in checks.get(entry.id, {}).values():
            if check.passed is None:
                continue
            # Beside a paired result stand its control, and the load that was not held against it.
            if paired and (ops.OPS[check.op].guard or (check.passed and check.op == "aa_control")):
                yield check.detail
            yield from check.cautions
            if check.op == "aa_control" and check.params["instrument"] in condemned:
                yield instruments.sentence(check.params["instrument"])
        if (
            isinstance(entry.node, nodes.Reduction)
            and entry.node.op == "quantile"
            and not entry.unknown
        ):
            # With fewer, the chance is over about 5 % that no sample lies beyond the percentile.
            above, whole = entry.node.params["q"]
            tail = min(above, whole - above)
            if tail and entry.samples * tail < 3 * whole:
                needed = -(-3 * whole // tail)
                yield f"{entry.samples} samples cannot support this percentile: it takes {needed}"
        if (entry.load or isinstance(entry.node, nodes.Constant)) and (found := method(entry)):
            if found.get("better") == "higher" and _is_level(behind):
                yield "higher is better"
            required = {r.op for given in entry.inputs for r in given.requirements}
            if "timer" in found:
                yield from (
                    f"{what} not observable" for op, what in _GUARDS.items() if op not in required
                )
            if str(found.get("path")).startswith("emulated"):
                yield str(found["path"])
            if isinstance(warnings := found.get("warnings"), list):
                yield from map(str, warnings)
    yield from _witnesses(behind, checks)
    if len({any(g.requirements for g in entry.inputs) for entry in behind if entry.load}) > 1:
        yield "only some of the series behind it had checks"
    for key, plural in (("path", "paths"), ("data", "input data")):
        if len(kinds := stated(behind, key)) > 1:
            yield f"it mixes different {plural}: {', '.join(kinds)}"


def _is_level(sources: Sequence[Entry]) -> bool:
    """Whether a claim is a middle or an end of its samples, and not, say, their spread."""
    return str(getattr(sources[0].node, "name", "")).endswith(LEVELS)


def _witnesses(
    sources: Sequence[Entry], checks: Mapping[bytes, Mapping[bytes, "Check"]]
) -> Iterator[str]:
    """What is said of a witness is also said of the figures that it supports."""
    verdicts = [given for entry in sources for given in made_by("witnessed", entry.inputs)]
    for series in (series for verdict in verdicts for series in verdict.inputs):
        for check in checks.get(series.id, {}).values():
            yield from check.cautions
    if verdicts and any(entry.load and "timer" in method(entry) for entry in sources):
        yield "local: it holds for this device only"
    for entry in sources[:1]:
        for given in entry.inputs[1:]:
            if given.role == "survey":
                yield "transferable: `evidence witness replay` derives it again on another device"


def method(series: Entry) -> Mapping[str, object]:
    """How a series says that it was measured."""
    for given in series.inputs:
        if isinstance(given.node, nodes.Facts) and given.role == "method":
            return given.node.facts
    return {}


def stated(entries: Sequence[Entry], key: str) -> list[str]:
    """The distinct values that these series' methods give for one fact."""
    values = (method(entry).get(key) for entry in entries if entry.load)
    return sorted({str(value) for value in values if value is not None})
