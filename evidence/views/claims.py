"""The table of claims."""

from collections import defaultdict
from collections.abc import Iterable

from rich.console import Group, RenderableType
from rich.table import Column, Table

from evidence.display import quantity, remarks_on
from evidence.views.terminal import standing, text
from evidence_verify import Claim


def table(claims: Iterable[Claim]) -> RenderableType:
    rows = Table(
        Column("claim", overflow="fold"),
        Column("value", justify="right", no_wrap=True),
        Column("samples", justify="right", no_wrap=True),
        Column("source", no_wrap=True),
        Column("standing", no_wrap=True),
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
        )
        remarks.append((claim.name, remarks_on(claim)))
    if not rows.row_count:
        return text("No claims.")
    return Group(rows, *(text(line, "dim") for line in grouped(remarks)))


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
