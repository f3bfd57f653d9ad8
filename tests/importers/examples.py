"""Result files of other tools, and ways to import them."""

import json
from pathlib import Path

import evidence
from evidence import import_results

DATA = Path(__file__).parent / "data"
JMH = [
    {
        "benchmark": "b.B.run",
        "mode": mode,
        "params": {"n": "1"},
        "primaryMetric": {
            "score": 2.0,
            "scoreError": 31.599054576 / 3**0.5,
            "scorePercentiles": {"50.0": 2.0, "60.0": 2.4},
            "scoreUnit": unit,
            "rawData": [[1.0, 2.0], [3.0]],
        },
        "secondaryMetrics": {
            "·gc.count": {"score": "NaN", "scoreUnit": "counts", "rawData": [["NaN"]]}
        },
    }
    for mode, unit in (("thrpt", "ops/ms"), ("avgt", "us/op"))
]
ASV = {
    "version": 2,
    "commit_hash": "abc",
    "result_columns": ["result", "params", "stats_q_25", "samples"],
    "results": {
        "m.time_a": [[2.0, float("nan"), None], [["1", "2", "3"]], [1.6667], [[4 / 3, 2.0, 3.0]]]
    },
}
LLAMA = {
    "model_filename": "/m/x.gguf",
    "n_prompt": 0,
    "n_gen": 10,
    "use_mmap": True,
    "avg_ns": 1_500_000_000,
}
CLEAN = "tool,size,time (ms)\na,1,1234.5\nb,1,0.25\na,1,2\n"
GO, GOOGLE, PYTEST = (
    DATA / n for n in ("go-1.19.txt", "google-benchmark-1.7.json", "pytest-benchmark-5.json")
)
SCAN, PYPERF = DATA / "hyperfine-1.15-scan.json", DATA / "pyperf-2.11.json"


def imported(ledger, file, **options):
    (result,) = import_results(ledger, file, **options)
    ledger.seal()
    audit = evidence.verify(ledger.path)
    assert audit.ok and result.claims.items() <= audit.claims.items()
    return result.claims


def written(content, name="results.json"):
    Path(name).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return name


def criterion(mean=2.0):
    files = {
        "benchmark": {"full_id": "group/one"},
        "sample": {"iters": [1.0, 2.0, 3.0], "times": [1.0, 4.0, 9.0]},
        "estimates": {"mean": {"point_estimate": mean}, "slope": {"point_estimate": 36 / 14}},
    }
    for run in ("new", "base"):
        (folder := Path("criterion/group/one", run)).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            written(content, folder / f"{name}.json")
    return "criterion"


def medians(claims):
    return {
        name.removesuffix("/median"): claim.reason or claim.value
        for name, claim in claims.items()
        if name.endswith("/median")
    }


def one(content, **options):
    """Imports a path, a text or a JSON value into ./ledger."""
    if not isinstance(content, Path):
        content = written(content.encode() if isinstance(content, str) else content)
    (result,) = import_results("ledger", content, **options)
    return result


def google(*rows, **context):
    times = {"run_type": "iteration", "iterations": 1, "real_time": 5.0, "cpu_time": 4.0}
    return {"context": context, "benchmarks": [times | row for row in rows or [{"name": "f"}]]}


def nvbench_state(figures, **fields):
    hints = {"bytes_per_second": "byte_rate", "percent": "percentage"}
    summaries = [
        {
            "tag": f"nv/{tag}",
            "hint": hints.get(tag.rpartition("/")[2], "duration"),
            "data": [{"name": "value", "type": "float64", "value": str(value)}],
        }
        for tag, value in figures.items()
    ]
    return {"device": 0, "axis_values": None, "summaries": summaries, "is_skipped": False} | fields


def nvbench(*states):
    return {
        "meta": {"version": {"json": {"major": 1}}},
        "devices": [{"id": 0, "name": "GPU A"}, {"id": 1, "name": "GPU B"}],
        "benchmarks": [{"name": "copy", "axes": None, "states": list(states)}],
    }


# The last of its three requests failed.
VLLM = {
    "backend": "vllm", "model_id": "/models/org/m", "num_prompts": 3, "request_rate": 2.0,
    "duration": 4.0, "completed": 2, "total_input_tokens": 20, "total_output_tokens": 5,
    "request_throughput": 0.5, "output_throughput": 1.25,
    "output_lens": [3, 2, 0], "ttfts": [0.02, 0.04, 0.0], "itls": [[0.01, 0.03], [0.02], []],
    "errors": ["", "", ""],
    "mean_ttft_ms": 30.0, "median_ttft_ms": 30.0, "std_ttft_ms": 10.0, "p99_ttft_ms": 39.8,
    "mean_tpot_ms": 20.0, "median_tpot_ms": 20.0, "std_tpot_ms": 0.0,
}  # fmt: skip
DOTNET = {
    "HostEnvironmentInfo": {"ProcessorName": "A", "Configuration": "RELEASE"},
    "Benchmarks": [
        {
            "DisplayInfo": "Sums.Add: DefaultJob [N=1]",
            "FullName": "App.Sums.Add(N: 1)",
            "Statistics": {
                "OriginalValues": [10.0, 20.0, 60.0],
                "N": 3,
                "Mean": 30.0,
                "Median": 20.0,
                "StandardDeviation": 700**0.5,
            },
            "Memory": {"BytesAllocatedPerOperation": 64},
        },
        {"DisplayInfo": "Sums.Bad: DefaultJob", "FullName": "App.Sums.Bad", "Statistics": None},
    ],
}
CUSTOM = [
    {"name": "start", "unit": "ms", "value": "50"},
    {"name": "load", "unit": "req/s", "value": 7},
]
BENCHER = {
    "f": {
        "latency": {"value": 3000, "upper_value": 4000.0},
        "p99-ms": {"value": 9},
        "hits": {"value": 2},
    }
}
