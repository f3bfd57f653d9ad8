"""A revision's compiled Python modules: the user's own if they are fit, or else built."""

import filecmp
import posixpath
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from evidence.measurement.revisions import layout as kinds
from evidence.measurement.revisions import pythons, requirements
from evidence.measurement.revisions.layout import Layout
from evidence.measurement.revisions.pythons import Python
from evidence.system import git, programs
from evidence_verify.format.errors import InputError

# Files to put in a checkout, by their paths from the folder that they are imported from.
Products = Mapping[str, Path]

_COMPILES = re.compile(
    r"\b(ext[_-]modules|cffi[_-]modules|rust[_-]extensions|cythonize|mypycify|maturin|mesonpy"
    r"|scikit[_-]build|skbuild|setuptools[_-]rust|hatch-mypyc|hatch-cython|py-build-cmake)"
    r"|^\[tool\.poetry\.build\]|^build\s*=\s*[\"']\S+\.py",
    re.MULTILINE,
)
_FROM_PYTHON = re.compile(r"mypyc|cffi|pythran|hatch-cython|cythonize(?s:.*)\.py[\"']")
_CHORES = re.compile(
    r"(^|/)(tox\.ini|pytest\.ini|mypy\.ini|ruff\.toml|noxfile\.py|(mkdocs|codecov)\.ya?ml"
    r"|evidence\.toml|renovate\.json|Dockerfile|CITATION\.cff|CODEOWNERS|TODO(\.txt)?)$"
    r"|\.(ipynb|png|jpg|svg|pdf)$"
)
_GENERATED = re.compile(r"/_+version_*\.py$")


def projects_of(layout: Layout) -> list[str]:
    """Those that build extensions."""
    return [one for one in sorted(layout.projects) if _COMPILES.search(layout.manifest(one))]


def inputs_of(layout: Layout) -> dict[str, str]:
    """The files that a build could depend on. Any file could, unless its kind is known not to."""
    compiles_python, has_manifest = _compiles_python(layout), bool(projects_of(layout))

    def counts(file: str) -> bool:
        if kinds.is_compiled_source(file):
            return True
        if _CHORES.search(file):
            return False
        if posixpath.basename(file) in kinds.MANIFESTS:
            return not kinds.is_in_docs(file)
        if file.endswith((".py", ".pyi")) and not compiles_python:
            is_script = has_manifest and not layout.package_of(file)  # it may write sources
            return is_script and not (kinds.is_in_docs(file) or kinds.is_in_tests(file))
        is_aside = kinds.is_prose(file) or kinds.is_in_docs(file) or kinds.is_in_tests(file)
        return not (is_aside or file.startswith(".") or requirements.is_list(file))

    return {file: identity for file, identity in layout.files.items() if counts(file)}


def _compiles_python(layout: Layout) -> bool:
    return any(_FROM_PYTHON.search(layout.manifest(one)) for one in projects_of(layout))


def in_working_tree(layout: Layout) -> dict[str, Path]:
    """The libraries that the user has built in place, by their paths from the top."""
    top = git.top().resolve()
    found = (file for root in layout.roots() for file in (top / root).glob("*.*"))
    inner = (file for package in layout.top_packages for file in (top / package).rglob("*.*"))
    files = {f.relative_to(top).as_posix(): f for f in (*found, *inner) if kinds.is_library(f.name)}
    return {path: file for path, file in files.items() if path not in layout.files}


def ready_made(layout: Layout, python: Python) -> Products:
    """The user's own build, if the working tree has this revision's sources and none is newer."""
    top, roots = git.top().resolve(), sorted(layout.roots(), key=len, reverse=True)
    in_place = {
        posixpath.relpath(path, next(r for r in roots if kinds.is_within(path, r)) or "."): file
        for path, file in in_working_tree(layout).items()
    }
    installed = {
        path: file
        for one in python.installed.values()
        if (source := pythons.source_of(one)) and source.is_relative_to(top)
        for path, file in pythons.files_of(one).items()
        if kinds.is_library(path) or _GENERATED.search(path)
    }
    for products in (in_place, installed):
        libraries = [file for path, file in products.items() if _is_for(python, path)]
        with suppress(OSError):
            if libraries and _is_fresh(layout, min(file.stat().st_mtime for file in libraries)):
                return products
    return {}


def _is_for(python: Python, path: str) -> bool:
    return posixpath.basename(path).removeprefix(kinds.stem(path)) in python.suffixes


def _is_fresh(layout: Layout, built: float) -> bool:
    top, compiles_python = git.top().resolve(), _compiles_python(layout)
    return all(
        (top / file).stat().st_mtime <= built
        and filecmp.cmp(top / file, layout.tree / file, shallow=False)
        for file in inputs_of(layout)
        if kinds.is_compiled_source(file) or (compiles_python and file.endswith(".py"))
    )


def build(layout: Layout, project: str, python: Python, target: Path) -> Products:
    """In the layout's checkout, which is left untidy. Raises InputError with the last failure.

    The ways that need no network come first.
    """
    folder = layout.tree / project

    def by_setup_py() -> None:
        words = "setup.py", "--quiet", "build", "--build-lib", target
        programs.output(python.program, *words, folder=folder)

    ways = [
        lambda: python.install(["--no-build-isolation", "."], target, folder),
        *([by_setup_py] if (folder / "setup.py").exists() else []),
    ]
    for way in ways:
        with suppress(InputError):
            way()
            break
        shutil.rmtree(target, ignore_errors=True)
    else:
        python.install(["."], target, folder)
    files = (file for file in target.rglob("*") if file.is_file() and file.suffix != ".pyc")
    return {file.relative_to(target).as_posix(): file for file in _new(files, layout)}


def _new(files: Iterable[Path], layout: Layout) -> Iterator[Path]:
    """Without the copies of committed files, since other revisions may share the build."""
    committed = defaultdict[str, list[Path]](list)
    for path in layout.files:
        committed[posixpath.basename(path)].append(layout.tree / path)
    for file in files:
        namesakes = filter(Path.is_file, committed[file.name])
        if not any(filecmp.cmp(file, one, shallow=False) for one in namesakes):
            yield file


def place(products: Products, tree: Path, roots: Sequence[str], added: Path) -> Iterator[Path]:
    """Each goes into its package in the checkout, or else into `added`. Yields the new files."""
    for path, file in products.items():
        first, *rest = path.split("/")
        homes = [tree / root for root in roots if (tree / root / first).exists()]
        # The parts of a namespace package lie in several folders.
        nearest = (home for home in homes if rest and (home / first / rest[0]).exists())
        target = next(nearest, homes[0] if homes else added) / path
        if not target.exists():
            pythons.merge(file, target)
            yield target
