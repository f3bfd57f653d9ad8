"""Trends in words and as sparklines."""

import statistics
from collections.abc import Iterator, Sequence
from itertools import pairwise

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from evidence.history.changes import Break, Change
from evidence.history.trends import Trend
from evidence.text.display import quantity, signed
from evidence.text.remarks import Remark, once_each
from evidence.text.terminal import text
from evidence_verify.format.text import counted
from evidence_verify.report.results import WORDS

SUSPICION = (
    "These runs were not paired, so each change is a suspicion. Prove one with "
    "`evidence bisect --name NAME`, or accept it with "
    "`evidence note REASON --about NAME --accept COMMIT`."
)
_BARS = "▁▂▃▄▅▆▇█"
_COLUMNS = 32
_CHANGES_IN_A_ROW = 3
_STYLES = {"worse": "bold red", "better": "green", None: "yellow"}
_LEFT_OUT = {
    "discarded": "{} withdrawn, and left out",
    "no_commit": "{} left out, with no commit: measure in a git clone, or import with --commit",
    "off_the_line": "{} left out, of commits that this branch lacks: --rev follows another",
}


def headline(trends: Sequence[Trend], limit: float) -> str:
    drawn = [one for one in trends if one.points]
    if not drawn:
        return "There is no trend yet, since no result names a commit."
    found = [(one, change) for one in drawn for change in one.regressions(limit)]
    past = f" of over {limit * 100:.3g} %" * bool(limit)
    if not found:
        commits = len({point.commit for one in drawn for point in one.points})
        benchmarks = counted(len({one.name for one in drawn}), "benchmark")
        span = f"{benchmarks} over {counted(commits, 'commit')}"
        return f"No regression{past} is left to explain in {span}."
    worst, change = max(found, key=lambda pair: pair[1].slowdown)
    return (
        f"{counted(len(found), 'suspected regression')}{past}. The largest is in {worst.name}: "
        f"{of_change(change, change in worst.drifts)}."
    )


def overview(trends: Sequence[Trend], limit: float) -> RenderableType:
    several = len({one.machine for one in trends}) > 1
    titles = ["benchmark", *["machine"] * several, "commits", "", "latest", "changes"]
    table = Table(*(Column(title, overflow="fold") for title in titles), box=None, pad_edge=False)
    for one in (one for one in trends if one.points):
        moves = sorted([*one.changes, *one.drifts], key=lambda c: (c.undone, -c.slowdown))
        said = [
            text(of_change(change, change in one.drifts, brief=True), _style(change))
            for change in moves[:_CHANGES_IN_A_ROW]
        ]
        said += [text(f"and {len(moves) - len(said)} more")] * (len(moves) > len(said))
        said += [
            text(of_break(b, brief=True)) for b in one.breaks if b.change or b.kind == "machine"
        ]
        table.add_row(
            text(one.name),
            *[text(one.machine or "unknown")] * several,
            str(len(one.points)),
            sparkline(one),
            text(quantity(one.points[-1].value, one.unit)),
            Text("; ").join(said),
        )
    return Group(
        text(headline(trends, limit), "bold"),
        *[table] * bool(table.row_count),
        *_footer(trends, limit),
    )


def in_full(trends: Sequence[Trend], limit: float) -> RenderableType:
    """One benchmark's points, on each kind of machine."""
    parts: list[RenderableType] = [text(headline(trends, limit), "bold")]
    for one in (one for one in trends if one.points):
        table = Table(
            "commit", "date", Column("value", justify="right"), "", box=None, pad_edge=False
        )
        for point in one.points:
            marks = [text(counted(point.runs, "run"))] * (point.runs > 1)
            marks += [text(WORDS["refused"], "yellow")] * point.refused
            marks += [text("dirty", "yellow")] * point.dirty
            marks += [text(of_break(b)) for b in one.breaks if b.commit == point.commit]
            marks += [
                text(of_change(change, change in one.drifts), _style(change))
                for change in (*one.changes, *one.drifts)
                if change.commit == point.commit
            ]
            value = text(quantity(point.value, one.unit))
            table.add_row(
                point.commit[:12], (point.date or "-")[:10], value, Text("; ").join(marks)
            )
        title = text(f"{one.name} on {one.machine or 'an unknown machine'}  ")
        parts += ["", title + sparkline(one), table]
    return Group(*parts, *_footer(trends, limit))


def sparkline(trend: Trend) -> Text:
    """Each bar is the median of some points, and a stroke stands before each change."""
    rows = {point.commit: row for row, point in enumerate(trend.points)}
    cuts, count = {rows[change.commit]: change for change in trend.changes}, len(rows)
    edges = sorted({*cuts, *(count * i // _COLUMNS for i in range(_COLUMNS + 1))})
    levels = [statistics.median(p.value for p in trend.points[a:b]) for a, b in pairwise(edges)]
    # At least a tenth of the level, so that noise looks as small as it is.
    low, high = min(levels) / 2, max(levels) / 2
    span = max(high - low, abs(low) / 10) or 1
    line = Text()
    for start, level in zip(edges, levels, strict=False):
        if start in cuts:
            line.append("│", _style(cuts[start]))
        line.append(_BARS[round((level / 2 - low) / span * (len(_BARS) - 1))])
    return line


def remarks(one: Trend) -> list[str]:
    said = [_LEFT_OUT[why].format(counted(n, "run")) for why, n in one.left_out.items() if n]
    if any(point.refused for point in one.points):
        said.append("some runs failed a check, and are kept and marked")
    if one.points and one.order == "date":
        said.append("this repository has none of its commits, so they are in order of date")
    if one.better is None and (one.changes or one.drifts):
        said.append("its unit does not say whether more is better, so no gate judges it")
    return said + ["it is retired"] * one.retired


def _footer(trends: Sequence[Trend], limit: float) -> Iterator[Text]:
    said = ((one.name, [Remark("", words, words) for words in remarks(one)]) for one in trends)
    yield from (text(line, "dim") for line in once_each(said))
    if any(one.regressions(limit) for one in trends):
        yield text(SUSPICION, "dim")


def of_change(change: Change, drift: bool, *, brief: bool = False) -> str:
    size, span = signed_percent(change.change), f"{change.first[:8]} to {change.last[:8]}"
    words = f"{size} in a slow drift from {span}" if drift else f"{size} at {change.commit[:8]}"
    if not brief and not drift and change.first != change.last:
        words += f", or at another commit from {span}"
    if change.accepted:
        return words + (" (accepted)" if brief else f" (accepted: {change.accepted})")
    return words + " (undone since)" * change.undone


def of_break(one: Break, *, brief: bool = False) -> str:
    what = "benchmark code" if one.kind == "code" else one.kind
    words = f"the {what} changed" + (f" at {one.commit[:8]}" if brief else "")
    words += f", with a step of {signed_percent(one.change)}" if one.change else ""
    return words if brief else f"{words} (from {one.before or 'none'} to {one.after or 'none'})"


def signed_percent(change: float | None) -> str:
    return "up from zero" if change is None else signed(change)


def _style(change: Change) -> str:
    return "dim" if change.accepted or change.undone else _STYLES[change.direction]
