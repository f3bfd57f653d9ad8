"""A suite's worker that is pytest. It runs the tests that it is told to, as `turns` describes."""

import gc
import os
import sys
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from importlib.util import find_spec
from typing import Any

import pytest

from . import discovery, fingerprint, fixture, takeover, turns
from .calls import CannotTime, EventLoop, Job
from .channel import Channel
from .fixture import Benchmark
from .preparation import preparation
from .selection import Selection

_TIMING_OPTIONS = ("timer", "disable_gc")


def run(channel: Channel, setting: dict[str, Any]) -> int:
    arguments = sys.argv[1:] = setting["arguments"]
    if not _has_our_plugin():
        arguments = ["-p", "no:evidence", *arguments]
    return pytest.main(arguments, plugins=[WorkerPlugin(channel, setting)])


def _has_our_plugin() -> bool:
    """A Python can list it and still lack it, as when the project has a module of our name."""
    spec = find_spec("evidence")
    folders = (spec and spec.submodule_search_locations) or ()
    return any(os.path.exists(os.path.join(one, "pytest_plugin.py")) for one in folders)


class WorkerPlugin:
    def __init__(self, channel: Channel, setting: dict[str, Any]) -> None:
        self._channel, self._setting = channel, setting
        self._uncollected: dict[str, dict[str, str]] = {}
        self._ending: dict[str, str] | None = None
        self._order: dict[str, Any] = {}  # that the current test was started by
        self._timed = False  # the current test has had its benchmark timed
        self._is_probing = self._has_fixture = False  # of a test that may be no benchmark

    # Starting

    @pytest.hookimpl(wrapper=True)  # so that it comes before pytest-cov's, which starts measuring
    def pytest_load_initial_conftests(
        self, early_config: pytest.Config, parser: pytest.Parser
    ) -> Generator[None, object, object]:
        # pytest's own objects are no part of what the project's collections would have to walk.
        gc.freeze()
        gc.enable()
        early_config.known_args_namespace.no_cov = True
        takeover.take_over(early_config, parser, _Fixtures(self._time))
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, object, object]:
        chosen = {"numprocesses": 0, "dist": "no", "tx": [], "usepdb": False, "timeout": 0}
        vars(config.option).update(chosen, basetemp=self._setting["scratch"])
        config.addinivalue_line("markers", fixture.MARKER)
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> bool | None:
        self._selection = Selection(session.config)
        return None if self._selection.collects else True

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            status = "skipped" if report.skipped else "failing"
            why = "" if report.skipped else "its file could not be collected"
            self._uncollected[report.nodeid] = {
                "status": status,
                "why": why,
                "shown": _shown(report),
            }

    # Running

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        tests = {
            item.nodeid.replace(self._setting["tree"], ""): item
            for item in session.items
            if self._selection.has(item) and discovery.may_be_benchmark(item)
        }
        found = {
            name: described(test)
            for name, test in tests.items()
            if self._setting["describe"] and (discovery.is_benchmark(test) or self._probe(test))
        }
        missing = self._selection.missing(session.items)
        order = self._channel.ask(
            tests=found,
            uncollected=self._uncollected,
            missing=missing,
            python=turns.PYTHON,
        )
        while order["do"] == "run":
            self._ending, self._timed, self._order = None, False, order
            if test := tests.get(order["test"]):
                # pytest keeps the fixtures that the next test shares.
                test.ihook.pytest_runtest_protocol(item=test, nextitem=tests.get(order["next"]))
            else:
                self._ending = {"status": "failing", "why": "its id differs between processes"}
            order = self._channel.ask(ended=self._ending or {"status": "passed"})
        gc.freeze()  # pytest collects garbage several times as it ends, and all would wait for that
        return True

    def _probe(self, test: pytest.Item) -> bool:
        """Whether it asks for a benchmark fixture. It is run up to the point of timing."""
        self._is_probing, self._has_fixture = True, False
        test.ihook.pytest_runtest_protocol(item=test, nextitem=None)
        self._is_probing = False
        return self._has_fixture

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> None:
        self._has_fixture |= fixturedef.argname in discovery.FIXTURES

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        error = call.excinfo.value if call.excinfo else None
        if self._ending and self._ending["status"] == "failing":
            return report
        if report.failed:
            # An exception's own words can hold paths and secrets, so `why` has only its type.
            where = {"call": "it", "setup": "its set-up", "teardown": "its teardown"}[call.when]
            why = f"{where} ended with {type(error).__name__}" if error else "it failed"
            # A CudaTimer raises that of the installed package, which is another copy of this one.
            why = str(error) if type(error).__name__ == CannotTime.__name__ else why
            self._ending = {"status": "failing", "why": why, "shown": _shown(report)}
        elif report.skipped and not (self._timed and isinstance(error, _NoRecording)):
            why = _NOT_ONE if isinstance(error, _NoRecording) else ""
            self._ending = {"status": "skipped", "why": why}
        return report

    def _time(self, job: Job) -> turns.Timing:
        if self._is_probing:
            pytest.skip()
        if self._timed:
            raise CannotTime("it measures twice, and a test is one benchmark: split the test")
        self._timed = True
        return turns.take(self._channel, job, self._order, is_first=self._setting["describe"])


_NOT_ONE = "it compares functions within one revision"


class _NoRecording(pytest.skip.Exception):  # type: ignore[misc, name-defined]
    """The rest of the test needs a ledger's result, which a worker does not have."""


class _Bench:
    """`evidence_bench`, whose `measure` is a benchmark like any other here."""

    def __init__(self, run: fixture.Runner) -> None:
        self._run = run

    def measure(self, function: Callable[..., object], **options: Any) -> "_Bench":
        timer = options.get("timer") or time.perf_counter
        with closing(EventLoop()) as loop, turns.undisturbed(no_gc=False):
            prepare = options.get("prepare") and preparation(function, options["prepare"], loop)
            if setup := options.get("setup"):
                loop.result_of(setup())
            try:
                self._run(Job(function, function, timer, prepare))
            finally:
                if cleanup := options.get("cleanup"):
                    loop.result_of(cleanup())
        return self

    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        raise _NoRecording(_NOT_ONE)


class _Fixtures:
    def __init__(self, run: fixture.Runner) -> None:
        self._run = run

    @pytest.fixture
    def benchmark(self, request: pytest.FixtureRequest) -> Benchmark:
        return Benchmark(request.node, self._run)

    @pytest.fixture
    def codspeed_benchmark(self, request: pytest.FixtureRequest) -> Benchmark:
        return Benchmark(request.node, self._run)

    @pytest.fixture
    def evidence_bench(self) -> _Bench:
        return _Bench(self._run)


def described(test: pytest.Item) -> dict[str, object]:
    limits: Iterator[object] = (
        m.kwargs.get("fail_if_slower") for m in test.iter_markers("evidence")
    )
    given = getattr(getattr(test, "callspec", None), "params", {})
    fixtures = getattr(getattr(test, "_fixtureinfo", None), "name2fixturedefs", {})
    functions = [getattr(test, "function", None)]
    functions += [one.func for name in sorted(fixtures) for one in fixtures[name]]
    functions += given.values()
    options = [discovery.options_of(test).get(key) for key in _TIMING_OPTIONS]
    return {
        # Those that its id spells out. One may be a secret, which only its name shows.
        "in_id": {k: v for k, v in given.items() if type(v) is str and v in test.nodeid},
        "is_whole": discovery.is_timed_whole(test),
        "code": fingerprint.of_code(functions, [test.path], options),
        "parameters": fingerprint.of_values(given),
        "limit": next((str(limit) for limit in limits if limit is not None), None),
    }


def _shown(report: pytest.CollectReport | pytest.TestReport) -> str:
    return report.longreprtext[-turns.SHOWN_CHARS :]
