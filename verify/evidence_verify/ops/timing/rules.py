"""Which of the three rules a comparison was recorded under, for those who only want to read it."""

from evidence_verify.ops.entry import Entry
from evidence_verify.ops.timing import comparison, paired, pairs, totals
from evidence_verify.ops.timing.analysis import Analysis

# By the op that gives a comparison's ratio, and by the one that gives a suite's.
RATIOS, MEANS = ("totals", "comparison", "paired"), ("totals_suite", "suite")


def prefix_of(candidate: Entry) -> str:
    """Of the ops that take an outside judge's figure."""
    if pairs.required(candidate, totals.CONTROL):
        return "totals_"
    return "comparison_" if pairs.required(candidate, comparison.CONTROL) else ""


def analysis_of(candidate: Entry) -> Analysis | paired.Analysis:
    if pairs.required(candidate, totals.CONTROL):
        return totals.analysis_of(candidate)
    if pairs.required(candidate, comparison.CONTROL):
        return comparison.analysis_of(candidate)
    return paired.analysis_of(candidate)
