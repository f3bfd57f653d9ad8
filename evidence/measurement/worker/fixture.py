"""The `benchmark` fixture, with the interface that suites written for pytest-benchmark expect."""

import gc
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

import pytest

from .calls import Counts, EventLoop, Function, Job, Timer

PLUGIN = "evidence-benchmark"  # the name of the plugin that has taken the fixture over
MARKER = "evidence(fail_if_slower): this benchmark's own limit in `evidence compare --pytest`."
# pytest-benchmark's options and hooks, which a project's settings and conftest.py may name.
_FLAGS = ("autosave", "disable", "disable-gc", "enable", "only", "save-data", "skip", "verbose",
          "quiet")  # fmt: skip
_MAY_TAKE_A_VALUE = ("compare", "cprofile-dump", "histogram", "netrc", "warmup")
_TAKE_A_VALUE = (
    "calibration-precision", "columns", "compare-fail", "confidence", "cprofile", "cprofile-loops",
    "cprofile-top", "group-by", "json", "max-time", "min-rounds", "min-time", "name", "precision",
    "save", "sort", "storage", "time-unit", "timer", "warmup-iterations",
)  # fmt: skip
_HOOKS = "pytest_benchmark_"


# Times a job. Returns the last call's result, and the seconds for one call in each batch.
Runner = Callable[[Job], tuple[object, Sequence[float]]]


class Statistics:
    """For tests that read `benchmark.stats.stats.mean` or `benchmark.stats["mean"]`."""

    def __init__(self, seconds: Sequence[float]) -> None:
        self.stats, self.data, self.rounds = self, list(seconds), len(seconds)
        self.min, self.max, self.total = min(seconds), max(seconds), sum(seconds)
        self.mean, self.median = statistics.fmean(seconds), statistics.median(seconds)
        self.ops = 1 / self.mean if self.mean else 0.0

    @property
    def stddev(self) -> float:
        return statistics.stdev(self.data) if self.rounds > 1 else 0.0

    def __getitem__(self, key: str) -> Any:
        return getattr(self, key)

    def get(self, key: str, default: object = None) -> Any:
        return getattr(self, key, default)


class Benchmark:
    """Without `run`, it calls the function once and untimed, as under --benchmark-disable."""

    def __init__(self, test: pytest.Item, run: Runner | None) -> None:
        self.enabled, self.disabled = run is not None, run is None
        self.options = options_of(test)
        case = getattr(test, "callspec", None)
        self.name, self.fullname, self.group = test.name, test.nodeid, self.options.get("group")
        self.param, self.params = (getattr(case, part, None) for part in ("id", "params"))
        self.extra_info: dict[str, object] = {}
        self.stats: Statistics | None = None
        self._run, self._used = run, False
        self._timer: Timer = self.options.get("timer", time.perf_counter)
        no_gc = test.config.getoption("benchmark_disable_gc", False)
        self._no_gc = self.options.get("disable_gc", no_gc)

    def __call__(
        self, function_to_benchmark: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Any:
        target = function_to_benchmark
        return self._time(Job(target, _bound(target, args, kwargs), self._timer))

    def pedantic(
        self,
        target: Callable[..., Any],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        setup: Callable[[], Any] | None = None,
        teardown: Callable[..., object] | None = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> Any:
        counts = Counts(rounds, iterations, warmup_rounds)
        for what, count, least in zip(Counts._fields, counts, (1, 1, 0), strict=True):
            if not isinstance(count, int) or count < least:
                raise ValueError(f"{what} is a whole number, and at least {least}")
        if setup and iterations > 1:
            raise ValueError("a setup comes before every call, so iterations must be 1")
        latest = [args, kwargs or {}]

        def prepare() -> Function:
            if setup and (made := setup()):
                if args or kwargs:
                    raise TypeError("setup returns the arguments, so leave out args and kwargs")
                latest[:] = made
            return _bound(target, *latest)

        finish = teardown and (lambda: _bound(teardown, *latest)())
        job = Job(target, _bound(target, *latest), self._timer, prepare, finish, counts)
        result = self._time(job)
        # pytest-benchmark makes one more call here, and tests count them.
        if iterations > 1 and self.enabled:
            result = prepare()()
            if finish:
                finish()
        return result

    def _time(self, job: Job) -> Any:
        if self._used:
            raise RuntimeError("a test can use the benchmark fixture only once: split the test")
        self._used = True
        if self._run is None:
            return _once(job)
        with undisturbed(no_gc=bool(self._no_gc)):
            result, seconds = self._run(job)
        self.stats = Statistics(seconds) if len(seconds) else None
        return result


def _once(job: Job) -> Any:
    with closing(EventLoop()) as loop:
        function = job.prepare() if job.prepare else job.function
        result = loop.result_of(function())
        if job.finish:
            loop.result_of(job.finish())
    return result


def _bound(target: Any, args: Any, kwargs: Any) -> Function:
    function: Function = partial(target, *args, **kwargs) if args or kwargs else target
    return function


def is_benchmark(test: pytest.Item) -> bool:
    return not {"benchmark", "evidence_bench"}.isdisjoint(getattr(test, "fixturenames", ()))


def options_of(test: pytest.Item) -> dict[str, Any]:
    marker = test.get_closest_marker("benchmark")
    return dict(marker.kwargs) if marker else {}


@contextmanager
def undisturbed(*, no_gc: bool) -> Iterator[None]:
    """Without the tracer of a coverage tool, which would be most of the time."""
    tracer, collecting = sys.gettrace(), gc.isenabled()
    if tracer:
        sys.settrace(None)
    if no_gc:
        gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()
        if tracer:
            sys.settrace(tracer)


class _Accommodating:
    """What a suite may expect of pytest-benchmark, other than its fixture."""

    def __init__(self, plugins: pytest.PytestPluginManager) -> None:
        self._plugins = plugins

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", "benchmark: options of the benchmark fixture.")

    def pytest_plugin_registered(self) -> None:
        """pytest refuses a conftest.py that implements a hook which no plugin has declared."""
        hooks = vars(self._plugins.hook)
        for name in [name for name in hooks if name.startswith(_HOOKS)]:
            for implementation in hooks[name].get_hookimpls():
                implementation.optionalhook = True


def take_over(config: pytest.Config, parser: pytest.Parser, plugin: object) -> None:
    """Put a plugin with a `benchmark` fixture in the place of pytest-benchmark, if that is there.

    It must be called before any conftest.py is loaded.
    """
    plugins = config.pluginmanager
    if plugins.has_plugin("benchmark"):  # its options stay; it would refuse another's fixture
        plugins.unregister(name="benchmark")
    else:
        group = parser.getgroup("benchmark", "pytest-benchmark's options, mostly without effect")
        for name in _FLAGS:
            group.addoption(f"--benchmark-{name}", action="store_true")
        for name in (*_TAKE_A_VALUE, *_MAY_TAKE_A_VALUE):
            group.addoption(f"--benchmark-{name}", nargs="?" if name in _MAY_TAKE_A_VALUE else None)
    plugins.register(_Accommodating(plugins))
    plugins.register(plugin, PLUGIN)
