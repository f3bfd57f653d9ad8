"""The table of claims."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from evidence.output.terminal import standing, text, whole_lines
from evidence.text.display import quantity, remarks_on
from evidence_verify import Claim
from evidence_verify.report.results import CITABLE

_FOREMOST = ("median", "mean", "value", "estimate")


def table(
    claims: Iterable[Claim], measured: Callable[[Claim], str] | None = None
) -> RenderableType:
    rows = Table(
        Column("claim", overflow="fold"),
        Column("value", justify="right", no_wrap=True),
        Column("samples", justify="right", no_wrap=True),
        Column("source", no_wrap=True),
        Column("standing", no_wrap=True),
        *[Column("measured", overflow="fold")] * bool(measured),
        box=None,
        pad_edge=False,
    )
    remarks = []
    for claim in claims:
        has_value = claim.value is not None
        rows.add_row(
            text(claim.name),
            text(quantity(claim.value, claim.unit)),
            f"{claim.samples:,}" if claim.samples else "-",
            claim.source if has_value else "-",
            standing(claim.standing),
            *([text(measured(claim))] if measured else []),
        )
        remarks.append((claim.name, remarks_on(claim)))
    if not rows.row_count:
        return text("No claims.")
    return Group(rows, *(text(line, "dim") for line in grouped(remarks)))


def foremost(claims: Mapping[str, Claim]) -> list[str]:
    """One name for each quantity: its median, or else its first figure that has a value.

    A tool's own score goes before our median, since it may be a sum or a percentile of the run.
    """
    by_stem = defaultdict(list)
    for name, claim in claims.items():
        stem, _, figure = name.rpartition("/")
        is_score = figure == "score" and claim.source == "declared"
        rank = _FOREMOST.index(figure) if figure in _FOREMOST else len(_FOREMOST)
        by_stem[stem].append((claim.value is None, not is_score, rank, name))
    return [min(found)[-1] for found in by_stem.values()]


def grid(title: str, rows: Mapping[str, Mapping[str, Claim]]) -> RenderableType:
    """One row for each thing measured, and one column for each kind of claim about it."""
    parts = list(dict.fromkeys(part for claims in rows.values() for part in claims))
    columns = (Column(text(part.replace("/", " ")), justify="right") for part in parts)
    cells = Table(Column(title, overflow="fold"), *columns, box=None, pad_edge=False)

    def cell(claim: Claim | None) -> Text:
        if claim is None or claim.standing in CITABLE:
            return text(quantity(claim.value, claim.unit) if claim else "-")
        shown = "" if claim.value is None else f"{quantity(claim.value, claim.unit)} "
        return Text.assemble(text(shown), standing(claim.standing))

    for label, claims in rows.items():
        cells.add_row(text(label), *(cell(claims.get(part)) for part in parts))
    # The amounts of work behind rates are left to `show`: here each would take a line.
    plain = (replace(claim, constants=()) for claims in rows.values() for claim in claims.values())
    remarks = grouped((claim.name, remarks_on(claim)) for claim in plain)
    return Group(cells, *(text(line, "dim") for line in remarks))


def aligned(head: list[str], rows: list[list[str]]) -> list[str]:
    """The lines of a plain table. A column with numbers is set to the right."""
    columns = [
        Column(
            text(title), justify="right" if any(row[i][:1].isdigit() for row in rows) else "left"
        )
        for i, title in enumerate(head)
    ]
    cells = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        cells.add_row(*map(text, row))
    return whole_lines(cells)


def grouped(remarks: Iterable[tuple[str, list[str]]]) -> list[str]:
    """Each remark once, with the names that it is about."""
    names = defaultdict(list)
    for name, said in remarks:
        for remark in said:
            names[remark].append(name)
    return [
        f"{first}{f' and {len(more)} more' * bool(more)}: {remark}"
        for remark, (first, *more) in names.items()
    ]
