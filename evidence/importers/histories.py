"""Importing a history: every result is recorded, and only a name's newest is claimed."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cmp_to_key
from itertools import combinations
from typing import Any, NamedTuple

from evidence.importers.builder import Builder, Recipe
from evidence.importers.descriptions import only
from evidence.importers.results import Results
from evidence.importers.search import Found, errors_in
from evidence.ledger.read import likeness
from evidence.ledger.read.reader import Reader
from evidence.ledger.read.subjects import Subject, compare_commits, may_replace, subject_in
from evidence_verify.format.errors import InputError


class _Candidate(NamedTuple):
    subject: Subject
    builder: Builder
    position: int  # among the run's benchmarks

    @property
    def environment(self) -> Mapping[str, Any]:
        results = self.builder.results
        return results.benchmarks[self.position].environment or results.environment


def new_runs(reader: Reader, files: Sequence[Found], recipe: Recipe) -> list[list[Builder]]:
    """For each file, those that the ledger lacks, built."""
    _refuse_parallel(files)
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
    for name, (subject, builder, position) in _newest(reader, builders):
        figures = builder.results.benchmarks[position].figures
        current = (reader.current(f"{name}/{figure}") for figure in figures)
        if all(may_replace(subject, reader.subjects(claim)) for claim in current if claim):
            claimed[builder][position] = name
    for builder in builders:
        builder.build(claimed[builder])
    return by_file


def _refuse_parallel(files: Sequence[Found]) -> None:
    """Copies of one history share runs. Those of two machines share only names and commits."""
    histories = [file for file in files if file.results.runs]
    for one, other in combinations(histories, 2):
        first, second = one.results.runs, other.results.runs
        are_copies = {run.identity for run in first} & {run.identity for run in second}
        if not are_copies and _measured(first) & _measured(second):
            raise _shared(one, other, "two histories of the same commits")


def _measured(runs: Sequence[Results]) -> set[tuple[str, str]]:
    return {(str(run.commit), one.name) for run in runs for one in run.benchmarks}


def _refuse_builds(candidates: Sequence[_Candidate]) -> None:
    """Runs of one commit make one point of a trend, so they must be of one build."""
    first: dict[str | None, _Candidate] = {}
    for one in candidates:
        other = first.setdefault(one.subject.commit, one)
        if other.builder.file is not one.builder.file:
            unlike = dict(likeness.differences(other.environment, one.environment))
            targets = (only(its.environment, "arch", "goarch") for its in (other, one))
            if why := unlike.get("builds") or dict(likeness.differences(*targets)).get("machines"):
                raise _shared(other.builder.file, one.builder.file, f"of different builds ({why})")


def _shared(one: Found, other: Found, what: str) -> InputError:
    return InputError(
        f"{one.label} and {other.label} share names, but are {what}: "
        "import each with a --prefix of its own"
    )


def _newest(reader: Reader, builders: Sequence[Builder]) -> Iterator[tuple[str, _Candidate]]:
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
            _refuse_builds(candidates)
            newest = _newest_of(candidates)
            is_own = _needs_machine(reader, name, newest, is_shared=len(machines) > 1)
            yield f"{name} [{machine}]" if is_own else name, newest


def _needs_machine(reader: Reader, name: str, one: _Candidate, *, is_shared: bool) -> bool:
    """A machine keeps the name that it has, whichever others have new results this time."""
    machine, results = one.subject.machine, one.builder.results
    figure = results.benchmarks[one.position].figures[0]
    if reader.current(f"{name} [{machine}]/{figure}"):
        return True
    claim = reader.current(f"{name}/{figure}")
    holders = {subject.machine for subject in reader.subjects(claim)} if claim else set()
    if machine in holders:
        return False
    # With a scope the tool tells machines apart itself. Otherwise they may be a CI's runners.
    return is_shared or bool(holders and machine and results.scope)


def _newest_of(candidates: Sequence[_Candidate]) -> _Candidate:
    """By date. Git is asked only about the commits that dates leave in doubt."""
    last = max(one.subject.date or "" for one in candidates)
    doubtful = [one for one in candidates if one.subject.date in (last, None)]

    def compare(one: _Candidate, other: _Candidate) -> int:
        first, second = one.builder.results.order, other.builder.results.order
        return compare_commits(one.subject, other.subject) or (first > second) - (first < second)

    return max(reversed(doubtful), key=cmp_to_key(compare))
