"""Importing a history: every result is recorded, and only a name's newest is claimed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cmp_to_key
from typing import NamedTuple

from evidence.importers.builder import Builder, Built, Recipe
from evidence.importers.duplicates import carry_discards
from evidence.importers.results import Benchmark
from evidence.importers.search import Found
from evidence.ledger.read.reader import Reader
from evidence.ledger.read.subjects import Subject, compare_commits, may_replace, subject_in
from evidence.ledger.write.batch import Batch
from evidence.runs.record import Record
from evidence_verify.format.errors import InputError
from evidence_verify.ops.entry import Entry


class _Unclaimed(Batch):
    """Takes series and their medians, and passes over every claim."""

    def claim(self, name: str, result: Entry, support: Sequence[Entry] = ()) -> Entry:
        return result

    def unmeasured(self, name: str, reason: str, support: Sequence[Entry] = ()) -> Entry:
        return support[0]

    def run(self, record: Record) -> None:
        pass

    def summary(self, name: str, series: Entry) -> dict[str, Entry]:
        return {"median": self.reduce("median", [series])}


class _Candidate(NamedTuple):
    subject: Subject
    order: float
    benchmark: Benchmark
    builder: Builder
    file: int


class History:
    """`built` has each file's runs that are new, and `claims` what is claimed from each file."""

    def __init__(self, reader: Reader, files: Sequence[Found], recipe: Recipe, again: bool) -> None:
        self.batch: Batch = _Unclaimed()
        self.built: list[list[Built]] = [[] for _ in files]
        self.claims: list[list[Entry]] = [[] for _ in files]
        self._candidates: dict[str, dict[str, list[_Candidate]]] = defaultdict(dict)  # by machine
        seen: set[bytes] = set()
        for number, file in enumerate(files):
            for builder in Builder.of_runs(file, replace(recipe, is_history=True)):
                known = builder.original.source.id in seen or builder.is_in(reader)
                if again or not known:
                    seen.add(builder.original.source.id)
                    self.built[number].append(builder.add_all(self.batch))
                    builder.original.mark(self.batch)
                    self._consider(builder, file, number)
            if self.built[number] and file.results.runs:
                recipe.source(self.batch, file)
        named, claimed = Batch(), defaultdict[Builder, list[tuple[Benchmark, str]]](list)
        for name, newest in self._newest():
            current = (reader.current(f"{name}/{figure}") for figure in newest.benchmark.figures)
            if all(may_replace(newest.subject, reader.subjects(c)) for c in current if c):
                start = len(named.nodes)
                newest.builder.add(named, newest.benchmark, claimed_as=name)
                claimed[newest.builder].append((newest.benchmark, name))
                made = (entry for entry, _ in named.nodes[start:])
                self.claims[newest.file] += (entry for entry in made if entry.node.kind == "claim")
        for builder, benchmarks in claimed.items():
            builder.record(named, benchmarks)
        self.batch.extend(named)
        originals = [one.original for some in self.built for one in some]
        self.lost_discards = carry_discards(reader, self.batch, originals) if again else 0

    def _consider(self, builder: Builder, file: Found, number: int) -> None:
        subjects: dict[int, Subject] = {}
        for benchmark in builder.results.benchmarks:
            if id(benchmark.environment) not in subjects:
                subjects[id(benchmark.environment)] = subject_in(builder.environment(benchmark))
            if not (subject := subjects[id(benchmark.environment)]).commit:
                raise InputError(
                    f"{file.label} names no commit, so it has no place in a history: "
                    "give --commit REV, or leave out --history"
                )
            machines = self._candidates[builder.recipe.scope + benchmark.name]
            one = _Candidate(subject, builder.results.order, benchmark, builder, number)
            machines.setdefault(subject.machine, []).append(one)

    def _newest(self) -> Iterator[tuple[str, _Candidate]]:
        """Where machines share a name, each claims it under its own."""
        for name, machines in self._candidates.items():
            for machine, candidates in machines.items():
                yield f"{name} [{machine}]" if len(machines) > 1 else name, _newest_of(candidates)


def _newest_of(candidates: Sequence[_Candidate]) -> _Candidate:
    """By date. Git is asked only about the commits that dates leave in doubt."""
    last = max(one.subject.date or "" for one in candidates)
    doubtful = [one for one in candidates if one.subject.date in (last, None)]

    def compare(one: _Candidate, other: _Candidate) -> int:
        later = (one.order > other.order) - (one.order < other.order)
        return compare_commits(one.subject, other.subject) or later

    return max(reversed(doubtful), key=cmp_to_key(compare))
