"""Importing a million samples, beside only parsing their file into floats.

python benchmarks/importing.py LEDGER
"""

import csv
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import evidence

SAMPLES, ROUNDS = 1_000_000, 7


def parse_csv(file):
    with file.open(newline="") as stream:
        rows = csv.reader(stream)
        next(rows)
        return [float(row[1]) for row in list(rows)]


def seconds(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def main():
    times = np.random.default_rng(0).lognormal(-5, 0.2, SAMPLES).tolist()
    summary = {"mean": np.mean(times), "stddev": np.std(times, ddof=1), "median": np.median(times)}
    cases = {
        "json": (
            json.dumps({"results": [{"command": "x", "times": times, **summary}]}, indent=2),
            lambda file: json.loads(file.read_bytes()),
            {},
        ),
        "csv": (
            "tool,time (s)\n" + "".join(f"x,{value!r}\n" for value in times),
            parse_csv,
            {"value": "time", "by": "tool"},
        ),
    }
    with tempfile.TemporaryDirectory() as folder, evidence.Ledger(sys.argv[1]) as ledger:
        code = [ledger.attach(__file__)]
        for kind, (text, parse, options) in cases.items():
            (file := Path(folder, kind)).write_text(text)
            ratios = [
                seconds(evidence.import_results, Path(folder, f"{kind}{i}"), file, **options)
                / seconds(parse, file)
                for i in range(ROUNDS)
            ]
            series = ledger.observe(f"import/{kind}", ratios, unit="", attachments=code)
            claim = ledger.claim(f"import/{kind}/median", ledger.reduce("median", series))
            print(f"{kind}: {claim.value:.2f}× the time to parse")


if __name__ == "__main__":
    main()
