"""Three failed A/A controls in a row condemn an instrument, and nothing afterwards clears it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from evidence_verify.audit.history import History
from evidence_verify.format import nodes
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.timing.paired import BAND, ControlParams
from evidence_verify.report.notes import Note, note

STRIKES = 3
FEWEST = 8  # rounds, as an interval needs


class Control(NamedTuple):
    instrument: str
    run: str
    passed: bool


def control_in(entry: Entry) -> Control | None:
    """None also for a control that says nothing: too short a run, or a pass in a loosened band."""
    node = entry.node
    if type(node) is not nodes.Reduction or node.op != "aa_control" or entry.samples < FEWEST:
        return None
    rule = nodes.validate(ControlParams, node.params, "control")
    if node.value is True and Fraction(*rule.band) > BAND:
        return None
    return Control(rule.instrument, rule.run, node.value is True)


def suspects(controls: Mapping[bytes, Sequence[Control]]) -> set[str]:
    """The instruments that have failed often enough to be condemned, if that was in a row."""
    strikes = Counter(instrument for instrument, _ in _failed_runs(controls))
    return {instrument for instrument, count in strikes.items() if count >= STRIKES}


def _failed_runs(controls: Mapping[bytes, Sequence[Control]]) -> set[tuple[str, str]]:
    return {(c.instrument, c.run) for found in controls.values() for c in found if not c.passed}


def condemned(
    history: History, head: bytes, controls: Mapping[bytes, Sequence[Control]]
) -> set[str]:
    """`controls` lists each seal's by position. A run counts once, whatever its candidates."""
    failed, suspected, result = _failed_runs(controls), suspects(controls), set[str]()
    if not suspected:
        return result
    streaks: dict[bytes, dict[str, frozenset[str]]] = {}  # root -> instrument -> failed runs
    for root in history.order(head):
        streak = streaks[root] = {}
        for parent in history.parents[root]:  # a merge goes on from its longest streak
            for instrument, runs in streaks.get(parent, {}).items():
                streak[instrument] = max(streak.get(instrument, runs), runs, key=len)
        for instrument, run, _ in controls.get(root, ()):
            runs = streak.pop(instrument, frozenset()) | {run}
            if (instrument, run) in failed and len(runs) >= STRIKES:
                result.add(instrument)
            elif (instrument, run) in failed and instrument in suspected:
                streak[instrument] = runs
    return result


def condemnation(instrument: str) -> Note:
    return note("instrument-condemned", instrument, STRIKES)
