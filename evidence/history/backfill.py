"""Measuring commits of the past, so that a trend has a beginning."""

from collections.abc import Iterator
from typing import NamedTuple

from evidence.ledger.read.reader import Reader, method
from evidence.ledger.read.subjects import Subject, machine_name, may_replace
from evidence.ledger.write import environment
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.session import Session
from evidence.measurement import revisions
from evidence.measurement.commands import Command, Recipe, fixture, public
from evidence.measurement.plan import Plan
from evidence.measurement.sampler import Measurer
from evidence.measurement.workload import Failure
from evidence.runs.measurement import Recording
from evidence.system import git
from evidence_verify.format.errors import InputError


class Filled(NamedTuple):
    """With neither a recording nor a failure, the commit had been measured already."""

    commit: str
    recording: Recording | None = None
    failure: str | None = None
    claimed: bool = False


def commits_in(given: str) -> list[str]:
    """A range A..B without A, or one revision; along first parents, newest first."""
    start, dots, end = given.partition("..")
    if not dots:
        return [revisions.commit_of(given)]
    span = "..".join(revisions.commit_of(one or "HEAD") for one in (start, end))
    if not (found := git.ask("rev-list", "--first-parent", span, "--").split()):
        raise InputError(f"there is no commit in {given}: write OLD..NEW, such as HEAD~20..HEAD")
    return found


def fill(
    session: Session, name: str, recipe: Recipe, plan: Plan, commits: list[str]
) -> Iterator[Filled]:
    """Only the newest commit is claimed, and only if the name has no figure of a newer one."""
    Command(recipe)  # refuse a wrong request before anything is checked out
    with session.reading() as reader:
        done = _measured(reader, name, public(recipe.command))
    for commit in commits:
        if commit in done:
            yield Filled(commit)
            continue
        with session.reading() as reader:
            current = reader.current(f"{name}/median")
            claiming = not current or may_replace(Subject(commit), reader.subjects(current))
        batch = Batch()
        marks = [] if claiming else [batch.history()]
        session.commit(batch)
        measurement = Measurer(session, name, plan, marks, claims="values" if claiming else "none")
        try:
            with revisions.checked_out([commit], recipe.copy) as checkouts:
                (workload,) = map(Command, revisions.in_checkouts(recipe, checkouts))
                recording = measurement.measure(workload, fixture([workload]))
        except Failure as failure:
            yield Filled(commit, failure=str(failure))
            continue
        yield Filled(commit, recording, claimed=claiming)
        if measurement.interrupted:
            raise KeyboardInterrupt


def _measured(reader: Reader, name: str, command: str) -> set[str | None]:
    here = machine_name(environment.machine())
    return {
        result.run.subject.commit
        for result in reader.results()
        if (result.name, result.run.subject.machine) == (name, here)
        and result.run.state != "discarded"
        and not result.run.subject.dirty
        and method(reader.entry_of(result)).get("command") == command
    }
