"""Whether what a command printed is the results of a benchmark harness."""

import io
import re
from contextlib import suppress

from evidence_verify.format.errors import InputError

_DIFF = "and compare two with `evidence diff OLD NEW`, or record one with `evidence import`"
_PYTEST = "use `evidence compare --pytest`, or `pytest --evidence`"
_OWN = "compare the times that it prints, or time a program that does a fixed amount of work"
# What well-known harnesses print for people, which no format reads, and what to do instead.
_TABLES = {
    "Google Benchmark": (
        r"^Benchmark +Time +CPU +Iterations",
        f"write a file with --benchmark_out, {_DIFF}",
    ),
    "JMH": (r"^Benchmark  .*Mode +Cnt +Score", f"write a file with -rf json, {_DIFF}"),
    "BenchmarkDotNet": (
        r"^BenchmarkDotNet[ =]v\d",
        f"write a file with --exporters fulljson, {_DIFF}",
    ),
    "Catch2": (r"^benchmark name +samples +iterations", _OWN),
    "Divan": (r" fastest +│ slowest +│ median ", _OWN),
    "Benchmark.js": (r" x [\d,.]+ ops/sec ±", _OWN),
    "hyperfine": (r"^ +Time \((mean ±|abs) .\):", "give its commands to evidence itself"),
    "pyperf": (r"Mean \+- std dev: \d", f"write a file with -o, {_DIFF}"),
    "Vitest": (r"^ +name +hz +min +max +mean ", f"write a file of JSON, {_DIFF}"),
    "pytest-benchmark": (r"^Name \(time in \w+\) ", _PYTEST),
    "pytest-codspeed": (r"^=+ \d+ benchmarked =+", _PYTEST),
    "timeit": (r"^\d+ loops?, best of \d+: ", "use Ledger.measure or Ledger.compare"),
}
_COLOURS = re.compile(r"\x1b\[[0-9;]{0,40}m")


def remedy_for(printed: bytes) -> str | None:
    """What it printed and what to do instead of timing it, if it is a harness."""
    if not re.search(rb"[0-9]", printed):  # most commands are spared the formats' imports
        return None
    from evidence.importers import formats
    from evidence.importers.files import Options, ResultFile

    text = printed.decode(errors="replace")
    file = ResultFile(io.BytesIO(text.encode()), Options())
    with suppress(InputError):
        if name := next((name for name, one in formats.every() if one.recognises(file)), None):
            return f"It prints results in the format {name}: save them to a file, {_DIFF}"
    text = _COLOURS.sub("", text)
    for tool, (pattern, remedy) in _TABLES.items():
        if re.search(pattern, text, re.MULTILINE):
            return f"It prints the results of {tool}: {remedy}"
    return None
