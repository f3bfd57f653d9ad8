"""Requests that the user's own command or function makes."""

import importlib.util
import inspect
import io
import math
import subprocess
import sys
import threading
import time
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Container,
    Iterable,
    Iterator,
    Mapping,
)
from contextlib import suppress
from functools import cache, partial
from numbers import Real
from pathlib import Path
from types import ModuleType
from typing import Any

from evidence.measurement.worker import results
from evidence.qualification.client import answers
from evidence.qualification.client.responses import BUSY, Failed, Response, Sender

DROPPED = 75  # EX_TEMPFAIL
_SEARCHED = 100  # items of a result
_STARTING = threading.Lock()


def command(spec: dict[str, Any], endpoint: str) -> Sender:
    words = [word.replace("{endpoint}", endpoint) for word in spec["words"]]
    if Path(words[0]).name in ("curl", "curl.exe") and "--fail-with-body" not in words:
        words.append("--fail")  # or it exits with 0 on any status

    def send(_: float) -> Response | None:
        done = subprocess.run(words, stdout=subprocess.PIPE, check=False)
        ended = time.perf_counter()
        if done.returncode == DROPPED:
            return None
        if done.returncode:
            raise Failed(f"its command failed with exit code {done.returncode}")
        answers.require_whole(found := answers.messages(done.stdout, ""))
        if any(map(answers.is_completion, found)):
            answers.Completion(found, {}, spec["name"])
        return Response(ended, {})

    return send


def call(spec: dict[str, Any], endpoint: str) -> Sender:
    sys.path.insert(0, spec["folder"])
    module = _from_file(spec["file"]) if spec["file"] else importlib.import_module(spec["module"])
    function = getattr(module, spec["function"])
    if hasattr(function, "cache_info") and not spec["allow_cache"]:  # functools.cache
        function = function.__wrapped__

    def send(_: float) -> Response | None:
        result, ended = function(endpoint, **spec["args"]), time.perf_counter()
        if _is_unfinished(result):
            result, ended = _finished(result), time.perf_counter()
        if _is_dropped(result, spec["figures"]):
            return None
        return Response(ended, {x: _figure(result, x) for x in spec["figures"]})

    return send


def _is_unfinished(result: object) -> bool:
    is_lazy = isinstance(result, Awaitable | Iterator | AsyncIterator) or _status(result)
    return bool(is_lazy or results.is_pending(result) or results.lazy_part(result))


def _finished(result: Any, *, is_part: bool = False) -> object:
    """What it stands for, once the work is done. A stream stands for its last item."""
    if _status(result):  # its body may be on its way
        _finished(result.read() if hasattr(result, "read") else getattr(result, "content", None))
    elif isinstance(result, io.IOBase):
        return None if result.closed or not result.readable() else result.read()
    elif isinstance(result, Awaitable):
        return _finished(_awaited(result), is_part=is_part)
    elif isinstance(result, Iterator | AsyncIterator):
        stream = result if isinstance(result, Iterator) else _awaited(_gathered(result))
        items = _finished_parts(stream)
        if is_part:
            return items
        if not items:
            raise Failed("its function gave a stream with nothing in it")
        return False if any(map(_is_dropped, items)) else items[-1]
    elif isinstance(result, Mapping):
        return dict(zip(result, _finished_parts(result.values()), strict=True))
    elif isinstance(result, list | tuple | set):
        return _finished_parts(result)
    elif results.is_pending(result):
        while True:  # the plan's timeout ends this
            with suppress(results.Endless):
                results.finished(result)
                break
        if callable(value := getattr(result, "result", None) or getattr(result, "get", None)):
            return _finished(value(), is_part=is_part)
    elif results.lazy_part(result):
        raise Failed("its function returned what is not computed yet: compute it there")
    return result


def _finished_parts(parts: Iterable[object]) -> list[object]:
    return [_finished(part, is_part=True) for part in parts]


def _is_dropped(result: object, figures: Container[str] = ()) -> bool:
    """Raises if it stands for a failure."""
    if isinstance(result, list | tuple):  # as `gather` gives
        parts = (x for x in result[:_SEARCHED] if isinstance(x, BaseException) or _status(x))
        return any(map(_is_dropped, parts))
    if (status := _status(result)) >= 400 and status not in BUSY:
        raise Failed(f"its function returned a response with the status {status}")
    if isinstance(result, subprocess.Popen | subprocess.CompletedProcess):
        if result.returncode not in (0, DROPPED):
            raise Failed(f"its function returned a process with exit code {result.returncode}")
        return bool(result.returncode)
    if isinstance(result, BaseException):
        raise Failed(f"its function returned {type(result).__name__}", str(result))
    if answers.reports_an_error(result, but=figures):
        raise Failed("its function returned an error", str(result))
    if inspect.isroutine(result) or isinstance(result, partial):
        raise Failed("its function returned another function: call that one there")
    is_false = type(result).__name__ in ("bool", "bool_") and not result  # numpy's too
    return is_false or status in BUSY


def _status(result: object) -> int:
    """Of a response of requests, httpx, aiohttp or urllib, and otherwise 0."""
    if not hasattr(result, "headers"):
        return 0
    status = getattr(result, "status_code", None) or getattr(result, "status", None)
    return status if isinstance(status, int) else 0


async def _gathered(stream: AsyncIterator[object]) -> list[object]:
    return [item async for item in stream]


def _awaited(awaitable: Awaitable[object]) -> Any:
    with _STARTING:
        run = _event_loop()
    return run(awaitable)


@cache
def _event_loop() -> Callable[[Awaitable[object]], object]:
    """One for all requests, since an async client's connections belong to their loop."""
    import asyncio

    async def awaiting(awaitable: Awaitable[object]) -> object:
        return await awaitable

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return lambda awaitable: asyncio.run_coroutine_threadsafe(awaiting(awaitable), loop).result()


def _figure(result: object, name: str) -> list[float]:
    if not isinstance(result, Mapping) or name not in result:
        raise Failed(f"its function must return a mapping that has the figure {name}")
    given = result[name]
    several = isinstance(given, Iterable) and name != "compute"
    values = [] if given is None else list(given) if several else [given]
    if not all(isinstance(x, Real) and math.isfinite(x) for x in values):
        raise Failed(f"its figure {name} must be a finite number, or None")
    return [float(x) for x in values]


@cache
def _from_file(path: str) -> ModuleType:
    """Under a name of its own, since two files may both be client.py."""
    spec = importlib.util.spec_from_file_location(f"_workload_{len(sys.modules)}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
