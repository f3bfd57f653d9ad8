"""The text of `go test -bench`, also with -v or -json. A line is a sample, for one operation.

What a benchmark prints lands in the same text, with or without a newline: before its name, or
between its name and its figures. So `_Scanner` first finds the lines that Go wrote, by their layout
and by where they stand, and only then does `_Reader` give them a meaning.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from evidence.importers.files import ResultFile
from evidence.importers.notes import Note, note, on_lines
from evidence.importers.results import Benchmark, Results, labelled, machine, only
from evidence.system.limits import VARYING_SETTINGS
from evidence.text.units import is_known, split_name, understood
from evidence_verify.format.errors import InputError
from evidence_verify.format.limits import NAME_CHARS

_NUMBER = re.compile(r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?|NaN|Inf)", re.ASCII)
_NAME_START = re.compile(r"Benchmark(?![a-z])(?=\w{0,300}+(?:$|/|[-#]\d))")
_PROCS = re.compile(r"-\d++$")
_EVENT = re.compile(r'^\{ ?"(?:Time|Action|ImportPath)":', re.MULTILINE)
_LOG = re.compile(r"(?: {4}|^\t)[^\s:]{1,200}\.go:\d++: ")  # of b.Log, whose next lines are deeper
_ENDED = re.compile(r"--- (FAIL|SKIP): (Benchmark(?![a-z])\S*+)")
_PACKAGE_ENDED = re.compile(r"(ok|FAIL)\s++(\S++)\s++(?:\d[\d.]*+s|\(cached\)|\[\w++ failed\]).*")
_SETTING = re.compile(r"([a-z][^\sA-Z:]*+):(?:[ \t]++(.*))?")
_HEADER = ("goos", "goarch", "pkg", "cpu")
_OWN_UNITS = ("ns/op", "MB/s", "B/op", "allocs/op")
_LOOSE, _TABBED, _EXACT = range(3)  # how closely figures follow Go's layout
_CUT = "a line of it ends without figures"
_UNCLEAR = "it or the next benchmark printed a line like a result; print with b.Log instead"

_Key = tuple[str, int]  # a name, and how many changes of settings came before it
_Way = tuple[tuple[str, str], ...]  # the settings in force


class _Figures(NamedTuple):
    values: list[tuple[float, str]]
    layout: int

    @property
    def rank(self) -> tuple[int, bool]:
        return self.layout, any(unit == "ns/op" for _, unit in self.values)


class _Line(NamedTuple):
    """What a line may be. It has several `names` if printed text may run into the name."""

    text: str
    names: tuple[str, ...] = ()
    gap: int = 0  # the spaces and the tab that Go puts after a name
    figures: _Figures | None = None

    @property
    def likeness(self) -> tuple[bool, bool]:
        """To a name as Go writes it."""
        return bool(_PROCS.search(self.names[0])), self.gap > 1


def recognises(file: ResultFile) -> bool:
    if "Benchmark" not in file.text:
        return False
    if _has_events(file):
        return True
    if file.json is not None and "ns/op" not in file.text and "goarch: " not in file.text:
        return False
    lines = (_parsed(line) for line in file.lines if "Benchmark" in line)
    return any(
        _ENDED.search(x.text) or (x.names and (x.figures or (x.gap and x.likeness[0])))
        for x in lines
    )


def _has_events(file: ResultFile) -> bool:
    is_text = "\ngoarch: " in file.text
    return not is_text and '"Output":' in file.text and _EVENT.search(file.text) is not None


def _output(file: ResultFile) -> list[str]:
    if not _has_events(file):
        return file.lines
    by_package = defaultdict(list)
    for event in (event for event in file.records("Action") if isinstance(event, dict)):
        by_package[str(event.get("Package"))].append(str(event.get("Output", "")))
    return "\n".join(map("".join, by_package.values())).replace("\r\n", "\n").split("\n")


def _without_logs(texts: list[str]) -> Iterator[str]:
    in_log = False
    for text in texts:
        if in_log and text.startswith((" " * 8, "\t\t")) and "goos: " not in text:
            yield ""
        else:
            in_log = (log := _LOG.search(text) if ".go:" in text else None) is not None
            yield text[: log.start()] if log else text


def _parsed(text: str) -> _Line:
    figures, before = _tabbed_figures(text) or _loose_figures(text) or (None, text)
    if "Benchmark" not in before:
        return _Line(text, figures=figures)
    cells = before.split("\t")[:-1]
    heads = [_Line(text, _names(x), len(x) - len(x.rstrip()) + 1, figures) for x in cells]
    if heads := [head for head in heads if head.names]:
        return max(heads, key=lambda head: head.likeness)
    first, *rest = before.split(maxsplit=1)
    if re.match("Benchmark(?![a-z])", first):
        if figures and not rest:
            return _Line(text, _names(first) or (first,), 0, figures)
        if _PROCS.search(first) and rest:  # its tab was turned into spaces
            return _Line(text, _names(first), 0, figures)
    return _Line(text, _names(before), 0, figures)


def _names(text: str) -> tuple[str, ...]:
    """The names that the text may end in, the longest first."""
    word = (text.rsplit(maxsplit=1) or [""])[-1][-2 * NAME_CHARS :]
    starts = [match.start() for match in _NAME_START.finditer(word)]
    return tuple(word[start:] for start in starts[:1] + starts[1:][-7:])


def _tabbed_figures(text: str) -> tuple[_Figures, str] | None:
    """The count, values and units that end a line, and the text before them."""
    cells, values, wide = text.rstrip().split("\t"), [], False
    while len(cells) > 1 and _is_pair(words := cells[-1].split()):
        values.append((float(words[0]), words[1]))
        cell = cells.pop()  # Go gives a value ten places before its point, and the count eight
        wide = len(cell) - len(cell.lstrip()) + len(words[0].partition(".")[0]) >= 10
        if wide and words[1] == "ns/op":
            break
    *before, count = cells
    if not (values and count[-1:].isdigit()) or (not before and _names(count)):
        return None
    exact = wide or (len(count) >= 8 and values[-1][1] in _OWN_UNITS[1:])
    rest = "".join(f"{cell}\t" for cell in before) or count.rstrip("0123456789")
    return _Figures(values[::-1], _EXACT if exact else _TABBED), rest


def _loose_figures(text: str) -> tuple[_Figures, str] | None:
    """The same, as other programs write it, or as it is once copied from a terminal."""
    words, values = text.split(), []
    while len(words) > 2 and _is_pair(words[-2:]):
        values.append((float(words[-2]), words[-1]))
        del words[-2:]
    if not (values and words[-1].isdecimal()):
        return None
    cell, tab, _ = text.partition("\t")
    before = cell + tab if tab and _names(cell) else " ".join(words[:-1])
    return _Figures(values[::-1], _LOOSE), before


def _is_pair(words: list[str]) -> bool:
    return len(words) == 2 and bool(_NUMBER.fullmatch(words[0])) and not _NUMBER.fullmatch(words[1])


class _Scanner:
    """Sorts lines, by their index, into `results`, names left `open`, and `printed` ones."""

    def __init__(self, texts: list[str]) -> None:
        self.lines = [*map(_parsed, _without_logs(texts))]
        self.results: dict[int, tuple[str, _Figures | None]] = {}  # None if it is not clear
        self.open: dict[int, str] = {}
        self.printed: set[int] = set()
        self.strict: set[int] = set()  # in a run that is exactly as Go wrote it
        pairs = enumerate(pairwise(texts))
        self.headers = {i for i, (a, b) in pairs if "goos: " in a and b.startswith("goarch: ")}
        self.cut = self._drop_cut_figures()
        self._widths = {len(x.names[0]) + x.gap for x in self.lines if len(x.names) == 1 and x.gap}
        self._heads: list[int] = []  # names that wait for figures
        self._announced: dict[str, int] = {}  # by -v, before the benchmark runs
        self._last: int | None = None  # the result whose figures may yet turn out to be printed
        self._running: tuple[str, int] | None = None  # under -v, the last result's benchmark
        self._echoes: set[str] = set()
        # The first benchmark prints before the header, so that part goes with the first run.
        for start, end in pairwise([0, *sorted(self.headers)[1:], len(texts)]):
            exact = any(x.figures and x.figures.layout == _EXACT for x in self.lines[start:end])
            self.strict.update(range(start, end) if exact and self.headers else ())
            for i in range(start, end):
                self._take(i, self.lines[i])
        self._settle()
        # A benchmark is run several times, and prints the same before its name as after it.
        self._echoes -= {"PASS", "FAIL"}
        self.printed |= {i for i, line in enumerate(self.lines) if line.text in self._echoes}
        self.printed_keys = {m[1] for x in self._echoes if (m := _SETTING.fullmatch(x.rstrip()))}

    def _drop_cut_figures(self) -> bool:
        """Whether the last line ends within a unit, as in `ns/o`."""
        if not (figures := self.lines[-1].figures):
            return False
        units = {unit for x in self.lines[:-1] if x.figures for _, unit in x.figures.values}
        unit = figures.values[-1][1]
        if unit in units or not any(
            u != unit and u.startswith(unit) for u in (*units, *_OWN_UNITS)
        ):
            return False
        self.lines[-1] = self.lines[-1]._replace(figures=None, gap=max(1, self.lines[-1].gap))
        return True

    def _take(self, i: int, line: _Line) -> None:
        if i in self.headers:
            self._settle()
        figures = line.figures
        if figures and i in self.strict and figures.layout < _EXACT:
            figures = None
        if line.names and figures:
            self._named(i, self._name(line), figures)
        elif figures:
            self._unnamed(i, figures)
        elif line.names and line.gap:
            self._heads.append(i)
        elif line.names and not line.figures and not line.text.startswith("--- "):
            for name in line.names:
                self._announced.setdefault(name, i)
            self._last = None
        if not figures and (ended := _ENDED.search(line.text)):
            waiting = self.lines[self._heads[-1]].names if self._heads else ()
            name = _PROCS.sub("", ended[2])
            running = self._running is not None and self._running[0] == name
            if running or ended[2] in waiting or self._announced.keys() & {ended[2], name}:
                self._settle()

    def _name(self, line: _Line) -> str:
        """Where text runs into it: the one that -v announced, or that fills its column."""
        for fits in (
            lambda name: name in self._announced or _PROCS.sub("", name) in self._announced,
            lambda name: self._running is not None and _PROCS.sub("", name) == self._running[0],
            lambda name: len(name) + line.gap in self._widths,
        ):
            if len(line.names) > 1 and (name := next(filter(fits, line.names), None)):
                return name
        stem = _PROCS.sub("", line.names[-1])  # it may have printed its own name
        return line.names[-1] if line.names[0].startswith(stem * 2) else line.names[0]

    def _named(self, i: int, name: str, figures: _Figures) -> None:
        self.results[i], self._last = (name, figures), i
        stem = name if name in self._announced else _PROCS.sub("", name)
        start = self._announced.get(stem)
        if self._running and self._running[0] in (name, stem) and i in self.strict:
            stem, start = self._running
        if start is not None:
            self._settle(start, i)
            self._running, self._last = (stem, i), None if i in self.strict else i

    def _unnamed(self, i: int, figures: _Figures) -> None:
        if self._heads:
            head = max(self._heads, key=lambda k: (self.lines[k].likeness, k))
        elif self._last is not None:
            head = self._last
            name, held = self.results[head]
            if held is None or figures.rank <= held.rank:
                if held and figures.rank == held.rank and (held.rank[1] or i in self.strict):
                    self.results[head] = name, None
                return
        elif self._announced and i not in self.strict:
            head = next(reversed(self._announced.values()))
        else:
            return
        self.results[head] = self._name(self.lines[head]), figures
        self._echoes.add(self.lines[head].text.partition("\t")[2])
        self._settle(head, i)
        self._last = head

    def _settle(self, start: int = 0, end: int = 0) -> None:
        """All between a benchmark's start and its figures was printed. Other names get none."""
        between = range(start + 1, end)
        self.printed.update(between)
        self._echoes.update(self.lines[i].text for i in between)
        for i in self._heads:
            if i not in self.results:
                self.open[i] = self._name(self.lines[i])
        self._heads, self._announced, self._last, self._running = [], {}, None, None


@dataclass
class _Package:
    """Go names it only after a first result, and in old versions only at its end."""

    name: str | None = None
    announced: bool = False
    samples: dict[_Key, dict[str, list[float]]] = field(default_factory=dict)
    failures: dict[_Key, str] = field(default_factory=dict)
    panic: tuple[int, _Key | None] | None = None  # unless results follow, its line and benchmark


class _Reader:
    def __init__(self, scan: _Scanner) -> None:
        self.packages, self.notes = [_Package()], list[Note]()
        self.better: dict[str, Any] = {}
        self.changes: list[tuple[str, str]] = []
        self._settings: dict[str, str] = {}
        self._scan, self._in_run, self._unfinished = scan, False, False
        self._started: _Key | None = None
        self._doubted: list[int] = []
        found = scan.results.keys() - scan.printed
        self._has_procs = min((scan.lines[i].likeness[0] for i in found), default=False)
        header: list[str] = []
        for i, line in enumerate(scan.lines):
            text = line.text.rstrip()
            if i in scan.headers:
                header, text = list(_HEADER), text[text.rindex("goos: ") :]
                self.notes += [note("cut-short")] * self._unfinished
                self._in_run, self._unfinished = i in scan.strict, i in scan.strict
            key, _, value = text.partition(": ")
            if key in header:
                header = header[header.index(key) + 1 :]
                self._set(key, value.strip())
            elif text:
                header = []
                self._take(i, line, text)
        self.notes += [note("cut-short")] * (self._unfinished or scan.cut)
        self.notes += [note("printed", on_lines(self._doubted))] * bool(self._doubted)

    def _take(self, i: int, line: _Line, text: str) -> None:
        scan, package, when = self._scan, self.packages[-1], len(self.changes)
        if i in scan.results and i not in scan.printed:
            name, figures = scan.results[i]
            for value, unit in figures.values if figures else ():
                package.samples.setdefault((name, when), {}).setdefault(unit, []).append(value)
            package.failures |= {} if figures else {(name, when): _UNCLEAR}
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
        if ended := _ENDED.search(text):
            package.failures[ended[2], when] = "failed" if ended[1] == "FAIL" else "skipped"
            self._started = None
        elif text.startswith("panic:") or (i in scan.open and "\tpanic:" in text):
            package.panic = package.panic or (i + 1, self._started)
        elif last := _PACKAGE_ENDED.fullmatch(text):
            package.name = package.name or last[2].rpartition("/" if last[2][0] == "_" else " ")[2]
            self.notes += [note("package-failed", package.name)] * (last[1] == "FAIL")
            self.packages.append(_Package())
            self._in_run, self._unfinished, self._started = False, False, None
        elif text.endswith(("PASS", "FAIL")):
            self._in_run = self._unfinished = False
        elif (words := text.split())[0] == "Unit" and not (self._in_run and i in scan.strict):
            for way in ("higher", "lower"):
                self.better |= {words[1]: way} if f"better={way}" in words[2:] else {}
        elif setting := _SETTING.fullmatch(text):
            key = setting[1]
            if key in _HEADER and self._in_run and i in scan.strict:
                self._doubted.append(i + 1)
            elif key in _HEADER or not (self._in_run or key in scan.printed_keys):
                self._set(key, setting[2] or "")

    def _set(self, key: str, value: str) -> None:
        if key == "pkg":
            self.packages += [_Package()] * self.packages[-1].announced
            self.packages[-1].name, self.packages[-1].announced = value, True
            self._in_run = True
        elif self._settings.get(key) != value:
            self._settings[key] = value
            self.changes.append((key, value))


def read(file: ResultFile) -> Results:
    reader = _Reader(_Scanner(_output(file)))
    notes = reader.notes
    for package in reader.packages:
        if package.panic:
            line, key = package.panic
            package.failures |= {key: "panicked"} if key else {}
            notes.insert(0, note("panic", f"line {line}"))
    packages = [one for one in reader.packages if one.samples or one.failures]
    named = len({one.name for one in packages}) > 1 or any(one.announced for one in packages)
    named = named or not any(one.samples for one in packages)  # then Go printed no header
    # One that ends in its first trial is printed without the -N that its results would have had.
    endings = {m[0] if (m := _PROCS.search(n)) else "" for p in packages for n, _ in p.samples}
    ending = next(iter(endings)) if len(endings) == 1 else ""
    ways = _ways(reader.changes, {when for p in packages for _, when in (*p.samples, *p.failures)})

    samples: dict[tuple[str, _Way], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    failures: dict[tuple[str, _Way], str] = {}
    not_run: dict[str, str] = {}
    for package in packages:
        scope = f"{package.name}/" if named and package.name else ""
        for (name, when), units in package.samples.items():
            for unit, values in units.items():
                samples[scope + name, ways[when]][unit] += values
        for (name, when), why in _innermost(package.failures):
            failures[scope + name.removesuffix(ending) + ending, ways[when]] = why
            if not _PROCS.search(name):
                starts = [f"{name}/"] + [f"{name}-"] * (len(endings) != 1)
                not_run |= {scope + start: why for start in starts}

    keys = list(dict.fromkeys([*samples, *failures]))
    facts = {way: _environment(dict(way)) for way in dict.fromkeys(way for _, way in keys)}
    benchmarks = [
        Benchmark(
            name=name if unit in ("ns/op", "sec/op") else f"{name}/{unit}",
            of=None if unit in ("ns/op", "sec/op") else name,
            unit=_unit(unit),
            samples=values,
            failure=failures.get(key),
            better=reader.better.get(unit),
            path="in process",
            environment=facts[key[1]],
        ).in_seconds()
        for key, name in zip(keys, _labelled(keys), strict=True)
        for unit, values in (samples.get(key) or {"ns/op": []}).items()
    ]
    first = next(iter(facts.values()), {})
    return Results(benchmarks=benchmarks, environment=first, notes=notes, not_run=not_run)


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
