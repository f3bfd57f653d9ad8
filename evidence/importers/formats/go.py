"""The text of `go test -bench`, also with -v or -json. A line is a sample, for one operation.

`go_lines` finds the lines that Go itself wrote, and this module gives them a meaning.
"""

import re
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from evidence.importers.descriptions import labelled, machine, only
from evidence.importers.files import ResultFile, each_line
from evidence.importers.go_lines import ENDED, PROCS, SETTING, Line, Scanner, parsed
from evidence.importers.notes import Note, note, on_lines
from evidence.importers.results import Benchmark, Results
from evidence.system.limits import VARYING_SETTINGS
from evidence.text.names import with_prefixes
from evidence.text.units import is_known, split_name, understood
from evidence_verify.format.errors import InputError

_EVENT = re.compile(r'^\{ ?"(?:Time|Action|ImportPath)":', re.MULTILINE)
_PACKAGE_ENDED = re.compile(r"(ok|FAIL)\s++(\S++)\s++(?:\d[\d.]*+s|\(cached\)|\[\w++ failed\]).*")
_HEADER = ("goos", "goarch", "pkg", "cpu")
_NO_SETTING = re.compile(r"^(goos|goarch|cpu)$|commit|date|time|stamp")  # but where, what and when
_CUT = "a line of it ends without figures"
_UNCLEAR = "it or the next benchmark printed a line like a result; print with b.Log instead"

_Key = tuple[str, int]  # a name, and how many changes of settings came before it
_Way = tuple[tuple[str, str], ...]  # the settings in force
_Samples = dict[str, "array[float]"]  # by unit


def recognises(file: ResultFile) -> bool:
    if "Benchmark" not in file.text:
        return False
    if _has_events(file):
        return True
    if file.json is not None and "ns/op" not in file.text and "goarch: " not in file.text:
        return False
    texts = (line.removesuffix("\n") for line in each_line(file.shown) if "Benchmark" in line)
    return any(ENDED.search(text) or _is_result(parsed(text)) for text in texts)


def _is_result(line: Line) -> bool:
    return bool(line.names and (line.figures or (line.gap and line.likeness[0])))


def _has_events(file: ResultFile) -> bool:
    is_text = "\ngoarch: " in file.text
    return not is_text and '"Output":' in file.text and _EVENT.search(file.text) is not None


def _output(file: ResultFile) -> str:
    """With -json, an event may hold part of a line, and packages interleave."""
    if not _has_events(file):
        return file.shown
    by_package = defaultdict(list)
    for event in (event for event in file.records("Action") if isinstance(event, dict)):
        by_package[str(event.get("Package"))].append(str(event.get("Output", "")))
    return "\n".join(map("".join, by_package.values())).replace("\r\n", "\n")


def _by_unit() -> _Samples:
    return defaultdict(lambda: array("d"))


@dataclass
class _Package:
    """Go names it only after a first result, and in old versions only at its end."""

    name: str | None = None
    announced: bool = False
    samples: dict[_Key, _Samples] = field(default_factory=lambda: defaultdict(_by_unit))
    failures: dict[_Key, str] = field(default_factory=dict)
    calls: dict[_Key, float] = field(default_factory=dict)
    failed: bool = False
    panic: tuple[int, _Key | None] | None = None  # unless results follow, its line and benchmark


class _Reader:
    def __init__(self, scan: Scanner) -> None:
        self.packages, self.notes = [_Package()], list[Note]()
        self.better: dict[str, Any] = {}
        self.changes: list[tuple[str, str]] = []
        self._settings: dict[str, str] = {}
        self._scan, self._in_run, self._unfinished = scan, False, False
        self._started: _Key | None = None
        self._doubted: list[int] = []
        found = {scan.lines[i] for i, x in enumerate(scan.results) if x and i not in scan.printed}
        self._has_procs = min((line.likeness[0] for line in found), default=False)
        header: list[str] = []
        for i, line in enumerate(scan.lines):
            text = scan.text(i).rstrip()
            if i in scan.headers:
                header, text = list(_HEADER), "goos: " + scan.text(i).rpartition("goos: ")[2]
                if self._unfinished:
                    self.notes.append(note("cut-short"))
                self._in_run = self._unfinished = bool(scan.strict[i])
            key, _, value = text.partition(": ")
            if key in header:
                header = header[header.index(key) + 1 :]
                self._set(key, value.strip())
            elif text:
                header = []
                self._take(i, line, text)
        if self._unfinished or scan.cut:
            self.notes.append(note("cut-short"))
        if self._doubted:
            self.notes.append(note("printed", on_lines(self._doubted)))
        del self._scan  # half as large as the file

    def _take(self, i: int, line: Line, text: str) -> None:
        scan, package, when = self._scan, self.packages[-1], len(self.changes)
        if (result := scan.results[i]) and i not in scan.printed:
            name, figures, below = result
            if figures:
                package.calls[name, when], values = figures.numbers_in(scan.text(i + below))
                for unit, value in zip(figures.units, values, strict=True):
                    package.samples[name, when][unit].append(value)
            else:
                package.failures[name, when] = _UNCLEAR
            package.panic = self._started = None
            return
        if line.names and line.figures and line.figures.rank[1]:
            self._doubted.append(i + 1)
        if i in scan.printed:
            return
        if line.names and not text.startswith("--- "):
            self._started = scan.open.get(i, line.names[0]), when
        # A name without the -N that all results have is one that a benchmark printed.
        if i in scan.open and line.likeness[0] >= self._has_procs and not line.figures:
            package.failures.setdefault((scan.open[i], when), _CUT)
        if ended := ENDED.search(text):
            package.failures[ended[2], when] = "failed" if ended[1] == "FAIL" else "skipped"
            self._started = None
        elif text.startswith("panic:") or (i in scan.open and "\tpanic:" in text):
            package.panic = package.panic or (i + 1, self._started)
        elif last := _PACKAGE_ENDED.fullmatch(text):
            package.name = package.name or last[2].rpartition("/" if last[2][0] == "_" else " ")[2]
            if last[1] == "FAIL":
                package.failed = True
                self.notes.append(note("package-failed", package.name))
            self.packages.append(_Package())
            self._in_run, self._unfinished, self._started = False, False, None
        elif text.endswith(("PASS", "FAIL")):
            self._in_run = self._unfinished = False
        elif (words := text.split())[0] == "Unit" and not (self._in_run and scan.strict[i]):
            for way in ("higher", "lower"):
                if f"better={way}" in words[2:]:
                    self.better[words[1]] = way
        elif setting := SETTING.fullmatch(text):
            key = setting[1]
            if key in _HEADER and self._in_run and scan.strict[i]:
                self._doubted.append(i + 1)
            elif key in _HEADER or not (self._in_run or key in scan.printed_keys):
                self._set(key, setting[2] or "")

    def _set(self, key: str, value: str) -> None:
        if key == "pkg":
            if self.packages[-1].announced:
                self.packages.append(_Package())
            self.packages[-1].name, self.packages[-1].announced = value, True
            self._in_run = True
        elif self._settings.get(key) != value:
            self._settings[key] = value
            self.changes.append((key, value))


def read(file: ResultFile) -> Results:
    reader = _Reader(Scanner(_output(file)))
    notes = reader.notes
    for package in reader.packages:
        if package.panic:
            line, key = package.panic
            if key:
                package.failures[key] = "panicked"
            notes.insert(0, note("panic", f"line {line}"))
    packages = [one for one in reader.packages if one.samples or one.failures]
    if note("cut-short") not in notes and any(_CUT in one.failures.values() for one in packages):
        notes.append(note("cut-short"))
    named = len({one.name for one in packages}) > 1 or any(one.announced for one in packages)
    named = named or not any(one.samples for one in packages)  # then Go printed no header
    # One that ends in its first trial is printed without the -N that its results would have had.
    endings = {m[0] if (m := PROCS.search(n)) else "" for p in packages for n, _ in p.samples}
    ending = next(iter(endings)) if len(endings) == 1 else ""
    ways = _ways(reader.changes, {when for p in packages for _, when in (*p.samples, *p.failures)})

    samples: dict[tuple[str, _Way], _Samples] = defaultdict(_by_unit)
    failures: dict[tuple[str, _Way], str] = {}
    calls: dict[tuple[str, _Way], float] = {}
    caveats: dict[tuple[str, _Way], list[str]] = {}
    not_run: dict[str, str] = {}
    for package in packages:
        scope = f"{package.name}/" if named and package.name else ""
        innermost = dict(_innermost(package.failures))
        broken = {name for (name, _), why in innermost.items() if why != "skipped"}
        for (name, when), units in package.samples.items():
            calls[scope + name, ways[when]] = package.calls[name, when]
            if package.failed and not broken:
                caveats[scope + name, ways[when]] = ["the test run of its package failed"]
            elif broken and not broken.isdisjoint(with_prefixes([name])[:-1]):
                caveats[scope + name, ways[when]] = ["the benchmark that it is part of failed"]
            for unit, values in units.items():
                samples[scope + name, ways[when]][unit] += values
        for (name, when), why in innermost.items():
            failures[scope + name.removesuffix(ending) + ending, ways[when]] = why
            if not PROCS.search(name):
                not_run[f"{scope}{name}/"] = why
                if len(endings) != 1:
                    not_run[f"{scope}{name}-"] = why

    keys = list(dict.fromkeys([*samples, *failures]))
    facts = {way: _environment(dict(way)) for way in dict.fromkeys(way for _, way in keys)}
    benchmarks = [
        Benchmark(
            name=name if unit in ("ns/op", "sec/op") else f"{name}/{unit}",
            of=None if unit in ("ns/op", "sec/op") else name,
            unit=_unit(unit),
            samples=values,
            failure=failures.get(key),
            caveats=caveats.get(key, ()),
            calls=calls.get(key),
            better=reader.better.get(unit),
            path="in process",
            environment=facts[key[1]],
        ).in_seconds()
        for key, name in zip(keys, _labelled(keys), strict=True)
        for unit, values in (samples.get(key) or {"ns/op": array("d")}).items()
    ]
    first = next(iter(facts.values()), {})
    scope = str(sorted(one for one in set(reader.changes) if not _NO_SETTING.search(one[0])))
    return Results(
        benchmarks=benchmarks, environment=first, notes=notes, not_run=not_run, scope=scope
    )


def _innermost(failures: dict[_Key, str]) -> Iterator[tuple[_Key, str]]:
    """Go also reports each benchmark above a failed one, though that has no figures of its own."""
    names = sorted(name for name, _ in failures)
    for key, why in failures.items():
        after = bisect_left(names, f"{key[0]}/")
        if after == len(names) or not names[after].startswith(f"{key[0]}/"):
            yield key, why


def _ways(changes: list[tuple[str, str]], moments: set[int]) -> dict[int, _Way]:
    """At each moment, the settings that describe the machine or that vary in the file."""
    varying = {key for key, _ in changes[min(moments, default=0) : max(moments, default=0)]}
    if len(varying) > VARYING_SETTINGS:
        raise InputError(
            f"over {VARYING_SETTINGS} settings change between its results: give each run a file"
        )
    ways, settings = {0: _Way()}, dict[str, str]()
    for when, (key, value) in enumerate(changes, 1):
        if key in varying or key in (*_HEADER, "commit"):
            settings[key] = value
        if when in moments:
            ways[when] = tuple(sorted(settings.items()))
    return ways


def _labelled(keys: list[tuple[str, _Way]]) -> Iterator[str]:
    """Each name, with any setting under which it ran in more than one way."""
    ways = defaultdict(list)
    for name, way in keys:
        ways[name].append(set(way))
    shared = {name: set.intersection(*found) for name, found in ways.items()}
    return (labelled(name, dict(set(way) - shared[name])) for name, way in keys)


def _environment(settings: dict[str, str]) -> dict[str, Any]:
    facts = machine(settings.get("cpu"), None, settings.get("goos"))
    return facts | only(settings, "goarch", "commit")


def _unit(written: str) -> str:
    """By Go's custom, words and a hyphen may come before the unit, as in `p99-ms`."""
    above, slash, below = written.partition("/")
    last = understood(above.rpartition("-")[2])
    is_time = last in ("s", "sec", "min", "h")  # which may be a divisor, or a word: `req-s`
    unit = last if "-" in above and is_known(last) and not is_time else split_name(above)[1]
    return understood((unit or above) + slash + below)
