"""The text of `go test -bench`, also with -v or -json. A line is a sample, for one operation."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from evidence.importers.files import ResultFile
from evidence.importers.results import Benchmark, Results, labelled, machine, only
from evidence_verify.format.errors import InputError

_NAME = r"Benchmark(?![a-z])\S*"
_NUMBER = r"[-+]?(?:[\d.]+(?:[eE][-+]?\d+)?|NaN|Inf)"
_FIGURES = re.compile(rf"\s*\d+((?:\s+{_NUMBER}\s+\S+)+)\s*")
_START = re.compile(rf"\s*({_NAME})(\s.*)?")
_ENDED = re.compile(rf"--- (FAIL|SKIP): ({_NAME})")
_PACKAGE_ENDED = re.compile(r"(ok|FAIL) *\t(\S+).*")
_RECOGNISED = re.compile(rf"{_NAME}(?:\s+\d+\s+{_NUMBER}\s| *\t)|--- (?:FAIL|SKIP): Benchmark")
_SETTING = re.compile(r"([a-z][^\sA-Z:]*):(?:[ \t]+(.*))?")
_BETTER = re.compile(r"Unit (\S+) .*\bbetter=(higher|lower)\b.*")
_OWN_SETTINGS = ("goos", "goarch", "pkg", "cpu")
_CUT = "a line of it ends without figures"

_Key = tuple[str, tuple[tuple[str, str], ...]]  # a name, and the settings in force


@dataclass
class _Package:
    """Go names it only after a first result, and in old versions only at its end."""

    name: str | None = None
    announced: bool = False
    samples: dict[_Key, dict[str, list[float]]] = field(default_factory=dict)
    failures: dict[_Key, str] = field(default_factory=dict)


def recognises(file: ResultFile) -> bool:
    return "Benchmark" in file.text and _RECOGNISED.search(_output(file)) is not None


def _output(file: ResultFile) -> str:
    events = file.documents if isinstance(file.json, dict) and "Action" in file.json else None
    if not isinstance(events, list):
        return file.text if file.json is None or "ns/op" in file.text else ""
    by_package = defaultdict(list)
    for event in (event for event in events if isinstance(event, dict)):
        by_package[str(event.get("Package"))].append(str(event.get("Output", "")))
    return "\n".join(map("".join, by_package.values()))


class _Reader:
    def __init__(self) -> None:
        self.packages, self.notes = [_Package()], list[str]()
        self.better: dict[str, Any] = {"MB/s": "higher", "ops/s": "higher"}
        self._settings: dict[str, str] = {}
        self._open: _Key | None = None  # a name whose figures have not come yet

    def take(self, line: str, number: int) -> None:
        package, settings = self.packages[-1], tuple(self._settings.items())
        if ended := _ENDED.search(line):
            package.failures.pop(self._open or ("", ()), None)
            package.failures[ended[2], settings] = "failed" if ended[1] == "FAIL" else "skipped"
            self._open = None
        elif start := _START.fullmatch(line):
            self._open, rest = (start[1], settings), start[2] or ""
            if not self._figures(rest, number) and re.match(r" *\t", rest):
                package.failures.setdefault((start[1], settings), _CUT)
        elif (key := self._open) and self._figures(line, number):
            if package.failures.get(key) == _CUT:  # a log only pushed them to a later line
                del package.failures[key]
        elif line.startswith("panic:"):
            package.failures |= {self._open: "panicked"} if self._open else {}
            self.notes.append(f"line {number} is a panic, so later benchmarks did not run")
        elif last := _PACKAGE_ENDED.fullmatch(line):
            package.name = package.name or last[2].rpartition("/" if last[2][0] == "_" else " ")[2]
            self.notes += [f"the package {package.name} failed"] * (last[1] == "FAIL")
            self.packages.append(_Package())
            self._open = None
        elif declared := _BETTER.fullmatch(line):
            self.better[declared[1]] = declared[2]
        elif setting := _SETTING.fullmatch(line.rstrip()):
            self._set(setting[1], setting[2] or "")

    def _figures(self, text: str, line: int) -> bool:
        if not (self._open and (figures := _FIGURES.fullmatch(text))):
            return False
        words, found = figures[1].split(), self.packages[-1].samples.setdefault(self._open, {})
        try:
            for value, unit in zip(words[::2], words[1::2], strict=True):
                found.setdefault(unit, []).append(float(value))
        except ValueError as error:
            raise InputError(f"line {line}: {error}") from None
        self._open = None
        return True

    def _set(self, key: str, value: str) -> None:
        if key == "pkg":
            self.packages += [_Package()] * self.packages[-1].announced
            self.packages[-1].name, self.packages[-1].announced = value, True
        elif key in _OWN_SETTINGS or not self.packages[-1].announced:  # else it is a log
            self._settings[key] = value


def read(file: ResultFile) -> Results:
    reader = _Reader()
    for number, line in enumerate(_output(file).split("\n"), 1):
        reader.take(line.removesuffix("\r"), number)
    packages = [one for one in reader.packages if one.samples or one.failures]
    named = len({one.name for one in packages}) > 1 or any(one.announced for one in packages)
    # One that ends in its first trial is printed without the -N that its results would have had.
    endings = {
        m[0] if (m := re.search(r"-\d+$", n)) else "" for p in packages for n, _ in p.samples
    }
    ending = endings.pop() if len(endings) == 1 else ""

    samples: dict[_Key, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    failures: dict[_Key, str] = {}
    for package in packages:
        scope = f"{package.name}/" if named and package.name else ""
        for (name, settings), units in package.samples.items():
            for unit, values in units.items():
                samples[scope + name, settings][unit] += values
        for (name, settings), why in package.failures.items():
            failures[scope + name.removesuffix(ending) + ending, settings] = why

    keys = list(dict.fromkeys([*samples, *failures]))
    benchmarks = [
        Benchmark(
            name=name if unit in ("ns/op", "sec/op") else f"{name}/{unit}",
            unit=unit,
            samples=values,
            failure=failures.get(key),
            better=reader.better.get(unit),
            path="in process",
        ).in_seconds()
        for key, name in zip(keys, _names(keys), strict=True)
        for unit, values in (samples.get(key) or {"ns/op": []}).items()
    ]
    first = dict(keys[0][1]) if keys else {}
    facts = machine(first.get("cpu"), None, first.get("goos")) | only(first, "goarch", "commit")
    return Results(benchmarks=benchmarks, environment=facts, notes=reader.notes)


def _names(keys: list[_Key]) -> list[str]:
    """With any setting under which it ran in more than one way."""
    values = defaultdict(list)
    for name, settings in keys:
        values[name].append(dict(settings))
    return [
        labelled(name, {k: v for k, v in settings if any(way.get(k) != v for way in values[name])})
        for name, settings in keys
    ]
