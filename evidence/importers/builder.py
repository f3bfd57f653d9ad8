"""From plain results to nodes. The same file and options always give the same ids."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evidence.importers.duplicates import Original
from evidence.importers.files import Options
from evidence.importers.results import Benchmark, Results, floats
from evidence.importers.search import Found, errors_in
from evidence.importers.variants import mark_of
from evidence.ledger.read.reader import Reader
from evidence.ledger.write import privacy
from evidence.ledger.write.batch import Batch
from evidence.runs.record import Record
from evidence.text.units import is_throughput
from evidence_verify.format.encoding import digest
from evidence_verify.ops.entry import Entry

_OPTIONS = ("encoding", "value", "by", "unit", "decimal")
# For each figure: its series, or else the tool's word for it, or else why there is neither.
_Figures = dict[str, Entry | str]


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
    scope: str = ""  # what each name starts with
    keep_original: bool = False
    git: Mapping[str, Any] | None = None
    again: bool = False
    is_history: bool = False  # its series are of past commits, and do not count as attempts
    for_diff: bool = False  # the ledger is thrown away, and so may tell hosts apart
    # Nodes of facts that were made already, by content. A history repeats them in run after run.
    known: dict[str, tuple[Entry, bytes]] = field(default_factory=dict)

    def source(self, batch: Batch, file: Found) -> Entry:
        """A file can name hosts, folders and authors, so by default only its hash is kept."""
        if self.keep_original:
            for data in file.originals.values():
                privacy.refuse_file(file.label, [data], "leave out --keep-original")
            return _whole(batch, file)
        hashes = {name: digest(data) for name, data in file.originals.items()}
        return batch.facts("file", hashes, source="imported", name=file.format)


class Builder:
    """Makes the `batch` of one run: a file, or one of a history's."""

    def __init__(self, file: Found, results: Results, recipe: Recipe) -> None:
        self.file, self.results, self.recipe = file, results, recipe
        self.batch, self.disagreements = Batch(), list[Disagreement]()
        self.host = {"host": digest(results.host.encode(errors="replace"))} if results.host else {}
        self._made: dict[object, list[Entry]] = {}  # the facts, which many benchmarks share
        self._variants: dict[str, dict[str, str]] = {}
        self._marks = [self.batch.history()] if recipe.is_history else []
        if results.identity:
            hashes = {"content": results.identity}
            source = self.batch.facts("file", hashes, source="imported", name=file.format)
        else:
            source = recipe.source(self.batch, file)
        options = {key: getattr(recipe.options, key) for key in _OPTIONS}
        # ASV's companion only describes the benchmarks, and changes whenever one is added.
        own = file.originals.keys() - {"content"} if file.format != "asv" else ()
        companions = {name: digest(file.originals[name]) for name in own}
        # Equal times mean a file that was left over. But sizes and counts repeat exactly.
        if recipe.git and not any(_is_timed(one.unit) for one in results.benchmarks):
            options["commit"] = recipe.git["commit"]
        self.original = Original(source, options | {"prefix": recipe.scope, "with": companions})

    def names(self) -> Iterator[str]:
        """Of the claims that the run makes, if it claims all."""
        benchmarks, scope = self.results.benchmarks, self.recipe.scope
        return (f"{scope}{one.name}/{figure}" for one in benchmarks for figure in one.figures)

    def is_in(self, reader: Reader) -> bool:
        """Whether it was imported before, with the same options."""
        whole = self.original.source if self.results.identity else _whole(Batch(), self.file)
        return self.original.is_in(reader, self.names(), whole)

    def build(self, claimed_as: Mapping[int, str] | None = None) -> None:
        """`claimed_as` has the only benchmarks to claim, by position, and the name for each."""
        scope, runs = self.recipe.scope, defaultdict[str, list[str]](list)
        with errors_in(self.file.label), np.errstate(all="ignore"):
            for position, benchmark in enumerate(self.results.benchmarks):
                own = scope + benchmark.name
                context = self._context(own, benchmark)
                figures = _observe(self.batch, own, benchmark, context)
                if name := own if claimed_as is None else claimed_as.get(position):
                    _claim(self.batch, name, benchmark, figures, context)
                    # A benchmark and its further metrics are one run.
                    run = scope + benchmark.of if benchmark.of and name == own else name
                    runs[run] += (f"{name}/{figure}" for figure in figures)
            for run, claims in runs.items():
                self.batch.run(Record.of_claims("import", run, claims))

    def environment(self, benchmark: Benchmark) -> list[Entry]:
        git = {"git": self.recipe.git} if self.recipe.git else {}
        host = self.host if self.recipe.for_diff else {}
        given = benchmark.environment or self.results.environment
        return self._facts("environment", given, **git, **host)

    def _context(self, name: str, benchmark: Benchmark) -> list[Entry]:
        """The facts that its figures rest on, which tell of any disagreement too."""
        wrong = [
            Disagreement(benchmark=name, field=s.field, stated=s.stated, recomputed=s.recomputed)
            for s in benchmark.stated
            if not s.holds
        ]
        self.disagreements += wrong
        method = {
            "path": benchmark.path,
            "better": benchmark.better or ("higher" if is_throughput(benchmark.unit) else None),
            "warnings": (*map(str, wrong), *benchmark.caveats, *benchmark.warnings) or None,
            "caveats": tuple(benchmark.caveats) or None,
            "by_process": tuple(benchmark.by_process) if benchmark.by_process[1:] else None,
            "part": benchmark.of and benchmark.name.removeprefix(f"{benchmark.of}/"),
        }
        if (key := tuple(method.values())) not in self._made:
            self._made[key] = self.batch.method("imported", **method)
        facts = self.environment(benchmark) + self._facts("conditions", benchmark.conditions)
        variant = self.results.variants.get(self.results.owner(benchmark))
        if variant and variant.label:
            if variant.label not in self._variants:
                self._variants[variant.label] = {"variant": mark_of(variant)}
            facts += self._facts("conditions", self._variants[variant.label])
        # In a history this would be one more node for each result, which no trend reads.
        if not self.recipe.is_history and (size := _batch_size(benchmark)):
            facts.append(self.batch.facts("conditions", {"batch": size}, source="imported"))
        return [self.original.source, *self._marks, *facts, *self._made[key]]

    def _facts(self, role: str, given: Mapping[str, Any], **more: object) -> list[Entry]:
        """Made once for each mapping. Its id() is a safe key, as the results keep it alive."""
        if not (given or more):
            return []
        if (role, id(given)) not in self._made:
            every, known = {**given, **more}, self.recipe.known
            if (key := repr((role, every))) not in known:
                (scratch := Batch()).facts(role, every, source="imported")
                known[key] = scratch.nodes[0]
            self.batch.nodes.append(known[key])
            self._made[role, id(given)] = [known[key][0]]
        return self._made[role, id(given)]


def _whole(batch: Batch, file: Found) -> Entry:
    return batch.facts("file", {}, source="imported", name=file.format, blobs=file.originals)


def _is_timed(unit: str) -> bool:
    return unit == "s" or is_throughput(unit)


def _batch_size(benchmark: Benchmark) -> dict[str, float]:
    """How many calls a sample has, and about how long they take."""
    if not benchmark.calls or benchmark.unit != "s" or not 0 < benchmark.calls < 2**53:
        return {}
    time = benchmark.summary.get("median") or benchmark.summary.get("mean") or math.nan
    if len(benchmark.samples):
        time = float(floats(benchmark.samples).min())
    seconds = float(f"{benchmark.calls * time:.2g}")
    return {"calls": round(benchmark.calls), "seconds": seconds} if math.isfinite(seconds) else {}


def _observe(batch: Batch, name: str, benchmark: Benchmark, context: list[Entry]) -> _Figures:
    failure, unit = benchmark.failure, benchmark.unit
    if len(benchmark.samples):
        samples = floats(benchmark.samples)
        if bad := np.count_nonzero(~np.isfinite(samples)):
            failure = failure or f"{bad} of {len(samples)} samples are NaN or infinite"
            return dict.fromkeys(benchmark.figures, failure)
        series = batch.series(
            name, samples, unit=unit, source="imported", inputs=context, repeatable=True
        )
        if failure:
            batch.discard(series, failure)
        return dict.fromkeys(benchmark.figures, failure or series)
    if failure or all(value is None for value in benchmark.summary.values()):
        return dict.fromkeys(benchmark.figures, failure or "the file has no samples for it")
    found: _Figures = {}
    for figure in benchmark.figures:
        if (value := benchmark.summary.get(figure)) is None:
            found[figure] = "the file has neither it nor samples"
        elif math.isfinite(value):
            found[figure] = batch.bare_summary(f"{name}/{figure}", value, unit=unit, inputs=context)
        else:
            found[figure] = f"the file says {value}"
    return found


def _claim(
    batch: Batch, name: str, benchmark: Benchmark, figures: _Figures, context: list[Entry]
) -> None:
    for figure, found in figures.items():
        if isinstance(found, str):
            batch.unmeasured(f"{name}/{figure}", found, context)
        elif not found.load:
            batch.claim(f"{name}/{figure}", found)
        elif figure in benchmark.quantiles:
            q = benchmark.quantiles[figure]
            batch.attempt(f"{name}/{figure}", "quantile", [found], {"q": q})
        else:
            batch.attempt(f"{name}/{figure}", figure, [found])
