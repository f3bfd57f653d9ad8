"""Importing a history: every result is recorded, and only a name's newest is claimed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cmp_to_key
from typing import NamedTuple

from evidence.importers.builder import Builder, Recipe
from evidence.importers.search import Found, errors_in
from evidence.ledger.read.reader import Reader
from evidence.ledger.read.subjects import Subject, compare_commits, may_replace, subject_in
from evidence_verify.format.errors import InputError


class _Candidate(NamedTuple):
    subject: Subject
    builder: Builder
    position: int  # among the run's benchmarks


def new_runs(reader: Reader, files: Sequence[Found], recipe: Recipe) -> list[list[Builder]]:
    """For each file, those that the ledger lacks, built."""
    by_file, seen = [list[Builder]() for _ in files], set[bytes]()
    for file, new in zip(files, by_file, strict=True):
        for results in file.results.runs or [file.results]:
            builder = Builder(file, results, recipe)
            known = builder.original.source.id in seen
            if recipe.again or not (known or builder.is_in(reader)):
                seen.add(builder.original.source.id)
                new.append(builder)
    builders = [builder for new in by_file for builder in new]
    claimed = defaultdict[Builder, dict[int, str]](dict)
    for name, (subject, builder, position) in _newest(builders):
        figures = builder.results.benchmarks[position].figures
        current = (reader.current(f"{name}/{figure}") for figure in figures)
        if all(may_replace(subject, reader.subjects(claim)) for claim in current if claim):
            claimed[builder][position] = name
    for builder in builders:
        builder.build(claimed[builder])
    return by_file


def _newest(builders: Sequence[Builder]) -> Iterator[tuple[str, _Candidate]]:
    """Where machines share a name, each claims it under its own."""
    by_name = defaultdict[str, dict[str, list[_Candidate]]](dict)
    for builder in builders:
        with errors_in(builder.file.label):
            environments = [tuple(builder.environment(one)) for one in builder.results.benchmarks]
        subjects = {facts: subject_in(facts) for facts in set(environments)}
        for position, benchmark in enumerate(builder.results.benchmarks):
            if not (subject := subjects[environments[position]]).commit:
                raise InputError(
                    f"{builder.file.label} names no commit, so it has no place in a history: "
                    "give --commit REV, or leave out --history"
                )
            machines = by_name[builder.recipe.scope + benchmark.name]
            machines.setdefault(subject.machine, []).append(_Candidate(subject, builder, position))
    for name, machines in by_name.items():
        for machine, candidates in machines.items():
            yield f"{name} [{machine}]" if len(machines) > 1 else name, _newest_of(candidates)


def _newest_of(candidates: Sequence[_Candidate]) -> _Candidate:
    """By date. Git is asked only about the commits that dates leave in doubt."""
    last = max(one.subject.date or "" for one in candidates)
    doubtful = [one for one in candidates if one.subject.date in (last, None)]

    def compare(one: _Candidate, other: _Candidate) -> int:
        first, second = one.builder.results.order, other.builder.results.order
        return compare_commits(one.subject, other.subject) or (first > second) - (first < second)

    return max(reversed(doubtful), key=cmp_to_key(compare))
