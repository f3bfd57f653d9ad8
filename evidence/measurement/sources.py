"""Which files of a profile are the project's own, and which function each of their lines is in."""

import ast
import os
import re
import sysconfig
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

_GO_FUNCTION = re.compile(
    r"^func (?:\((?:\w+ +)?\*?(\w+)[^)]*\) )?(\w+)(.*\}[ \t]*(?://.*)?$|(?s:.*?)^\})", re.MULTILINE
)
_INSTALLED = re.compile(r".*-packages[/\\]")


class Function(NamedTuple):
    file: str
    name: str


class _Definition(NamedTuple):
    name: str
    line: int
    lines: range  # with its decorators
    code: ast.FunctionDef | ast.AsyncFunctionDef | str


class Sources:
    """Of a checkout, with the files that git has for it; or of this process, without a `tree`."""

    def __init__(self, tree: Path | None = None, files: Collection[str] = ()) -> None:
        self.tree, self._files = tree, files
        self._paths: dict[str, str | None] = {}
        self._definitions: dict[str, list[_Definition]] = {}

    def function_at(self, file: str, line: int, name: str) -> Function | None:
        """None in a library. A comprehension or a lambda is part of the function that holds it."""
        if file not in self._paths:
            self._paths[file] = self._path_of(file)
        if (path := self._paths[file]) is None:
            return None
        holders = [one.name for one in self._defined_in(path) if line in one.lines]
        return Function(path, holders[-1] if holders else name.replace(".<locals>", ""))

    def line_of(self, function: Function) -> int | None:
        return next((one.line for one in self._named(function)), None)

    def code_of(self, function: Function) -> str | None:
        """Without its name, comments and layout. None if there is no such function."""
        return "\n".join(_code(one) for one in self._named(function)) or None

    def _named(self, function: Function) -> list[_Definition]:
        return [one for one in self._defined_in(function.file) if one.name == function.name]

    def _defined_in(self, path: str) -> list[_Definition]:
        if path not in self._definitions:
            self._definitions[path] = []
            with suppress(OSError, SyntaxError, ValueError, RecursionError):
                source = ((self.tree or Path()) / path).read_bytes()
                self._definitions[path] = _definitions(source, is_go=path.endswith(".go"))
        return self._definitions[path]

    def _path_of(self, file: str) -> str | None:
        installed = _INSTALLED.match(file)
        if self.tree is None:
            libraries = (sysconfig.get_path("stdlib") + os.sep, "<frozen ")
            return None if installed or file.startswith(libraries) else file
        if installed:  # a set-up may have installed the project's own code
            ending = f"/{Path(file[installed.end() :]).as_posix()}"
            own = (one for one in self._files if f"/{one}".endswith(ending))
            return next(own, None) if Path(file).is_relative_to(self.tree.parent) else None
        if Path(file).is_relative_to(self.tree):
            return Path(file).relative_to(self.tree).as_posix()
        if file.endswith(".go") and "." in file.partition("/")[0] and "@" not in file:  # -trimpath
            return max(
                (one for one in self._files if file.endswith(f"/{one}")), key=len, default=None
            )
        return None


def library_name(file: str, name: str) -> str:
    """Such as "copy.deepcopy". Go's names have their packages already."""
    if not file.endswith(".py"):
        return name
    module = Path(file).parent.name if Path(file).stem == "__init__" else Path(file).stem
    return f"{module}.{name.replace('.<locals>', '')}"


@lru_cache(maxsize=512)
def _definitions(source: bytes, *, is_go: bool) -> list[_Definition]:
    """Each after those that hold it. Most files are the same on both sides."""
    return [*(_in_go(source.decode(errors="replace")) if is_go else _in_python(ast.parse(source)))]


def _in_python(holder: ast.AST, prefix: str = "") -> Iterator[_Definition]:
    for node in ast.iter_child_nodes(holder):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            first = min(one.lineno for one in (node, *node.decorator_list))
            lines = range(first, (node.end_lineno or first) + 1)
            yield _Definition(prefix + node.name, node.lineno, lines, node)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield from _in_python(node, f"{prefix}{node.name}.")
        elif not isinstance(node, ast.expr):
            yield from _in_python(node, prefix)


def _in_go(source: str) -> Iterator[_Definition]:
    for found in _GO_FUNCTION.finditer(source):
        line = source.count("\n", 0, found.start()) + 1
        lines = range(line, line + found[0].count("\n") + 1)
        yield _Definition(".".join(filter(None, found.group(1, 2))), line, lines, found[3])


def _code(definition: _Definition) -> str:
    if isinstance(node := definition.code, str):
        return " ".join(re.sub(r"(?m)^\s*//.*", "", node).split())
    body = node.body[1:] if ast.get_docstring(node) is not None else node.body
    parts: list[ast.AST] = [*node.decorator_list, node.args, *body]
    return "\n".join(["def", *map(ast.unparse, parts)])
