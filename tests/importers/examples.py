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
