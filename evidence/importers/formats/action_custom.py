"""github-action-benchmark's custom JSON: a list of names, each with one value and its unit."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from evidence.importers.files import ResultFile, Schema
from evidence.importers.results import Benchmark, Better, Results
from evidence.text.names import distinct
from evidence.text.units import understood


def _number(given: Any) -> Any:
    return float(given) if isinstance(given, str) else given


class Entry(Schema):
    """The action also takes a number for a name, and a text for a value."""

    name: str | int
    value: Annotated[float | None, BeforeValidator(_number)]
    unit: str

    def benchmark(self, name: str, unit: str, better: Better | None = None) -> Benchmark:
        return Benchmark(
            name=name,
            unit=understood(unit),
            summary={"value": self.value},
            failure="the file has no value for it" if self.value is None else None,
            better=better,
        ).in_seconds()


def recognises(file: ResultFile) -> bool:
    return {"name", "value", "unit"} <= file.first().keys()


def read(file: ResultFile) -> Results:
    entries = file.parse(list[Entry])
    names = distinct(str(entry.name) for entry in entries)
    return Results(
        benchmarks=[one.benchmark(name, one.unit) for name, one in zip(names, entries, strict=True)]
    )
