"""The Ledger: what measuring code calls."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack, overload

from evidence.ledger.write.numbers import several
from evidence.ledger.write.recorder import Recorder, attachments_of, session_of
from evidence.ledger.write.session import Session
from evidence.measurement.judge import judge
from evidence.measurement.options import (
    CasesOptions,
    CommitsOptions,
    CompareCommandsOptions,
    CompareOptions,
    MeasureOptions,
    SuiteCommitsOptions,
    SuiteOptions,
    TimeOptions,
)
from evidence.runs.comparison import Comparison
from evidence.runs.measurement import Recording
from evidence.runs.run import Run
from evidence.system.settings import StrPath
from evidence_verify import Claim
from evidence_verify.format.errors import InputError

if TYPE_CHECKING:
    from evidence.history.backfill import Backfill, Points
    from evidence.runs.candidates import Candidates
    from evidence.runs.referee import Refereed
    from evidence.runs.suite import Speedups, Suite
    from evidence.views.commands import Timings


class Ledger(Recorder):
    """An append-only record of samples, the reductions over them, and claims.

    Opening creates the folder if need be, and seals what killed writers left behind. Once a method
    has returned, killing the process cannot lose its work; once `seal` has returned, a power cut
    cannot. Threads may share a Ledger, and processes may each open the same folder.
    """

    def measure(
        self, name: str, function: Callable[..., object], **options: Unpack[MeasureOptions]
    ) -> Recording:
        """Time a function, and make the same claims as `record`.

        It may be an `async def`, and may take what `prepare` returns.

        If it raises, the failure is recorded and the exception goes on to the caller.
        """
        from evidence.measurement import callables

        support = attachments_of(self, options.pop("attachments", ()))
        return callables.measure(session_of(self), name, function, support, options)

    @overload
    def compare(
        self,
        name: str,
        baseline: Callable[..., object],
        candidate: Callable[..., object],
        **options: Unpack[CompareOptions],
    ) -> Comparison: ...

    @overload
    def compare(
        self,
        name: str,
        baseline: Callable[..., object],
        candidate: Mapping[str, Callable[..., object]],
        **options: Unpack[CompareOptions],
    ) -> dict[str, Comparison]: ...

    def compare(
        self,
        name: str,
        baseline: Callable[..., object],
        candidate: Callable[..., object] | Mapping[str, Callable[..., object]],
        **options: Unpack[CompareOptions],
    ) -> Comparison | dict[str, Comparison]:
        """Compare one function, or several by label, with a baseline.

        Several candidates are given, and returned, by label.
        """
        from evidence.measurement import callables

        support = attachments_of(self, options.pop("attachments", ()))
        return callables.compare(session_of(self), name, baseline, candidate, support, options)

    def compare_cases(
        self,
        name: str,
        baseline: Callable[..., object],
        candidate: Callable[..., object],
        cases: Mapping[Any, Any],
        **options: Unpack[CasesOptions],
    ) -> "Speedups":
        """Compare two functions on several inputs, and give the speed-ups and their mean.

        `cases` maps a label to the arguments of one call: a tuple of them, or a single one.
        """
        from evidence.measurement.suites import cases as comparing

        support = attachments_of(self, options.pop("attachments", ()))
        session = session_of(self)
        return comparing.compare(session, name, baseline, candidate, cases, support, options)

    def time_commands(
        self, name: str | None, *commands: str, **options: Unpack[TimeOptions]
    ) -> "Recording | Timings":
        """Time a command, or several one after another. Without a name, each has its label."""
        from evidence.api.commands import time

        return time(self, name, commands, options)

    def time_commits(
        self, name: str, commits: str, *commands: str, **options: Unpack[CommitsOptions]
    ) -> "Backfill":
        """Time commands in each commit of a range such as "HEAD~20..HEAD", to start a trend."""
        from evidence.api.commands import time_commits

        return time_commits(self, name, commits, commands, options)

    def time_suite(
        self,
        name: str | None = None,
        *,
        pytest: str | Sequence[str] | None = None,
        asv: str | PathLike[str] | None = None,
        suite: str | None = None,
        commits: str | None = None,
        **options: Unpack[SuiteCommitsOptions],
    ) -> "Points":
        """Add HEAD, or each of a range of `commits`, to the paired history of one suite.

        The benchmarks go by their own names, under `name` if there is one.
        """
        from evidence.api.commands import time_suite
        from evidence.measurement.suites.request import named

        if not (chosen := named(pytest=pytest, asv=asv, suite=suite)):
            raise InputError("name the suite with pytest=, asv= or suite=")
        return time_suite(self, name, *chosen, commits, options)

    def compare_commands(
        self,
        name: str | None,
        *commands: str,
        revisions: Sequence[str] = (),
        **options: Unpack[CompareCommandsOptions],
    ) -> "Comparison | Candidates":
        """Compare commands with the first one, or one command in several git revisions."""
        from evidence.api.commands import compare

        return compare(self, name, commands, several(revisions), options)

    def compare_pytest(
        self,
        name: str | None,
        arguments: str | Sequence[str],
        *,
        revisions: Sequence[str],
        **options: Unpack[SuiteOptions],
    ) -> "Suite":
        """Compare the benchmarks that pytest's `arguments` select in two git revisions."""
        from evidence.api.commands import compare_suite

        return compare_suite(self, name, "pytest", arguments, several(revisions), options)

    def compare_asv(
        self,
        name: str | None,
        config: str | PathLike[str] = "",
        *,
        revisions: Sequence[str],
        **options: Unpack[SuiteOptions],
    ) -> "Suite":
        """Compare an ASV suite in two git revisions. By default its `config` is looked for."""
        from evidence.api.commands import compare_suite

        return compare_suite(self, name, "asv", config, several(revisions), options)

    def compare_suite(
        self,
        name: str | None,
        command: str,
        *,
        revisions: Sequence[str],
        **options: Unpack[SuiteOptions],
    ) -> "Suite":
        """Compare what a harness reports, such as `go test -bench .`, in two git revisions."""
        from evidence.api.commands import compare_suite

        return compare_suite(self, name, "suite", command, several(revisions), options)

    def referee(
        self,
        name: str,
        problem: StrPath,
        candidate: StrPath,
        *,
        at_least: float | None = None,
        settings: Mapping[str, Any] = {},
        max_time: float | None = None,
        timeout: float | None = None,
    ) -> "Refereed":
        """Time a candidate's file from outside its process, and check every output that it gives.

        A candidate that is wrong, crashes or hangs is a result, and raises nothing.
        """
        from evidence.referee.attempts import judge

        limits = {"at_least": at_least, "max_time": max_time, "timeout": timeout}
        return judge(session_of(self), name, (problem, candidate), settings=settings, **limits)

    def runs(self) -> list[Run]:
        """The latest run of each name. The ledger is sealed first, and audited."""
        from evidence.ledger.read import access

        return access.sound(access.sealed_path(self)).runs()

    def judge(
        self, name: str, figure: float, *, spread: float, by: str, unit: str | None = None
    ) -> Claim:
        """Record an outside party's figure for a claim, or its ratio for a comparison.

        If it is further from ours than its `spread` allows, ours is refused. Returns the claim
        NAME/agreement.
        """
        return judge(session_of(self), name, figure, spread, by, unit)


class LazyLedger(Ledger):
    """It is opened when it is first written to, so that a wrong request leaves no folder behind."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()

    @property
    def path(self) -> Path:
        return self._path

    @cached_property
    def _session(self) -> Session:  # type: ignore[override]
        return Session(self._path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        if "_session" in vars(self):
            super().__exit__(*error)
