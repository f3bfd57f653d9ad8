"""From plain results to nodes. The same file and options always give the same ids."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from evidence.importers.duplicates import Original
from evidence.importers.files import Options
from evidence.importers.results import Benchmark, Results, floats
from evidence.importers.search import Found
from evidence.ledger.read.reader import Reader
from evidence.ledger.write.batch import Batch
from evidence.runs.record import Record
from evidence.text.units import is_throughput
from evidence_verify.format.encoding import digest
from evidence_verify.format.errors import EvidenceError, InputError, located
from evidence_verify.ops.entry import Entry

_OPTIONS = ("encoding", "value", "by", "unit", "decimal")


@dataclass(frozen=True, kw_only=True)
class Disagreement:
    """A figure in a file's own summary that its samples contradict. Both are in the file's unit."""

    benchmark: str
    field: str
    stated: float
    recomputed: float

    def __str__(self) -> str:
        said = f"{self.field} {self.stated:,.12g}"
        return f"the file says {said}, and its data gives {self.recomputed:,.12g}"


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """What the user asked for. `git` takes the place of the commit that a file names."""

    options: Options
    prefix: str | None = None
    keep_original: bool | None = None
    git: Mapping[str, Any] | None = None
    is_history: bool = False  # its series are of past commits, and do not count as attempts
    for_diff: bool = False  # the ledger is thrown away, and so may tell hosts apart
    # Nodes of facts that were made already, by content. A history repeats them in run after run.
    known: dict[str, tuple[Entry, bytes]] = field(default_factory=dict)

    @property
    def scope(self) -> str:
        return f"{self.prefix.rstrip('/')}/" if self.prefix else ""

    def source(self, batch: Batch, file: Found) -> Entry:
        """A history of commits names their authors, so by default only its hash is kept."""
        if self.keep_original or (self.keep_original is None and not file.results.runs):
            return batch.facts(
                "file", {}, source="imported", name=file.format, blobs=file.originals
            )
        hashes = {name: digest(data) for name, data in file.originals.items()}
        return batch.facts("file", hashes, source="imported", name=file.format)


class Built(NamedTuple):
    original: Original
    results: Results
    disagreements: list[Disagreement]


class Builder:
    """Makes the nodes of one run: a file, or one of a history's."""

    def __init__(self, file: Found, results: Results, recipe: Recipe) -> None:
        self.results, self.recipe, self._label = results, recipe, file.label
        self._context = Batch()  # the facts, which many benchmarks share
        self._made: dict[object, list[Entry]] = {}
        self._marks = [self._context.history()] if recipe.is_history else []
        if results.identity:
            hashes = {"content": results.identity}
            source = self._context.facts("file", hashes, source="imported", name=file.format)
        else:
            source = recipe.source(self._context, file)
        options = {key: getattr(recipe.options, key) for key in _OPTIONS}
        # ASV's companion only describes the benchmarks, and changes whenever one is added.
        own = file.originals.keys() - {"content"} if file.format != "asv" else ()
        companions = {name: digest(file.originals[name]) for name in own}
        self.original = Original(source, options | {"prefix": recipe.scope, "with": companions})

    @classmethod
    def of_runs(cls, file: Found, recipe: Recipe) -> Iterator[Self]:
        return (cls(file, results, recipe) for results in file.results.runs or [file.results])

    @property
    def names(self) -> Iterator[str]:
        """The name of each claim that this run makes."""
        benchmarks, scope = self.results.benchmarks, self.recipe.scope
        return (f"{scope}{one.name}/{figure}" for one in benchmarks for figure in one.figures)

    @property
    def host(self) -> dict[str, bytes]:
        host = self.results.host
        return {"host": digest(host.encode(errors="replace"))} if host else {}

    def is_in(self, reader: Reader) -> bool:
        return self.original.is_in(reader, self.names)

    def add_all(self, batch: Batch) -> Built:
        batch.nodes += self._context.nodes
        batch.blobs |= self._context.blobs
        try:
            with np.errstate(all="ignore"):
                wrong = [one for each in self.results.benchmarks for one in self.add(batch, each)]
            self.record(
                batch, ((one, self.recipe.scope + one.name) for one in self.results.benchmarks)
            )
        except OverflowError as error:
            raise InputError(f"{self._label}: a number is out of range: {error}") from None
        except EvidenceError as error:
            raise located(self._label, error) from None
        return Built(self.original, self.results, wrong)

    def add(
        self, batch: Batch, benchmark: Benchmark, claimed_as: str | None = None
    ) -> list[Disagreement]:
        name = self.recipe.scope + benchmark.name
        wrong = [
            Disagreement(benchmark=name, field=s.field, stated=s.stated, recomputed=s.recomputed)
            for s in benchmark.stated
            if not s.holds
        ]
        start = len(self._context.nodes)
        context = [self.original.source, *self._marks, *self.environment(benchmark)]
        context += self._facts("conditions", benchmark.conditions)
        method = {
            "path": benchmark.path,
            "better": benchmark.better or ("higher" if is_throughput(benchmark.unit) else None),
            "warnings": (*map(str, wrong), *benchmark.warnings) or None,
            "part": benchmark.of and benchmark.name.removeprefix(f"{benchmark.of}/"),
        }
        if (key := tuple(method.values())) not in self._made:
            self._made[key] = self._context.method("imported", **method)
        batch.nodes += self._context.nodes[start:]
        _add(batch, name, claimed_as or name, benchmark, context + self._made[key])
        return wrong

    def record(self, batch: Batch, claimed: Iterable[tuple[Benchmark, str]]) -> None:
        """A run for each benchmark and its further metrics. Each comes with its claims' name."""
        runs = defaultdict[str, list[str]](list)
        for benchmark, name in claimed:
            is_further = benchmark.of and name == self.recipe.scope + benchmark.name
            run = f"{self.recipe.scope}{benchmark.of}" if is_further else name
            runs[run] += (f"{name}/{figure}" for figure in benchmark.figures)
        for run, claims in runs.items():
            batch.run(Record.of_claims("import", run, claims))

    def environment(self, benchmark: Benchmark) -> list[Entry]:
        more = {"git": self.recipe.git} if self.recipe.git else {}
        host = self.host if self.recipe.for_diff else {}
        return self._facts(
            "environment", benchmark.environment or self.results.environment, {**more, **host}
        )

    def _facts(
        self, role: str, given: Mapping[str, Any], more: Mapping[str, Any] | None = None
    ) -> list[Entry]:
        """Made once for each mapping. Its id() is a safe key, as the results keep it alive."""
        if (role, id(given)) not in self._made:
            every = {**given, **(more or {})}
            if every and (key := repr((role, every))) not in self.recipe.known:
                (scratch := Batch()).facts(role, every, source="imported")
                self.recipe.known[key] = scratch.nodes[0]
            made = [self.recipe.known[key]] if every else []
            self._context.nodes += made
            self._made[role, id(given)] = [entry for entry, _ in made]
        return self._made[role, id(given)]


def _add(batch: Batch, name: str, claimed: str, benchmark: Benchmark, context: list[Entry]) -> None:
    failure, unit = benchmark.failure, benchmark.unit
    samples = floats(benchmark.samples) if len(benchmark.samples) else ()
    if len(samples) and (bad := np.count_nonzero(~np.isfinite(samples))):
        failure = failure or f"{bad} of {len(samples)} samples are NaN or infinite"
    elif len(samples):
        series = batch.series(
            name, samples, unit=unit, source="imported", inputs=context, repeatable=True
        )
        if not failure:
            batch.summary(claimed, series)
            for figure, q in benchmark.quantiles.items():
                batch.attempt(f"{claimed}/{figure}", "quantile", [series], {"q": q})
            return
        batch.discard(series, failure)
    elif all(value is None for value in benchmark.summary.values()):
        failure = failure or "the file has no samples for it"
    for figure in benchmark.figures:
        value, full = benchmark.summary.get(figure), f"{claimed}/{figure}"
        if failure or value is None or not math.isfinite(value):
            why = (
                "the file has neither it nor samples" if value is None else f"the file says {value}"
            )
            batch.unmeasured(full, failure or why, context)
        else:
            said = batch.bare_summary(f"{name}/{figure}", value, unit=unit, inputs=context)
            batch.claim(full, said)
