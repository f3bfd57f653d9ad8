"""What a revision's manifests, lock files and lists of requirements ask for."""

import ast
import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from evidence.measurement.revisions.layout import Layout, is_in_docs, is_prose

_LIST = re.compile(
    r"(requirements|constraints|(?<![a-z])(reqs|requires|deps|dependencies|pins)(?![a-z]))"
    r"[^/]*(/[^/]*)?(?<!CMakeLists)\.(txt|in|lock|pip)$"
)
_OLDEST = re.compile(r"(?<![a-z])(min|minimum|oldest|lowest)(?![a-z])")
_INDEX_OPTION = re.compile(
    r"^(-i|-f|--(?:extra-)?index-url|--find-links|--no-index)\b[ =]*(\S*)", re.M
)
_ARCHIVE = re.compile(r"(?:\S*/)?([\w.-]+?)-(\d[\w.!+]*)(-[^/]*\.whl|\.tar\.gz)")
_PYPI = "https://pypi.org/simple"


class Need(NamedTuple):
    requirement: Requirement
    is_direct: bool = False  # the project itself needs it, and not only an extra or a tool
    options: tuple[str, ...] = ()  # pip's, for where it comes from
    wheel: str = ""  # the file to install, if one is named

    @property
    def name(self) -> str:
        return canonicalize_name(self.requirement.name)

    @property
    def is_exact(self) -> bool:
        return bool(self.requirement.url) or "==" in str(self.requirement.specifier)


def is_list(file: str, here: str = "") -> bool:
    """Whether the file may ask for something that a benchmark in the folder `here` runs on."""
    if _reader(file) is None:
        return False
    path = file.removeprefix(f"{here}/")
    return not (is_in_docs(path) or is_prose(path) or _OLDEST.search(posixpath.basename(file)))


def of(layout: Layout, file: str) -> list[Need]:
    """A file that is absent, or that no installer could read either, asks for nothing."""
    reader = _reader(file)
    with suppress(
        ValueError, SyntaxError, LookupError, TypeError, AttributeError, configparser.Error
    ):
        return [*reader(layout.text(file), file)] if reader else []
    return []


def _reader(file: str) -> Callable[[str, str], Iterator[Need]] | None:
    name = re.sub(r"^pylock\..*\.toml$", "pylock.toml", posixpath.basename(file))
    return _READERS.get(name) or (_of_list if _LIST.search(file) else None)


def _needs(texts: Iterable[object], **about: Any) -> Iterator[Need]:
    for text in texts:
        if isinstance(text, str):
            with suppress(InvalidRequirement):
                yield Need(Requirement(text.strip()), **about)


def _of_list(text: str, file: str) -> Iterator[Need]:
    options = tuple(word for pair in _INDEX_OPTION.findall(text) for word in pair if word)
    is_direct = posixpath.basename(file) == "requirements.txt"
    for whole in text.replace("\\\n", " ").splitlines():
        line = re.sub(r"(^|\s)(#|--hash).*|^-e\s+", "", whole).strip()
        if file_name := _ARCHIVE.fullmatch(line):
            yield from _needs([f"{file_name[1]}=={file_name[2]}"], is_direct=is_direct, wheel=line)
            continue
        line = re.sub(r"^(\S+://\S+)#egg=([\w.-]+)$", r"\2 @ \1", line)
        yield from _needs([line], is_direct=is_direct, options=options)


def _of_pyproject(text: str, _: str) -> Iterator[Need]:
    found = tomllib.loads(text)
    project, tools = found.get("project", {}), found.get("tool", {})
    yield from _needs(project.get("dependencies", ()), is_direct=True)
    for groups in (project.get("optional-dependencies", {}), found.get("dependency-groups", {})):
        yield from _needs(one for group in groups.values() for one in group)
    for key in ("dev-dependencies", "constraint-dependencies", "override-dependencies"):
        yield from _needs(tools.get("uv", {}).get(key, ()))
    for name, source in tools.get("uv", {}).get("sources", {}).items():
        yield from _needs([_from_source(name, source)])
    poetry = tools.get("poetry", {})
    for group in (poetry, *poetry.get("group", {}).values()):
        for name, given in group.get("dependencies", {}).items():
            yield from _needs([_from_source(name, given)], is_direct=group is poetry)
            version = given.get("version") if isinstance(given, dict) else given
            if name != "python" and isinstance(version, str):
                is_direct = group is poetry and isinstance(given, str)
                yield from _needs([name + of_poetry(version)], is_direct=is_direct)


def _from_source(name: str, source: object) -> str | None:
    """uv's and Poetry's spelling of an address, as pip's."""
    if not isinstance(source, dict):
        return None
    if "git" not in source:
        return f"{name} @ {source['url']}" if "url" in source else None
    at = "".join(f"@{source[key]}" for key in ("rev", "tag", "branch") if key in source)
    folder = f"#subdirectory={source['subdirectory']}" if "subdirectory" in source else ""
    return f"{name} @ git+{source['git']}{at}{folder}"


def of_poetry(version: str) -> str:
    """Its spelling of a range, as pip's."""
    if not (found := re.fullmatch(r"([\^~]?)(\d+(?:\.\d+)*)", version)):
        return version.strip("*")
    sign, parts = found[1], found[2].split(".")
    if not sign:
        return f"=={version}"
    fixed = 2 if sign == "~" or parts[0] == "0" else 1
    return f">={found[2]},=={'.'.join(parts[:fixed])}.*"


def _of_setup_py(text: str, _: str) -> Iterator[Need]:
    """Any string that asks for a version, since lists are often kept in variables."""
    strings = (node.value for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Constant))
    return (one for one in _needs(strings) if one.requirement.specifier or one.requirement.url)


def _of_setup_cfg(text: str, _: str) -> Iterator[Need]:
    (parser := configparser.RawConfigParser()).read_string(text)
    direct = parser.get("options", "install_requires", fallback="")
    yield from _needs(direct.splitlines(), is_direct=True)
    if parser.has_section("options.extras_require"):
        yield from _needs("\n".join(parser["options.extras_require"].values()).splitlines())


def _of_lock(text: str, _: str) -> Iterator[Need]:
    """Of uv, Poetry or PDM, or in the standard format."""
    found = tomllib.loads(text)
    for package in (*found.get("package", ()), *found.get("packages", ())):
        source: Mapping[str, str] = package.get("source", {})
        is_local = source.keys() & {"editable", "virtual", "directory"}
        if is_local or source.get("type") == "directory" or "version" not in package:
            continue
        wanted, index = f"=={package['version']}", source.get("registry") or package.get("index")
        if "git" in source:
            wanted = " @ git+" + re.sub(r"(\?.*)?#", "@", source["git"])
        elif source.get("type") == "git":
            wanted = f" @ git+{source['url']}@{source['resolved_reference']}"
        elif source.get("type") == "legacy":
            index = source["url"]
        elif "url" in source:
            wanted = f" @ {source['url']}"
        options: tuple[str, ...] = ()
        if index and index != _PYPI:
            options = "--index-url" if "://" in index else "--find-links", index
        markers = package.get("resolution-markers") or [
            package.get("marker") or package.get("markers")
        ]
        when = " or ".join(f"({one})" for one in markers if isinstance(one, str))
        line = f"{package['name']}{wanted} ; {when}".removesuffix(" ; ")
        yield from _needs([line], options=options, wheel=source.get("path", ""))


def _of_pipfile_lock(text: str, _: str) -> Iterator[Need]:
    found = json.loads(text)
    packages = found.get("develop", {}) | found.get("default", {})
    return _needs(name + one.get("version", "") for name, one in packages.items())


def _of_conda(text: str, _: str) -> Iterator[Need]:
    """Most of conda's packages for Python have the names that pip knows."""
    lines = re.findall(r"^\s*-\s*(?:[\w-]+::)?([^#\n]+)", text, re.MULTILINE)
    return _needs(re.sub(r"(?<![=<>!~])=([\d.]*\d).*", r"==\1.*", line) for line in lines)


_READERS = {
    "pyproject.toml": _of_pyproject,
    "setup.py": _of_setup_py,
    "setup.cfg": _of_setup_cfg,
    "Pipfile.lock": _of_pipfile_lock,
    **dict.fromkeys(("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"), _of_lock),
    **dict.fromkeys(("environment.yml", "environment.yaml"), _of_conda),
}
