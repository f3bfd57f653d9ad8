"""The audit and the recorder, beside the plain way of doing the same.

    python benchmarks/speed.py LEDGER [DIVISOR]

The plain way is the same graph in one JSON file, SHA-256 over sorted-key JSON for each node, and
Python's `statistics`. Each series has a median and a MAD, each with its claim. Every figure is the
median of ratios between runs made one after the other. It needs the `benchmarks` extra.
A DIVISOR makes the audits so many times smaller, for a quick trial.
"""

import compileall
import hashlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cbor2
import numpy as np
import pyperf
from blake3 import blake3

import evidence
import evidence_verify
from evidence_verify.format import nodes

SHAPES = ((10_000, 200), (100, 50_000), (20_000, 20))
ROUNDS = 3
DIVISOR = int(sys.argv[2]) if sys.argv[2:] else 1
LIBRARIES = "import cryptography, cbor2, numpy, pydantic, blake3"
IN_USE = ", typer\nclass Model(pydantic.BaseModel): x: int"  # pydantic loads on first use


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def samples(count, length):
    return np.random.default_rng(0).lognormal(-5, 0.2, (count, length))


def mad(values):
    centre = statistics.median(values)
    return statistics.median(abs(value - centre) for value in values)


OPS = {"median": statistics.median, "mad": mad}


def sha(node):
    return hashlib.sha256(json.dumps(node, sort_keys=True).encode()).hexdigest()


def write_plain(file, rows):
    graph = {}

    def add(**node):
        graph[key := sha(node)] = node
        return key

    for i, row in enumerate(rows.tolist()):
        series = add(kind="observation", inputs=[], name=f"s{i}", unit="s", samples=row)
        for op, function in OPS.items():
            result = add(kind="reduction", inputs=[series], op=op, value=(value := function(row)))
            add(kind="claim", inputs=[result], name=f"s{i}/{op}", value=value, samples=len(row))
    file.write_text(json.dumps(graph))


def audit_plain(file):
    graph = json.loads(file.read_bytes())
    for key, node in graph.items():
        assert sha(node) == key
        if node["kind"] == "reduction":
            assert OPS[node["op"]](graph[node["inputs"][0]]["samples"]) == node["value"]
        elif node["kind"] == "claim":
            assert graph[node["inputs"][0]]["value"] == node["value"]


def write_ours(folder, rows):
    with evidence.Ledger(folder) as ledger:
        for i, row in enumerate(rows):
            series = ledger.observe(f"s{i}", row, unit="s")
            for op in OPS:
                ledger.claim(f"s{i}/{op}", ledger.reduce(op, series))


def audit_ours(folder):
    assert evidence.verify(folder).ok


def write_pyperf(file, rows):
    benchmarks = [
        {"metadata": {"name": f"s{i}"}, "runs": [{"values": row}]}
        for i, row in enumerate(rows.tolist())
    ]
    file.write_text(json.dumps({"version": "1.0", "benchmarks": benchmarks}))


def summarise_pyperf(file):
    # Its own loader compares every pair of names, so the benchmarks are built one by one.
    for one in json.loads(file.read_bytes())["benchmarks"]:
        run = pyperf.Run(one["runs"][0]["values"], metadata=one["metadata"], collect_metadata=False)
        benchmark = pyperf.Benchmark([run])
        benchmark.median(), benchmark.median_abs_dev()


def limit(rows):
    for row in rows:
        blake3(row.tobytes()).digest()
        np.sort(row)


def audits(folder):
    for count, length in SHAPES:
        rows, name = samples(count // DIVISOR, length), f"{count}x{length}"
        plain, ours, theirs = (folder / f"{name}.{kind}" for kind in ("plain", "ours", "pyperf"))
        write_plain(plain, rows), write_ours(ours, rows), write_pyperf(theirs, rows)
        runs = {
            "evidence": (audit_ours, ours),
            "pyperf": (summarise_pyperf, theirs),
            "limit": (limit, rows),
        }
        rounds = [
            (seconds(audit_plain, plain), {k: seconds(*run) for k, run in runs.items()})
            for _ in range(ROUNDS)
        ]
        for who in runs:
            yield f"audit/{name}/{who}", [base / times[who] for base, times in rounds]
        if length == 200:
            stored = sum(file.stat().st_size for file in ours.glob("[sb]*/*/*"))
            yield "size", [stored / plain.stat().st_size]


def observing(folder):
    rows = samples(2000, 200).tolist()

    def ours(ledger):
        for row in rows:
            ledger.observe("s", row, unit="s")

    def plain(stream):
        for row in rows:
            stream.write(json.dumps({"name": "s", "unit": "s", "samples": row}) + "\n")
            stream.flush()

    def libraries(stream):
        for row in rows:
            fields = {"kind": "observation", "inputs": [bytes(32)], "name": "s", "unit": "s"}
            fields |= {"source": "measured", "samples": np.array(row).tobytes()}
            fields["meta"] = {"time": "2000-01-01T00:00:00Z", "nonce": bytes(16)}
            nodes.Series.model_validate(fields)
            blake3(data := cbor2.dumps(fields, canonical=True)).digest()
            stream.write(data)

    rounds = []
    with (
        evidence.Ledger(folder / "observed") as ledger,
        (folder / "lines").open("a") as lines,
        (folder / "bare").open("ab", buffering=0) as bare,
    ):
        for _ in range(3 * ROUNDS):
            rounds.append((seconds(ours, ledger), seconds(plain, lines), seconds(libraries, bare)))
            ledger.seal()
    yield "observe", [one / base for one, base, _ in rounds]
    yield "observe/libraries", [floor / base for _, base, floor in rounds]


def exact(folder):
    (row,) = samples(1, 1_000_000)
    values, ratios = row.tolist(), []
    with evidence.Ledger(folder / "exact") as ledger:
        for _ in range(ROUNDS):
            series = ledger.observe("s", row, unit="s")
            ours = seconds(lambda s=series: (ledger.reduce("mean", s), ledger.reduce("stdev", s)))
            ratios.append(
                seconds(lambda: (statistics.mean(values), statistics.stdev(values))) / ours
            )
    yield "exact", ratios


def starting(folder):
    write_ours(folder / "tiny", samples(1, 20))
    for package in (evidence, evidence_verify):  # as pip does when it installs them
        compileall.compile_dir(package.__path__[0], quiet=1)

    def run(*command):
        return seconds(
            lambda: subprocess.run([sys.executable, *command], check=True, capture_output=True)
        )

    commands = {
        "start": ("-m", "evidence", "verify", folder / "tiny"),
        "start/show": ("-m", "evidence", "show", "--ledger", folder / "tiny"),
        "start/libraries": ("-c", LIBRARIES + IN_USE),
    }
    for name, command in commands.items():
        yield name, [run(*command) / run("-c", LIBRARIES) for _ in range(5 * ROUNDS)]


def main():
    with tempfile.TemporaryDirectory() as name, evidence.Ledger(sys.argv[1]) as ledger:
        folder, code = Path(name), [ledger.attach(__file__)]
        found = [one for run in (observing, exact, starting, audits) for one in run(folder)]
        for what, ratios in found:
            series = ledger.observe(f"speed/{what}", ratios, unit="", attachments=code)
            claim = ledger.claim(f"speed/{what}/median", ledger.reduce("median", series))
            print(f"{what}: {claim.value:.3g}")


if __name__ == "__main__":
    main()
