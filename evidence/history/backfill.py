"""Measuring commits for a trend: commands on their own, or a suite beside its anchors."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from evidence.history.paired_suite import Measured, PairedSuite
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
from evidence.measurement.suites.request import Request
from evidence.measurement.workload import Failure
from evidence.runs.measurement import Recording
from evidence.system import git
from evidence.text import remarks
from evidence.text.answers import Answer
from evidence.text.display import quantity
from evidence.text.redaction import public
from evidence.text.table import Table
from evidence_verify import Claim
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


@dataclass(frozen=True)
class Points(Answer):
    """A suite's benchmarks at each commit, the newest first. One measured before has none."""

    commits: Mapping[str, Sequence[Measured]]
    claims: Mapping[str, Claim]
    context: Sequence[str] = ()

    @property
    def answer(self) -> str:
        measured = [commit for commit, some in self.commits.items() if _with_values(some)]
        if not any(self.commits.values()):
            return "Nothing was measured, since each commit had been already."
        words = "Nothing was measured"
        if measured:
            names = {one.name for some in self.commits.values() for one in _with_values(some)}
            where = f"{measured[0]:.12}" if len(measured) == 1 else f"{len(measured):,} commits"
            words = f"Measured {counted(len(names), 'benchmark')} at {where}"
        if failed := self._failures():
            commit, first = failed[0]
            words += f", but {first.name} failed at {commit:.12}: {first.failure}"
            if failed[1:]:
                words += f" (and {counted(len(failed) - 1, 'more failure')})"
        if before := sum(not some for some in self.commits.values()):
            words += f"; {counted(before, 'commit')} had been measured"
        return f"{words}."

    @property
    def exit_code(self) -> int:
        """In a range, a commit that fails is passed over."""
        if len(self.commits) == 1:
            return int(bool(self._failures()))
        return int(all(some and not _with_values(some) for some in self.commits.values()))

    def details(self) -> Iterator[str]:
        measured = {commit: some for commit, some in self.commits.items() if _with_values(some)}
        if measured:
            commit, newest = next(iter(measured.items()))
            rows = [_row(one) for one in _with_values(newest)]
            head = ["benchmark", f"at {commit:.8}", "interval", "anchor"]
            yield from Table(head, rows, head[1:3]).lines()
        for commit, one in self._failures()[1:]:
            yield f"{one.name} failed at {commit:.12}: {one.failure}"
        every = (one.pairing for some in measured.values() for one in some if one.pairing)
        yield from dict.fromkeys(f"Some points are in doubt: {p.doubt}." for p in every if p.doubt)
        if measured:
            yield "`evidence trend` shows the history, and judges it."

    def to_json(self) -> dict[str, Any]:
        commits = [
            {"name": one.name, "commit": commit, "value": one.value, "unit": one.unit}
            | {"interval": one.interval, "anchor": one.pairing and one.pairing.anchor}
            | {"failure": one.failure}
            for commit, some in self.commits.items()
            for one in some
        ]
        claims = {name: asdict(claim) for name, claim in self.claims.items()}
        said = {"answer": self.answer, "exit_code": self.exit_code}
        return said | {"claims": claims, "commits": commits}

    def _failures(self) -> list[tuple[str, Measured]]:
        return [(c, one) for c, some in self.commits.items() for one in some if one.failure]


def _with_values(some: Sequence[Measured]) -> list[Measured]:
    return [one for one in some if not one.failure]


def _row(one: Measured) -> list[str]:
    value = quantity(one.value, one.unit)
    if not one.pairing:
        return [one.name, value, "-", "-"]
    anchor = "itself" if one.pairing.is_anchor else one.pairing.anchor[:8]
    return [one.name, value, f"±{math.expm1(one.pairing.reach) * 100:.1f} %", anchor]


def fill_suite(
    session: Session, name: str | None, request: Request, plan: Plan, commits: str | None
) -> Points:
    """The oldest commit first, since it may become the others' anchor.

    Without `commits` it measures HEAD, even if that has been. Ctrl-C is as in `fill`.
    """
    newest_first = commits_in(commits or "HEAD")
    context = choice.warnings(newest_first[:1], session.folder.path)
    suite = PairedSuite(session, name, request, plan, newest_first[0])
    skipped = suite.measured() if commits else set()
    done: dict[str, Sequence[Measured]] = {}

    def so_far() -> Points:
        last = {one.name: one.claim for some in done.values() for one in some if one.claim}
        claims = {claim.name: claim for claim in map(session.judged, last.values())}
        return Points(dict(reversed(done.items())), claims, [*context, *suite.hints])

    try:
        for commit in reversed(newest_first):
            try:
                done[commit] = [] if commit in skipped else suite.measure(commit)
            except InputError as error:  # an old commit may be from before the suite
                if commit == newest_first[0]:
                    raise
                done[commit] = [Measured("the suite", str(error))]
    except KeyboardInterrupt:
        if not any(done.values()):
            raise
        raise KeyboardInterrupt(so_far()) from None
    return so_far()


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
