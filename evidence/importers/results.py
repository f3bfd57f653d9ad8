"""What a format gives back."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, TypeVar

import numpy as np

from evidence.importers.descriptions import Variant
from evidence.importers.notes import Note, note
from evidence.importers.rechecks import Stated
from evidence.ledger.write.numbers import number
from evidence.runs.inference import SUMMARY
from evidence.text.redaction import public_names
from evidence_verify.format import units
from evidence_verify.format.errors import InputError
from evidence_verify.ops.exact import Array

Number = int | float
Better = Literal["higher", "lower", "neither"]
UNFINISHED = "it began, and no result follows"
T = TypeVar("T")
_OF_THE_RUN = ("failure", "path", "conditions", "warnings", "caveats", "environment")


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    """One quantity: its samples, or else the tool's word for its statistics.

    With a `failure`, the samples are kept, as discarded.
    """

    name: str
    unit: str
    samples: Sequence[Number] | Array = ()
    summary: Mapping[str, Number | None] = field(default_factory=dict)
    stated: Sequence[Stated] = ()
    failure: str | None = None
    # Without it, more of a throughput is better, and less time and memory.
    better: Better | None = None
    path: str | None = None  # what was timed: "end to end" or "in process"
    by_process: Sequence[int] = ()  # how many of the samples each process took, if several did
    conditions: Mapping[str, Any] = field(default_factory=dict)
    of: str | None = None  # for a further metric, such as NAME/memory, its benchmark's NAME
    quantiles: Mapping[str, float] = field(default_factory=dict)  # further claims, such as p99
    warnings: Sequence[str] = ()  # notes on its claims
    caveats: Sequence[str] = ()  # why it may not measure what was meant; documents show these too
    calls: float | None = None  # that each sample is the mean time of
    environment: Mapping[str, Any] | None = None  # where it is not the file's

    @property
    def figures(self) -> list[str]:
        """The last part of each name that it claims.

        A summary of several figures replaces every usual claim, and a lone figure only its own.
        """
        if len(self.samples):
            return [*SUMMARY, *self.quantiles]
        if len(self.summary) == 1 and None not in self.summary.values():
            return list(self.summary)
        return list(dict.fromkeys([*SUMMARY, *self.summary]))

    def part(self, label: str, unit: str, **fields: Any) -> "Benchmark":
        """A further metric of the same run, which shares how that went unless `fields` differ."""
        run = {key: getattr(self, key) for key in _OF_THE_RUN}
        return Benchmark(name=f"{self.name}/{label}", of=self.name, unit=unit, **run | fields)

    def renamed(self, name: str) -> Self:
        """For a further metric, `name` is its benchmark's."""
        if name == (old := self.of or self.name):
            return self
        return replace(self, name=name + self.name.removeprefix(old), of=self.of and name)

    def in_seconds(self) -> Self:
        """A time, also for each operation, in seconds; operations in a time, for each second."""
        unit = self.unit.removesuffix("/op")
        target = next((t for t in ("s", "ops/s") if units.convertible(unit, t)), None)
        if target is None or (target == "ops/s" and not unit.startswith("op")):
            return self
        return self.scaled(*units.factor(unit, target).as_integer_ratio(), target)

    def scaled(self, up: int, down: int, unit: str) -> Self:
        if up == down:
            return replace(self, unit=unit)
        summary = {k: x if x is None else x * up / down for k, x in self.summary.items()}
        samples = floats(self.samples) * up / down if len(self.samples) else ()
        return replace(self, unit=unit, samples=samples, summary=summary)


@dataclass(frozen=True, kw_only=True)
class Results:
    """`environment` names no host, user or path. `hint` says how to keep the samples next time."""

    benchmarks: Sequence[Benchmark]
    environment: Mapping[str, Any] = field(default_factory=dict)
    hint: str | None = None
    notes: Sequence[Note] = ()
    # Why benchmarks gave nothing, where the file tells only how their names start.
    not_run: Mapping[str, str] = field(default_factory=dict)
    # By the name that it has here, each benchmark whose name depends on what else the file holds.
    variants: Mapping[str, Variant] = field(default_factory=dict)
    # The files of one import go in by `order`. Those of different scopes, hosts, machines or
    # builds must share no name. Neither `scope` nor `host` is recorded.
    order: float = 0
    scope: str = ""
    host: str | None = None
    # A whole history has `runs` in place of benchmarks. A run's `identity` is a hash by which it is
    # known in a later copy of the file.
    runs: Sequence["Results"] = ()
    identity: bytes | None = None

    @property
    def commit(self) -> str | None:
        return (self.environment.get("git") or {}).get("commit")

    def owner(self, one: Benchmark) -> str:
        """The name that it has or starts with, and by which `variants` may know it."""
        if one.of or one.name in self.variants:
            return one.of or one.name
        return one.name.rpartition("/")[0]

    def renamed(self, names: Mapping[str, str]) -> Self:
        """A further metric follows its benchmark, and so does a start in `not_run`."""
        if not names:
            return self
        benchmarks = []
        for one in self.benchmarks:
            if (owner := self.owner(one)) in names:
                of = one.of and names[owner]
                one = replace(one, name=names[owner] + one.name.removeprefix(owner), of=of)
            benchmarks.append(one)
        starts = {f"{old}/": f"{new}/" for old, new in names.items()}
        return replace(
            self,
            benchmarks=benchmarks,
            not_run={starts.get(start, start): why for start, why in self.not_run.items()},
            variants={names.get(name, name): one for name, one in self.variants.items()},
        )

    def public(self) -> Self:
        """Without secrets and home folders in its names. A further metric follows its benchmark."""
        names = public_names(one.of or one.name for one in self.benchmarks)
        benchmarks = [one.renamed(names[one.of or one.name]) for one in self.benchmarks]
        starts = public_names(self.not_run)
        not_run = {starts[start]: why for start, why in self.not_run.items()}
        runs = [run.public() for run in self.runs]
        return replace(self, benchmarks=benchmarks, not_run=not_run, runs=runs)

    def apart(self) -> Self:
        """With a count on each name that would be claimed twice. A further metric gives way."""
        benchmarks, notes = list(self.benchmarks), list(self.notes)
        taken: set[tuple[str, str]] = set()
        counts = Counter[tuple[str, ...]]()
        for i in sorted(range(len(benchmarks)), key=lambda i: benchmarks[i].of is not None):
            name, figures = benchmarks[i].name, benchmarks[i].figures
            unique, key = name, (name, *figures)
            while any((unique, figure) in taken for figure in figures):
                counts[key] += 1
                unique = f"{name} #{counts[key] + 1}"
            taken.update((unique, figure) for figure in figures)
            if unique != name:
                benchmarks[i] = replace(benchmarks[i], name=unique)
                notes.append(note("renamed", name, unique))
        return replace(self, benchmarks=benchmarks, notes=notes)


def each(
    read: Callable[[str, T], Iterable[Benchmark]], names: Iterable[str], items: Iterable[T]
) -> list[Benchmark]:
    """All that a file's items give, each under its name."""
    return [one for name, item in zip(names, items, strict=True) for one in read(name, item)]


def whole(**figures: Number | None) -> dict[str, Number | None]:
    """A summary that is all there is of a run, so that no older median stays beside it."""
    return dict.fromkeys(SUMMARY) | figures


def floats(numbers: Sequence[Any] | Array) -> Array:
    try:
        x = np.asarray(numbers, np.float64)
    except (OverflowError, ValueError) as error:
        raise InputError(f"a sample is no float64: {error}") from None
    large = x.ndim == 1 and len(x) and not np.abs(x).max() < 2**53
    for i in np.flatnonzero(np.isfinite(x) & (np.abs(x) >= 2**53)) if large else ():
        number(numbers[int(i)], "a sample")  # an integer that float64 would change is refused
    return x


def one_unit(found: Iterable[str], default: str, where: str) -> str:
    """The unit that all the parts of a benchmark give, or `default` if it has no parts."""
    unit, *others = sorted(set(found)) or [default]
    if others:
        raise InputError(f"mixed units in {where}: {[unit, *others]}")
    return unit
