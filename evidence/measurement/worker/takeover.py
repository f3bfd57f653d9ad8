"""Standing in for pytest-benchmark and pytest-codspeed, other than with their fixtures."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Generator
from typing import Any

import pytest

from . import discovery

PLUGIN = "evidence-benchmark"  # the name of the plugin that has taken the fixtures over
# The options and hooks of the two, which a project's settings and conftest.py may name.
_FLAGS = ("autosave", "disable", "disable-gc", "enable", "only", "save-data", "skip", "verbose",
          "quiet")  # fmt: skip
_MAY_TAKE_A_VALUE = ("compare", "cprofile-dump", "histogram", "netrc", "warmup")
_TAKE_A_VALUE = (
    "calibration-precision", "columns", "compare-fail", "confidence", "cprofile", "cprofile-loops",
    "cprofile-top", "group-by", "json", "max-time", "min-rounds", "min-time", "name", "precision",
    "save", "sort", "storage", "time-unit", "timer", "warmup-iterations",
)  # fmt: skip
_OF_CODSPEED = ("mode", "warmup-time", "max-time", "max-rounds")
_HOOKS = "pytest_benchmark_"


def take_over(config: pytest.Config, parser: pytest.Parser, plugin: object) -> None:
    """Put a plugin that has the fixtures in the place of the two, whether or not they are there.

    It must be called before any conftest.py is loaded.
    """
    plugins = config.pluginmanager
    if not _dismissed(plugins, "pytest_benchmark.plugin"):
        group = parser.getgroup("benchmark", "pytest-benchmark's options, mostly without effect")
        for name in _FLAGS:
            group.addoption(f"--benchmark-{name}", action="store_true")
        for name in (*_TAKE_A_VALUE, *_MAY_TAKE_A_VALUE):
            group.addoption(f"--benchmark-{name}", nargs="?" if name in _MAY_TAKE_A_VALUE else None)
    if not _dismissed(plugins, "pytest_codspeed.plugin"):
        group = parser.getgroup("codspeed", "pytest-codspeed's options, mostly without effect")
        group.addoption("--codspeed", action="store_true", help="run only the benchmarks")
        for name in _OF_CODSPEED:
            group.addoption(f"--codspeed-{name}")
    plugins.register(_StandIn(plugins))
    plugins.register(plugin, PLUGIN)


def _dismissed(plugins: pytest.PytestPluginManager, module: str) -> bool:
    """Its options stay. It would refuse or replace another's fixture."""
    found = [one for one in plugins.get_plugins() if getattr(one, "__name__", "") == module]
    for one in found:
        plugins.unregister(one)
    return bool(found)


class _StandIn:
    def __init__(self, plugins: pytest.PytestPluginManager) -> None:
        self._plugins = plugins

    def pytest_configure(self, config: pytest.Config) -> None:
        for name in discovery.MARKERS:
            config.addinivalue_line("markers", f"{name}: a benchmark, or its options.")

    def pytest_plugin_registered(self) -> None:
        """pytest refuses a conftest.py that implements a hook which no plugin has declared."""
        hooks = vars(self._plugins.hook)
        for name in [name for name in hooks if name.startswith(_HOOKS)]:
            for implementation in hooks[name].get_hookimpls():
                implementation.optionalhook = True

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: Any) -> Generator[None, None, None]:
        """A marked test that has no benchmark fixture is itself what is timed."""
        if not discovery.is_timed_whole(item):
            return (yield)
        benchmark = item._request.getfixturevalue("codspeed_benchmark")
        with pytest.MonkeyPatch.context() as patch:
            if not inspect.iscoroutinefunction(item.obj):
                patch.setattr(item, "obj", _timed(item.obj, benchmark))
            elif item.get_closest_marker("asyncio") or hasattr(item.instance, "asyncSetUp"):
                patch.setattr(item, "obj", _timed_in_its_loop(item.obj, benchmark))
            else:  # only its own plugin, such as trio's, can run it, and that must not count
                benchmark.timer = stopwatch = _Stopwatch(benchmark.timer)
                patch.setattr(item, "obj", stopwatch.running_in(item.obj))
                patch.setattr(item, "runtest", _timed(item.runtest, benchmark))
            return (yield)


class _Stopwatch:
    """A timer that moves only within an async function."""

    def __init__(self, timer: Callable[[], float]) -> None:
        self._timer, self._seconds = timer, 0.0

    def __call__(self) -> float:
        return self._seconds

    def running_in(self, test: Callable[..., Awaitable[object]]) -> Callable[..., object]:
        @functools.wraps(test)
        async def timed(*arguments: object, **fixtures: object) -> None:
            start = self._timer()
            await test(*arguments, **fixtures)
            self._seconds += self._timer() - start

        return timed


def _timed(test: Callable[..., object], benchmark: Any) -> Callable[..., object]:
    @functools.wraps(test)
    def timed(*arguments: object, **fixtures: object) -> object:
        return benchmark(test, *arguments, **fixtures)

    return timed


def _timed_in_its_loop(test: Callable[..., object], benchmark: Any) -> Callable[..., object]:
    @functools.wraps(test)
    async def timed(*arguments: object, **fixtures: object) -> object:
        return benchmark(test, *arguments, **fixtures)

    return timed
