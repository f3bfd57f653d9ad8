"""Catch2 2 and 3, from the console or the XML reporter. Neither keeps the samples.

Its standard deviation divides by n, and ours by n - 1, so it is claimed as `pstdev`.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from xml.etree import ElementTree

from evidence.importers.files import CUT_SHORT, ResultFile
from evidence.importers.notes import note
from evidence.importers.results import UNFINISHED, Benchmark, Results, whole
from evidence.text.names import distinct
from evidence_verify.format import limits, units
from evidence_verify.format.errors import InputError

_TIME = r"(-?\d[\d.]*+(?:e[-+]\d++)?+) (ns|us|ms|s|m)(?![a-z])"
_TABLE = re.compile(r"benchmark name ++samples ++iterations ++(\w)")
_COUNTS = re.compile(rf"(?<!\S)(\d{{1,9}})  ++(\d{{1,15}}) ++{_TIME}")
_BOUNDED = re.compile(rf"(?<![\d.]){_TIME} ++{_TIME} ++{_TIME}")
_FAILED = "Benchmark failed ("
_XML = re.compile(r"^[ \t]*+<(Catch2TestRun|Catch)\b", re.MULTILINE)
_CHECK_FAILED = re.compile(r"\d\)?: FAILED:\s*+$")
_WIDTH = 79  # at which the console wraps a title


@dataclass
class _Run:
    """Its times are in ns."""

    path: list[str]
    samples: int | None = None
    times: list[float] = field(default_factory=list)  # the mean, and perhaps the deviation
    failure: str | None = None
    calls: int | None = None


def recognises(file: ResultFile) -> bool:
    if "<BenchmarkResults" in file.text:
        return _XML.search(file.text) is not None
    return "benchmark name " in file.text and any(map(_TABLE.match, file.lines))


def read(file: ResultFile) -> Results:
    notes = []
    if start := _XML.search(file.text):
        root = _parsed(file.text, start)
        runs = list(_runs_in(root, [], 0))
        cases = root.iterfind(".//OverallResult[@success='false']/..")
        failed = {case.get("name", "").strip() for case in cases}
    else:
        console = _Console(file.lines)
        runs, failed = console.runs, console.failed
        ended = any(line.startswith("=" * 20) for line in file.lines)
        unfinished = any(not (run.times or run.failure) for run in runs)
        if unfinished or (" host application." in file.text and not ended):
            notes.append(note("cut-short"))
    names = distinct("/".join(run.path) for run in runs)
    failed -= {run.path[0] for run in runs if run.failure}  # that benchmark is why
    benchmarks = [_benchmark(name, run, failed) for name, run in zip(names, runs, strict=True)]
    return Results(benchmarks=benchmarks, notes=notes)


def _benchmark(name: str, run: _Run, failed_cases: set[str]) -> Benchmark:
    return Benchmark(
        name=name,
        unit="ns",
        summary=whole(**dict(zip(("mean", "pstdev"), run.times, strict=False))),
        failure=run.failure or (None if run.times else UNFINISHED),
        caveats=["its test case failed"] if run.path[0] in failed_cases else [],
        calls=run.calls,
        path="in process",
        conditions={"sampling": {"samples": run.samples}} if run.samples else {},
    ).in_seconds()


def _parsed(text: str, start: re.Match[str]) -> ElementTree.Element:
    """Only the root element is parsed, so logs around it and declared entities play no part."""
    body, end, _ = text[start.start() :].partition(f"</{start[1]}>")
    if not end:
        raise InputError(f"its XML was cut short. {CUT_SHORT}")
    try:
        return ElementTree.fromstring(body + end)
    except ElementTree.ParseError as error:
        line = text.count("\n", 0, start.start()) + error.position[0]
        raise InputError(
            f"its XML is broken at line {line}. Usually a benchmark printed into it. Have Catch2 "
            "write to a file of its own, with -o"
        ) from None


def _runs_in(element: ElementTree.Element, path: list[str], depth: int) -> Iterator[_Run]:
    if depth > limits.NESTING:
        raise InputError(f"its XML is nested over {limits.NESTING} deep")
    for child in element:
        name = child.get("name", "").strip()
        if child.tag != "BenchmarkResults":
            named = child.tag in ("TestCase", "Section")
            yield from _runs_in(child, [*path, name] if named else path, depth + 1)
        elif (failed := child.find("failed")) is not None:
            yield _Run([*path, name], failure=f"failed: {failed.get('message')}")
        else:
            mean, deviation = child.find("mean"), child.find("standardDeviation")
            # With --benchmark-no-analysis, the deviation is written as 0, without confidence.
            if deviation is not None and deviation.get("ci") == "0":
                deviation = None
            times = [_number(one.get("value", "")) for one in (mean, deviation) if one is not None]
            counts = (child.get(key, "")[:15] for key in ("samples", "iterations"))
            samples, calls = (int(count) if count.isdecimal() else None for count in counts)
            yield _Run([*path, name], samples, [] if mean is None else times, calls=calls)


class _Console:
    """A benchmark may print anywhere after its name, so rows are found by their numbers."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.runs: list[_Run] = []
        self.failed: set[str] = set()  # test cases
        self._path: list[str] = []
        self._words: list[str] = []  # of a name, which may be wrapped
        self._named = False  # whether printed text has followed that name
        self._column = self._rows = self._wanted = 0
        title: list[str] | None = None
        header = 0
        if lines[-1].endswith(" m"):  # which may be half of ms
            lines = [*lines[:-1], lines[-1][:-1]]
        for line in lines:
            is_rule = line.startswith("-" * 40) and not line.strip("- ")
            if table := _TABLE.match(line):
                # Without analysis, a benchmark has one row, and the headers stand to the right.
                self._rows = 0 if table[1] == "m" else 2
                self._column, header = line.index("samples") - (0 if self._rows else 5), 1
            elif is_rule and header:
                header = 0
            elif is_rule:
                self._end_table()
                self._path, title = (_unwrapped(title), None) if title else (self._path, [])
            elif title is not None:
                title.append(line.rstrip())
            elif line.startswith("=" * 20):
                self._end_table()
            elif "FAILED" in line and _CHECK_FAILED.search(line):
                self.failed.update(self._path[:1])
                self._words, self._named = [], False
            elif self._column and not header:
                self._take(line)
        if self._words and self._words[0]:
            self._add()

    def _end_table(self) -> None:
        self._column, self._wanted, self._words, self._named = 0, 0, [], False

    def _take(self, line: str) -> None:
        if _FAILED in line:
            before, _, message = line.partition(_FAILED)
            run = self.runs[-1] if self._wanted else self._add(before)
            run.failure, self._wanted = f"failed: {message.strip().removesuffix(')')}", 0
            self._column = 0  # the exception ends the test case
        elif self._wanted:
            if found := _BOUNDED.search(line):
                self.runs[-1].times.append(_nanoseconds(found[1], found[2]))
                self._wanted -= 1
        elif found := _COUNTS.search(line, self._start(line)):
            run = self._add(line[: found.start()])
            run.samples, run.calls, self._wanted = int(found[1]), int(found[2]), self._rows
            if not self._rows:
                run.times.append(_nanoseconds(found[3], found[4]))
        elif not self._named:
            name, rest = line[: self._column].strip(), line[self._column :].strip()
            if name and not line[0].isspace() and not line[self._column - 2 : self._column].strip():
                self._words, self._named = [*self._words, name], bool(rest)
                self._words = self._words[-limits.NESTING :]
            else:
                self._words = []

    def _start(self, line: str) -> int:
        """A name may hold numbers, so the counts are looked for after its column."""
        return 0 if self._named or len(line) < 2 * self._column else self._column - 1

    def _add(self, before: str = "") -> _Run:
        words = self._words if self._named else [*self._words, before[: self._column].strip()]
        self.runs.append(_Run([*self._path, " ".join(words).strip()]))
        self._words, self._named = [], False
        return self.runs[-1]


def _unwrapped(lines: Sequence[str]) -> list[str]:
    """The test case and its sections. A line goes on the last if its first word did not fit."""
    parts: list[list[str]] = []
    previous = ""
    for line in filter(str.strip, lines):
        if parts and (
            len(previous) + 1 + len(line.split()[0]) > _WIDTH or not line.startswith("  ")
        ):
            parts[-1].append(line.strip())
        else:
            parts.append([line.strip()])
        previous = line
    return [" ".join(part) for part in parts]


def _nanoseconds(number: str, unit: str) -> float:
    return _number(number) * int(units.factor("min" if unit == "m" else unit, "ns"))


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{text!r:.40} is not a number: run the benchmarks again") from None
