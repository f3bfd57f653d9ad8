"""Which benchmarks a project has, as its files show."""

import posixpath
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from evidence.measurement.revisions.layout import Layout, is_in_docs, is_within
from evidence.measurement.suites.request import Kind
from evidence.system import git
from evidence_verify.format.errors import InputError

_FOLDERS = ("tests/bench", "tests/benchmarks", "benchmarks", "bench")
_COLLECTED = re.compile(r"test_.*\.py|.*_test\.py")  # pytest takes other files only by name
_OF_PYTEST = re.compile(
    r"def test\w*\((?:[^)]*,)?\s*((codspeed_)?benchmark|evidence_bench)\s*[,:)]"
    r"|(\bmark\.|getfixturevalue\(.)(codspeed_)?benchmark\b"
)
_OF_GO = re.compile(r"^func Benchmark\w*\(", re.MULTILINE)
_ASV_CONFIGS = ("asv.conf.json", "asv.conf.jsonc")
_FOREIGN = re.compile(r"(^|/)(\.[^/]*|_?vendor|third_party|testdata|site-packages|node_modules)/")
_LISTED = 8  # more files than this are named by their common folder


class Suite(NamedTuple):
    """`given` is the value of the flag, and of the action's input, that `kind` names."""

    kind: Kind
    given: str
    described: str


USUAL = Suite("pytest", _FOLDERS[0], f"the pytest benchmarks in {_FOLDERS[0]}")


def layout_of(home: Path) -> Layout:
    """The files in that folder that git has or would take, by their paths from there."""
    try:
        files = git.files("--cached", "--others", "--exclude-standard", folder=home)
    except InputError:
        patterns = "*", "requirements/*", "test*/**/*", "*bench*/**/*"
        files = [one.relative_to(home).as_posix() for each in patterns for one in home.glob(each)]
    ours = (file for file in sorted(files) if not _FOREIGN.search(file))
    return Layout(home, "", {file: "" for file in ours if (home / file).is_file()})


def found_in(layout: Layout) -> list[Suite]:
    """The one to time comes first."""
    return [suite for find in (_of_pytest, _of_asv, _of_go) if (suite := find(layout))]


def _of_pytest(layout: Layout) -> Suite | None:
    files = [
        file
        for file in layout.files
        if file.endswith(".py") and not (file.endswith("conftest.py") or is_in_docs(file))
        if (_is_collected(file) or re.search("bench|perf", file))
        and _OF_PYTEST.search(layout.text(file))
    ]
    if not files:
        return None
    collected = [file for file in files if _is_collected(file)]
    folders = [one for one in _FOLDERS if any(is_within(file, one) for file in collected)]
    rest = [file for file in collected if not any(is_within(file, one) for one in folders)]
    if len(rest) > _LISTED:
        folders, rest = [posixpath.commonpath(collected) or "."], []
    paths = [*folders, *rest, *(file for file in files if file not in collected)]
    given = shlex.join(f"./{path}" if path.startswith(("-", "@")) else path for path in paths)
    return Suite("pytest", given, f"the pytest benchmarks in {', '.join(paths)}")


def _is_collected(file: str) -> bool:
    return bool(_COLLECTED.fullmatch(posixpath.basename(file)))


def _of_asv(layout: Layout) -> Suite | None:
    configs = [file for file in layout.files if posixpath.basename(file) in _ASV_CONFIGS]
    if not configs:
        return None
    config = min(configs, key=lambda file: file.count("/"))
    return Suite("asv", config, f"the ASV benchmarks of {config}")


def _of_go(layout: Layout) -> Suite | None:
    """`./...` stops at the folder of another module."""
    others = [posixpath.dirname(file) for file in layout.files if file.endswith("/go.mod")]
    tests = (
        file
        for file in layout.files
        if file.endswith("_test.go") and not any(is_within(file, other) for other in others)
    )
    if any(_OF_GO.search(layout.text(file)) for file in tests):
        return Suite("suite", "go test -bench . ./...", "the Go benchmarks")
    return None
