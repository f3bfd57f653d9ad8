"""Trends in words and as sparklines."""

import statistics
from itertools import pairwise

from evidence.history.changes import Break, Change
from evidence.history.trends import Trend
from evidence.history.verdicts import Verdict
from evidence.text.display import quantity, signed
from evidence_verify.format.text import counted

SUSPICION = (
    "A change between unpaired runs is only a suspicion. Prove one with "
    "`evidence bisect --name NAME`, or accept it with "
    "`evidence note REASON --about NAME --accept COMMIT`."
)
_ACCEPT = "`evidence note REASON --about NAME --accept HEAD`"
PROVED = "Accept a change that is meant with `evidence note REASON --about NAME --accept COMMIT`."
REMEDIES = {
    "short": "A short history needs more commits: `evidence run --commits` measures past ones.",
    "new": "A step needs three points, and a spike goes if its commit is measured twice more. "
    f"Measure again, or accept it with {_ACCEPT}.",
    "faint": f"Compare an early commit with `evidence compare`, or accept it with {_ACCEPT}.",
    "break": f"Compare the commits on one machine with one benchmark, or accept it with {_ACCEPT}.",
    "noise": f"`evidence compare` sees through noise. Or accept the level with {_ACCEPT}.",
    "unmeasured": "Measure it again, or end it with `evidence retire NAME --reason REASON`.",
    "unproved": "Remove the cause, and measure the commit again.",
}
_REPEAT = f"Measure the commit again, which narrows its interval, or accept it with {_ACCEPT}."
_IF_PAIRED = {"new": _REPEAT, "noise": _REPEAT}
_BARS = "▁▂▃▄▅▆▇█"
_COLUMNS = 32
_LEFT_OUT = {
    "discarded": "{} withdrawn, and left out",
    "no_commit": "{} left out, with no commit: measure in a git clone, or import with --commit",
    "off_the_line": "{} left out, of commits that this branch lacks: --rev follows another",
}


def remedy(trend: Trend, doubt: str) -> str:
    return _IF_PAIRED.get(doubt, REMEDIES[doubt]) if trend.scale else REMEDIES[doubt]


def of_pairing(one: Trend, *, among_paired: bool) -> list[str]:
    """Which anchor gives the scale. That a trend has none is news only beside one that has."""
    if one.scale:
        machine = f" on {one.scale.machine}" if one.scale.machine else ""
        return [f"paired; the scale is what anchor {one.scale.commit:.8} took{machine}"]
    if one.overruled:
        return ["its unpaired points are not judged, since the paired ones cover their commits"]
    return ["its unpaired points also show how runners differ"] if among_paired else []


def sparkline(trend: Trend) -> str:
    """Each bar is the median of some points, and a stroke stands before each change."""
    rows = {point.commit: row for row, point in enumerate(trend.points)}
    cuts, count = {rows[change.commit] for change in trend.changes}, len(rows)
    edges = sorted({*cuts, *(count * i // _COLUMNS for i in range(_COLUMNS + 1))})
    levels = [statistics.median(p.value for p in trend.points[a:b]) for a, b in pairwise(edges)]
    # At least a tenth of the level, so that noise looks as small as it is.
    low, high = min(levels) / 2, max(levels) / 2
    span = max(high - low, abs(low) / 10) or 1
    line = ""
    for start, level in zip(edges, levels, strict=False):
        if start in cuts:
            line += "│"
        line += _BARS[round((level / 2 - low) / span * (len(_BARS) - 1))]
    return line


def remarks(one: Trend) -> list[str]:
    said = [_LEFT_OUT[why].format(counted(n, "run")) for why, n in one.left_out.items() if n]
    if any(point.refused for point in one.points):
        why = "may not have measured their commit" if one.scale else "failed a check"
        said.append(f"some runs {why}, and are kept and marked")
    if one.points and one.order == "date":
        said.append("this repository has none of its commits, so they are in order of date")
    if one.better is None and (one.changes or one.drifts):
        said.append("its unit does not say whether more is better, so no gate judges it")
    if one.retired:
        said.append("it is retired")
    return said


def of_verdict(trend: Trend, verdict: Verdict, limit: float) -> str:
    """What follows the name of one that did not pass."""
    then, now = verdict.accepted.value, verdict.now.value
    size = signed_percent((now - then) / abs(then) if then else None)
    gap = f"{size} ({quantity(then, trend.unit)} → {quantity(now, trend.unit)})"
    match verdict.doubt:
        case "unmeasured":
            return f"it was not measured in the last {counted(trend.missed, 'commit')}"
        case "unproved":
            return f"its newest point may have missed a slowdown, since {trend.doubt}"
        case "short":
            return f"it has only {counted(len(trend.points), 'commit')}"
        case "new":
            count = verdict.now.end - verdict.now.start
            newest = "point is" if count == 1 else f"{count} points are"
            why = "noisy" if trend.scale else "new"
            return f"its newest {newest} {gap} on its accepted level, which is too {why} to judge"
        case "faint":
            return f"it is {gap} on its earlier points, which could still be noise"
        case "break":
            kinds = {b.kind for b in trend.breaks if b.change or b.kind == "machine"}
            what = " and the ".join(map(_what, sorted(kinds))) or "benchmark"
            return f"it is {gap} on its accepted level, but the {what} changed with a step"
        case "noise":
            return "it is too noisy to tell whether it is within the limit"
    causes = trend.regressions(limit)
    standing = f"{gap} on its accepted level"
    if not causes:
        return standing
    largest, *smaller = causes
    if not smaller and signed_percent(largest.change) == size:
        return of_change(largest, largest in trend.drifts)
    others = f" and {counted(len(smaller), 'smaller change')}" if smaller else ""
    return f"{standing}, after {of_change(largest, largest in trend.drifts, brief=True)}{others}"


def _what(kind: str) -> str:
    return "benchmark code" if kind == "code" else kind


def of_change(change: Change, drift: bool, *, brief: bool = False) -> str:
    size, span = signed_percent(change.change), f"{change.first[:8]} to {change.last[:8]}"
    words = f"{size} in a slow drift from {span}" if drift else f"{size} at {change.commit[:8]}"
    if not brief and not drift and change.first != change.last:
        words += f", or at another commit from {span}"
    if change.accepted:
        return words + (" (accepted)" if brief else f" (accepted: {change.accepted})")
    return f"{words} (undone since)" if change.undone else words


def of_break(one: Break, *, brief: bool = False) -> str:
    words = f"the {_what(one.kind)} changed" + (f" at {one.commit[:8]}" if brief else "")
    words += f", with a step of {signed_percent(one.change)}" if one.change else ""
    return words if brief else f"{words} (from {one.before or 'none'} to {one.after or 'none'})"


def signed_percent(change: float | None) -> str:
    return "up from zero" if change is None else signed(change)
