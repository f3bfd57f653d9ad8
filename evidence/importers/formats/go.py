"""The text of `go test -bench`. Each line is one sample, for one operation."""

import re
from collections import defaultdict
from typing import Any, Literal

from evidence.importers.files import ResultFile
from evidence.importers.results import Benchmark, Results, labelled, machine, only
from evidence_verify.errors import InputError

_NAME = r"Benchmark(?![a-z])\S*"
_NUMBER = r"[-+]?(?:[\d.]+(?:[eE][-+]?\d+)?|NaN|Inf)"
_FIGURES = re.compile(rf"\s*\d+((?:\s+{_NUMBER}\s+\S+)+)\s*")
_START = re.compile(rf"\s*({_NAME})(\s.*)?")
_ENDED = re.compile(rf"\s*--- (FAIL|SKIP): ({_NAME})")
_RECOGNISED = re.compile(
    rf"^[ \t]*(?:{_NAME}\s+\d+\s+{_NUMBER}\s|--- (?:FAIL|SKIP): Benchmark)", re.M
)
_SETTING = re.compile(r"([a-z][^\sA-Z:]*):(?:[ \t]+(.*))?")
_BETTER = re.compile(r"Unit (\S+) .*\bbetter=(higher|lower)\b.*")
# Any line that looks like a setting is one to Go's tools. These are only ever logs.
_LOGS = {"error", "warning", "panic", "go", "info", "debug", "time"}

_CUT = "a line of it ends without figures"

_Key = tuple[str, tuple[tuple[str, str], ...]]  # a name, and the settings in force


def recognises(file: ResultFile) -> bool:
    return "Benchmark" in file.text and _RECOGNISED.search(file.text) is not None


def read(file: ResultFile) -> Results:
    settings: dict[str, str] = {}
    samples: dict[_Key, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    failures: dict[_Key, str] = {}
    better: dict[str, Any] = {"MB/s": "higher"}
    key: _Key | None = None  # of a name whose figures a log has pushed to a later line
    for number, line in enumerate(file.text.split("\n"), 1):
        if ended := _ENDED.search(line):
            failures[ended[2], tuple(settings.items())] = (
                "failed" if ended[1] == "FAIL" else "skipped"
            )
            if key and key[0] != ended[2]:
                failures.pop(key, None)
            key = None
            continue
        if start := _START.fullmatch(line := line.rstrip()):
            key, line = (start[1], tuple(settings.items())), start[2] or ""
            if line and not _FIGURES.fullmatch(line):
                failures.setdefault(key, _CUT)
        if key and (figures := _FIGURES.fullmatch(line)):
            words = figures[1].split()
            for value, unit in zip(words[::2], words[1::2], strict=True):
                samples[key][unit].append(_number(value, number))
            if failures.get(key) == _CUT and not start:
                del failures[key]
            key = None
        elif not start and (setting := _SETTING.fullmatch(line)) and setting[1] not in _LOGS:
            settings[setting[1]] = setting[2] or ""
        elif declared := _BETTER.fullmatch(line):
            better[declared[1]] = declared[2]

    # One that ends in its first trial is printed without the -N that its results would have had.
    endings = {match[0] if (match := re.search(r"-\d+$", name)) else "" for name, _ in samples}
    ending = endings.pop() if len(endings) == 1 else ""
    failures = {(n.removesuffix(ending) + ending, s): why for (n, s), why in failures.items()}
    keys = list(dict.fromkeys([*samples, *failures]))
    benchmarks = []
    for key, name in zip(keys, _names(keys), strict=True):
        for unit, values in (samples.get(key) or {"ns/op": []}).items():
            direction: Literal["higher", "lower"] | None = better.get(unit)
            benchmarks.append(
                Benchmark(
                    name=name if unit in ("ns/op", "sec/op") else f"{name}/{unit}",
                    unit=unit,
                    samples=values,
                    failure=failures.get(key),
                    better=direction,
                    path="in process",
                ).in_seconds()
            )
    first = dict(keys[0][1]) if keys else {}
    facts = machine(first.get("cpu"), None, first.get("goos")) | only(first, "goarch", "commit")
    return Results(benchmarks=benchmarks, environment=facts)


def _number(text: str, line: int) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"line {line}: {text!r} is not a number") from None


def _names(keys: list[_Key]) -> list[str]:
    """With its package, and any other setting under which it ran more than one way."""
    plain = [f"{dict(settings).get('pkg', '')}/{name}".removeprefix("/") for name, settings in keys]
    ways = defaultdict(list)
    for name, (_, settings) in zip(plain, keys, strict=True):
        ways[name].append(dict(settings))
    return [
        labelled(name, {k: v for k, v in settings if any(way.get(k) != v for way in ways[name])})
        for name, (_, settings) in zip(plain, keys, strict=True)
    ]
