"""Another copy of a file that differs: an installed one, or that of the working tree."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from evidence.measurement.revisions import checkouts
from evidence.measurement.revisions import layout as kinds
from evidence.measurement.revisions.doubts.contrast import OWN_ENVIRONMENT, Contrast, differs
from evidence.measurement.revisions.layout import Layout
from evidence.system import git
from evidence.system.hosts import HOST

_REDIRECTED = ("PATH", "PYTHONPATH", "PWD", "OLDPWD")
_BY_RELATIVE_PATH, _RELATIVE = "name it by its relative path", "give a relative path"
_OWN_PYTHONPATH = re.compile(r"\bPYTHONPATH\s*:?=\s*(\S*)")
_CURRENT_FOLDER = re.compile(r"""["']|\$+[({]?(PWD|CURDIR|pwd)[)}]?|%(CD|cd)%""")


def doubts(contrast: Contrast) -> Iterator[str]:
    yield from _unseen(contrast)
    yield from _loaded(contrast)
    yield from _installed_project(contrast)
    yield from _named(contrast)


def _loaded(contrast: Contrast) -> Iterator[str]:
    """Also of a file that this revision lacks, since its code may be able to do without."""
    side, by_name = contrast.side, defaultdict[str, list[str]](list)
    for file in contrast.changed:
        if file not in side.sources:
            by_name[posixpath.basename(file)].append(file)
    installed = "a copy that is installed elsewhere ran in its place"
    for name, loaded in side.modules:
        for file in by_name[loaded.name]:
            if _is_module(contrast.layout, file, name) and _is_copy(contrast, loaded, file):
                remedy = _BY_RELATIVE_PATH if name == "__main__" else OWN_ENVIRONMENT
                yield differs(file, installed, remedy)
    if side.program:
        for file in by_name[side.program.name]:
            if _is_copy(contrast, side.program, file):
                yield differs(file, installed, _BY_RELATIVE_PATH)
    for read in side.read:
        for file in by_name[read.name]:
            if read.resolve() == contrast.top / file:
                yield differs(file, "the benchmark read the working tree's copy", _RELATIVE)
            elif read in contrast.installed_files:
                yield differs(file, "a copy that is installed was read", OWN_ENVIRONMENT)


def _is_module(layout: Layout, file: str, name: str) -> bool:
    """Whether it could be imported by this name. A package's own parts have longer ones."""
    if name == "__main__":
        return True
    path, own = name.replace(".", "/"), file.removesuffix(".py").removesuffix("/__init__")
    first = own.removesuffix(path) + name.partition(".")[0]
    return f"/{own}".endswith(f"/{path}") and not layout.package_of(first)


def _is_copy(contrast: Contrast, loaded: Path, file: str) -> bool:
    """A file of the same name is a copy if git has ever had it, or the project installed it."""
    side, own = contrast.side, contrast.layout.files.get(file)
    if any(side.checkout.tree / source == loaded for source in side.sources):
        return False  # it is another of the revision's files
    identity = git.attempt("hash-object", "--no-filters", loaded)
    if not identity or identity == own:
        return False
    if loaded in contrast.installed_files:
        return True
    if not own:
        return False  # the revision may have dropped a vendored module for the real one
    is_known = identity == contrast.other.layout.files.get(file) or git.has_object(identity)
    return is_known and loaded.stat().st_size > 0


def _installed_project(contrast: Contrast) -> Iterator[str]:
    """Its files may have other names there."""
    if not any(file.suffix == ".py" for file in contrast.installed_files):
        return
    for file in contrast.changed:
        package = contrast.layout.package_of(file)
        if package and package not in contrast.side.packages and not kinds.is_in_tests(file):
            happened = "both ran the copy of the project that is installed"
            yield differs(file, happened, OWN_ENVIRONMENT)


def _named(contrast: Contrast) -> Iterator[str]:
    side, top = contrast.side, contrast.top
    real = side.program and side.program.resolve()
    path = real.relative_to(top).as_posix() if real and real.is_relative_to(top) else ""
    if path in contrast.layout.files:
        yield differs(contrast.changed[0], f"both ran the working tree's {path}", _BY_RELATIVE_PATH)
    read = (v for k, v in os.environ.items() if k not in _REDIRECTED and side.mentions(k))
    text = re.sub(
        r"(?<![\w/])~(?=/)|\$\{?HOME\b\}?",
        lambda _: str(Path.home()),
        "\n".join([*side.texts, *read]),
    )
    text, any_case = checkouts.with_slashes(text), "(?i)" if os.altsep else ""
    start, ends = rf"{any_case}(?<![\w.)}}]){re.escape(top.as_posix())}", r"\s'\";:|&<>"
    named = re.findall(rf"{start}/([^{ends}]+)", text)
    if not side.is_python and re.search(rf"{start}/?(?![^{ends}])", text):
        named.append("")  # all of it, since nothing shows what such a program has read
    for file in contrast.changed:
        is_named = any(kinds.is_within(file, path.rstrip("/")) for path in named)
        if is_named and file not in side.sources:
            yield differs(file, "the benchmark names the working tree's copy", _RELATIVE)


def _unseen(contrast: Contrast) -> Iterator[str]:
    """A Python that does not get our PYTHONPATH imports the project as that is installed."""
    side, layout = contrast.side, contrast.layout
    if not (side.is_python or side.command):
        yield (
            "the Python that runs pytest ignores PYTHONPATH, so what it loaded could not be "
            "seen: give --python the interpreter itself"
        )
    programs, paths = [*side.unseen], list[str]()
    if not side.is_python:
        text = "\n".join(side.scripts)
        lists = map(checkouts.with_slashes, _OWN_PYTHONPATH.findall(text))
        paths = [path for given in lists for path in given.split(os.pathsep)]
        programs += checkouts.pythons_in(text) if paths else []
    folders = (_CURRENT_FOLDER.sub("", path).lstrip("/") for path in paths)
    reached = {posixpath.normpath(posixpath.join(layout.here, one)) for one in folders}
    for file in contrast.changed:
        package = layout.package_of(file)
        root = posixpath.dirname(package or file) or "."
        is_code = (package or file.endswith(".py")) and not kinds.is_in_tests(file)
        if is_code and root not in reached:
            if any(_has_project(contrast, program) for program in programs):
                happened = "the benchmark started a Python that imports the installed project"
                remedy = f"let it keep PYTHONPATH and the other variables, or {OWN_ENVIRONMENT}"
                yield differs(file, happened, remedy)
            return


def _has_project(contrast: Contrast, program: str) -> bool:
    side = contrast.side
    found = HOST.find(program, side.checkout.folder, side.checkout.environment["PATH"])
    if not found or side.is_own(Path(found)) or not (python := checkouts.python_behind(found)):
        return False
    return checkouts.has_installed(python, contrast.top)
