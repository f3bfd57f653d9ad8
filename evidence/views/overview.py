"""One claim in a few lines: its value, its formula, its samples and the other attempts."""

from collections import defaultdict
from collections.abc import Iterator

from rich.text import Text

from evidence.ledger.read.reader import Reader
from evidence.runs.inference import statistic_of
from evidence.runs.measurement import Recording
from evidence.runs.refusals import refusal_of
from evidence.runs.run import Run
from evidence.text import refusals, remarks
from evidence.text.display import quantity, with_interval
from evidence.text.terminal import styled, text
from evidence.views import tree
from evidence_verify import Claim
from evidence_verify.format import nodes
from evidence_verify.format.text import counted
from evidence_verify.ops.entry import Entry, calls_averaged
from evidence_verify.report.results import CITABLE, WORDS

_SIGNS = {"ratio": " / ", "product": " × ", "difference": " - "}
_PAIRED = {
    ("totals", "ratio"): "sum({}) / that of its baseline",
    ("totals_suite", "ratio"): "geomean({}, each one's sum / its baseline's)",
    ("totals_suite", "speedup"): "1 / geomean({}, each one's sum / its baseline's)",
    ("comparison", "ratio"): "{} / its baseline, pair by pair",
    ("paired", "ratio"): "{} / its baseline, pair by pair",
    ("suite", "ratio"): "geomean({}, each / its baseline, pair by pair)",
    ("suite", "speedup"): "1 / geomean({}, each / its baseline, pair by pair)",
}
_OPERANDS, _DEPTH = 4, 4  # that a formula spells out
_QUANTITIES = 10
_LISTED = 5  # series, and other attempts


def of(reader: Reader, claim: Claim, run: Run | None = None) -> Iterator[Text]:
    """With the other figures of the `run` that it leads."""
    entry = reader.entry(claim.id)
    value = with_interval(claim.value, claim.unit, ends := reader.interval(claim))
    if not ends and (spread := reader.spread(claim)):
        value += f", {spread}"
    yield Text.assemble(text(f"{claim.name} = ", "bold"), tree.summary(reader, claim, value))
    if entry.operands:
        yield text(f"  = {formula(entry.operands[0])}")
    alike = defaultdict(list)
    # Any other run has given its remarks with its answer.
    is_told = run is not None and not (isinstance(run, Recording) or run.retired)
    for remark in () if is_told else remarks.on(claim, refusal_of(reader, claim)):
        alike[remark.kind].append(remark.words)
    for first, *more in alike.values():
        yield text(f"  {first} (and {len(more):,} more like it)" if more else f"  {first}")
    series = [source for source in reader.sources(claim) if source.load]
    if series:
        yield text(f"Samples ({when}):" if (when := tree.measured(reader, claim)) else "Samples:")
        yield from _some([_series(one) for one in series[:_LISTED]], len(series))
    if run is not None:
        yield from _figures(reader, run)
    yield from _attempts(reader, claim, series)
    yield text("--tree shows every step, check and condition.", "dim")


def formula(entry: Entry, depth: int = 0) -> str:
    """Such as `median(old) / median(new) × factor [declared 3]`."""
    node = entry.node
    if isinstance(node, nodes.Constant):
        return f"{node.name} [declared {quantity(node.value, node.unit)}]"
    if not isinstance(node, nodes.Reduction):
        return str(getattr(node, "name", node.kind))
    given = entry.operands if len(entry.operands) <= _OPERANDS else entry.operands[:2]
    operands = [formula(one, depth + 1) for one in given] if depth < _DEPTH else ["…"]
    if len(given) < len(entry.operands):
        operands.append(f"{len(entry.operands) - len(given):,} more")
    if paired := _PAIRED.get((node.op, str(node.params.get("part")))):
        words = paired.format(", ".join(operands))
        return f"({words})" if depth else words
    if node.op in _SIGNS and len(operands) > 1:
        joined = _SIGNS[node.op].join(operands)
        return f"({joined})" if depth else joined
    telling = {key: x for key, x in node.params.items() if key in ("q", "part", "unit", "digits")}
    return f"{node.op}({', '.join([*operands, *tree.options(telling)])})"


def _figures(reader: Reader, run: Run) -> Iterator[Text]:
    """A line for each quantity, such as the CPU time, with the statistics that it has."""
    lead, lines = run.lead, defaultdict[str, list[str]](list)
    others = {p: c for p, c in run.claims.items() if c is not lead and c.value is not None}
    for part, claim in others.items():
        stem, last = statistic_of(part)
        words = f"{last} {quantity(claim.value, claim.unit)}"
        if claim.standing not in (*CITABLE, lead.standing):
            words += f" ({refusals.label(claim, refusal_of(reader, claim))})"
        lines[stem].append(words)
    if others:
        yield text(f"Other figures, with names such as {others[min(others, key=len)].name}:")
        shown = sorted(lines, key=lambda stem: (stem.count("/"), stem))[:_QUANTITIES]
        for stem in shown:
            figures = ", ".join(lines[stem])
            yield text(f"  {stem}: {figures}" if stem else f"  {figures}")
        if len(lines) > len(shown):
            yield text("  and more, which --all lists")


def _series(entry: Entry, *more: Text) -> Text:
    assert isinstance(entry.node, nodes.Series)
    samples = counted(entry.samples, "sample")
    if calls := calls_averaged(entry):
        samples += f", each the mean of {calls:,} calls"
    start = f"{entry.node.name}: {samples}, {entry.node.source}"
    return Text("  ").join([text(start), text(tree.spread(entry)), *more])


def _attempts(reader: Reader, claim: Claim, series: list[Entry]) -> Iterator[Text]:
    others = reader.other_attempt_ids(claim)
    if others:
        yield text(counted(len(others), "other attempt") + ", newest first:")
        shown = map(reader.claim, others[::-1][:_LISTED])
        yield from _some([tree.attempt(reader, one) for one in shown], len(others))
    choice = reader.choice_behind(claim)
    if choice.attempts > len(others) + 1:  # such as series that have no claim of this name
        unused = [one for one in reader.series(choice.name, last=_LISTED + 1) if one not in series]
        yield text(
            f"{counted(choice.attempts - 1, 'other attempt')} at {choice.name}, newest first:"
        )
        yield from _some(
            [_series(one, _standing(reader, one)) for one in unused[::-1][:_LISTED]],
            choice.attempts - 1,
        )
    elif not others:
        yield text("There was no other attempt.")


def _standing(reader: Reader, series: Entry) -> Text:
    found = reader.standing(series)[0]
    return styled(WORDS[str(series.source) if found == "unchecked" else found], found)


def _some(lines: list[Text], total: int) -> Iterator[Text]:
    yield from (Text.assemble("  ", line) for line in lines)
    if total > len(lines):
        yield text(f"  and {total - len(lines):,} more")
