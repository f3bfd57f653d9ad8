"""A build that is missing, or is of other sources."""

import posixpath
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from evidence.measurement.commands import Recipe
from evidence.measurement.revisions import extensions, pythons
from evidence.measurement.revisions import layout as kinds
from evidence.measurement.revisions.checkouts import is_environment
from evidence.measurement.revisions.doubts.contrast import OWN_ENVIRONMENT, Contrast, differs

_BUILD = "give --setup the command that builds it"
_TARGETS = re.compile(
    r"""^name\s*=\s*"([\w-]+)"|^module\s+(?:\S*/)?([\w-]+)|(?:add_executable|executable)\(\s*'?([\w-]+)"""
    r"|\s-o\s+(?:\S*/)?([\w-]+)|^([\w-]+)\s*:[^=\n]*\.(?:o|c|cc|cpp)\b",
    re.MULTILINE,
)
_STARTED = re.compile(r"(?:^|[;|&(]|\b(?:exec|time|do|then) )\s*([\w-]+)(?=\s|$)", re.MULTILINE)
_BUILD_FILES = ("Cargo.toml", "go.mod", "CMakeLists.txt", "meson.build", "Makefile")


def doubts(contrast: Contrast, recipe: Recipe) -> Iterator[str]:
    builds = _Builds(contrast, recipe)
    yield from builds.missing()
    yield from builds.shared()


class _Builds:
    def __init__(self, contrast: Contrast, recipe: Recipe) -> None:
        self._contrast, self._recipe = contrast, recipe
        self._side, self._layout = contrast.side, contrast.layout
        manifests = [
            kinds.joined(project, name)
            for project in extensions.projects_of(contrast.layout)
            for name in kinds.MANIFESTS
        ]
        self._compiled = [  # and what says how to compile them
            *filter(kinds.is_compiled_source, contrast.changed),
            *(f for f in contrast.changed if f in manifests or f.endswith(("Makefile", ".mk"))),
        ]

    def missing(self) -> Iterator[str]:
        side, layout = self._side, self._layout
        has_build = any(map(side.is_own, side.libraries))
        for module in side.missing:
            name = module.rpartition(".")[2]
            files = [file for file in self._compiled if self._is_source(file, module)]
            if not (files or has_build) and self._is_extension(module):
                code = (f for f in self._contrast.changed if layout.package_of(f) in side.packages)
                files = [*self._compiled, *code]
            if files and side.mentions(name):
                happened = f"the extension {module} was not built, so other code ran in its place"
                yield differs(files[0], happened, _BUILD)
        if has_build or not side.mentions("ctypes", "cffi", "load_library"):
            return
        for file in self._compiled:
            if layout.package_of(file) in side.packages:
                yield differs(file, "no build of it ran", _BUILD)

    def _is_source(self, file: str, module: str) -> bool:
        package, _, name = module.rpartition(".")
        is_near = not package or self._is_in_project(package)
        return is_near and kinds.stem(file).removesuffix("module").lstrip("_") == name.lstrip("_")

    def _is_in_project(self, module: str) -> bool:
        return module.partition(".")[0] in map(posixpath.basename, self._side.packages)

    def _is_extension(self, module: str) -> bool:
        """Whether a module that could not be imported is one that the project builds."""
        layout, name = self._layout, module.rpartition(".")[2]
        if ("." in module and not self._is_in_project(module)) or not self._side.mentions(name):
            return False
        if any(self._is_source(file, module) for file in self._sources):
            return True
        built = (
            *extensions.in_working_tree(layout),
            *(f.name for f in self._installed_libraries()),
        )
        if name in map(kinds.stem, built):
            return True
        if "version" in name:  # a build writes that one in Python
            return False
        manifests = [*map(layout.manifest, extensions.projects_of(layout))]
        named = re.compile(rf"\b{re.escape(name)}\b")
        texts = (*manifests, *self._build_files)
        if "." in module and manifests:
            return True
        return ("." in module or name.startswith("_")) and any(map(named.search, texts))

    def _installed_libraries(self) -> Iterator[Path]:
        for name in self._layout.names() & self._side.installed.keys():
            files = pythons.files_of(self._side.installed[name])
            yield from (file for path, file in files.items() if kinds.is_library(path))

    @cached_property
    def _sources(self) -> list[str]:
        return [*filter(kinds.is_compiled_source, self._layout.files)]

    def shared(self) -> Iterator[str]:
        if not self._compiled:
            return
        side = self._side
        names = dict.fromkeys(name for text in side.scripts for name in _STARTED.findall(text))
        started = (shutil.which(name, path=side.checkout.environment["PATH"]) for name in names)
        programs = [Path(one) for one in (side.program, *started) if one and _is_binary(Path(one))]
        for file in (*programs, *side.libraries):
            if remedy := self._if_shared(file):
                yield differs(self._compiled[0], f"both ran the same build of {file.name}", remedy)

    def _if_shared(self, file: Path) -> str:
        """The remedy, if this compiled file is the project's and was not built for this side."""
        tree, real = self._side.checkout.tree, file.resolve()
        if real.is_relative_to(tree):
            path = real.relative_to(tree).as_posix()
            if path in self._recipe.copy:
                return f"leave out --copy, and {_BUILD}"
            is_committed = path in self._layout.files and path not in self._contrast.changed
            return (
                _BUILD if is_committed and not self._recipe.setup and self._is_target(real) else ""
            )
        is_in_top = real.is_relative_to(self._contrast.top) and not any(
            map(is_environment, real.parents)
        )
        if not kinds.is_library(file.name):
            is_ours = is_in_top or self._is_target(file)
            return "have --setup build it, and name it by its relative path" if is_ours else ""
        return OWN_ENVIRONMENT if is_in_top or file in self._contrast.installed_files else ""

    def _is_target(self, file: Path) -> bool:
        name = kinds.stem(file.name)
        return not self._targets.isdisjoint({name, name.removeprefix("lib")})

    @cached_property
    def _targets(self) -> set[str]:
        """The names of the programs and libraries that the project seems to build."""
        names = {kinds.stem(file) for file in self._compiled if "/" not in file}
        mains = (file for file in self._sources if kinds.stem(file) == "main")
        names.update(posixpath.basename(posixpath.dirname(file)) for file in mains)
        for text in self._build_files:
            names.update(*_TARGETS.findall(text))
        return names

    @cached_property
    def _build_files(self) -> list[str]:
        layout = self._layout
        return [layout.text(f) for f in layout.files if posixpath.basename(f) in _BUILD_FILES]


def _is_binary(program: Path) -> bool:
    with suppress(OSError), program.open("rb") as file:
        return b"\0" in file.read(256)
    return False
