"""A diff in words: for the terminal, and as Markdown."""

from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.table import Column, Table

from evidence.ledger.read.reader import Reader
from evidence.runs.inference import _BESIDE as SIDE_FIGURES
from evidence.runs.refusals import refusal_of
from evidence.text import escapes, refusals, remarks
from evidence.text.display import quantity, signed
from evidence.text.refusals import Refusal
from evidence.text.remarks import Remark
from evidence.text.terminal import text
from evidence.views import benchmarks
from evidence.views.diff import Change, Diff, Interval
from evidence_verify import Claim
from evidence_verify.format.encoding import parse_id
from evidence_verify.format.text import counted
from evidence_verify.report.results import CITABLE

CAVEAT = (
    "These runs were not paired, so a change cannot be told from drift: `evidence compare` can."
)
_BESIDE_MEDIAN = frozenset({"mad", "mean", "stdev", "min", "max", *SIDE_FIGURES})


def _refusal(readers: Sequence[Reader], claim: Claim) -> Refusal | None:
    holders = (one for one in readers if claim.reason and one.has(parse_id(claim.id)))
    return next(filter(None, (refusal_of(reader, claim) for reader in holders)), None)


def _cells(change: Change, readers: Sequence[Reader] = ()) -> list[str]:
    def cell(claim: Claim | None) -> str:
        if claim is None:
            return "-"
        standing = refusals.label(claim, _refusal(readers, claim))
        if claim.value is None:
            return standing
        marks = [standing] * (claim.standing not in CITABLE)
        marks += [str(claim.source)] * (claim.source == "declared")
        return quantity(claim.value, claim.unit) + f" ({', '.join(marks)})" * bool(marks)

    def reach(claim: Claim | None, ends: Interval) -> str:
        if not (claim and ends and isinstance(claim.value, float) and claim.value):
            return ""
        return f" ±{max(abs(end / claim.value - 1) for end in ends):.0%}"

    sides = zip((change.old, change.new), change.intervals or (None, None), strict=True)
    percent = "-" if change.change is None else signed(change.change)
    reading: list[str] = [change.direction] if change.direction else []
    if change.p_value is not None and change.old and change.new:
        doubt = "but may be chance: " * bool(reading and change.p_value >= 0.05)
        counts = "+".join(map(str, dict.fromkeys([change.old.samples, change.new.samples])))
        reading.append(f"{doubt}p={change.p_value:.3f} n={counts}")
    return [
        change.name,
        *(cell(claim) + reach(claim, ends) for claim, ends in sides),
        percent,
        ", ".join(reading),
    ]


def _answer(diff: Diff, roots: bool) -> list[str]:
    span = f", from {(diff.old or 'nothing')[:19]} to {diff.new[:19]}" * roots
    return [f"{len(diff.changes)} changed and {diff.unchanged} unchanged{span}.", *diff.warnings]


def _remarks(diff: Diff, shown: list[Change], readers: Sequence[Reader] = ()) -> list[str]:
    def of(change: Change) -> Iterator[Remark]:
        yield from map(remarks.of, change.warning_codes, change.warnings)
        told = {*remarks.ROUTINE, "higher-is-better" if change.direction else None}
        old, new = (
            [one for one in remarks.on(claim, _refusal(readers, claim)) if one.code not in told]
            if claim
            else []
            for claim in (change.old, change.new)
        )
        yield from (one for one in new if one in old)
        for side, own, other in (("old", old, new), ("new", new, old)):
            for code, kind, words in (one for one in own if one not in other):
                yield Remark(code, f"{side}: {kind}", f"{side}: {words}")

    lines = remarks.once_each((change.name, of(change)) for change in shown)
    return lines + [CAVEAT] * any(change.change is not None for change in diff.changes)


def _leading(changes: list[Change]) -> list[Change]:
    """Without the usual figures beside a median that changed too, unless they stand otherwise."""
    by_name, beside = {change.name: change for change in changes}, set[str]()
    claims = (claim for change in changes if (claim := change.new or change.old))
    for one in benchmarks.grouped(None, claims):
        if median := one.parts.get("median"):
            beside |= {
                claim.name
                for part, claim in one.parts.items()
                if part.partition("/")[0] in _BESIDE_MEDIAN
                and claim.standing in (median.standing, "unmeasured")
            }
    return [change for name, change in by_name.items() if name not in beside]


def as_text(diff: Diff, readers: Sequence[Reader], *, every: bool, roots: bool) -> RenderableType:
    """`readers` are its two sides. Without `roots`, they are no ledgers that will last."""
    shown = diff.changes if every else _leading(diff.changes)
    numbers = (Column(title, justify="right") for title in ("old", "new", "change"))
    table = Table(Column("claim", overflow="fold"), *numbers, Column(""), box=None, pad_edge=False)
    for change in shown:
        table.add_row(*map(text, _cells(change, readers)))
    foot = _remarks(diff, shown, readers)
    if hidden := len(diff.changes) - len(shown):
        foot.append(f"--all has {counted(hidden, 'more figure')}, such as means and spreads.")
    return Group(*map(text, _answer(diff, roots)), *[table] * bool(shown), *map(text, foot))


def as_markdown(
    diff: Diff, limit: int | None = None, *, readings: bool = True, roots: bool = True
) -> str:
    """With a limit, what lost its standing comes first, and then the largest changes.

    `readings` are "better", "worse" and the p-value, which a reviewer would take for a verdict.
    """
    changes = diff.changes
    if limit and len(changes) > limit:
        worst = sorted(
            changes, key=lambda c: (bool(c.new and c.new.standing in CITABLE), -abs(c.change or 0))
        )
        changes = worst[:limit]
    head = ["claim", "old", "new", "change", *[""] * readings]
    table = escapes.markdown_table(head, [_cells(change)[: len(head)] for change in changes])
    said = [*_answer(diff, roots), *_remarks(diff, changes)]
    said += [f"Only {limit} of them are shown."] * (len(changes) < len(diff.changes))
    return "\n".join([*table, ""] * bool(changes) + [f"- {escapes.markdown(r)}" for r in said])
