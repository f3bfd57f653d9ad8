"""The table of claims."""

from collections import defaultdict
from collections.abc import Iterable

from rich.console import Group, RenderableType
from rich.table import Column, Table

from evidence.display import quantity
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
    remarks = defaultdict(list)
    for claim in claims:
        has_value = claim.value is not None
        rows.add_row(
            text(claim.name),
            text(quantity(claim.value, claim.unit)),
            f"{claim.samples:,}" if claim.samples else "-",
            claim.source if has_value else "-",
            standing(claim.standing),
        )
        for remark in remarks_on(claim):
            remarks[remark].append(claim.name)
    if not rows.row_count:
        return text("No claims.")
    lines = (
        text(f"{names[0]}{f' and {len(names) - 1} more' * (len(names) > 1)}: {remark}", "dim")
        for remark, names in remarks.items()
    )
    return Group(rows, *lines)


def remarks_on(claim: Claim) -> list[str]:
    """What must be said wherever the claim is shown."""
    remarks = [f"{claim.standing}: {claim.reason}"] if claim.reason else []
    if claim.constants and claim.source != "declared":
        given = (f"{c.name} = {quantity(c.value, c.unit)}" for c in claim.constants)
        remarks.append(f"uses the declared {', '.join(given)}")
    return remarks
