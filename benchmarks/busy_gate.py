"""Whether a regression gate decides, and how soon, on a quiet machine and on a busy one.

    python benchmarks/busy_gate.py LEDGER ROW STATE TRIALS

`busy` is beside four processes that copy memory in bursts. It needs Linux. The rows of identical
commands need hyperfine.
"""

import argparse
import json
import math
import os
import random
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager
from functools import cache, partial
from pathlib import Path

import workloads

import evidence

HERE = Path(__file__).resolve().parent
LIMIT = 0.05
NEIGHBOUR = """
import os, random, sys, time
memory = bytearray(30 << 20)
while os.path.exists(f"/proc/{sys.argv[1]}"):
    until = time.monotonic() + random.expovariate(3)
    while time.monotonic() < until:
        bytes(memory)
    time.sleep(random.expovariate(6))
"""
COMPARE_FUNCTIONS = """
import json, sys, time, evidence, workloads
steps, options = json.loads(sys.argv[1])
with evidence.Ledger("ledger") as ledger:
    start = time.perf_counter()
    result = ledger.compare("x", *map(workloads.function, steps), **options)
    print(json.dumps([result.to_json(), time.perf_counter() - start]))
"""


def timed(*command, **environment):
    start = time.perf_counter()
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode not in (0, 3, 4):
        sys.exit(done.stderr)
    return done.stdout, time.perf_counter() - start


def python_command(steps):
    work = f"import json\nfor _ in range({steps}): json.loads(json.dumps([*range(200)]))"
    return shlex.join([sys.executable, "-S", "-c", work])


@cache
def command_size():
    """The steps of a command of 60 ms, and its whole cost in steps, start-up included."""

    def cpu(steps):
        pid = os.posix_spawn(sys.executable, shlex.split(python_command(steps)), os.environ)
        return sum(os.wait4(pid, 0)[2][:2])

    idle, busy = map(min, zip(*((cpu(0), cpu(1000)) for _ in range(15)), strict=True))
    step = (busy - idle) / 1000
    return round((0.06 - idle) / step), 0.06 / step


def compare_commands(effect, *options):
    """The time is that of the whole `evidence` process."""
    steps, cost = command_size()
    commands = map(python_command, (steps, steps + round(cost * effect)))
    out, seconds = timed(sys.executable, "-m", "evidence", "compare", *commands, "--json", *options)
    return json.loads(out)["comparisons"][0], seconds


def compare_functions(effect, **options):
    """The time is that of the call of `compare`."""
    request = json.dumps([[workloads.STEPS, round(workloads.STEPS * (1 + effect))], options])
    path = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))
    return json.loads(timed(sys.executable, "-c", COMPARE_FUNCTIONS, request, PYTHONPATH=path)[0])


def gate(compare, trial):
    effect, right = ((0, "passed"), (0.1, "failed"))[trial % 2]
    result, seconds = compare(effect)
    undecided = result["gate"] == "undecided"
    wrong = not undecided and result["gate"] != right
    return {"right": result["gate"] == right, "wrong": wrong, "time": seconds}


def at_the_limit(trial):
    now, noise = [0.0], random.Random(trial)

    def work(seconds):
        now[0] += seconds * math.exp(noise.gauss(0, 0.02))

    with evidence.Ledger("ledger") as ledger:
        sides = partial(work, 0.002), partial(work, 0.002 * (1 + LIMIT))
        result = ledger.compare("x", *sides, timer=lambda: now[0], fail_if_slower=LIMIT)
    return {word: result.gate == word for word in ("passed", "failed")}


def identical(result, seconds):
    declared = result["verdict"] in ("faster", "slower")
    return {"close": abs(result["ratio"] - 1) <= 0.005, "declared": declared, "time": seconds}


def identical_commands(options, _trial):
    command = python_command(command_size()[0])
    _, seconds = timed("hyperfine", "-N", "-w", "1", "--export-json", "h.json", command, command)
    before, after = (one["mean"] for one in json.loads(Path("h.json").read_text())["results"])
    theirs = {"hyperfine/close": abs(after / before - 1) <= 0.005, "hyperfine/time": seconds}
    return identical(*compare_commands(0, "--together", *options)) | theirs


def identical_functions(_trial):
    return identical(*compare_functions(0))


GATED = ("--fail-if-slower", f"{LIMIT:.0%}")
ROWS = {
    "commands": partial(gate, lambda effect: compare_commands(effect, *GATED)),
    "together": partial(gate, lambda effect: compare_commands(effect, *GATED, "--together")),
    "functions": partial(gate, partial(compare_functions, fail_if_slower=LIMIT)),
    "at the limit": at_the_limit,
    "identical commands": partial(identical_commands, []),
    "identical commands in 10 s": partial(identical_commands, ["--max-time", "10"]),
    "identical functions": identical_functions,
}


@contextmanager
def machine(state):
    """The neighbours are no children of ours, as a runner's other jobs are none."""
    if state == "quiet":
        yield
        return
    line = shlex.join([sys.executable, "-c", NEIGHBOUR, str(os.getpid())])
    shell = subprocess.Popen(f"{line} & " * 4, shell=True, process_group=0)
    shell.wait()
    try:
        yield
    finally:
        os.killpg(shell.pid, signal.SIGKILL)


@contextmanager
def empty_folder():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield


def record(ledger, name, outcomes, *scripts):
    """Claim how often each thing was so in these trials, or the median of a figure."""
    code = [ledger.attach(script) for script in (__file__, *scripts)]
    for part in outcomes[0]:
        full, values = f"{name}/{part}", [outcome[part] for outcome in outcomes]
        unit = "s" if part.endswith("time") else ""
        series = ledger.observe(full, [*map(float, values)], unit=unit, attachments=code)
        op, word = ("sum", "count") if isinstance(values[0], bool) else ("median", "median")
        claim = ledger.claim(f"{full}/{word}", ledger.reduce(op, series))
        print(f"{claim.name}: {claim.value:.4g} ({claim.samples} trials)")
    ledger.claim(f"{name}/trials/count", ledger.reduce("count", series))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ledger", type=Path)
    parser.add_argument("row", choices=ROWS)
    parser.add_argument("state", choices=("quiet", "busy"))
    parser.add_argument("trials", type=int)
    arguments = parser.parse_args()
    command_size()
    outcomes = []
    with machine(arguments.state):
        for trial in range(arguments.trials):
            with empty_folder():
                outcomes.append(ROWS[arguments.row](trial))
    with evidence.Ledger(arguments.ledger) as ledger:
        record(ledger, f"gate/{arguments.row}/{arguments.state}", outcomes, workloads.__file__)


if __name__ == "__main__":
    main()
