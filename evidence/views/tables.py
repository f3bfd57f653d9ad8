"""A table with a row for each claim."""

from collections.abc import Iterable

from evidence.ledger.read.reader import Reader
from evidence.runs.refusals import refusal_of
from evidence.text import remarks, table
from evidence.text.display import quantity
from evidence.text.terminal import standing
from evidence.views import tree
from evidence_verify import Claim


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
    head = ["claim", "value", "samples", "source", "result", "commit"]
    return table.Table(head, rows, ["value", "samples"], remarks.once_each(said))
