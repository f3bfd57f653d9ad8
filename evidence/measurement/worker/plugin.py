"""The pytest plugin of a suite's worker. It runs the tests, and times the batches, that it is told.

Each message gets one answer:

    (start)                    collected: the benchmarks, and the files that could not be collected
    run a test                 ready, once it has reached its benchmark and warmed up; or else ended
      batch, meter             while it is ready; a call that raises makes the answer `ended`
      go on                    ended, after any calls that the test still counts on
    quit
"""

import gc
import sys
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import Any

import pytest

from . import digest, discovery, fingerprint, fixture, takeover
from .calls import CannotTime, Counts, EventLoop, Job, calls_of, name_of
from .channel import Channel
from .first_call import Opening
from .fixture import Benchmark, Timing
from .preparation import preparation
from .selection import Selection
from .thread_time import Meter, may_have_children

_SHOWN_CHARS = 3000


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
        described = {
            name: _described(test)
            for name, test in tests.items()
            if self._setting["describe"] and (discovery.is_benchmark(test) or self._probe(test))
        }
        python = "{} {}.{}.{}".format(sys.implementation.name, *sys.version_info)
        missing = self._selection.missing(session.items)
        order = self._channel.ask(
            tests=described,
            uncollected=self._uncollected,
            missing=missing,
            python=python,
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

    def _time(self, job: Job) -> Timing:
        if self._is_probing:
            pytest.skip()
        if self._timed:
            raise CannotTime("it measures twice, and a test is one benchmark: split the test")
        self._timed = True
        # Garbage that earlier tests left would be collected at this one's expense.
        gc.collect(2 if gc.get_count()[2] else 0)
        with closing(EventLoop()) as loop:
            batches = _Batches(job, loop)
            calls, is_wall = batches.calls, batches.calls.is_wall
            batches.warm_up(job.counts, self._order["warmup"], self._order["loops"])
            if is_wall:
                batches.calls.meter = Meter(())
            order = self._channel.ask(
                function=name_of(job.target),
                timer=calls.timer,
                path=calls.path,
                device=calls.device,
                method=calls.method(),
                is_wall=is_wall,
                resolution=calls.resolution if self._setting["describe"] else 0,
                counts=job.counts,
                has_children=may_have_children(),
                **batches.first(),
            )
            while order["do"] != "go on":
                if order["do"] == "batch":
                    order = self._channel.ask(**batches.run(order["loops"]))
                    continue
                batches.calls.meter = Meter(order["children"]) if is_wall else None
                order = self._channel.ask()
            if batches.owed > 0:
                batches.run(batches.owed)
        return Timing(batches.result, batches.times, batches.iterations)


class _Batches:
    """What a test sees of its benchmark: the last result, and each round's seconds for one call."""

    def __init__(self, job: Job, loop: EventLoop) -> None:
        self.calls, self.owed = calls_of(job, loop), 0
        self._opening = Opening(self.calls, job, self._keep_digest)
        self._output: str | None = None
        self.result: object = None
        self.times: list[float] = []
        self._counts, self.iterations = job.counts, 1

    def warm_up(self, counts: Counts | None, single_calls: int, loops: int) -> None:
        if counts:
            if counts.warmup_rounds:
                self.run(counts.warmup_rounds * counts.iterations)
            self.times, self.owed = [], counts.rounds * counts.iterations
            return
        for _ in range(max(single_calls, 1)):
            self.run(1)
        if loops > 1:
            self.run(loops)

    def run(self, loops: int) -> dict[str, object]:
        self.result, began, meter = None, time.thread_time(), self.calls.meter
        seconds, self.result = self._opening.batch(loops)
        self.iterations = self._counts.iterations if self._counts else loops
        self.times += [seconds / loops] * (loops // self.iterations)
        self.owed -= loops
        cpu = time.thread_time() - began  # with any preparation
        clocks = meter.take(loops) if meter else {}
        return {"seconds": seconds, "clocks": clocks, "cpu": cpu, **self.first()}

    def first(self) -> dict[str, object]:
        """What is known of the first call, which is a timed one if the test fixes the calls."""
        return {"first_call": self._opening.first_call, "output": self._output}

    def _keep_digest(self, result: object) -> None:
        self._output = digest.of(result)


_NOT_ONE = "it compares functions within one revision"


class _NoRecording(pytest.skip.Exception):  # type: ignore[misc, name-defined]
    """The rest of the test needs a ledger's result, which a worker does not have."""


class _Bench:
    """`evidence_bench`, whose `measure` is a benchmark like any other here."""

    def __init__(self, run: fixture.Runner) -> None:
        self._run = run

    def measure(self, function: Callable[..., object], **options: Any) -> "_Bench":
        timer = options.get("timer") or time.perf_counter
        with closing(EventLoop()) as loop, fixture.undisturbed(no_gc=False):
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


def _described(test: pytest.Item) -> dict[str, object]:
    limits: Iterator[object] = (
        m.kwargs.get("fail_if_slower") for m in test.iter_markers("evidence")
    )
    given = getattr(getattr(test, "callspec", None), "params", {})
    return {
        # Those that its id spells out. One may be a secret, which only its name shows.
        "in_id": {k: v for k, v in given.items() if type(v) is str and v in test.nodeid},
        "is_whole": discovery.is_timed_whole(test),
        "code": fingerprint.of_code(test),
        "parameters": fingerprint.of_parameters(test),
        "limit": next((str(limit) for limit in limits if limit is not None), None),
    }


def _shown(report: pytest.CollectReport | pytest.TestReport) -> str:
    return report.longreprtext[-_SHOWN_CHARS:]
