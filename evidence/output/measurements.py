"""The table that ends a pytest run. Rows are plain data, as they may come from xdist's workers."""

from collections.abc import Iterator, Sequence
from typing import TypedDict

from evidence.ledger.handles import Recording
from evidence.output.tables import grouped
from evidence.text.display import quantity
from evidence_verify.format.text import printable

_COLUMNS = {"median": "median", "mad": "MAD", "min": "min", "rate": "rate", "memory/max": "memory"}
_LOAD = (
    "Refused times are in the ledger, but cannot be cited. `evidence compare --pytest` copes with "
    "load; --evidence-max-load and --evidence-max-drift loosen the guards."
)


class Row(TypedDict):
    name: str
    cells: dict[str, str]
    remarks: list[str]


def row(name: str, recording: Recording) -> Row:
    claims, median = recording.claims, recording.claims["median"]
    shown = {title: claims[part] for part, title in _COLUMNS.items() if part in claims}
    cells = {title: quantity(claim.value, claim.unit) for title, claim in shown.items()}
    cells |= {"samples": f"{median.samples:,}", "standing": median.standing}
    unusual = [median.reason] if median.reason and median.standing != "refused" else []
    return {"name": name, "cells": cells, "remarks": [*unusual, *median.notes]}


def of_a_failed_test(given: Row) -> Row:
    return {**given, "cells": given["cells"] | {"standing": "test failed"}}


def table(rows: Sequence[Row]) -> Iterator[str]:
    titles = [
        t for t in (*_COLUMNS.values(), "samples", "standing") if any(t in r["cells"] for r in rows)
    ]
    lines = [["benchmark", *titles]]
    lines += [[printable(r["name"]), *(r["cells"].get(t, "-") for t in titles)] for r in rows]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    for name, *cells in lines:
        yield "  ".join([name.ljust(first), *map(str.rjust, cells, widths)])
    yield from map(printable, grouped((one["name"], one["remarks"]) for one in rows))
    if any(one["cells"]["standing"] == "refused" for one in rows):
        yield _LOAD
