"""A suite's result in words: for the terminal, and as a pull request's comment."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction

from evidence.measurement import working_tree
from evidence.measurement.suites.benchmarks import SETUP
from evidence.measurement.suites.results import Row, Suite
from evidence.runs import resolution
from evidence.text import escapes
from evidence.text.display import duration, quantity
from evidence_verify.format.text import counted, percent, printable
from evidence_verify.ops.timing.pairs import Estimate
from evidence_verify.ops.timing.suites import CHANGED, FAILING

COMMENT_BYTES = 60_000  # GitHub takes 65,536 characters
_CELL_CHARS = 160
_NOTES = 10
_HOPELESS_SECONDS = 3600
_STATUS_WORDS = {
    "changed": "its own code changed",
    "fixed": "runs again",
}


def answer(suite: Suite) -> str:
    """One sentence, such as "Failed: 1 of 14 benchmarks is slower by more than the limit"."""
    rows, limit = suite.rows, percent(suite.limit or 0)
    compared = [row for row in rows if row.analysis]
    own = any(_own_limit(suite, row) for row in compared)
    allowed = "the limit" if own else f"the limit of {limit}"
    statuses = Counter(row.status for row in rows)
    broken = [f"{_are(statuses[s])} {s}" for s in sorted(FAILING) if statuses[s]]

    def some(count: int) -> str:
        return f"{count} of {counted(len(compared), 'benchmark')} {'is' if count == 1 else 'are'}"

    gates, verdicts = (Counter(getattr(r, part) for r in compared) for part in ("gate", "verdict"))
    if suite.gate == "failed":
        over = [f"{some(gates['failed'])} slower by more than {allowed}"] * bool(gates["failed"])
        return f"Failed: {_joined([*over, *broken])}"
    if suite.gate == "undecided":
        open_ = [f"{some(gates['undecided'])} not decided at {allowed}"] * bool(gates["undecided"])
        changed = Counter(row.status for row in rows if row.gate and row.status in CHANGED)
        open_ += [f"{_are(count)} {status}" for status, count in sorted(changed.items())]
        return f"Undecided: {_joined(open_) or 'no benchmark could be compared'}"
    moved = [f"{some(verdicts[word])} {word}" for word in ("slower", "faster") if verdicts[word]]
    if not compared:
        found = _joined([*broken, "there is no benchmark to compare"])
    elif suite.gate:
        found = f"{counted(len(compared), 'benchmark')} within {allowed}"
        found = f"{found}; {_joined(moved)}" if moved else f"{found}, and no clear change"
    else:
        found = (
            _joined([*broken, *moved])
            or f"no clear change in {counted(len(compared), 'benchmark')}"
        )
    return f"Passed: {found}" if suite.gate else found[0].upper() + found[1:]


def _headline(suite: Suite) -> str:
    """The answer, but a set-up is not counted as a benchmark."""
    if [row.benchmark for row in suite.rows] != [SETUP]:
        return answer(suite)
    return f"{'Failed: ' * bool(suite.gate)}{SETUP} did not succeed, so nothing was measured"


def _warnings(suite: Suite, caveats: Sequence[str]) -> list[str]:
    """The ledger knows the commits, and only the run itself knew the working tree."""
    before, after = suite.listing.baseline, suite.listing.candidate
    same = [working_tree.same_commit(before)] * (before == after)
    return [f"Warning: {words}" for words in dict.fromkeys([*same, *caveats])]


def _are(count: int) -> str:
    return f"{counted(count, 'benchmark')} {'is' if count == 1 else 'are'}"


def _joined(parts: Sequence[str]) -> str:
    return ", and ".join(parts)


def _own_limit(suite: Suite, row: Row) -> Fraction | None:
    gate = row.analysis.rule.gate if row.analysis else None
    return Fraction(*gate) if gate and gate != suite.listing.gate else None


def _rank(row: Row) -> tuple[int, float]:
    """The worst first. Rank 5 is what nobody needs to look at."""
    ratio = row.analysis.effect.ratio if row.analysis else math.inf
    if row.gate == "failed" or row.status in FAILING:
        return 0, -ratio
    if row.gate == "undecided":
        return 1, -ratio
    if row.verdict in ("slower", "faster"):
        return 2, -ratio
    if row.analysis and (
        row.analysis.control_state == "failed" or not row.analysis.effect.interval
    ):
        return 3, 0
    return (5, -ratio) if row.analysis else (5, 0) if row.status == "skipped" else (4, 0)


def _sorted(suite: Suite) -> tuple[list[Row], list[Row]]:
    rows = sorted(suite.rows, key=_rank)
    return [r for r in rows if _rank(r)[0] < 5], [r for r in rows if _rank(r)[0] == 5]


def _change(estimate: Estimate) -> str:
    size, *ends = (
        f"{(one - 1) * 100:+.1f}" for one in (estimate.ratio, *(estimate.interval or ()))
    )
    return f"{size:.12} %" + (f" ({ends[0]:.12} to {ends[1]:.12})" if ends else "")


def _result(suite: Suite, row: Row) -> str:
    if not (found := row.analysis):
        words = _STATUS_WORDS.get(row.status, row.status)
        return f"{words}: {row.why}" if row.why else words
    if found.control_state == "failed":
        return "no result: the base differs from itself"
    if not found.effect.interval:
        return "too few rounds"
    words = {"inconclusive": "no clear change"}.get(found.verdict, found.verdict)
    own = _own_limit(suite, row)
    limit = f"its own limit of {percent(own)}" if own is not None else "the limit"
    if row.gate == "undecided":
        return (
            f"{words}, not decided at {limit}"
            if found.verdict == "slower"
            else f"not decided at {limit}"
        )
    if row.gate == "failed":
        return f"slower, over {limit}"
    told = row.gate and (own is not None or found.verdict == "slower")
    return f"{words}, within {limit}" if told else words


def _cells(suite: Suite, row: Row) -> list[str]:
    shown = row.analysis and row.analysis.control_state != "failed"
    change = _change(row.analysis.effect) if row.analysis and shown else ""
    times = " → ".join(quantity(one, "s") for one in row.medians or ())
    return [row.benchmark, change, _result(suite, row), times]


def _mean(suite: Suite) -> list[str]:
    count = sum(row.analysis is not None for row in suite.rows)
    if not suite.mean or count < 2:
        return []
    verdict = suite.mean.verdict
    word = f", which is {verdict}" if verdict in ("slower", "faster") else ""
    return [f"The geometric mean of {count} ratios of time is {_change(suite.mean.effect)}{word}."]


def _advice(suite: Suite) -> Iterator[str]:
    rows = suite.rows
    analyses = [(row, row.analysis) for row in rows if row.analysis]
    if any(row.interrupted for row in rows):
        yield "The run was interrupted."
    if any(row.gate == "undecided" and row.status in CHANGED for row in rows):
        yield (
            "A benchmark that was removed, skipped or changed could hide a slowdown. "
            "If that was meant, give --allow-changed."
        )
    elif suite.gate == "undecided" and not analyses:
        yield "If it was meant that nothing is compared, give --allow-changed."
    if short := [found for _, found in analyses if not found.effect.interval]:
        fewest = resolution.fewest_rounds(Fraction(*short[0].rule.confidence))
        yield f"This suite needs at least {fewest} rounds: raise --max-time or --runs."
    if any(found.control_state == "failed" for _, found in analyses):
        yield "Two builds of the base differ in speed: make the build reproducible."
    undecided = [(row, found) for row, found in analyses if row.gate == "undecided"]
    if any(found.hides_threads for _, found in undecided):
        yield (
            "The machine is too busy to pass work with threads or child processes on wall time. "
            "Use a quiet one, or ask less: --clock cpu, or --affinity with one core."
        )
    noisy = [
        row.seconds_needed
        for row, found in undecided
        if found.effect.interval and found.effect.gate(found.rule) == "undecided"
    ]
    if noisy and max(noisy) < _HOPELESS_SECONDS:
        yield f"Deciding would take about {duration(max(noisy))}: raise --max-time."
    elif noisy:
        yield (
            "Deciding would take over an hour, as a change is close to its limit or a benchmark is "
            "noisy. Give that benchmark more work, or a limit of its own."
        )
    yield from (f"Note: {note:.{_CELL_CHARS}}." for note in suite.notes[:_NOTES])


def _method(suite: Suite) -> str:
    listing, rows = suite.listing, [row for row in suite.rows if row.analysis]
    words = f"{listing.candidate:.12} against {listing.baseline:.12}"
    if not rows:
        return f"{words}."
    analyses = [row.analysis for row in rows if row.analysis]
    rounds = " to ".join(map(str, dict.fromkeys(f(row.rounds for row in rows) for f in (min, max))))
    names = {
        "own": "elapsed time minus waits for a free core",
        "wall": "elapsed time",
        "cpu": "CPU time",
        "timer": "the test's timer",
    }
    clocks = " and by ".join(sorted({names[one.rule.clock] for one in analyses}))
    seconds = duration(max(row.seconds for row in rows))
    turns = f"{rounds} {'round' if rounds == '1' else 'rounds'}"
    words += f": they took turns for {turns} in {seconds}, judged by {clocks}."
    if load := analyses[0].overload:
        words += f" Other programs used {percent(load)} of the CPU, so only ratios are given."
    return words


def lines(suite: Suite, caveats: Sequence[str] = (), hints: Sequence[str] = ()) -> Iterator[str]:
    """For the terminal, with every benchmark."""
    yield printable(_headline(suite))
    said = *_warnings(suite, caveats), *hints, *_mean(suite), *_advice(suite)
    yield from (f"  {printable(line)}" for line in said)
    table = [[*map(printable, _cells(suite, row))] for rows in _sorted(suite) for row in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for name, change, result, times in table:
        yield f"{name:{widths[0]}}  {change:>{widths[1]}}  {result}{times and ', '}{times}"
    yield printable(_method(suite))


def markdown(
    suite: Suite, closing: str = "", *, caveats: Sequence[str] = (), hints: Sequence[str] = ()
) -> str:
    """The answer, then what changed, worst first. `closing` is a sentence of ours for the end."""
    noted, rest = _sorted(suite)
    said = [escapes.markdown(line) for line in (*_mean(suite), *_advice(suite))]
    start = [f"### {escapes.markdown(_headline(suite))}", ""]
    for words in (*_warnings(suite, caveats), *hints):
        start += [escapes.markdown(words), ""]
    end = [f"<sub>{escapes.markdown(f'{_method(suite)} {closing}')}</sub>", ""]
    room = COMMENT_BYTES - len("\n".join([*start, *said, *end]).encode()) - 1000
    table = _table(suite, noted, room)
    room -= len("\n".join(table).encode())
    if rest:
        skipped = sum(row.status == "skipped" for row in rest)
        counts = {"without a clear change": len(rest) - skipped, "skipped": skipped}
        title = ", ".join(f"{count} {words}" for words, count in counts.items() if count)
        end[:0] = [
            f"<details><summary>{title}</summary>",
            "",
            *_table(suite, rest, room),
            "</details>",
            "",
        ]
    return "\n".join([*start, *table, *(line for one in said for line in (one, "")), *end])


def _table(suite: Suite, rows: Sequence[Row], room: int) -> list[str]:
    """As many rows as fit in so many bytes."""
    if not rows:
        return []
    columns = 4 if any(row.medians for row in rows) else 3
    head = ["| benchmark | change | result | time |", "| --- | ---: | --- | ---: |"]
    found = ["|".join(line.split("|")[: columns + 1]) + "|" for line in head]
    for shown, row in enumerate(rows):
        name, *others = map(_shortened, _cells(suite, row)[:columns])
        line = f"| {' | '.join([_code(name), *map(escapes.markdown, others)])} |"
        if (room := room - len(line.encode()) - 1) < 0:
            return [*found, "", f"{len(rows) - shown} more are in the ledger.", ""]
        found.append(line)
    return [*found, ""]


def _shortened(words: str) -> str:
    """The end of a test's id tells it from its neighbours."""
    half = _CELL_CHARS // 2
    return words if len(words) <= _CELL_CHARS else f"{words[:half]}…{words[-half:]}"


def _code(name: str) -> str:
    """A plain id is set as code, in which GitHub links no mention, issue number or commit."""
    plain = name.isprintable() and not any(character in name for character in "`|\\<>&")
    return f"`{name}`" if plain and name.strip() else escapes.markdown(name)
