"""Three failed A/A controls in a row condemn an instrument, and nothing afterwards clears it."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from evidence_verify import nodes
from evidence_verify.effort import STEP
from evidence_verify.history import History
from evidence_verify.ops.paired import BAND, ControlParams

STRIKES = 3
FEWEST = 8  # rounds, as an interval needs


class Control(NamedTuple):
    instrument: str
    run: str
    passed: bool


def instrument_of(node: nodes.Node) -> str | None:
    if isinstance(node, nodes.Reduction) and node.op == "aa_control":
        return str(node.params.get("instrument"))
    return None


def control_in(node: nodes.Node, rounds: int) -> Control | None:
    """None also for a control that says nothing: too short a run, or a pass in a loosened band."""
    if type(node) is not nodes.Reduction or node.op != "aa_control" or rounds < FEWEST:
        return None
    rule = nodes.validate(ControlParams, node.params, "control")
    if node.value is True and Fraction(*rule.band) > BAND:
        return None
    return Control(rule.instrument, rule.run, node.value is True)


def condemned(
    history: History, head: bytes, controls: Mapping[bytes, Sequence[Control]]
) -> set[str]:
    """`controls` lists each seal's by position. A run counts once, whatever its candidates."""
    failed = {c[:2] for found in controls.values() for c in found if not c.passed}
    result: set[str] = set()
    if len(failed) < STRIKES:
        return result
    streaks: dict[bytes, dict[str, frozenset[str]]] = {}  # root -> instrument -> failed runs
    for root in history.order(head):
        streak = streaks[root] = {}
        for parent in history.parents[root]:  # a merge goes on from its longest streak
            for instrument, runs in streaks.get(parent, {}).items():
                streak[instrument] = max(streak.get(instrument, runs), runs, key=len)
        history.effort.spend(STEP * len(streak) * len(history.parents[root]))
        for instrument, run, _ in controls.get(root, ()):
            runs = streak.pop(instrument, frozenset()) | {run}
            if (instrument, run) in failed and len(runs) >= STRIKES:
                result.add(instrument)
            elif (instrument, run) in failed:
                streak[instrument] = runs
    return result


def sentence(instrument: str) -> str:
    return f"the instrument ({instrument}) is condemned: {STRIKES} A/A controls in a row failed"
