"""The virtual environment that each revision of a Python project gets in CI.

Each has its own, so compiled code, generated files and changed dependencies need no special care,
and evidence's own dependencies never meet the project's.
"""

import re
import shlex
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

from packaging.utils import canonicalize_name

from evidence.exchange.scaffold.manifests import Manifests, Source
from evidence.exchange.scaffold.suites import Suite

_PYTHONS = ("3.13", "3.12", "3.11", "3.10", "3.14")  # that can run a suite, as they are preferred
_FOR_BENCHMARKS = re.compile(r"(?<![a-z])(bench(mark(s|ing)?)?|perf(ormance)?|codspeed)(?![a-z])")
_NAMED = r"((requirements|reqs)[-_./])?({})([-_./](requirements|reqs))?(\.txt)?"
_FOR_TESTS = re.compile(_NAMED.format("tests?|testing|pytest"))
_FOR_DEVELOPERS = re.compile(_NAMED.format("dev|develop|development"))
_INSTALL = "uv pip install --python .venv"


@dataclass(frozen=True)
class Environment:
    manifests: Manifests
    python: str
    sources: tuple[Source, ...]
    has_pytest: bool

    @classmethod
    def of(cls, manifests: Manifests, suite: Suite) -> Self:
        """With the lists that are named for benchmarks, and for pytest the first for tests."""
        lists = [one for one in manifests.sources if one.kind != "package"]
        wanted = [one for one in lists if one.name == "requirements.txt" and not manifests.lock]
        wanted += [one for one in lists if _FOR_BENCHMARKS.search(one.name.lower())][:1]
        if suite.kind == "pytest":
            wanted += [one for one in lists if _FOR_TESTS.fullmatch(one.name.lower())][:1]
        else:
            wanted += manifests.of_asv(suite.given)
        return cls(manifests, _python(manifests), (*wanted,), suite.kind == "pytest")

    def with_one_of(self, missing: Iterable[str]) -> Self | None:
        """With the project's shortest list that has a missing module or plugin, or else its `dev`.

        No package is installed on a guess at its name, since anybody may have published that.
        """
        names = {
            canonicalize_name(form.format(name))
            for name in missing
            for form in ("{}", "py{}", "python-{}", "pytest-{}")
        }
        unused = [one for one in self.manifests.sources if one not in self.sources]
        having = [one for one in unused if one.packages & names] or [
            one for one in unused if one.kind != "package" and _FOR_DEVELOPERS.fullmatch(one.name)
        ]
        if not having:
            return None
        return replace(self, sources=(*self.sources, min(having, key=lambda x: len(x.packages))))

    def commands(self) -> list[str]:
        """For a shell, each after the one before has succeeded."""
        # A set-up that fails is run again in the same folder, to show its output.
        commands = [f"uv venv --allow-existing --python {self.python}", *self._of_project()]
        others = [*self._flags("file", "-r"), *map(shlex.quote, self._named("package"))]
        if others:
            commands.append(" ".join([_INSTALL, *others]))
        if self.has_pytest:  # apart, since the project may have pinned one that is too old
            commands.append(f"{_INSTALL} 'pytest>=8'")
        return commands

    def _of_project(self) -> Iterator[str]:
        extras, groups = self._flags("extra", "--extra"), self._flags("group", "--group")
        if self.manifests.lock not in (None, "pylock.toml"):  # its tool then takes this environment
            yield ". .venv/bin/activate"
        match self.manifests.lock:
            case "uv.lock":
                sync = f"uv sync --active --frozen --python {self.python} --no-default-groups"
                yield " ".join([sync, *extras, *groups])
                return
            case "poetry.lock":
                only = shlex.quote(",".join(["main", *self._named("group")]))
                yield " ".join(["uvx poetry install --only", only, *self._flags("extra", "-E")])
                return
            case "pdm.lock":
                export = "uvx pdm export --no-hashes --output .venv/locked.txt"
                yield " ".join([export, *self._flags("extra", "--group"), *groups])
                yield f"{_INSTALL} -r .venv/locked.txt"
            case "Pipfile.lock":
                yield "uvx pipenv sync --dev"
            case "pylock.toml":
                yield f"{_INSTALL} -r pylock.toml"
        if words := [*self._itself(), *groups]:
            yield " ".join([_INSTALL, *words])

    def _itself(self) -> list[str]:
        if not self.manifests.is_installable:
            return []
        extras = ",".join(self._named("extra"))
        project = shlex.quote(f".[{extras}]" if extras else ".")
        # An editable build by Meson wants its build tools again at every import.
        return [project] if self.manifests.backend == "mesonpy" else ["--editable", project]

    def _named(self, kind: str) -> list[str]:
        return [*dict.fromkeys(one.name for one in self.sources if one.kind == kind)]

    def _flags(self, kind: str, flag: str) -> list[str]:
        return [shlex.join([flag, name]) for name in self._named(kind)]


def _python(manifests: Manifests) -> str:
    """The one that the project is worked on with, since its dependencies are known to have it."""
    layout, required = manifests.layout, manifests.required_python
    pinned = re.findall(r"3\.\d+", layout.text(".python-version"))
    in_use = re.findall(r"^version\w* = (3\.\d+)", layout.text(".venv/pyvenv.cfg"), re.MULTILINE)
    others = [f"3.{sys.version_info.minor}", *_PYTHONS]
    listed = [one for one in others if one in manifests.listed_pythons]
    for version in (*pinned, *in_use, *listed, *others):
        is_allowed = any(f"{version}.{patch}" in required for patch in (0, 99))
        if is_allowed and int(version.partition(".")[2]) >= 10:
            return version
    return _PYTHONS[0]
