"""What a Python project declares: its versions of Python, and its lists of further packages."""

import ast
import configparser
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, Literal, NamedTuple

import json5
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from evidence.measurement.revisions import requirements
from evidence.measurement.revisions.layout import Layout
from evidence.system import git, structured

_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pylock.toml")


class Source(NamedTuple):
    """Packages that can be installed by one name. That of a single `package` is its requirement."""

    kind: Literal["extra", "group", "file", "package"]
    name: str
    packages: frozenset[str]


class Manifests:
    """A file that cannot be read declares nothing. The trial then shows the installer's error."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self._pyproject = layout, {}
        with suppress(ValueError, structured.Unsupported):
            self._pyproject = structured.load_toml(layout.text("pyproject.toml"))
        self._setup_cfg, self._tox = self._ini("setup.cfg"), self._ini("tox.ini")

    def setting(self, key: str) -> Any:
        """Of pyproject.toml, or None."""
        found: Any = self._pyproject
        for part in key.split("."):
            found = found.get(part) if isinstance(found, dict) else None
        return found

    @property
    def is_installable(self) -> bool:
        """A pyproject.toml may hold nothing but the settings of tools."""
        tables = "project", "build-system", "tool.poetry"
        return "setup.py" in self.layout.files or any(map(self.setting, tables))

    @property
    def backend(self) -> str:
        return str(self.setting("build-system.build-backend") or "setuptools.build_meta")

    @property
    def takes_any_folder(self) -> bool:
        """Whether setuptools would take a new folder at the top for a package of the project."""
        names_its_own = re.search(
            r"\b(packages|py[_-]modules|package[_-]dir|ext_modules)\s*=|setuptools\.packages\b",
            self.layout.manifest(""),
        )
        is_flat = not (self.layout.tree / "src").is_dir()
        is_guessing = self.backend.startswith("setuptools") and not names_its_own
        return self.is_installable and is_flat and is_guessing

    @property
    def required_python(self) -> SpecifierSet:
        poetry = self.setting("tool.poetry.dependencies.python")
        given = (
            self.setting("project.requires-python")
            or (isinstance(poetry, str) and requirements.of_poetry(poetry))
            or self._setup_cfg.get("options", "python_requires", fallback="")
            or self._of_setup_py("python_requires")
        )
        try:
            return SpecifierSet(str(given or ""))
        except InvalidSpecifier:
            return SpecifierSet()

    @property
    def uv(self) -> str:
        """The requirement that installs it. Any other version would refuse to work here."""
        given = self.setting("tool.uv.required-version")
        with suppress(ValueError, structured.Unsupported):
            given = structured.load_toml(self.layout.text("uv.toml")).get("required-version", given)
        spec = str(given or "").strip()
        return next(packages([f"uv=={spec}" if spec[:1].isdigit() else f"uv{spec}", "uv"])).name

    @property
    def listed_pythons(self) -> list[str]:
        """Those of its classifiers."""
        return re.findall(r":: Python :: (3\.\d+)", self.layout.manifest(""))

    @cached_property
    def lock(self) -> str | None:
        """The name of its lock file. Of several, those with fewer packages are left over."""
        layout = self.layout
        if locks := [one for one in _LOCKS if one in layout.files]:
            return max(locks, key=lambda one: layout.text(one).count("[[package"))
        if self.setting("tool.poetry.group") or self.setting("tool.poetry.dev-dependencies"):
            return "poetry.lock"  # only Poetry knows these, and it makes the lock itself
        top, name = git.top_above(layout.tree), self.setting("project.name")
        if top and top != layout.tree and isinstance(name, str):  # as in a workspace of uv's
            member = rf'^name = "{re.escape(canonicalize_name(name))}"\n(.*\n)?source = . editable'
            if re.search(member, layout.text(str(top / "uv.lock")), re.MULTILINE):
                return "uv.lock"
        return None

    @cached_property
    def sources(self) -> list[Source]:
        extras = _table(self._of_setup_py("extras_require"))
        if self._setup_cfg.has_section(section := "options.extras_require"):
            extras |= {name: text.splitlines() for name, text in self._setup_cfg.items(section)}
        for key in ("tool.poetry.extras", "project.optional-dependencies"):
            extras |= _table(self.setting(key))
        groups = _table(self.setting("dependency-groups"))
        tool = "poetry" if self.lock == "poetry.lock" else "uv"
        if listed := self.setting(f"tool.{tool}.dev-dependencies"):
            groups["dev"] = listed
        for name, group in _table(self.setting(f"tool.{tool}.group")).items():
            groups[name] = _table(group).get("dependencies") or groups.get(name)
        files = sorted(filter(requirements.is_list, self.layout.files), key=len)
        return [
            *(Source("extra", name, _names(listed)) for name, listed in extras.items()),
            *(Source("group", name, _names(listed)) for name, listed in groups.items()),
            *(self._of_file(file) for file in files if file.endswith(".txt")),
            *packages(
                line
                for section in self._tox.sections()
                for line in self._tox.get(section, "deps", fallback="").splitlines()
            ),
        ]

    def of_asv(self, config: str) -> list[Source]:
        """The packages of its matrix. Of several versions, the first is taken."""
        matrix: dict[str, Any] = {}
        with suppress(ValueError):
            matrix = _table(_table(json5.loads(self.layout.text(config))).get("matrix"))
        wanted = []
        is_nested = matrix.keys() & {"req", "env", "env_nobuild"}
        for name, given in (_table(matrix.get("req")) if is_nested else matrix).items():
            version = next(iter(given), "") if isinstance(given, list) else given
            if version is not None:
                pin = f"=={version}.*" if re.fullmatch(r"[\d.]+", str(version)) else ""
                wanted.append(name.removeprefix("pip+") + pin)
        return [*packages(wanted)]

    def _of_file(self, file: str) -> Source:
        return Source("file", file, frozenset(x.name for x in requirements.of(self.layout, file)))

    def _ini(self, file: str) -> configparser.RawConfigParser:
        parser = configparser.RawConfigParser()
        try:
            parser.read_string(self.layout.text(file))
        except configparser.Error:
            return configparser.RawConfigParser()
        return parser

    def _of_setup_py(self, keyword: str) -> object:
        """Its value, if that is written out in the call or in a variable. Nothing is run."""
        with suppress(SyntaxError, ValueError, TypeError):
            nodes = [*ast.walk(ast.parse(self.layout.text("setup.py")))]
            variables = {
                ast.unparse(node.targets[0]): node.value
                for node in nodes
                if isinstance(node, ast.Assign)
            }
            for node in nodes:
                if isinstance(node, ast.keyword) and node.arg == keyword:
                    return _literal(node.value, variables)
        return None


def packages(lines: Iterable[object]) -> Iterator[Source]:
    for line in lines:
        with suppress(InvalidRequirement):
            wanted = Requirement(str(line).partition(" #")[0].strip())
            yield Source("package", str(wanted), frozenset({canonicalize_name(wanted.name)}))


def _names(listed: object) -> frozenset[str]:
    found = packages(listed if isinstance(listed, list | dict) else ())
    return frozenset(name for one in found for name in one.packages)


def _table(value: object) -> dict[str, Any]:
    return dict(value) if isinstance(value, dict) else {}


def _literal(node: ast.expr, variables: Mapping[str, ast.expr]) -> object:
    """A value of a dictionary that has to be computed is None."""
    node = variables.get(ast.unparse(node), node)
    if isinstance(node, ast.Dict):
        return {
            key.value: _literal(value, {})
            for key, value in zip(node.keys, node.values, strict=True)
            if isinstance(key, ast.Constant) and isinstance(key.value, str)
        }
    with suppress(ValueError):
        return ast.literal_eval(node)
    return None
