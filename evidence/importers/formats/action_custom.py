"""github-action-benchmark's custom JSON: a list of names, each with one value and its unit."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from evidence.importers.files import ResultFile, Schema
from evidence.importers.results import Benchmark, Results
from evidence.text.names import distinct
from evidence.text.units import understood


def _number(given: Any) -> Any:
    return float(given) if isinstance(given, str) else given


class Entry(Schema):
    """The action also takes a number for a name, and a text for a value."""

    name: str | int
    value: Annotated[float | None, BeforeValidator(_number)]
    unit: str


def recognises(file: ResultFile) -> bool:
    return {"name", "value", "unit"} <= file.first().keys()


def read(file: ResultFile) -> Results:
    entries = file.parse(list[Entry])
    return Results(
        benchmarks=[
            Benchmark(
                name=name,
                unit=understood(entry.unit),
                summary={"value": entry.value},
                failure="the file has no value for it" if entry.value is None else None,
            ).in_seconds()
            for name, entry in zip(distinct(str(e.name) for e in entries), entries, strict=True)
        ]
    )
