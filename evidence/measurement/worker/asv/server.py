"""The process that imports a suite, and starts a child for each benchmark that it is to run."""

import gc
import io
import itertools
import json
import os
import pkgutil
import subprocess
import sys
import traceback
from collections.abc import Iterator
from contextlib import redirect_stderr
from importlib import import_module
from pathlib import Path
from typing import Any

from asv_runner._aux import update_sys_path
from asv_runner.discovery import disc_benchmarks

from .. import fingerprint, turns
from ..channel import Channel
from . import benchmark

_ANSWERED = 86  # the exit code of a child that has given its last answer


def run(channel: Channel, setting: dict[str, Any]) -> int:
    gc.enable()
    if "order" in setting:
        return _as_child(channel, setting, setting["order"])
    (scratch := Path(setting["scratch"])).mkdir(exist_ok=True)
    os.chdir(scratch)
    root, tests, uncollected = setting["benchmarks"], {}, {}
    if root:
        update_sys_path(root)
        modules = setting.get("modules", [os.path.basename(root)])
        uncollected = {name: ending for one in modules for name, ending in _import_errors(one)}
        if "" in uncollected:
            sys.exit(uncollected[""]["shown"])
        tests = dict(_described(root, setting["tree"])) if setting["describe"] else {}
    gc.freeze()  # or a child's first collection would copy all of its memory
    order = channel.ask(tests=tests, uncollected=uncollected, missing=[], python=turns.PYTHON)
    while order["do"] != "quit":
        if (code := _in_a_child(channel, setting, order)) != _ANSWERED:
            how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
            channel.send({"ended": {"status": "crashing", "why": f"its process {how}"}})
        order = channel.receive()
    return 0


def _import_errors(name: str) -> Iterator[tuple[str, dict[str, str]]]:
    """By the module's name within the suite. asv_runner would give up, or pass over it."""
    try:
        module = import_module(name)
    except (Exception, SystemExit):
        shown = traceback.format_exc()[-turns.SHOWN_CHARS :]
        why = "its file could not be imported"
        yield name.partition(".")[2], {"status": "failing", "why": why, "shown": shown}
        return
    for inner in pkgutil.iter_modules(getattr(module, "__path__", ()), f"{name}."):
        yield from _import_errors(inner.name)


def _described(root: str, tree: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each combination of parameters is a benchmark, under the name that ASV shows."""
    files = set(Path(root).rglob("*.py"))
    with redirect_stderr(io.StringIO()):  # the import errors again
        every = [*disc_benchmarks(root, ignore_import_errors=True)]
    for found in every:
        code, is_time = _code(found, files), isinstance(found, benchmark.TimeBenchmark)
        cases = zip(
            *(itertools.product(*one) for one in (found.params, found._params)), strict=True
        )
        for index, (shown, values) in enumerate(cases):
            name = f"{found.name}({', '.join(shown)})" if found.params else found.name
            named = zip(found.param_names, values, strict=True)
            test = {
                "in_id": {key: value for key, value in named if type(value) is str},
                "code": code,
                "parameters": fingerprint.of_values(values),
                "unit": None if is_time else str(found.unit),
                "timeout": found.timeout,
                "setup_timeout": found.setup_cache_timeout,
                "may_repeat": benchmark.may_repeat(found),
                "order": {
                    "id": f"{found.name}-{index}" if found.params else found.name,
                    "shown": shown,
                    "module": _module(found, root),
                    "cache": found.setup_cache_key,
                },
            }
            yield name.replace(tree, ""), test


def _module(found: Any, root: str) -> str:
    """What asv_runner imports to find it: the whole suite, unless its name tells its file."""
    module = found._attr_sources[-1]
    is_told = found.name.startswith(f"{module.__name__.partition('.')[2]}.")
    return module.__name__ if is_told and not hasattr(module, "__path__") else Path(root).name


def _code(found: Any, files: set[Path]) -> str:
    """Its `version`, if it has set one. ASV's own hash misses the constants that it uses."""
    for source in found._attr_sources:  # a file may also import a function or module of that name
        if isinstance(version := getattr(source, "version", None), str | int | float | tuple):
            return str(version)
    functions = [found.func, *found._setups, found._setup_cache]
    return fingerprint.of_code(functions, files, [getattr(found, "timer", None)])


def _in_a_child(channel: Channel, setting: dict[str, Any], order: dict[str, Any]) -> int:
    if not setting["forks"]:
        command = [sys.executable, sys.argv[0], json.dumps(setting | {"order": order})]
        return subprocess.call(command, **channel.streams())
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return _as_child(channel, setting, order)


def _as_child(channel: Channel, setting: dict[str, Any], order: dict[str, Any]) -> int:
    """It does not return, since threads that the benchmark left would hold up an ordinary exit."""
    ending = benchmark.run(channel, setting, order)
    sys.stdout.flush()
    channel.send({"ended": ending})
    os._exit(_ANSWERED)
