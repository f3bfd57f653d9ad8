"""Other outputs of benchmark harnesses, which no format reads, and what to do about each."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from evidence.importers.files import ResultFile


class Sibling(NamedTuple):
    what: str
    sign: str
    remedy: str = ""  # how to get results that are read
    instead: str = ""  # of timing the command that printed it, if not that


_PYTEST = "use `evidence compare --pytest`, or `pytest --evidence`"
_OWN = "have it print JSON with a name, a value and a unit for each, for `evidence compare --suite`"
_PRINTED = (
    ("Catch2's JSON report", r'"catch2-version":', "run Catch2 with --reporter xml"),
    (
        "Google Benchmark's table",
        r"^Benchmark +Time +CPU +Iterations|^name,iterations,real_time,cpu_time",
        "run it with --benchmark_out=FILE --benchmark_out_format=json",
    ),
    ("JMH's table", r"^Benchmark  .{0,999}Mode +(Cnt|Samples) +Score", "run JMH with -rf json"),
    (
        "a report of BenchmarkDotNet",
        r"^BenchmarkDotNet[ =]v\d|^Method[,;]Job[,;]|<BenchmarkDotNetCaption>",
        "run it with --exporters fulljson",
    ),
    (
        "hyperfine's summary",
        r"^ {1,9}Time \((mean ±|abs) .\):|^command,mean,stddev,median,|^\| Command \| Mean \[",
        "run hyperfine with --export-json FILE",
        "give its commands to evidence itself",
    ),
    ("pyperf's summary", r"Mean \+- std dev: \d", "run it with -o FILE"),
    (
        "pytest-benchmark's table",
        r'^Name \(time in \w+\) |^"?name"?,.{0,999}min"?,"?max"?,"?mean"?,"?stddev"?,"?median',
        "run pytest with --benchmark-json FILE",
        _PYTEST,
    ),
    ("pytest-codspeed's summary", r"^=+ \d+ benchmarked =+", "", _PYTEST),
    ("timeit's summary", r"^\d+ loops?, best of \d+: ", "", "use Ledger.measure or Ledger.compare"),
    ("Catch2's table", r"^benchmark name +samples +iterations", "run Catch2 with --reporter xml"),
    ("Divan's table", r" fastest +│ slowest +│ median ", "", _OWN),
    ("Benchmark.js's summary", r" x [\d,.]+ ops/sec ±", "", _OWN),
    (
        "vitest's table",
        r"^ {1,20}name +hz +min +max +mean ",
        "run vitest with --outputJson FILE, or from version 5 with --reporter=json",
    ),
    (
        "llama-bench's table",
        r"^\| model +\|.{0,999} t/s \||^INSERT INTO (test|llama_bench) \(build_commit",
        "run llama-bench with -o json",
    ),
    (
        "NVBench's table",
        r"\| {1,20}GPU Time +\| +Noise +\||^Benchmark,Device,Device Name,",
        "run NVBench with --jsonbin FILE",
    ),
)
_WRITTEN = (
    (
        "vLLM's summary",
        r"^=+ Serving Benchmark Result =|^,date,.{0,999},request_throughput,",
        "import the JSON that --save-result writes, or the folder of a sweep",
    ),
    (
        "Criterion's summary",
        r'"point_estimate":|"full_id":|"reason": ?"benchmark-complete"|^group,function,value,',
        "import the folder target/criterion",
    ),
    (
        "ASV's description of benchmarks or of a machine",
        r'"param_names":|"num_cpu":',
        "import the folder of results that it is in",
    ),
    ("benchstat's table", r"│ {1,99}sec/op +│|^name +(old )?time/op", "import Go's own output"),
)


def advice(file: ResultFile) -> str | None:
    if (found := _first(file, (*_PRINTED, *_WRITTEN))) and found.remedy:
        return f"it is {found.what}, which is not a format that is read: {found.remedy}"
    return None


def table_in(file: ResultFile) -> Sibling | None:
    """Of those that a harness prints as it runs."""
    return _first(file, _PRINTED)


def _first(file: ResultFile, rows: Iterable[tuple[str, ...]]) -> Sibling | None:
    text, known = "\n".join(file.lines), (Sibling(*row) for row in rows)
    return next((one for one in known if re.search(one.sign, text, re.MULTILINE)), None)
