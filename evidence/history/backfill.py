"""Measuring commits of the past, so that a trend has a beginning."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from evidence.ledger.read.reader import Reader, method
from evidence.ledger.read.subjects import Subject, machine_name, may_replace
from evidence.ledger.write import environment
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.session import Session
from evidence.measurement.commands import Command, Recipe
from evidence.measurement.plan import Plan
from evidence.measurement.revisions import checkouts, choice, working_tree
from evidence.measurement.revisions.builds import Builds
from evidence.measurement.sampler import Measurer
from evidence.measurement.workload import Failure
from evidence.runs.measurement import Recording
from evidence.system import git
from evidence.text import remarks
from evidence.text.answers import Answer
from evidence.text.redaction import public
from evidence.text.table import Table
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import counted


class Filled(NamedTuple):
    """With neither a recording nor a failure, the commit had been measured already."""

    name: str
    commit: str
    recording: Recording | None = None
    failure: str | None = None
    claimed: bool = False


@dataclass(frozen=True)
class Backfill(Answer):
    """What became of each commit, the newest first."""

    commits: Sequence[Filled]
    context: Sequence[str] = ()

    @property
    def answer(self) -> str:
        measured = sum(one.recording is not None for one in self.commits)
        failed = sum(one.failure is not None for one in self.commits)
        others = {"failed": failed, "had been measured": len(self.commits) - measured - failed}
        said = [f"{count} {words}" for words, count in others.items() if count]
        return "; ".join([f"Made {counted(measured, 'measurement')}", *said]) + "."

    @property
    def exit_code(self) -> int:
        return 1 if all(one.failure for one in self.commits) else 0

    def details(self) -> list[str]:
        rows, said = [], []
        for name, commit, run, failure, _ in self.commits:
            if run is None:
                rows.append([name, commit[:12], "-", failure or "measured already"])
            else:
                rows.append([name, commit[:12], run.shown("median") or "-", run.result])
                said.append((f"{name} at {commit:.12}", run.remarks()))
        head = ["benchmark", "commit", "median", "result"]
        return Table(head, rows, ["median"], remarks.once_each(said)).lines()

    def to_json(self) -> dict[str, Any]:
        claims, commits = dict[str, Any](), []
        for name, commit, run, failure, claimed in self.commits:
            value = None if run is None else run.claims["median"].value
            commits.append({"name": name, "commit": commit, "value": value, "failure": failure})
            if run is not None and claimed:
                claims |= {one.name: asdict(one) for one in run.claims.values()}
        said = {"answer": self.answer, "exit_code": self.exit_code}
        return said | {"claims": claims, "commits": commits}


def fill(
    session: Session, recipes: Mapping[str, Recipe], plan: Plan, commits: list[str]
) -> Backfill:
    """The recipes go by their names. Ctrl-C raises with what was done as its argument."""
    done: list[Filled] = []
    context = choice.warnings(commits[:1], session.folder.path)
    try:
        for name, recipe in recipes.items():
            for one in _fill(session, name, recipe, plan, commits):
                done.append(one)
    except KeyboardInterrupt:
        raise KeyboardInterrupt(Backfill(done, context)) from None
    if all(one.failure for one in done):
        context.append(working_tree.remedy(None))
    return Backfill(done, context)


def commits_in(given: str) -> list[str]:
    """A range A..B without A, or one revision; along first parents, newest first."""
    start, dots, end = given.partition("..")
    if not dots:
        return [choice.commit_of(given)]
    span = "..".join(choice.commit_of(one or "HEAD") for one in (start, end))
    if not (found := git.ask("rev-list", "--first-parent", span, "--").split()):
        raise InputError(f"there is no commit in {given}: write OLD..NEW, such as HEAD~20..HEAD")
    return found


def _fill(
    session: Session, name: str, recipe: Recipe, plan: Plan, commits: list[str]
) -> Iterator[Filled]:
    """Only the newest commit is claimed, and only if the name has no figure of a newer one."""
    Command(recipe)  # refuse a wrong request before anything is checked out
    with session.reading() as reader:
        done = _measured(reader, name, public(recipe.command))
    for commit in commits:
        if commit in done:
            yield Filled(name, commit)
            continue
        with session.reading() as reader:
            current = reader.current(f"{name}/median")
            claiming = not current or may_replace(Subject(commit), reader.subjects(current))
        batch = Batch()
        marks = [] if claiming else [batch.history()]
        session.commit(batch)
        measurement = Measurer(session, name, plan, marks, claims="values" if claiming else "none")
        try:
            with closing(Builds(recipe, copies=1)) as builds:
                places = builds.checkouts([commit])
                (workload,) = map(Command, checkouts.in_checkouts(recipe, places))
                recording = measurement.measure(workload, builds.built(places, [workload]))
        except Failure as failure:
            yield Filled(name, commit, failure=str(failure))
            continue
        yield Filled(name, commit, recording, claimed=claiming)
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
