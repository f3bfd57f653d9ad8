"""A revision's files: which kind each is, and where its Python projects and packages lie.

All paths start at the top of the repository, and "" is that folder.
"""

import posixpath
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from packaging.utils import canonicalize_name

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_SOURCE_FOLDERS = ("", "src", "python", "lib")
_DOCS = frozenset({"doc", "docs", "example", "examples", "changes", "changelog", "news"})
_TESTS = frozenset({"test", "tests", "testing", "testdata", "bench", "benches", "benchmarks"})
_FOREIGN = frozenset(
    {"vendor", "vendored", "_vendor", "third_party", "thirdparty", "extern", "external", "deps",
     "node_modules", "site-packages", "fixtures", "templates", "stubs"}
)  # fmt: skip
_PROSE = re.compile(
    r"\.(md|rst|adoc)$|(^|/)(readme|license|copying|notice|notes|authors|change(s|log))(\.txt)?$"
    r"|(^|/)\.(git|readthedocs|pre-commit|editorconfig)",
    re.IGNORECASE,
)
_COMPILED_SOURCE = re.compile(
    r"\.(c|cc|cpp|cxx|h|hh|hpp|hxx|inc|inl|cu|cuh|mm|S|s|asm|pyx|pxd|pxi|rs|go|zig|f|f90|F90|pyf|i"
    r"|ipp|tcc|tpp|f95|f03|nim|swift)"
    r"(\.(in|src|tp))?$|\.cmake$"
    r"|(^|/)(Cargo\.(toml|lock)|\.cargo/config\.toml|go\.(mod|sum)|CMakeLists\.txt|meson\.build)$"
)
_LIBRARY = re.compile(r"\.(so(\.\d+)*|pyd|dylib|dll)$")
_NAME = re.compile(r"""\bname\s*=\s*["']?([\w.-]+)""")


def is_prose(file: str) -> bool:
    """Whether it is written for people, or for the repository's own housekeeping."""
    return bool(_PROSE.search(file)) or file.lower().startswith(("doc/", "docs/"))


def is_compiled_source(file: str) -> bool:
    return bool(_COMPILED_SOURCE.search(file)) and not is_prose(file)


def is_library(file: str) -> bool:
    """Whether it is compiled code that a process can load."""
    return bool(_LIBRARY.search(file))


def is_in_docs(file: str) -> bool:
    return not _DOCS.isdisjoint(file.lower().split("/")[:-1])


def is_in_tests(file: str) -> bool:
    *folders, name = file.split("/")
    return not _TESTS.isdisjoint(folders) or name.startswith(("test_", "bench_", "conftest."))


def stem(file: str) -> str:
    return posixpath.basename(file).partition(".")[0]


def is_within(file: str, folder: str) -> bool:
    return not folder or f"{file}/".startswith(f"{folder}/")


def folders_above(file: str) -> Iterator[str]:
    """The nearest first, and the top last."""
    while file:
        yield (file := posixpath.dirname(file))


def joined(*parts: str) -> str:
    return "/".join(filter(None, parts))


class Layout:
    """`files` has each file's id in git, also those of submodules. `tree` is a checkout of them.

    `empty` has the submodules that could not be checked out, which stand in `files` as themselves.
    """

    def __init__(
        self, tree: Path, here: str, files: Mapping[str, str], empty: Iterable[str] = ()
    ) -> None:
        self.tree, self.here, self.files, self.empty = tree, here, files, tuple(empty)
        self.packages = self._folders_with("__init__.py")
        self._manifests = self._folders_with(*MANIFESTS) - (self.packages - {""})
        self.projects = {one for one in self._manifests if self._is_ours(one)}

    def adopt(self, folder: str) -> None:
        """For a project that is installed from here, wherever it lies."""
        if folder in self._manifests:
            self.projects.add(folder)

    def differing(self, other: "Layout") -> list[str]:
        return sorted({file for file, _ in self.files.items() ^ other.files.items()})

    def text(self, file: str) -> str:
        with suppress(OSError):
            with (self.tree / file).open("rb") as raw:
                is_wide = raw.read(2) in (BOM_UTF16_LE, BOM_UTF16_BE)  # as PowerShell writes
            return (self.tree / file).read_text("utf-16" if is_wide else "utf-8-sig", "replace")
        return ""

    def manifest(self, project: str) -> str:
        return "\n".join(self.text(joined(project, name)) for name in MANIFESTS)

    def names(self, *projects: str) -> set[str]:
        """Under which these projects, or else all, may be installed."""
        found = (_NAME.search(self._about(one)) for one in projects or self.projects)
        return {canonicalize_name(name[1]) for name in found if name}

    def roots(self) -> list[str]:
        """The folders that its packages are imported from, the likeliest first."""
        projects = [self.here, "", *sorted(self.projects)]
        usual = [joined(project, name) for project in projects for name in _SOURCE_FOLDERS]
        sources = [root for root in usual if posixpath.basename(root) == "src"]
        named = []
        for root in sorted({posixpath.dirname(one) for one in self.top_packages}):
            if root in usual or any(is_within(root, one) for one in sources):
                continue  # within src, it is a namespace package, whose parts are no top level
            if self._is_ours(root) and self._is_named(root):
                named.append(root)
        found = dict.fromkeys([*usual, *named])
        return [
            root
            for root in found
            if root in (self.here, "", *sources) or root not in self.packages
            if (self.tree / root).is_dir()
        ]

    def import_path(self) -> list[str]:
        """The roots but for the folders of inner projects, whose `tests` would hide the top's."""
        return [one for one in self.roots() if one in (self.here, "") or one not in self.projects]

    @cached_property
    def top_packages(self) -> set[str]:
        inner = self.packages - {""}
        return {one for one in inner if inner.isdisjoint(folders_above(one))}

    def package_of(self, file: str) -> str | None:
        """The top-level package that it lies in."""
        return next((one for one in folders_above(file) if one in self.top_packages), None)

    def _about(self, project: str) -> str:
        """Its manifest, from where that describes the project itself."""
        text = self.manifest(project)
        start = re.search(r"^\[(project|tool\.poetry|metadata)\]|\bsetup\(", text, re.MULTILINE)
        return text[start.start() :] if start else ""

    def _folders_with(self, *names: str) -> set[str]:
        parts = (file.rpartition("/") for file in self.files)
        return {folder for folder, _, name in parts if name in names}

    def _is_ours(self, folder: str) -> bool:
        if is_within(self.here, folder):
            return True
        names = folder.lower().split("/")
        is_hidden = any(name.startswith(".") for name in names)
        return not is_hidden and (_DOCS | _TESTS | _FOREIGN).isdisjoint(names)

    def _is_named(self, root: str) -> bool:
        """As a folder of sources, by custom or in a manifest above it."""
        if posixpath.basename(root) in _SOURCE_FOLDERS:
            return True
        for project in self.projects.intersection(folders_above(root)):
            path = re.escape(posixpath.relpath(root, project or "."))
            quoted = rf"""["'](\./)?{path}(/\w*)?["']|=\s*{path}$"""
            if re.search(quoted, self.manifest(project), re.MULTILINE):
                return True
        return False
