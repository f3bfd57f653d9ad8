"""Our figure against an outside judge's figure and spread."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from typing import Literal

from evidence_verify.ops.base import NoParams, Op, Outcome, expect, number, number_in, undefined
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.timing import comparison, paired, totals
from evidence_verify.ops.timing.analysis import Analysis
from evidence_verify.report.notes import note

Agreement = Literal["agrees", "disagrees", "unresolved"]
Analyse = Callable[[Entry], paired.Analysis | Analysis]  # the rule that ours is under


def _agreement_of(analysis_of: Analyse, operands: Sequence[Entry]) -> Agreement:
    expect(operands, 3)
    ours, *theirs = operands
    unit = "" if ours.load else ours.unit
    figure, spread = (number_in(given, unit) for given in theirs)
    if spread < 0:
        raise undefined("a spread cannot be negative")
    ratio, interval = analysis_of(ours).effect if ours.load else (number(ours), None)
    if ours.load and interval is None:
        return "unresolved"
    low, high = interval or (ratio, ratio)
    if figure + spread < low or high < figure - spread:
        return "disagrees"
    return "unresolved" if ours.load and abs(Fraction(ratio) - 1) <= spread else "agrees"


def _agreement(analysis_of: Analyse, operands: Sequence[Entry], _: NoParams) -> Outcome:
    return Outcome(_agreement_of(analysis_of, operands), "", operands[0].samples)


def _undisputed(analysis_of: Analyse, operands: Sequence[Entry], _: NoParams) -> Outcome:
    found = _agreement_of(analysis_of, operands)
    ours, figure, spread = operands
    said = f"{number(figure):g} ± {number(spread):g} {figure.unit}".rstrip()
    detail = note(f"judge-{found}", f"{getattr(figure.node, 'name', 'unnamed')}: {said}")
    notes = (detail,) if found == "unresolved" else ()
    return Outcome(found != "disagrees", "", ours.samples, detail, notes)


def _ops(prefix: str, analysis_of: Analyse, weight: int) -> dict[str, Op]:
    agreement, undisputed = (partial(op, analysis_of) for op in (_agreement, _undisputed))
    return {
        f"{prefix}agreement": Op(agreement, paired=True, weight=weight),
        f"{prefix}undisputed": Op(
            undisputed, NoParams, lambda _: "the outside judge", weight=weight
        ),
    }


AGREEMENT = _ops("", paired.analysis_of, 4) | _ops("comparison_", comparison.analysis_of, 20)
AGREEMENT |= _ops("totals_", totals.analysis_of, 20)
