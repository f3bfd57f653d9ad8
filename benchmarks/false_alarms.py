"""How often each tool reports a difference that is not there, and finds one that is.

    python benchmarks/false_alarms.py LEDGER

Every tool runs with its defaults (pyperf with --fast) in every trial, in random order: on a quiet
machine, and beside a neighbour that is busy in bursts. Each trial's outcome is recorded in LEDGER,
and the table is reduced from that. It needs Linux, hyperfine, awk and the `benchmarks` extra.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager
from functools import partial
from itertools import product
from pathlib import Path

import pyperf
import workloads

import evidence

HERE = Path(__file__).resolve().parent
FULL = {0: 20, 5: 10, 2: 10}  # trials, by the true difference in per cent
TRIALS = {"functions": FULL, "pinned commands": FULL, "commands": {0: 10}}
CORE = str(max(os.sched_getaffinity(0)))
STATES = ("quiet", "noisy")
NEIGHBOUR = """
import os, random, time
parent, memory = os.getppid(), bytearray(1 << 25)
while os.getppid() == parent:
    until = time.monotonic() + random.uniform(0.05, 1.5)
    while time.monotonic() < until:
        bytes(memory)
    time.sleep(random.uniform(0.05, 1.0))
"""


def run(*command):
    environment = os.environ | {"PYTHONPATH": str(HERE)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    return done.stdout


# Each tool gives (candidate over baseline, the direction that it declares: -1, 0 or 1).
def direction(verdict):
    return {"slower": 1, "faster": -1}.get(verdict, 0)


def beyond(ratio, margin):
    return (ratio > 1 + margin) - (ratio < 1 - margin)


def evidence_functions(a, b):
    with evidence.Ledger("trial") as ledger:
        result = ledger.compare("x", workloads.function(a), workloads.function(b), progress=False)
    return result.ratio, direction(result.verdict)


def pyperf_functions(a, b):
    for file, steps in (("a.json", a), ("b.json", b)):
        setup = f"import workloads; work = workloads.function({steps})"
        options = ["--fast", "--inherit-environ", "PYTHONPATH", "-o", file, "-s", setup]
        run(sys.executable, "-m", "pyperf", "timeit", *options, "work()")
    before, after = (pyperf.Benchmark.load(file).mean() for file in ("a.json", "b.json"))
    said = run(sys.executable, "-m", "pyperf", "compare_to", "a.json", "b.json")
    verdict = re.search(r"x (slower|faster)", said)
    return after / before, direction(verdict and verdict[1])


def pytest_benchmark_functions(a, b):
    Path("test_pair.py").write_text(
        "import workloads\n"
        f"def test_a(benchmark): benchmark(workloads.function({a}))\n"
        f"def test_b(benchmark): benchmark(workloads.function({b}))\n"
    )
    run(sys.executable, "-m", "pytest", "test_pair.py", "--benchmark-json", "pair.json")
    found = json.loads(Path("pair.json").read_text())["benchmarks"]
    before, after = (one["stats"]["median"] for one in found)
    return after / before, None  # it gives no verdict


def evidence_commands(a, b, pinned=False):
    words = [*map(workloads.command, (a, b)), "--json", *["--affinity", CORE] * pinned]
    report = json.loads(run(sys.executable, "-m", "evidence", "compare", *words))
    (result,) = report["comparisons"]
    return result["ratio"], direction(result["verdict"])


def hyperfine(*steps, pinned=False):
    words = ["-N", "-w", "1", "--export-json", "h.json", *map(workloads.command, steps)]
    run(*["taskset", "-c", CORE] * pinned, "hyperfine", *words)
    return json.loads(Path("h.json").read_text())["results"]


def hyperfine_commands(a, b, pinned=False):
    # It always names a winner, "x ± y times faster". That counts only where x - y exceeds 1.
    before, after = hyperfine(a, b, pinned=pinned)
    ratio = after["mean"] / before["mean"]
    margin = ratio * sum((one["stddev"] / one["mean"]) ** 2 for one in (before, after)) ** 0.5
    return ratio, beyond(ratio, margin)


TOOLS = {
    "functions": {
        "evidence": evidence_functions,
        "pyperf": pyperf_functions,
        "pytest-benchmark": pytest_benchmark_functions,
    },
    "pinned commands": {
        "evidence": partial(evidence_commands, pinned=True),
        "hyperfine": partial(hyperfine_commands, pinned=True),
    },
    "commands": {"evidence": evidence_commands, "hyperfine": hyperfine_commands},
}


@contextmanager
def machine(state):
    neighbour = subprocess.Popen([sys.executable, "-c", NEIGHBOUR]) if state == "noisy" else None
    try:
        yield
    finally:
        if neighbour:
            neighbour.kill()
            neighbour.wait()


@contextmanager
def empty_folder():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield


def sizes():
    """For each kind of work: its steps, and its whole cost in steps, start-up included."""
    with empty_folder():
        idle, busy = (one["median"] for one in hyperfine(0, 200_000))
    step = (busy - idle) / 200_000
    command = round((0.010 - idle) / step), 0.010 / step
    return dict.fromkeys(TOOLS, command) | {"functions": (workloads.STEPS, workloads.STEPS)}


def trials(tools, steps, extra, count):
    outcomes = {tool: [] for tool in tools}
    for _ in range(count):
        for tool in random.sample(list(tools), len(tools)):
            with empty_folder():
                start = time.perf_counter()
                ratio, declared = tools[tool](steps, steps + extra)
                outcomes[tool].append((ratio, declared, time.perf_counter() - start))
    return outcomes


def record(ledger, name, effect, outcomes, code):
    """Claim each tool's counts, and its median time as a ratio to ours."""
    times = {}
    for tool, rows in outcomes.items():
        ratios, declared, seconds = zip(*rows, strict=True)

        def observe(part, samples, unit="", tool=tool):
            return ledger.observe(f"{name}/{tool}/{part}", samples, unit=unit, attachments=code)

        def count(part, flags, tool=tool, observe=observe):
            total = ledger.reduce("sum", observe(part, [int(flag) for flag in flags]))
            ledger.claim(f"{name}/{tool}/{part}/count", total)

        ledger.claim(
            f"{name}/{tool}/ratio/median", ledger.reduce("median", observe("ratio", ratios))
        )
        count("off", [abs(ratio - 1 - effect / 100) > 0.005 for ratio in ratios])
        count("below-1", [ratio < 1 for ratio in ratios])
        if None not in declared:
            count("slower", [said == 1 for said in declared])
            count("faster", [said == -1 for said in declared])
        times[tool] = ledger.reduce("median", observe("time", seconds, "s"))
        ledger.claim(f"{name}/{tool}/time/median", times[tool])
    for tool, median in times.items():
        ledger.claim(
            f"{name}/{tool}/time/relative", ledger.reduce("ratio", median, times["evidence"])
        )
    ledger.seal()


def table(claims):
    print("| work | machine | true | tool | said slower | said faster | off by over 0.5 % | time |")
    print("| --- | --- | --- | --- | --- | --- | --- | --- |")
    for kind, state, effect in product(TOOLS, STATES, FULL):
        for tool in TOOLS[kind]:
            name = f"{kind}/{state}/{effect}%/{tool}"
            if f"{name}/off/count" in claims:
                counts = (
                    claims.get(f"{name}/{part}/count") for part in ("slower", "faster", "off")
                )
                cells = [f"{c.value:.0f} of {c.samples}" if c else "no verdict" for c in counts]
                own = f"{claims[f'{name}/time/median'].value:.1f} s"
                cost = (
                    own if tool == "evidence" else f"{claims[f'{name}/time/relative'].value:.2f}×"
                )
                print(f"| {' | '.join([kind, state, f'+{effect} %', tool, *cells, cost])} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ledger", type=Path)
    parser.add_argument("--table", action="store_true", help="only print what LEDGER holds")
    parser.add_argument("--state", choices=STATES, action="append", help="run only this half")
    arguments = parser.parse_args()
    if not arguments.table:
        work = sizes()
        with evidence.Ledger(arguments.ledger) as ledger:
            code = [ledger.attach(__file__), ledger.attach(workloads.__file__)]
            for state, (kind, tools) in product(arguments.state or STATES, TOOLS.items()):
                steps, cost = work[kind]
                for effect, count in TRIALS[kind].items():
                    with machine(state):
                        outcomes = trials(tools, steps, round(cost * effect / 100), count)
                    record(ledger, f"{kind}/{state}/{effect}%", effect, outcomes, code)
    table(evidence.verify(arguments.ledger).claims)


if __name__ == "__main__":
    main()
