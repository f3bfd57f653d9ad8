"""What a Python project's own files say about how to run its benchmarks."""

import posixpath
import re
from contextlib import suppress
from pathlib import Path

from evidence.system import git, settings, structured
from evidence_verify.format.errors import InputError

USUAL_SUITE = "tests/bench"
_SUITES = (USUAL_SUITE, "tests/benchmarks", "benchmarks", "bench")
# Only paths that need no quotes, in YAML or in a shell.
_TEST_FILE = re.compile(r"(\w[\w.-]*/)*(test_[\w.-]*|\w[\w.-]*_test)\.py")
_HAS_BENCHMARK = re.compile(
    rb"def test\w*\((?:[^)]*,)?\s*((codspeed_)?benchmark|evidence_bench)\s*[,:)]"
    rb"|(\bmark\.|getfixturevalue\(.)(codspeed_)?benchmark\b"
)
_LISTED = 5  # more files than this are named by their common folder
_FOR_TESTS = ("tests", "test", "testing")
_VERSION_FILES = (
    "tool.hatch.build.hooks.vcs.version-file",
    "tool.hatch.build.targets.wheel.hooks.vcs.version-file",
    "tool.setuptools_scm.version_file",
    "tool.setuptools_scm.write_to",
)


def benchmarks(home: Path) -> list[str]:
    """pytest's arguments: a folder of a usual name, and the other files that have benchmarks."""
    try:
        files = git.files("--cached", "--others", "--exclude-standard", folder=home)
    except InputError:
        found = (*home.glob("*.py"), *home.glob("test*/**/*.py"), *home.glob("bench*/**/*.py"))
        files = [file.relative_to(home).as_posix() for file in found]
    using = [
        file
        for file in sorted(set(filter(_TEST_FILE.fullmatch, files)))
        if _HAS_BENCHMARK.search(settings.read_if_present(home / file) or b"")
    ]
    if not using:
        return [one for one in _SUITES if (home / one).is_dir()][:1]
    folders = [one for one in _SUITES if any(file.startswith(f"{one}/") for file in using)]
    rest = [file for file in using if not any(file.startswith(f"{one}/") for one in folders)]
    return [*folders, *rest] if len(rest) <= _LISTED else [posixpath.commonpath(using) or "."]


def with_test_dependencies(home: Path) -> str:
    """What follows `pip install --editable`."""
    for name in _FOR_TESTS:
        if _setting(home, f"project.optional-dependencies.{name}"):
            return f"'.[{name}]'"
    groups = (name for name in _FOR_TESTS if _setting(home, f"dependency-groups.{name}"))
    return next((f". --group {name}" for name in groups), ".")


def version_file(home: Path) -> str | None:
    """The module that installing the project writes, unless it is committed."""
    for key in _VERSION_FILES:
        if isinstance(file := _setting(home, key), str) and file:
            with suppress(InputError):
                if git.files("--", f":(literal){file}", folder=home):
                    return None
            return file
    return None


def _setting(home: Path, key: str) -> object:
    """None if pyproject.toml lacks it, or cannot be read."""
    found: object = None
    with suppress(ValueError, structured.Unsupported):
        data = settings.read_if_present(home / "pyproject.toml") or b""
        found = structured.load_toml(data.decode("utf-8-sig"))
    for part in key.split("."):
        found = found.get(part) if isinstance(found, dict) else None
    return found
