"""The `evidence_bench` fixture and `--evidence`. Unused, they import only the list of options."""

import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from evidence.measurement.options import MeasureOptions, flags_of

if TYPE_CHECKING:
    from evidence import Comparison, Ledger, Recording, Speedups
    from evidence.measurement.worker.fixture import Benchmark

_PROPERTY, _ROW = "evidence", "evidence-row"
_MARKER = "evidence(fail_if_slower): this benchmark's own limit in `evidence compare --pytest`."
_OPTIONS = pytest.StashKey[dict[str, Any]]()
_NAMES = pytest.StashKey[dict[str, str]]()
_COLLECTED = pytest.StashKey[list[pytest.Item]]()
_FLAGS = {
    name: (option.flags[-1].replace("--", "--evidence-"), option)
    for name, option in flags_of(MeasureOptions).items()
    if name in ("max_load", "max_drift", "max_time", "memory")
}


class Bench:
    """`Ledger.measure` and `Ledger.compare`, named after the test."""

    def __init__(self, ledger: "Ledger", test: pytest.Item) -> None:
        self.ledger, self._test = ledger, test
        self._used: set[str] = set()
        self._options = {"progress": False, **test.config.stash.get(_OPTIONS, {})}

    def measure(
        self, function: Callable[..., object], *, name: str | None = None, **options: Any
    ) -> "Recording":
        def measure(full: str, chosen: dict[str, Any]) -> "Recording":
            result = self.ledger.measure(full, function, **chosen | options)
            self._report(full, result)
            return result

        return self.record(measure, name)

    def record(
        self, measure: Callable[[str, dict[str, Any]], "Recording"], name: str | None = None
    ) -> "Recording":
        """`measure` is given the name, and the options that pytest's own ask for."""
        from evidence.views import measurements

        name = self._name(name)
        with self._turn():
            result = measure(name, dict(self._options))
        self._test.user_properties.append((_ROW, json.dumps(measurements.row(result))))
        return result

    def compare(
        self,
        baseline: Callable[..., object],
        candidate: Any,
        *,
        name: str | None = None,
        **options: Any,
    ) -> "Comparison | Any":
        name = self._name(name)
        with self._turn():
            result = self.ledger.compare(name, baseline, candidate, **self._options | options)
        self._judge(list(result.values()) if isinstance(result, dict) else [result])
        return result

    def compare_cases(
        self,
        baseline: Callable[..., object],
        candidate: Callable[..., object],
        cases: Mapping[Any, Any],
        *,
        name: str | None = None,
        **options: Any,
    ) -> "Speedups":
        name, chosen = self._name(name), self._options | options
        with self._turn():
            result = self.ledger.compare_cases(name, baseline, candidate, cases, **chosen)
        self._judge([result])
        return result

    def _judge(self, results: "list[Comparison] | list[Speedups]") -> None:
        """The test fails where `evidence compare` would not exit with 0."""
        from evidence.text.job_log import inert

        for one in results:
            self._report(one.name, one)
        if answers := [f"{one.name}: {one.answer}" for one in results if one.exit_code]:
            pytest.fail(inert("\n".join(answers)), pytrace=False)

    def _name(self, given: str | None) -> str:
        from evidence import InputError

        name = _public_id(self._test)
        if given and hasattr(self._test, "callspec"):  # a parametrised test's cases stay apart
            function = self._test.nodeid.removesuffix(f"[{self._test.callspec.id}]")
            name = given + name.removeprefix(function)
        elif given:
            name = given
        if name in self._used:
            raise InputError(f"this test has measured {name!r} already: give each a name=")
        self._used.add(name)
        return name

    def _turn(self) -> Any:
        """Under xdist, workers take turns, or each would be the others' foreign load."""
        from filelock import FileLock

        return FileLock(self.ledger.path / ".work" / "measuring.lock", poll_interval=0.2)

    def _report(self, name: str, result: object) -> None:
        from evidence_verify.format.text import printable

        # Properties reach the controlling process from xdist's workers.
        self._test.user_properties.append((_PROPERTY, f"{printable(name)}: {result}"))


def _public_id(test: pytest.Item) -> str:
    """Its parameters may be secrets. Cases that differ only in one are numbered in their order."""
    from evidence.text.redaction import learn, public_names

    if test.nodeid not in (known := test.config.stash.setdefault(_NAMES, {})):
        tests = [*test.config.stash.get(_COLLECTED, []), test]
        for case in filter(None, (getattr(one, "callspec", None) for one in tests)):
            learn(case.params)
        known |= public_names(one.nodeid for one in tests)
    return known[test.nodeid]


def pytest_itemcollected(item: pytest.Item) -> None:
    """Before tests are deselected or shuffled, which must not give one case another's number."""
    item.config.stash.setdefault(_COLLECTED, []).append(item)


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("evidence").addoption
    add("--evidence", action="store_true", help="take over the `benchmark` fixture, and record it")
    add("--evidence-ledger", metavar="DIR", help="the ledger to record in")
    for flag, option in _FLAGS.values():
        takes: Any = {"metavar": option.metavar} if option.metavar else {"action": "store_true"}
        add(flag, default=None, help=option.help.replace("%", "%%"), **takes)


def pytest_load_initial_conftests(early_config: pytest.Config, parser: pytest.Parser) -> None:
    if early_config.known_args_namespace.evidence:
        from evidence.measurement.suites.fixture import Recorded
        from evidence.measurement.worker import takeover

        if not early_config.pluginmanager.has_plugin(takeover.PLUGIN):  # as in a suite's worker
            takeover.take_over(early_config, parser, Recorded())


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", _MARKER)
    options = config.stash[_OPTIONS] = {}
    for name, (flag, option) in _FLAGS.items():
        if (given := config.getoption(flag)) is not None:
            try:
                options[name] = option.value(given, flag)
            except ValueError as error:
                raise pytest.UsageError(str(error)) from None


def _untimed(name: str) -> object:
    """A plugin for a run in which nothing else has a fixture of this name."""

    class Untimed:
        @pytest.fixture(name=name)
        def benchmark(self, request: pytest.FixtureRequest) -> "Benchmark":
            """Calls the function once, untimed. With --evidence, it is measured and recorded."""
            from evidence.measurement.worker.fixture import Benchmark

            return Benchmark(request.node, None)

    return Untimed()


@pytest.hookimpl(trylast=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    """By now the plugins' fixtures are known. One that a conftest.py has overrides ours anyway."""
    # pytest has no public way to ask, and a later one that lacks this must still start.
    find = getattr(getattr(session, "_fixturemanager", None), "getfixturedefs", None)
    for name in ("benchmark", "codspeed_benchmark"):
        if find and not find(name, session if pytest.version_tuple >= (8, 1) else ""):
            session.config.addinivalue_line("markers", f"{name}: a benchmark, or its options.")
            session.config.pluginmanager.register(_untimed(name), f"evidence-untimed-{name}")


@pytest.fixture(scope="session")
def _evidence_ledger(pytestconfig: pytest.Config) -> Iterator["Ledger"]:
    from evidence import Ledger
    from evidence.system.settings import ledger_path

    start: Path = pytestconfig.invocation_params.dir  # a test may have changed folder since
    with Ledger(start / ledger_path(pytestconfig.getoption("evidence_ledger"), start)) as ledger:
        yield ledger


@pytest.fixture
def evidence_bench(_evidence_ledger: "Ledger", request: pytest.FixtureRequest) -> Bench:
    """Measure or compare functions into the ledger, under the test's id."""
    return Bench(_evidence_ledger, request.node)


def pytest_terminal_summary(terminalreporter: "pytest.TerminalReporter") -> None:
    said = [
        (key, str(text), report.failed)
        for reports in terminalreporter.stats.values()
        for report in reports
        if getattr(report, "when", None) == "call"
        for key, text in report.user_properties
        if key in (_PROPERTY, _ROW)
    ]
    if not said:
        return
    from evidence.text.job_log import inert
    from evidence.views import measurements
    from evidence_verify.report.layout import laid_out

    terminalreporter.section("evidence")
    parts = ["\n".join(sorted(text for key, text, _ in said if key == _PROPERTY))]
    rows = [
        json.loads(text) | ({"result": "test failed"} if failed else {})
        for key, text, failed in said
        if key == _ROW
    ]
    if rows:
        head, *lines = measurements.table(rows).lines(indent=0)
        parts.append(laid_out(head, lines, verbose=terminalreporter.verbosity > 0))
    terminalreporter.write_line(inert("\n\n".join(filter(None, parts))))
