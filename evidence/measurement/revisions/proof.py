"""Whether each side ran its own revision: what differs between two, beside what each side loaded.

A file that differs is accounted for if each side loaded its own version, or a build of that, or if
no side had any use for it. Anything else is a doubt: a caveat that names the file and the remedy,
and keeps a gate from passing. It is recorded, so it has no path outside the repository.
"""

import os
import posixpath
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from importlib.metadata import Distribution
from itertools import filterfalse
from pathlib import Path
from typing import Any

from evidence.measurement.commands import Recipe
from evidence.measurement.revisions import dependencies, extensions, pythons, requirements
from evidence.measurement.revisions import layout as kinds
from evidence.measurement.revisions.checkouts import is_environment
from evidence.measurement.revisions.footprints import Footprint
from evidence.system import git

_OWN_ENVIRONMENT = "have --setup install the project in a virtual environment in each checkout"
_BUILD = "give --setup the command that builds it"
_TARGETS = re.compile(
    r"""^name\s*=\s*"([\w-]+)"|^module\s+(?:\S*/)?([\w-]+)|(?:add_executable|executable)\(\s*'?([\w-]+)"""
    r"|\s-o\s+(?:\S*/)?([\w-]+)|^([\w-]+)\s*:[^=\n]*\.(?:o|c|cc|cpp)\b",
    re.MULTILINE,
)
_STARTED = re.compile(r"(?:^|[;|&(]|\b(?:exec|time|do|then) )\s*([\w-]+)(?=\s|$)", re.MULTILINE)
_REDIRECTED = ("PATH", "PYTHONPATH", "PWD", "OLDPWD")
_BUILD_FILES = ("Cargo.toml", "go.mod", "CMakeLists.txt", "meson.build", "Makefile")


def doubt(base: Footprint, candidate: Footprint, recipe: Recipe, left_out: Sequence[str]) -> str:
    """The first doubt, or "". `left_out` has the uncommitted files, if HEAD is a candidate."""
    if left_out and candidate.checkout.commit == git.known("HEAD"):
        is_same = base.checkout.commit == candidate.checkout.commit
        for file in left_out:
            if not kinds.is_prose(file) and (is_same or _uses(candidate, file)):
                return (
                    f"{file} has uncommitted changes, which were not measured: commit them, or "
                    "give a single --rev to compare the working tree with it"
                )
    for side, other in ((candidate, base), (base, candidate)):
        if found := next(_Side(side, other, recipe).doubts(), None):
            return found
    return next(_dropped(base, candidate), "")


def facts(doubt: str, method: Mapping[str, Any]) -> dict[str, Any]:
    """A workload's method, with its doubt."""
    if not doubt:
        return dict(method)
    return {**method, "doubt": doubt, "caveats": [doubt, *method.get("caveats", ())]}


def _uses(side: Footprint, file: str) -> bool:
    """Of a program that is no Python, nothing is known, so it may use any file."""
    if file in side.sources or not side.is_python:
        return True
    if kinds.is_compiled_source(file):
        return bool(
            side.layout.package_of(file) in side.packages or extensions.projects_of(side.layout)
        )
    if file.endswith("setup.py") and extensions.projects_of(side.layout):
        return True
    if requirements.is_list(file):
        working = kinds.Layout(git.top(), side.layout.here, {file: "edited"})
        needs = (
            need for one, need in dependencies.differing(working, [side.layout]) if one == file
        )
        installed = filter(None, (side.installed.get(need.name) for need in needs))
        return any(map(side.loaded, installed))
    if file.endswith((".py", ".pyi")):
        return False
    is_inner = any(kinds.is_within(one, file) for one in side.sources)  # it is a submodule
    names = posixpath.basename(file), posixpath.basename(posixpath.dirname(file))
    return is_inner or side.layout.package_of(file) in side.packages or side.mentions(*names)


def _dropped(base: Footprint, candidate: Footprint) -> Iterator[str]:
    """Code that can do without a dependency goes on using it for as long as it is installed."""
    for file, need in dependencies.differing(base.layout, [candidate.layout]):
        installed = candidate.installed.get(need.name)
        if not (need.is_direct and installed and candidate.loaded(installed)):
            continue
        layout = candidate.layout
        lists = filter(requirements.is_list, layout.files)
        others = (one for name, one in candidate.installed.items() if name not in layout.names())
        further = (needed for one in others for needed in dependencies.required_by(one))
        wanted = [one for name in lists for one in requirements.of(layout, name)]
        wanted += [one for one in further if dependencies.applies(one, candidate.markers)]
        is_shared = not any(map(candidate.is_own, candidate.loaded(installed)))
        if is_shared and all(one.name != need.name for one in wanted):
            yield (
                f"{file} no longer asks for {need.name}, and the candidate still loaded it: "
                f"{_OWN_ENVIRONMENT}"
            )


class _Side:
    def __init__(self, side: Footprint, other: Footprint, recipe: Recipe) -> None:
        self._side, self._other, self._recipe, self._layout = side, other, recipe, side.layout
        self._changed = [f for f in side.layout.differing(other.layout) if not kinds.is_prose(f)]
        manifests = [
            kinds.joined(project, name)
            for project in extensions.projects_of(side.layout)
            for name in kinds.MANIFESTS
        ]
        self._compiled = [  # and what says how to compile them
            *filter(kinds.is_compiled_source, self._changed),
            *(f for f in self._changed if f in manifests or f.endswith(("Makefile", ".mk"))),
        ]
        self._top = git.top().resolve()

    def doubts(self) -> Iterator[str]:
        if not self._changed:
            return
        yield from self._empty_submodules()
        if not (self._side.is_python or self._side.command):
            yield (
                "the Python that runs pytest ignores PYTHONPATH, so what it loaded could not be "
                "seen: give --python the interpreter itself"
            )
        yield from self._other_copies()
        yield from self._installed_project()
        yield from self._working_tree()
        yield from self._other_python()
        yield from self._other_dependencies()
        yield from self._missing_builds()
        if self._compiled:
            yield from self._other_builds()

    def _empty_submodules(self) -> Iterator[str]:
        commit = self._side.checkout.commit
        for path in filterfalse(kinds.is_prose, self._layout.empty):
            if path in self._changed or self._side.mentions(posixpath.basename(path)):
                yield (
                    f"the submodule {path} could not be checked out for {commit:.12}: "
                    "run `git submodule update --init --recursive`, and fetch its commits"
                )

    # Another copy of a file

    def _other_copies(self) -> Iterator[str]:
        side, by_name = self._side, dict[str, list[str]]()
        for file in self._changed:
            if file in self._layout.files and file not in side.sources:
                by_name.setdefault(posixpath.basename(file), []).append(file)
        for name, loaded in [
            *side.modules,
            *([("__main__", side.program)] if side.program else []),
        ]:
            for file in by_name.get(loaded.name, ()):
                if self._is_module(file, name) and self._is_other_copy(loaded, file):
                    remedy = (
                        "name it by its relative path" if name == "__main__" else _OWN_ENVIRONMENT
                    )
                    yield (
                        f"{file} differs between the revisions, and a copy that is installed "
                        f"elsewhere ran in its place: {remedy}"
                    )

    def _installed_project(self) -> Iterator[str]:
        """Its files may have other names there, and its data is never noted."""
        if not any(file.suffix == ".py" for file in self._installed_files):
            return
        for file in self._changed:
            package = self._layout.package_of(file)
            if package and package not in self._side.packages and not kinds.is_in_tests(file):
                yield (
                    f"{file} differs between the revisions, and both ran the copy of the project "
                    f"that is installed: {_OWN_ENVIRONMENT}"
                )

    def _working_tree(self) -> Iterator[str]:
        side = self._side
        real = side.program and side.program.resolve()
        if real and (path := os.path.relpath(real, self._top)) in self._layout.files:
            yield (
                f"{self._changed[0]} differs between the revisions, and both ran the working "
                f"tree's {path}: name it by its relative path"
            )
        read = (v for k, v in os.environ.items() if k not in _REDIRECTED and side.mentions(k))
        text = "\n".join([*side.texts, *read])
        named = re.findall(rf"(?<![\w.]){re.escape(str(self._top))}/([^\s'\";:|&<>]+)", text)
        for file in self._changed:
            is_named = any(kinds.is_within(file, path.rstrip("/")) for path in named)
            if is_named and file not in side.sources:
                yield (
                    f"{file} differs between the revisions, and the benchmark names the working "
                    "tree's copy: give a relative path"
                )

    def _is_module(self, file: str, name: str) -> bool:
        """Whether it could be imported by this name. A package's own parts have longer ones."""
        if name == "__main__":
            return True
        path, own = name.replace(".", "/"), file.removesuffix(".py").removesuffix("/__init__")
        first = own.removesuffix(path) + name.partition(".")[0]
        return f"/{own}".endswith(f"/{path}") and not self._layout.package_of(first)

    def _is_other_copy(self, loaded: Path, file: str) -> bool:
        """A file of the same name is a copy if git has ever had it, or the project installed it."""
        identity = git.attempt("hash-object", "--no-filters", loaded)
        if not identity or identity == self._layout.files[file]:
            return False
        inside = (f for f in self._side.sources if self._side.checkout.tree / f == loaded)
        if any(inside):
            return False  # it is another of the revision's files
        is_known = identity == self._other.layout.files.get(file) or git.has_object(identity)
        return (is_known and loaded.stat().st_size > 0) or loaded in self._installed_files

    @cached_property
    def _installed_files(self) -> set[Path]:
        """What was loaded of the project as it is installed for all revisions."""

        def is_ours(name: str, installed: Distribution) -> bool:
            source = pythons.source_of(installed)
            return name in names or bool(source and source.is_relative_to(self._top))

        side, names = self._side, self._layout.names()
        ours = (one for name, one in side.installed.items() if is_ours(name, one))
        return {file for one in ours for file in side.loaded(one) if not side.is_own(file)}

    # Another revision's dependency

    def _other_python(self) -> Iterator[str]:
        ran = self._side.markers.get("python_full_version")
        for file in (one for one in self._changed if one.endswith(".python-version")):
            asked = self._layout.text(file).strip()
            is_same = ran and self._side.markers == self._other.markers
            if is_same and re.fullmatch(r"[\d.]+", asked) and not f"{ran}.".startswith(f"{asked}."):
                yield f"{file} asks for Python {asked}, and both ran {ran}: {_OWN_ENVIRONMENT}"

    def _other_dependencies(self) -> Iterator[str]:
        side = self._side
        needs = dependencies.differing(self._layout, [self._other.layout])
        asked_for = {*side.missing, *(name for name, one in side.modules if not side.is_own(one))}
        for file, need in needs:
            installed = side.installed.get(need.name)
            # A file can ask for one version on each platform.
            alike = (one for other, one in needs if (other, one.name) == (file, need.name))
            if any(dependencies.is_met(one, installed) for one in alike):
                continue
            wanted = f"{need.name}{need.requirement.specifier}"
            if need.requirement.url:
                wanted = f"another source of {need.name}"
            asks = f"{file} asks for {wanted} in {side.checkout.commit:.12}"
            remedy = f"make that available to pip or uv, or {_OWN_ENVIRONMENT}"
            if not dependencies.applies(need, side.markers):
                continue
            if installed and side.loaded(installed):
                yield f"{asks}, and {installed.version} ran: {remedy}"
            elif not installed and need.is_direct and need.name.replace("-", "_") in asked_for:
                yield f"{asks}, and that is not installed: {remedy}"

    # A build that is missing, or is of other sources

    def _missing_builds(self) -> Iterator[str]:
        side, layout = self._side, self._layout
        has_build = any(map(side.is_own, side.libraries))
        for module in side.missing:
            name = module.rpartition(".")[2]
            differs = [file for file in self._compiled if self._is_source(file, module)]
            if not (differs or has_build) and self._is_extension(module):
                code = (f for f in self._changed if layout.package_of(f) in side.packages)
                differs = [*self._compiled, *code]
            if differs and side.mentions(name):
                yield (
                    f"{differs[0]} differs between the revisions, and the extension {module} was "
                    f"not built, so other code ran in its place: {_BUILD}"
                )
        if has_build or not side.mentions("ctypes", "cffi", "load_library"):
            return
        for file in self._compiled:
            if layout.package_of(file) in side.packages:
                yield f"{file} differs between the revisions, and no build of it ran: {_BUILD}"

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

    def _other_builds(self) -> Iterator[str]:
        side = self._side
        names = dict.fromkeys(name for text in side.scripts for name in _STARTED.findall(text))
        started = (shutil.which(name, path=side.checkout.environment["PATH"]) for name in names)
        programs = [Path(one) for one in (side.program, *started) if one and _is_binary(Path(one))]
        for file in (*programs, *side.libraries):
            if remedy := self._if_shared(file):
                yield (
                    f"{self._compiled[0]} differs between the revisions, and both ran the same "
                    f"build of {file.name}: {remedy}"
                )

    def _if_shared(self, file: Path) -> str:
        """The remedy, if this compiled file is the project's and was not built for this side."""
        tree, real = self._side.checkout.tree, file.resolve()
        if real.is_relative_to(tree):
            path = real.relative_to(tree).as_posix()
            if path in self._recipe.copy:
                return f"leave out --copy, and {_BUILD}"
            is_committed = path in self._layout.files and path not in self._changed
            return (
                _BUILD if is_committed and not self._recipe.setup and self._is_target(real) else ""
            )
        is_in_top = real.is_relative_to(self._top) and not any(map(is_environment, real.parents))
        if not kinds.is_library(file.name):
            is_ours = is_in_top or self._is_target(file)
            return "have --setup build it, and name it by its relative path" if is_ours else ""
        return _OWN_ENVIRONMENT if is_in_top or file in self._installed_files else ""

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
