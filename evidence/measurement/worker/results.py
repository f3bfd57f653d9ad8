"""Results that stand for work which is not done yet: futures, JAX's arrays and lazy iterators."""

import inspect
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice
from typing import Any

PATIENCE = 50.0  # seconds, which is within a suite's default limit for one step
_SEARCHED = 1000  # parts of a result, to find out whether any needs a wait
_CONTAINERS = (dict, list, tuple, set, frozenset, deque)


class Endless(Exception):
    """What was waited for has not ended within PATIENCE, or cannot end."""


def is_lazy(result: object) -> bool:
    """Whether it is a lazy iterator, or a container of nothing else, as `tee` gives."""
    parts = (one for one in islice(_parts(result), _SEARCHED) if not _has_parts(one))
    return {*map(_is_deferred, parts)} == {True}


def lazy_part(result: object) -> str:
    """The type of something in it that is computed only on demand, or ""."""
    for part in islice(_parts(result), _SEARCHED):
        if _is_deferred(part) or hasattr(type(part), "__dask_graph__"):
            return type(part).__name__
    return ""


def is_pending(result: object) -> bool:
    return any(_waiter(part) for part in islice(_parts(result), _SEARCHED))


def awaitables(result: object) -> list[Any]:
    """The event loop's futures and tasks in it, which only a coroutine can wait for."""
    return [part for part in _parts(result) if _waiter(part) is _on_the_loop]


def finished(result: object) -> object:
    """The same result, once all of it is there."""
    for part in _parts(result) if isinstance(result, _CONTAINERS) else (result,):
        if wait := _waiter(part):
            wait(part)
    return result


def _is_deferred(part: object) -> bool:
    """An iterator that knows its length has its items, and one that can be closed is a resource."""
    if inspect.isgenerator(part) or inspect.isasyncgen(part) or inspect.iscoroutine(part):
        return True
    has = partial(hasattr, type(part))
    is_iterator = has("__next__") or has("__anext__")
    return is_iterator and not any(map(has, ("__length_hint__", "__len__", "close")))


def _has_parts(part: object) -> bool:
    return isinstance(part, _CONTAINERS) and len(part) > 0


def _parts(result: object) -> Iterator[object]:
    """Other objects are not opened, since they may hold a future that is not this call's."""
    yield result
    containers, seen = deque([result]), set[int]()
    while containers:
        one = containers.popleft()
        if isinstance(one, _CONTAINERS) and id(one) not in seen:
            seen.add(id(one))
            for part in one.values() if isinstance(one, dict) else one:
                yield part
                containers.append(part)


def _waiter(part: Any) -> Callable[[Any], object] | None:
    return _waiter_for(type(part))  # type: ignore[arg-type]


@cache
def _waiter_for(kind: type) -> Callable[[Any], object] | None:
    def has(*names: str) -> bool:
        return all(hasattr(kind, name) for name in names)

    if has("block_until_ready"):  # JAX
        return lambda array: array.block_until_ready()
    if has("add_done_callback", "get_loop"):
        return _on_the_loop
    if has("add_done_callback", "result"):  # concurrent.futures, Dask
        return _future
    if has("add_done_callback", "wait"):  # torch
        return lambda future: future.wait()
    if has("ready", "successful", "get"):  # multiprocessing's pools
        return _pooled
    if has("is_alive", "join", "daemon"):
        return _joined
    return _process if issubclass(kind, subprocess.Popen) else None


def _on_the_loop(future: Any) -> None:
    """It has been awaited, if the function is a coroutine."""
    if not future.done():
        raise Endless


def _future(future: Any) -> None:
    try:
        future.result(PATIENCE)
    except Exception:
        if future.done():
            raise
        raise Endless from None


def _pooled(answer: Any) -> None:
    answer.wait(PATIENCE)
    if not answer.ready():
        raise Endless
    answer.get()


def _joined(worker: Any) -> None:
    if worker is threading.current_thread():
        return
    if worker.is_alive():
        worker.join(PATIENCE)
    if worker.is_alive():
        raise Endless


def _process(process: Any) -> None:
    try:
        process.wait(PATIENCE)
    except subprocess.TimeoutExpired:
        raise Endless from None
