"""Requests that the user's own command or function makes."""

import importlib.util
import inspect
import math
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping
from functools import cache
from numbers import Real
from types import ModuleType
from typing import Any

from evidence.qualification.client.responses import Failed, Response, Sender

DROPPED = 75  # EX_TEMPFAIL


def command(spec: dict[str, Any], endpoint: str) -> Sender:
    words = [word.replace("{endpoint}", endpoint) for word in spec["words"]]

    def send(_: float) -> Response | None:
        code = subprocess.run(words, stdout=subprocess.DEVNULL, check=False).returncode
        if code not in (0, DROPPED):
            raise Failed(f"its command failed with exit code {code}")
        return None if code else Response(time.perf_counter(), {})

    return send


def call(spec: dict[str, Any], endpoint: str) -> Sender:
    sys.path.insert(0, spec["folder"])
    module = _from_file(spec["file"]) if spec["file"] else importlib.import_module(spec["module"])
    function = getattr(module, spec["function"])
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        raise Failed("calling its function does none of the work: wrap it in a plain one")

    def send(_: float) -> Response | None:
        if (result := function(endpoint, **spec["args"])) is False:
            return None
        return Response(time.perf_counter(), {x: _figure(result, x) for x in spec["figures"]})

    return send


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
