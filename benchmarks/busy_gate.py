"""Whether a regression gate decides, and how soon, on a quiet machine and on a busy one.

    python benchmarks/busy_gate.py LEDGER ROW STATE TRIALS

`busy` is beside four processes that copy memory in bursts. It needs Linux. The rows of commands
need hyperfine.
"""

import argparse
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager
from functools import cache, partial
from pathlib import Path
from statistics import median

import workloads

import evidence

HERE = Path(__file__).resolve().parent
LIMIT = 0.05
FIRST_LOOK_SECONDS = 1.4  # on a quiet machine, a call that has had only one look is over by then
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


@cache
def command_size(seconds):
    """The steps of a command that takes so long, and its whole cost in steps, with its start-up."""

    def cpu(steps):
        pid = os.posix_spawnp("awk", shlex.split(workloads.command(steps)), os.environ)
        return sum(os.wait4(pid, 0)[2][:2])

    idle, busy = map(median, zip(*((cpu(0), cpu(10**6)) for _ in range(15)), strict=True))
    step = (busy - idle) / 10**6
    return round((seconds - idle) / step), seconds / step


def compare_commands(effect, *options, seconds=0.06):
    """The time is that of the whole `evidence` process, beside hyperfine's default run of both."""
    steps, cost = command_size(seconds)
    commands = [*map(workloads.command, (steps, steps + round(cost * effect)))]
    out, ours = timed(sys.executable, "-m", "evidence", "compare", *commands, "--json", *options)
    _, theirs = timed("hyperfine", "--export-json", "h.json", *commands)
    before, after = (one["mean"] for one in json.loads(Path("h.json").read_text())["results"])
    beside = {"relative": ours / theirs, "hyperfine/close": is_close(after / before, effect)}
    return json.loads(out)["comparisons"][0], {"time": ours, **beside}


def is_close(ratio, effect):
    return abs(ratio - 1 - effect) <= 0.005


def compare_functions(effect, **options):
    """The time is that of the call of `compare`."""
    request = json.dumps([[workloads.STEPS, round(workloads.STEPS * (1 + effect))], options])
    path = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))
    out, _ = timed(sys.executable, "-c", COMPARE_FUNCTIONS, request, PYTHONPATH=path)
    result, seconds = json.loads(out)
    return result, {"time": seconds}


def gate(compare, trial):
    effect, right = ((0, "passed"), (0.1, "failed"))[trial % 2]
    result, times = compare(effect)
    wrong = result["gate"] not in (right, "undecided")
    return {"right": result["gate"] == right, "wrong": wrong, **times}


def identical(compare, _trial):
    result, times = compare(0)
    declared = result["verdict"] in ("faster", "slower")
    return {"close": is_close(result["ratio"], 0), "declared": declared, **times}


def one_percent(_trial):
    result, times = compare_functions(0.01)
    found = result["verdict"] == "slower"
    return {"found": found, "at once": found and times["time"] < FIRST_LOOK_SECONDS, **times}


GATED = ("--fail-if-slower", f"{LIMIT:.0%}")
ROWS = {
    "commands": partial(gate, lambda effect: compare_commands(effect, *GATED)),
    "together": partial(gate, lambda effect: compare_commands(effect, *GATED, "--together")),
    "functions": partial(gate, partial(compare_functions, fail_if_slower=LIMIT)),
    "identical commands": partial(identical, partial(compare_commands, seconds=0.01)),
    "identical functions": partial(identical, compare_functions),
    "one percent": one_percent,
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
    command_size(0.06), command_size(0.01)  # while the machine is quiet
    outcomes = []
    with machine(arguments.state):
        for trial in range(arguments.trials):
            with empty_folder():
                outcomes.append(ROWS[arguments.row](trial))
    with evidence.Ledger(arguments.ledger) as ledger:
        record(ledger, f"gate/{arguments.row}/{arguments.state}", outcomes, workloads.__file__)


if __name__ == "__main__":
    main()
