"""Other outputs of the tools that are read. Each is refused with the one to import instead."""

import re

from evidence.importers.files import ResultFile

# What the file is, a sign of that, and what to do.
_SIBLINGS = (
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
        r"^  Time \((mean ±|abs) .\):|^command,mean,stddev,median,|^\| Command \| Mean \[",
        "run hyperfine with --export-json FILE",
    ),
    ("pyperf's summary", r"Mean \+- std dev: \d", "run it with -o FILE"),
    (
        "pytest-benchmark's table",
        r'^Name \(time in \w+\) |^"?name"?,.{0,999}min"?,"?max"?,"?mean"?,"?stddev"?,"?median',
        "run pytest with --benchmark-json FILE",
    ),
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
    text = "\n".join(file.lines)
    for what, sign, remedy in _SIBLINGS:
        if re.search(sign, text, re.MULTILINE):
            return f"it is {what}, which is not a format that is read: {remedy}"
    return None
