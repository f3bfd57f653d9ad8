"""Which tests are benchmarks, and which of those are timed as a whole."""

import dis
import inspect
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from types import CodeType, FunctionType, MethodType
from typing import Any

import pytest

FIXTURES = frozenset({"benchmark", "codspeed_benchmark", "evidence_bench"})
MARKERS = ("codspeed_benchmark", "benchmark")
_CODSPEED_OPTIONS = frozenset({"group", "min_time", "max_time", "max_rounds"})
_LOOKUP = "getfixturevalue"
_COMPUTED = f"{_LOOKUP}(…)"  # stands among a function's words for a look-up of no literal name
_HELPERS = 3  # deep, below a test or a fixture
_INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})


def is_benchmark(test: pytest.Item) -> bool:
    return _is_marked(test) or _uses_fixture(test)


def may_be_benchmark(test: pytest.Item) -> bool:
    """Where it computes the name of a fixture, only running it can tell.

    A parameter that names a fixture is taken for that name. An autouse fixture's look-up does not
    count, or else every test would have to run.
    """
    if is_benchmark(test):
        return True
    if "request" not in getattr(test, "fixturenames", ()):
        return False
    asked_for = getattr(getattr(test, "_fixtureinfo", None), "argnames", ())
    is_explained = any(_definitions(test, text) for text in _given(test))
    return _COMPUTED in _words_of(test, asked_for) and not is_explained


def is_timed_whole(test: pytest.Item) -> bool:
    return _is_marked(test) and not _uses_fixture(test)


def options_of(test: pytest.Item) -> dict[str, Any]:
    marker = next(filter(None, map(test.get_closest_marker, MARKERS)), None)
    return dict(marker.kwargs) if marker else {}


def _is_marked(test: pytest.Item) -> bool:
    """With options that pytest-codspeed refuses, a module's or a class's mark only sets those."""
    return isinstance(test, pytest.Function) and any(
        node is test or marker.kwargs.keys() <= _CODSPEED_OPTIONS
        for name in MARKERS
        for node, marker in test.iter_markers_with_node(name)
    )


def _uses_fixture(test: pytest.Item) -> bool:
    named = getattr(test, "fixturenames", ())
    return not FIXTURES.isdisjoint(named) or ("request" in named and _looks_one_up(test))


def _looks_one_up(test: pytest.Item) -> bool:
    """pytest does not know before the test runs, and running every test would take too long.

    So this asks whether its code, with its fixtures' and helpers', has both the call and the name
    of a benchmark fixture, or of one that needs such a fixture.
    """
    words = _words_of(test, getattr(test, "fixturenames", ()))
    names = words | _given(test) if _LOOKUP in words else set()
    seen = set[str]()
    while names := names - seen:
        seen |= names
        names = {x for name in names for one in _definitions(test, name) for x in one.argnames}
    return not FIXTURES.isdisjoint(seen)


def _definitions(test: pytest.Item, name: str) -> Iterable[Any]:
    where: Any = test if pytest.version_tuple[:2] >= (8, 1) else test.nodeid
    return test.session._fixturemanager.getfixturedefs(name, where) or ()


def _given(test: pytest.Item) -> set[str]:
    return {*filter(_is_text, getattr(getattr(test, "callspec", None), "params", {}).values())}


def _words_of(test: pytest.Item, fixtures: Iterable[str]) -> set[str]:
    known = getattr(getattr(test, "_fixtureinfo", None), "name2fixturedefs", {})
    functions = [one.func for name in fixtures for one in known.get(name, ())]
    functions.append(getattr(test, "function", None))
    owner = getattr(test, "cls", None)
    return {word for one in functions for word in _words(_own_function(one), owner, _HELPERS)}


@cache
def _words(function: FunctionType | None, owner: type | None, depth: int) -> frozenset[str]:
    """Those of interest, among the attributes and strings that a function and its helpers name."""
    if function is None:
        return frozenset()
    codes = [*_with_nested(function.__code__)]
    names = {name for code in codes for name in code.co_names}
    values = [function.__globals__.get(name) for name in names]
    holders = [one for one in (owner, *values) if inspect.ismodule(one) or inspect.isclass(one)]
    values += [inspect.getattr_static(one, name, None) for one in holders for name in names]
    values += [*(function.__defaults__ or ()), *(one for code in codes for one in code.co_consts)]
    found = FIXTURES & {*filter(_is_text, values)}
    for name in (name for code in codes if _LOOKUP in code.co_names for name in _looked_up(code)):
        found |= {_LOOKUP, name}
    for helper in map(_own_function, values) if depth else ():
        found |= _words(helper, owner, depth - 1)
    return found


def _looked_up(code: CodeType) -> Iterator[str]:
    steps = [
        one
        for one in dis.get_instructions(code)
        # Within an assert, pytest keeps each value in a variable of its own.
        if one.opname not in ("EXTENDED_ARG", "PUSH_NULL") and "@py_" not in one.argrepr
    ]
    for method, argument, following in zip(steps, steps[1:], steps[2:], strict=False):
        if method.argval == _LOOKUP:
            is_literal = argument.opname == "LOAD_CONST" and "CALL" in following.opname
            yield argument.argval if is_literal else _COMPUTED


def _own_function(value: Any) -> FunctionType | None:
    """Of the project, and without its decorators."""
    if type(value) in (staticmethod, classmethod, MethodType):
        value = value.__func__
    if type(value) is FunctionType:
        value = inspect.unwrap(value)
    if type(value) is FunctionType and not value.__code__.co_filename.startswith(_INSTALLED):
        return value
    return None


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


def _is_text(value: object) -> bool:
    return type(value) is str
