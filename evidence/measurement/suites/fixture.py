"""`pytest --evidence`: a `benchmark` fixture that records in the ledger."""

from collections.abc import Callable, Generator
from contextlib import closing, nullcontext
from functools import partial
from typing import Any, Protocol

import pytest

from evidence.ledger.write.recorder import Recorder, session_of
from evidence.measurement import callables, first_calls
from evidence.measurement.functions import Timed
from evidence.measurement.sampler import Measurer
from evidence.measurement.worker.calls import EventLoop, Job
from evidence.measurement.worker.discovery import may_be_benchmark, options_of
from evidence.measurement.worker.fixture import Benchmark
from evidence.measurement.worker.turns import Timing
from evidence.runs.measurement import Recording
from evidence_verify.format import limits

_RECORDING = pytest.StashKey[tuple[Recorder, Recording]]()


class Bench(Protocol):
    """As much of `evidence_bench` as this needs."""

    @property
    def ledger(self) -> Recorder: ...

    def record(self, measure: Callable[[str, dict[str, Any]], Recording]) -> Recording: ...


class Recorded:
    """A pytest plugin."""

    @pytest.fixture
    def benchmark(self, request: pytest.FixtureRequest, evidence_bench: Bench) -> Benchmark:
        """pytest-benchmark's fixture, recording under the test's id."""
        return Benchmark(request.node, partial(_record, request.node, evidence_bench))

    @pytest.fixture
    def codspeed_benchmark(
        self, request: pytest.FixtureRequest, evidence_bench: Bench
    ) -> Benchmark:
        """pytest-codspeed's fixture, recording under the test's id."""
        return Benchmark(request.node, partial(_record, request.node, evidence_bench))

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> None:
        if config.option.codspeed:
            config.hook.pytest_deselected(items=[one for one in items if not may_be_benchmark(one)])
            items[:] = filter(may_be_benchmark, items)
        for item in items if config.option.benchmark_only else ():
            if not may_be_benchmark(item):
                item.add_marker(pytest.mark.skip(reason="--benchmark-only"))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """The time of a wrong result must not stand."""
        report = yield
        if report.when == "call" and report.failed and _RECORDING in item.stash:
            ledger, recording = item.stash[_RECORDING]
            ledger.discard(recording.series, reason="its test failed")
        return report


def _record(test: pytest.Item, bench: Bench, job: Job) -> Timing:
    workloads = []

    def measure(name: str, options: dict[str, Any]) -> Recording:
        if job.counts:
            options |= {"runs": min(job.counts.rounds, limits.ROUNDS), "max_time": None}
        elif seconds := options_of(test).get("max_time"):
            options["max_time"] = seconds
        measurement = Measurer(session_of(bench.ledger), name, callables.plan_of(options))
        with closing(EventLoop()) as loop:
            # Further calls would break a test that counts them.
            memory = bool(options.get("memory")) and not job.counts
            workloads.append(workload := Timed(job, loop, memory=memory, keeps_result=True))
            workload.prepare_option = first_calls.IN_A_TEST
            recording = measurement.measure(workload, nullcontext())
        callables.pass_on_interrupt(measurement)
        return recording

    recording = bench.record(measure)
    test.stash[_RECORDING] = bench.ledger, recording
    return Timing(workloads[0].result, recording.series.values.tolist(), workloads[0].loops)
