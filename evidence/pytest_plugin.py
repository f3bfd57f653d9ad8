"""The `evidence_bench` fixture. Until a test asks for it, this imports nothing of the product."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from evidence import Comparison, Ledger, Recording

_PROPERTY = "evidence"


class Bench:
    """`Ledger.measure` and `Ledger.compare`, named after the test."""

    def __init__(self, ledger: "Ledger", test: pytest.Item) -> None:
        self.ledger, self._test = ledger, test
        self._used: set[str] = set()

    def measure(
        self, function: Callable[[], object], *, name: str | None = None, **options: Any
    ) -> "Recording":
        name = self._name(name)
        with self._turn():
            result = self.ledger.measure(name, function, **{"progress": False, **options})
        self._report(name, result)
        return result

    def compare(
        self,
        baseline: Callable[[], object],
        candidate: Any,
        *,
        name: str | None = None,
        **options: Any,
    ) -> "Comparison | Any":
        name = self._name(name)
        with self._turn():
            result = self.ledger.compare(
                name, baseline, candidate, **{"progress": False, **options}
            )
        for one in result.values() if isinstance(result, dict) else [result]:
            self._report(one.name, one)
        return result

    def _name(self, given: str | None) -> str:
        from evidence import InputError

        case = getattr(self._test, "callspec", None)  # a parametrised test's cases stay apart
        name = self._test.nodeid if not given else f"{given}[{case.id}]" if case else given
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


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("evidence").addoption(
        "--evidence-ledger", metavar="DIR", help="the ledger that evidence_bench records into"
    )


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


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    lines = [
        str(text)
        for reports in terminalreporter.stats.values()
        for report in reports
        if getattr(report, "when", None) == "call"
        for key, text in report.user_properties
        if key == _PROPERTY
    ]
    if lines:
        terminalreporter.section("evidence")
        terminalreporter.write_line("\n".join(sorted(lines)))
