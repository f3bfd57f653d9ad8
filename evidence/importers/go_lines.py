"""Which lines in the output of `go test -bench` Go wrote, and which a benchmark printed.

What a benchmark prints lands in the same text, with or without a newline: before its name, or
between its name and its figures. So Go's lines are found by their layout and by where they stand.
"""

import re
from array import array
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from string import digits
from typing import NamedTuple

from evidence_verify.format.limits import NAME_CHARS

_NUMBER = re.compile(r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?|NaN|Inf)", re.ASCII)
_NAME_START = re.compile(r"Benchmark(?![a-z])(?=\w{0,300}+(?:$|/|[-#]\d))")
_HALF_FIGURES = re.compile(r"\d++(?: ++[\d.]++ ++\S++)*+(?: ++[\d.]++)? *+")
PROCS = re.compile(r"-\d++$")
_LOG = re.compile(r"(?: {4}|^\t)[^\s:]{1,200}\.go:\d++: ")  # of b.Log, whose next lines are deeper
ENDED = re.compile(r"--- (FAIL|SKIP): (Benchmark(?![a-z])\S*+)")
SETTING = re.compile(r"([a-z][^\sA-Z:]*+):(?:[ \t]++(.*))?")
_LINE = re.compile("^.*", re.MULTILINE)
_OWN_UNITS = ("ns/op", "MB/s", "B/op", "allocs/op")
_LOOSE, _TABBED, _EXACT = range(3)  # how closely figures follow Go's layout


class Figures(NamedTuple):
    """What ends a result's line: a count, and a value in each of the `units`."""

    units: tuple[str, ...]
    layout: int

    @property
    def rank(self) -> tuple[int, bool]:
        return self.layout, "ns/op" in self.units

    def numbers_in(self, text: str) -> tuple[float, list[float]]:
        """The count of calls, and the values."""
        before, *pairs = text.rsplit(maxsplit=2 * len(self.units))
        calls = before[len(before.rstrip(digits)) :]
        return float(calls or 0), [*map(float, pairs[::2])]


class Result(NamedTuple):
    name: str
    figures: Figures | None  # None if they are not clear
    below: int = 0  # how many lines under the name they stand


class Line(NamedTuple):
    """What a line may be. It has several `names` if printed text may run into the name."""

    names: tuple[str, ...] = ()
    gap: int = 0  # the spaces and the tab that Go puts after a name
    figures: Figures | None = None

    @property
    def likeness(self) -> tuple[bool, bool]:
        """To a name as Go writes it."""
        return bool(PROCS.search(self.names[0])), self.gap > 1


def _without_logs(text: str) -> Iterator[tuple[int, str]]:
    """Each line, and where it starts. The last is empty, unless the text ends within a line."""
    in_log = False
    for found in _LINE.finditer(text):
        line = found[0]
        if in_log and line.startswith((" " * 8, "\t\t")) and "goos: " not in line:
            yield found.start(), ""
        else:
            in_log = (log := _LOG.search(line) if ".go:" in line else None) is not None
            yield found.start(), line[: log.start()] if log else line


def parsed(text: str) -> Line:
    figures, before = _tabbed_figures(text) or _loose_figures(text) or (None, text)
    if "Benchmark" not in before:
        return Line(figures=figures)
    cells = before.split("\t")[:-1]
    heads = [Line(_names(x), len(x) - len(x.rstrip()) + 1, figures) for x in cells]
    if heads := [head for head in heads if head.names]:
        return max(heads, key=lambda head: head.likeness) if len(heads) > 1 else heads[0]
    first, *rest = before.split(maxsplit=1)
    if re.match("Benchmark(?![a-z])", first):
        if figures and not rest:
            return Line(_names(first) or (first,), 0, figures)
        if not figures and rest and _HALF_FIGURES.fullmatch(rest[0]):
            return Line(_names(first) or (first,), 1)
        if PROCS.search(first) and rest:  # its tab was turned into spaces
            return Line(_names(first), 0, figures)
    return Line(_names(before), 0, figures)


@lru_cache(maxsize=4096)
def _names(text: str) -> tuple[str, ...]:
    """The names that the text may end in, the longest first."""
    word = (text.rsplit(maxsplit=1) or [""])[-1][-2 * NAME_CHARS :]
    starts = [match.start() for match in _NAME_START.finditer(word)]
    return tuple(word[start:] for start in starts[:1] + starts[1:][-7:])


def _tabbed_figures(text: str) -> tuple[Figures, str] | None:
    """The figures that end a line, and the text before them."""
    cells, units, wide = text.rstrip().split("\t"), [], False
    while len(cells) > 1 and _is_pair(words := cells[-1].split()):
        units.append(words[1])
        cell = cells.pop()  # Go gives a value ten places before its point, and the count eight
        wide = len(cell) - len(cell.lstrip()) + len(words[0].partition(".")[0]) >= 10
        if wide and words[1] == "ns/op":
            break
    *before, count = cells
    if not (units and count[-1:].isdigit()) or (not before and _names(count)):
        return None
    exact = wide or (len(count) >= 8 and units[-1] in _OWN_UNITS[1:])
    rest = "".join(f"{cell}\t" for cell in before) or count.rstrip(digits)
    return Figures(tuple(units[::-1]), _EXACT if exact else _TABBED), rest


def _loose_figures(text: str) -> tuple[Figures, str] | None:
    """The same, as other programs write it, or as it is once copied from a terminal."""
    words, units = text.split(), []
    while len(words) > 2 and _is_pair(words[-2:]):
        units.append(words[-1])
        del words[-2:]
    if not (units and words[-1].isdecimal()):
        return None
    cell, tab, _ = text.partition("\t")
    before = cell + tab if tab and _names(cell) else " ".join(words[:-1])
    return Figures(tuple(units[::-1]), _LOOSE), before


def _is_pair(words: list[str]) -> bool:
    return len(words) == 2 and bool(_NUMBER.fullmatch(words[0])) and not _NUMBER.fullmatch(words[1])


class Scanner:
    """Sorts lines, by their index, into `results`, names left `open`, and `printed` ones.

    There may be millions, so equal Lines and Results are one object, and no line's text is kept.
    """

    def __init__(self, text: str) -> None:
        self._text, self._starts, self._ends = text, array("I"), array("I")
        self._line, self._result = cache(Line), cache(Result)
        self.lines: list[Line] = []
        self.headers: set[int] = set()
        for i, (start, shown) in enumerate(_without_logs(text)):
            self._starts.append(start)
            self._ends.append(start + len(shown))
            self.lines.append(self._line(*parsed(shown)))
            is_second = i and text.startswith("goarch: ", start)
            if is_second and "goos: " in text[self._starts[i - 1] : start]:
                self.headers.add(i - 1)
        self.results: list[Result | None] = [None] * len(self.lines)
        self.open: dict[int, str] = {}
        self.printed: set[int] = set()
        self.strict = bytearray()  # for each line, whether its run is exactly as Go wrote it
        self.cut = self._drop_cut_figures()
        self._widths = {len(x.names[0]) + x.gap for x in self.lines if len(x.names) == 1 and x.gap}
        self._heads: list[int] = []  # names that wait for figures
        self._announced: dict[str, int] = {}  # by -v, before the benchmark runs
        self._last: int | None = None  # the result whose figures may yet turn out to be printed
        self._running: tuple[str, int] | None = None  # under -v, the last result's benchmark
        self._echoes: set[str] = set()
        # The first benchmark prints before the header, so that part goes with the first run.
        for start, end in pairwise([0, *sorted(self.headers)[1:], len(self.lines)]):
            exact = any(x.figures and x.figures.layout == _EXACT for x in self.lines[start:end])
            self.strict += bytes([exact and bool(self.headers)]) * (end - start)
            for i in range(start, end):
                self._take(i, self.lines[i])
        self._settle()
        # A benchmark is run several times, and prints the same before its name as after it.
        self._echoes -= {"PASS", "FAIL"}
        self.printed |= {i for i in range(len(self.lines)) if self.text(i) in self._echoes}
        self.printed_keys = {m[1] for x in self._echoes if (m := SETTING.fullmatch(x.rstrip()))}

    def text(self, i: int) -> str:
        return self._text[self._starts[i] : self._ends[i]]

    def _drop_cut_figures(self) -> bool:
        """Whether the last line ends within a result. One that ends as `ns/o` loses its figures."""
        last, text = self.lines[-1], self.text(-1)
        if not (figures := last.figures):
            return bool(text) and "Benchmark".startswith(text[: len("Benchmark")])
        units = {unit for x in self.lines[:-1] if x.figures for unit in x.figures.units}
        unit = figures.units[-1]
        if unit in units or not any(
            u != unit and u.startswith(unit) for u in (*units, *_OWN_UNITS)
        ):
            earlier = (x.figures for x in self.lines[:-1] if x.names == last.names)
            return any(len(one.units) > len(figures.units) for one in earlier if one)
        self.lines[-1] = self.lines[-1]._replace(figures=None, gap=max(1, self.lines[-1].gap))
        return True

    def _take(self, i: int, line: Line) -> None:
        if i in self.headers:
            self._settle()
        figures = line.figures
        if figures and self.strict[i] and figures.layout < _EXACT:
            figures = None
        if line.names and figures:
            self._named(i, self._name(line), figures)
        elif figures:
            self._unnamed(i, figures)
        elif line.names and line.gap:
            self._heads.append(i)
        elif line.names and not line.figures and not self.text(i).startswith("--- "):
            for name in line.names:
                self._announced.setdefault(name, i)
            self._last = None
        if not figures and (ended := ENDED.search(self.text(i))):
            waiting = self.lines[self._heads[-1]].names if self._heads else ()
            name = PROCS.sub("", ended[2])
            running = self._running is not None and self._running[0] == name
            running = running and (name != ended[2] or not self._announced)
            if running or ended[2] in waiting or self._announced.keys() & {ended[2], name}:
                self._settle()

    def _name(self, line: Line) -> str:
        """Where text runs into it: the one that -v announced, or that fills its column."""
        if len(line.names) == 1:
            return line.names[0]
        for fits in (
            lambda name: name in self._announced or PROCS.sub("", name) in self._announced,
            lambda name: self._running is not None and PROCS.sub("", name) == self._running[0],
            lambda name: len(name) + line.gap in self._widths,
        ):
            if name := next(filter(fits, line.names), None):
                return name
        stem = PROCS.sub("", line.names[-1])  # it may have printed its own name
        return line.names[-1] if line.names[0].startswith(stem * 2) else line.names[0]

    def _named(self, i: int, name: str, figures: Figures) -> None:
        self.results[i], self._last = self._result(name, figures), i
        stem = name if name in self._announced else PROCS.sub("", name)
        start = self._announced.get(stem)
        if self._running and self._running[0] in (name, stem) and self.strict[i]:
            stem, start = self._running
        if start is not None:
            self._settle(start, i)
            self._running, self._last = (stem, i), None if self.strict[i] else i

    def _unnamed(self, i: int, figures: Figures) -> None:
        if self._heads:
            head = max(self._heads, key=lambda k: (self.lines[k].likeness, k))
        elif self._last is not None and (last := self.results[self._last]):
            head, held = self._last, last.figures
            if held is None or figures.rank <= held.rank:
                if held and figures.rank == held.rank and (held.rank[1] or self.strict[i]):
                    self.results[head] = Result(last.name, None)
                return
        elif self._announced and not self.strict[i]:
            head = next(reversed(self._announced.values()))
        else:
            return
        self.results[head] = self._result(self._name(self.lines[head]), figures, i - head)
        self._echoes.add(self.text(head).partition("\t")[2])
        self._settle(head, i)
        self._last = head

    def _settle(self, start: int = 0, end: int = 0) -> None:
        """All between a benchmark's start and its figures was printed. Other names get none."""
        between = range(start + 1, end)
        self.printed.update(between)
        self._echoes.update(map(self.text, between))
        for i in self._heads:
            if self.results[i] is None:
                self.open[i] = self._name(self.lines[i])
        self._heads, self._announced, self._last, self._running = [], {}, None, None
