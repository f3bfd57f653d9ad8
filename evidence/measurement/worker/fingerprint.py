"""Whether a benchmark's own code is the same in two revisions.

That code is the benchmark, its set-ups or fixtures from the suite's own files, and whatever these
name in those files. It is compared as syntax, so comments, docstrings and formatting do not count,
and neither do other benchmarks in the file or further cases of a parametrised one.
"""

import ast
import hashlib
import inspect
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import Path

_Definition = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
# The decorators of asv_runner that, like pytest's marks, say which cases run and for how long.
_ASV_MARKS = ("parameterize", "skip_", "timeout_")


def of_code(functions: Iterable[object], files: Collection[Path], options: Iterable[object]) -> str:
    """`files` are the benchmark's own, beside any conftest.py."""
    texts = [text for function in functions for text in _source(function, files)]
    return _digest([*texts, *map(_plain, options)])


def of_values(values: object) -> str:
    return _digest([_plain(values)])


def _digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()


def _plain(value: object, depth: int = 8) -> str:
    """Objects count by their type's name, since how they print is the library's business."""
    if value is None or type(value) in (bool, int, float, complex, str, bytes, range):
        return hex(value) if type(value) is int else repr(value)
    if depth and isinstance(value, dict):
        return _plain(list(value.items()), depth)
    if depth and isinstance(value, list | tuple | set | frozenset):
        items = [_plain(item, depth - 1) for item in value]
        return repr(items if isinstance(value, list | tuple) else sorted(items))
    return str(getattr(value, "__qualname__", type(value).__qualname__))


def _source(function: object, files: Collection[Path]) -> Iterator[str]:
    """Nothing for what is defined elsewhere, such as in the library that is being timed."""
    if inspect.isclass(function):
        if (path := _path_of(function)) in files:
            yield from _reached([(path, function.__qualname__.split(".")[0])], files, ())
        return
    if not (inspect.isfunction(function) or inspect.ismethod(function)):
        return
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code is None or not (path := Path(code.co_filename)).is_file():
        return
    if path in files or path.name == "conftest.py" or code.co_name.startswith("test"):
        classes = type(function.__self__).__mro__ if inspect.ismethod(function) else ()
        owners = [file for file in dict.fromkeys(map(_path_of, classes)) if file in files]
        for node in _file(path).functions[code.co_name, code.co_firstlineno]:
            yield ast.dump(node)
            yield from _reached([(path, name) for name in _names(node)], files, owners)


def _path_of(kind: type) -> Path:
    return Path(getattr(inspect.getmodule(kind), "__file__", None) or "")


def _reached(
    waiting: list[tuple[Path, str]], files: Collection[Path], owners: Iterable[Path]
) -> Iterator[str]:
    """What these names stand for in their files. `owners` have the classes of `self`."""
    seen = set()
    while waiting:
        path, name = place = waiting.pop()
        if place in seen:
            continue
        seen.add(place)
        for node in _file(path).bindings.get(name, ()):
            yield ast.dump(node)
            waiting += ((path, one) for one in _names(node))
        waiting += (origin for origin in _file(path).origins(name) if origin[0] in files)
        if name.startswith("self."):
            waiting += ((owner, name) for owner in owners)


class _File:
    def __init__(self, path: Path) -> None:
        self._path, tree = path, ast.parse(path.read_bytes())
        self._imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
        self.functions: dict[tuple[str, int], list[ast.AST]] = defaultdict(list)
        for node in ast.walk(tree):
            if isinstance(node, ast.Lambda):
                self.functions["<lambda>", node.lineno].append(node)
            elif isinstance(node, _Definition):
                first = min(one.lineno for one in (node, *node.decorator_list))
                self.functions[node.name, first].append(node)
                if ast.get_docstring(node) is not None:
                    del node.body[0]
                node.decorator_list = [one for one in node.decorator_list if not _is_mark(one)]
        self.bindings: dict[str, list[ast.AST]] = defaultdict(list)
        self._bind(tree.body)

    def _bind(self, statements: Iterable[ast.stmt]) -> None:
        for statement in statements:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                for alias in statement.names:  # where it comes from is the library's business
                    self.bindings[alias.asname or alias.name].append(alias)
            elif isinstance(statement, ast.ClassDef) and statement.name.startswith("Test"):
                self._bind(statement.body)
            elif isinstance(statement, _Definition):
                self.bindings[statement.name].append(statement)
                if isinstance(statement, ast.ClassDef):
                    self._bind_members(statement)
            else:  # an assignment, a loop that fills a table, or a call such as DATA.sort()
                for name in dict.fromkeys(_written(statement)):
                    self.bindings[name].append(statement)

    def _bind_members(self, owner: ast.ClassDef) -> None:
        """A method may be inherited, so `self.size` stands for that member of every class."""
        for statement in owner.body:
            names = [statement.name] if isinstance(statement, _Definition) else _written(statement)
            for name in dict.fromkeys(names):
                self.bindings[f"self.{name}"].append(statement)

    def origins(self, name: str) -> Iterator[tuple[Path, str]]:
        """Each file that `name` or `module.name` might be imported from, and its name there."""
        first, _, member = name.partition(".")
        for statement in self._imports:
            for alias in statement.names:
                if (alias.asname or alias.name) not in (first, "*"):
                    continue
                there = first if alias.name == "*" else alias.name
                parts = [*(statement.module or "").split("."), there if member else ""]
                level, parents = statement.level, self._path.parents
                for root in parents[level - 1 : level] if level else parents:
                    module = root.joinpath(*parts)
                    yield Path(f"{module}.py"), member or there
                    yield module / "__init__.py", member or there


_file = cache(_File)


def _is_mark(decorator: ast.expr) -> bool:
    called = decorator.func if isinstance(decorator, ast.Call) else decorator
    *within, name = ast.unparse(called).split(".")
    return "mark" in within or name.startswith(_ASV_MARKS)


def _names(node: ast.AST) -> Iterator[str]:
    for one in ast.walk(node):
        if isinstance(one, ast.Name):
            yield one.id
        elif isinstance(one, ast.Attribute) and isinstance(one.value, ast.Name):
            if one.value.id in ("self", "cls"):
                yield from (one.attr, f"self.{one.attr}")
            else:
                yield f"{one.value.id}.{one.attr}"


def _written(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        target: ast.AST | None = None
        if isinstance(node, _Definition):
            yield node.name
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            target = node
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            target = getattr(node.value.func, "value", None)
        while isinstance(target, ast.Attribute | ast.Subscript):
            target = target.value
        if isinstance(target, ast.Name):
            yield target.id
