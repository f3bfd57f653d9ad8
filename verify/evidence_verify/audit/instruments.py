"""Three failed A/A controls in a row condemn an instrument, and three that held restore it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from evidence_verify.audit.history import History
from evidence_verify.audit.provenance import extract_in
from evidence_verify.format import nodes
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.timing import analysis, comparison, paired, totals
from evidence_verify.ops.timing.pairs import BAND, Thresholds
from evidence_verify.report.notes import Note, note

STRIKES = 3
FEWEST = 8  # rounds, as an interval needs
CONTROLS: dict[str, type[Thresholds]] = {
    "aa_control": paired.ControlParams,
    comparison.CONTROL: comparison.Rule,
    totals.CONTROL: totals.Rule,
}


class Control(NamedTuple):
    instrument: str
    run: str
    passed: bool
    held: bool  # its whole interval was within the band, which a pass of `aa_control` does not say


class _Record(NamedTuple):
    """An instrument's history up to one root."""

    turns: int = 0  # condemnations and restorations so far, so odd while it is condemned
    streak: frozenset[str] = frozenset()  # the runs in a row that speak for the next turn

    def after(self, control: Control, failed: bool) -> "_Record":
        is_condemned = self.turns % 2 == 1
        if failed == is_condemned:
            return _Record(self.turns)
        streak = self.streak | {control.run} if failed or control.held else self.streak
        return _Record(self.turns + 1) if len(streak) >= STRIKES else _Record(self.turns, streak)


def controls_in(entry: Entry) -> list[Control]:
    """An extract may have left out the failures that condemned an instrument, so it stands in."""
    if extract := extract_in(entry.node):
        runs = [f"{entry.id.hex()}/{strike}" for strike in range(STRIKES)]
        return [Control(one, run, False, False) for one in extract.facts.condemned for run in runs]
    control = _control_in(entry)
    return [control] if control else []


def _control_in(entry: Entry) -> Control | None:
    """None also for a control that says nothing of its instrument.

    That is too short a run, an unresolved control, one between builds, or a loosened band's pass.
    """
    node = entry.node
    if type(node) is not nodes.Reduction or node.op not in CONTROLS or entry.samples < FEWEST:
        return None
    rule, passed = nodes.validate(CONTROLS[node.op], node.params, "control"), node.value is True
    if passed and Fraction(*rule.band) > BAND:
        return None
    if not isinstance(rule, analysis.Setting):
        return Control(rule.instrument, rule.run, passed, False)
    if rule.builds or entry.detail is None or entry.detail.code == "control-unresolved":
        return None
    return Control(rule.instrument, rule.run, passed, passed)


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
    failed, suspected = _failed_runs(controls), suspects(controls)
    if not suspected:
        return set()
    records: dict[bytes, dict[str, _Record]] = {}  # by root, then by instrument
    for root in history.order(head):
        here = records[root] = {}
        for parent in history.parents[root]:  # a merge goes on from the parent that got furthest
            for instrument, record in records.get(parent, {}).items():
                rivals = here.get(instrument, record), record
                here[instrument] = max(rivals, key=lambda one: (one.turns, len(one.streak)))
        for control in (c for c in controls.get(root, ()) if c.instrument in suspected):
            record = here.get(control.instrument, _Record())
            here[control.instrument] = record.after(control, control[:2] in failed)
    return {instrument for instrument, record in records[head].items() if record.turns % 2}


def condemnation(instrument: str) -> Note:
    return note("instrument-condemned", instrument, STRIKES)
