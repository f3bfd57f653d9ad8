import compileall
import gc
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from itertools import count
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

import evidence
import evidence.cli
from tests import paths

REPOSITORY = Path(__file__).parent.parent
SHARED = REPOSITORY.parent / "shared" / "data"

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

# Each has a test of half a minute, for which the other workers would wait if it started last.
FIRST = ("test_tutorial.py", "test_real_harnesses.py", "test_faults.py", "test_rule.py")
_folders = count()


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in FIRST)


def pytest_collection_finish():
    """Spare every later collection of garbage, here and in forks, the walk through all of torch."""
    gc.collect()
    gc.freeze()


def pytest_terminal_summary(terminalreporter):
    """One line for all that was skipped. `-rs` lists the tests."""
    skipped = terminalreporter.stats.get("skipped", ())
    if reasons := Counter(one.longrepr[2].removeprefix("Skipped: ") for one in skipped):
        why = "; ".join(f"{times} because {reason}" for reason, times in reasons.most_common())
        terminalreporter.write_line(" ".join(f"Skipped {len(skipped)}: {why}.".split()))


def shared(path):
    if not SHARED.exists():
        pytest.skip("../shared/data is absent")
    if not (SHARED / path).exists():
        pytest.skip(f"../shared/data/{path} is absent")
    return SHARED / path


def snapshot(folder):
    """Every file of an archive, to show that nothing changed."""
    files = (f for f in Path(folder).rglob("*") if f.is_file() and ".work" not in f.parts)
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def codes(audit, *severities):
    wanted = severities or ("error", "unjudged", "warning")
    return sorted({finding.code for finding in audit.findings if finding.severity in wanted})


def python(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.fixture(autouse=True, scope="session")
def _own_cache(tmp_path_factory):
    os.environ["EVIDENCE_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True, scope="session")
def _compiled_worker():
    """As pip leaves it. Or each suite's workers would compile their copy of it."""
    compileall.compile_dir(REPOSITORY / "evidence/measurement/worker", quiet=2)


@pytest.fixture
def tmp_path(tmp_path_factory):
    """pytest's own finds a free number by listing the thousands of folders made so far."""
    return tmp_path_factory.mktemp(f"test{next(_folders)}", numbered=False)


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [
        name for name in os.environ if name.startswith(("EVIDENCE_", "GIT_", "GITHUB_RUN_"))
    ]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("EVIDENCE_TRACEBACK", "1")
    monkeypatch.setenv("COLUMNS", "2000")  # whole sentences; tests/cli/test_layout.py folds them
    monkeypatch.setenv("EVIDENCE_CACHE", f"{tmp_path}-cache")
    yield
    monkeypatch.undo()
    # Whatever archive a test leaves, sound or not, must read the same through every path.
    for pointer in tmp_path.glob("*/root.json"):
        if sum(file.lstat().st_size for file in pointer.parent.glob("[sb]*/*/*")) < 200_000:
            paths.assert_all_agree(pointer.parent)


@pytest.fixture
def ledger():
    with evidence.Ledger("ledger") as opened:
        yield opened


@pytest.fixture
def git(monkeypatch):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)

    def run(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        command = ["git", *identity, *map(str, arguments)]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    return run


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capfd, monkeypatch):
    def run(*arguments):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["evidence", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            evidence.cli.main()
        return Ran(stop.value.code or 0, *capfd.readouterr())

    return run
