"""What `cargo bench` prints: libtest's lines, and Criterion's. Neither shows its samples."""

import re
from dataclasses import replace
from typing import Any

from evidence.importers.descriptions import told_apart
from evidence.importers.files import ResultFile
from evidence.importers.notes import note
from evidence.importers.results import UNFINISHED, Benchmark, Results, whole
from evidence.text.units import understood
from evidence_verify.format import units

_NUMBER = r"\d[\d,]*+(?:\.\d++)?"
_TEST = re.compile(r"(?:^|\s)test (\S.{0,4096}?) \.\.\. ?(.*)")
_BENCH = re.compile(
    rf"bench: *+({_NUMBER}) (\S++) \(\+/- ({_NUMBER})\)(?: = ({_NUMBER}) MB/s)?\s*+$"
)
_ESTIMATE = re.compile(
    rf"(time|thrpt): ++\[{_NUMBER} \S++ ({_NUMBER}) (\S++) {_NUMBER} [^\s\]]++\]"
)
_STEP = re.compile(
    r"Benchmarking (.{1,4096}?): (?:Warming up|Collecting (\d{1,9}) samples|Analyzing)"
)
_TARGET = re.compile(r"\s*+Running (?:unittests )?(\S++)")
_PROFILE = re.compile(r"\s*+Finished \S++ (?:profile )?\[([^\]]++)\]")
_HASH = re.compile(r"-[0-9a-f]{16}$")
_ELEMENTS = {"elem/s": 1, "Kelem/s": 10**3, "Melem/s": 10**6, "Gelem/s": 10**9}
# Criterion's decimal bytes, and its bits.
_SPELLINGS = {"KB/s": "kB/s", "b/s": "bit/s", "Kb/s": "kbit/s", "Mb/s": "Mbit/s", "Gb/s": "Gbit/s"}


def recognises(file: ResultFile) -> bool:
    if not any(word in file.text for word in ("bench:", "time: ", " measured; ")):
        return False
    results = (_BENCH.search(line) or _ESTIMATE.search(line) for line in file.lines)
    return any(results) or ("`bench` profile" in file.text and "... FAILED" in file.text)


class _Reader:
    def __init__(self) -> None:
        # Each benchmark with the program that it is in, and its throughputs.
        self.found: list[tuple[str, Benchmark, list[Benchmark]]] = []
        self.not_run: dict[str, str] = {}
        self.environment: dict[str, Any] = {}
        self.in_suite = self.cut = False
        self._target = self._previous = ""
        self._begun: str | None = None
        self._conditions: dict[str, Any] = {}
        self._rates: list[Benchmark] | None = None  # those of the time just read

    def take(self, line: str) -> None:
        if " ... " in f"{line} " and (test := _TEST.search(line[:8192])):
            self._begin(test[1].strip())
            if test[2].startswith(("ignored", "ok")):  # as are the plain tests, so none is claimed
                self.not_run[f"{self._begun}/"], self._begun = "ignored", None
        if self._begun and (bench := _BENCH.search(line)):
            self._libtest(self._begun, bench)
        elif estimate := _ESTIMATE.search(line):
            self._criterion(line[: estimate.start()].strip(), estimate)
        elif self._begun and self.in_suite and line.rstrip().endswith("FAILED"):
            self.close("failed")
        elif self._begun and not self.in_suite and " panicked at " in line:
            self.close("panicked")
        elif "Benchmarking " in line and (step := _STEP.match(line, line.index("Benchmarking "))):
            self._begin(step[1])
            if step[2]:
                self._conditions = {"sampling": {"samples": int(step[2])}}
        elif re.fullmatch(r"running \d++ tests?", line.strip()) or "test result: " in line:
            self.close()
            self.in_suite = "test result: " not in line
        elif target := _TARGET.match(line):
            self._target = _HASH.sub("", target[1])
        elif profile := _PROFILE.match(line):
            self.environment = {"build_type": profile[1]}
        self._previous = line.strip() or self._previous

    def close(self, why: str = UNFINISHED) -> None:
        if self._begun:
            self.cut |= why == UNFINISHED
            self._add(Benchmark(name=self._begun, unit="s", failure=why))

    def _begin(self, name: str) -> None:
        if name != self._begun:
            self.close()
            self._begun, self._rates = name, None

    def _add(self, benchmark: Benchmark) -> list[Benchmark]:
        benchmark = replace(benchmark, path="in process", conditions=self._conditions)
        self.found.append((self._target, benchmark.in_seconds(), []))
        self._begun, self._conditions = None, {}
        return self.found[-1][2]

    def _libtest(self, name: str, bench: re.Match[str]) -> None:
        """The figure after +/- is libtest's range without outliers, or Criterion's deviation."""
        summary = whole(median=_number(bench[1]), spread=_number(bench[3]))
        rates = self._add(Benchmark(name=name, unit=understood(bench[2]), summary=summary))
        if bench[4]:
            rates.append(_rate("MB/s", whole(median=_number(bench[4]))))

    def _criterion(self, before: str, estimate: re.Match[str]) -> None:
        """Its estimate is a slope, or for slow benchmarks a mean. It does not say which."""
        summary, unit = whole(estimate=_number(estimate[2])), estimate[3]
        if estimate[1] == "thrpt":
            if self._rates is not None:
                self._rates.append(_rate(unit, summary))
            return
        name = before or self._previous  # a long name has a line of its own
        # Without standard error no benchmark is announced, and printed text may run into a name.
        self._begin(self._begun if self._begun and name.endswith(self._begun) else name)
        self._rates = self._add(
            Benchmark(name=self._begun or name, unit=understood(unit), summary=summary)
        )


def read(file: ResultFile) -> Results:
    reader = _Reader()
    for line in file.lines:
        reader.take(line)
    reader.close()
    names = told_apart(
        (one.name, {"target": target} if target else {}) for target, one, _ in reader.found
    )
    benchmarks = []
    for name, (_, one, rates) in zip(names, reader.found, strict=True):
        benchmarks.append(replace(one, name=name))
        benchmarks += [replace(rate, name=f"{name}/{rate.name}", of=name) for rate in rates]
    last = file.lines[-1]
    cut = reader.cut or reader.in_suite or (": " in last and "[" in last and "]" not in last)
    return Results(
        benchmarks=benchmarks,
        variants=names,
        environment=reader.environment,
        hint="import target/criterion if they use Criterion, since libtest keeps none",
        notes=[note("cut-short")] if cut else [],
        not_run=reader.not_run,
    )


def _number(text: str) -> float:
    return float(text.replace(",", ""))


def _rate(written: str, summary: dict[str, Any]) -> Benchmark:
    """Named and scaled as in Criterion's folder."""
    unit = understood(_SPELLINGS.get(written, written))
    rate = Benchmark(name="throughput", unit=unit, summary=summary, path="in process")
    if written in _ELEMENTS:
        return replace(rate, name="elements/s").scaled(_ELEMENTS[written], 1, "elements/s")
    if units.convertible(unit, "B/s"):
        name, target = ("bits/s", "bit/s") if "bit" in unit else ("bytes/s", "B/s")
        up, down = units.factor(unit, target).as_integer_ratio()
        return replace(rate, name=name).scaled(up, down, target)
    return rate
