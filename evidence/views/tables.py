"""Tables of claims: a row for each, or a grid of them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from evidence.ledger.read.reader import Reader
from evidence.runs.refusals import refusal_of
from evidence.text import remarks, table
from evidence.text.display import quantity
from evidence.text.refusals import Refusal
from evidence.text.terminal import standing, text, whole_lines
from evidence.views import tree
from evidence_verify import Claim
from evidence_verify.report.results import CITABLE


def of_claims(reader: Reader, claims: Iterable[Claim]) -> table.Table:
    rows: list[list[table.Content]] = []
    said = []
    for claim in claims:
        refusal = refusal_of(reader, claim)
        stands = standing(claim, refusal)
        rows.append(
            [
                claim.name,
                quantity(claim.value, claim.unit),
                f"{claim.samples:,}" if claim.samples else "-",
                claim.source if claim.value is not None else "-",
                table.Cell("retired", "dim")
                if reader.is_retired(claim)
                else table.Cell(stands.plain, str(stands.style)),
                tree.measured(reader, claim),
            ]
        )
        said.append((claim.name, remarks.on(claim, refusal)))
    head = ["claim", "value", "samples", "source", "standing", "commit"]
    return table.Table(head, rows, ["value", "samples"], remarks.once_each(said))


def grid(
    title: str, rows: Mapping[str, Mapping[str, Claim]], refusals: Mapping[str, Refusal | None]
) -> RenderableType:
    """One row for each thing measured, and one column for each kind of claim about it.

    `refusals` go by the claims' ids.
    """
    parts = list(dict.fromkeys(part for claims in rows.values() for part in claims))
    columns = (Column(text(part.replace("/", " ")), justify="right") for part in parts)
    cells = Table(Column(title, overflow="fold"), *columns, box=None, pad_edge=False)

    def cell(claim: Claim | None) -> Text:
        if claim is None or claim.standing in CITABLE:
            return text(quantity(claim.value, claim.unit) if claim else "-")
        shown = "" if claim.value is None else f"{quantity(claim.value, claim.unit)} "
        return Text.assemble(text(shown), standing(claim, refusals.get(claim.id)))

    for label, claims in rows.items():
        cells.add_row(text(label), *(cell(claims.get(part)) for part in parts))
    # The amounts of work behind rates are left to `show`: here each would take a line.
    plain = (replace(claim, constants=()) for claims in rows.values() for claim in claims.values())
    said = remarks.once_each(
        (claim.name, remarks.on(claim, refusals.get(claim.id), with_options=False))
        for claim in plain
    )
    return Group(cells, *(text(line, "dim") for line in said))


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
