"""Whether a gate at 5 % passes unchanged threaded code, and never passes a loss of parallelism.

    python benchmarks/threads.py LEDGER STATE TRIALS

STATE is `quiet` or `busy`. It needs Linux, two cores, `node` and `go`.
"""

import argparse
import hashlib
import shlex
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from busy_gate import LIMIT, empty_folder, machine, record

import evidence

NODE = (
    "let s = 0; for (let i = 0; i < 40; i++) "
    "s += Array.from({length: 2e4}, (_, k) => ({k})).filter(o => o.k & 1).length"
)
GO = """
package main

import ("os"; "sort"; "strconv"; "sync")

func main() {
    workers, _ := strconv.Atoi(os.Args[1])
    var group sync.WaitGroup
    for range workers {
        group.Go(func() {
            for range 40 / workers {
                words := []string{}
                for i := range 10000 { words = append(words, strconv.Itoa(i * 7919 % 10007)) }
                sort.Strings(words)
            }
        })
    }
    group.Wait()
}
"""
FORKS = """
import os, sys
if parallel := sys.argv[1] == "2":
    pid = os.fork()
sum(range(3_000_000 if parallel else 6_000_000))
if parallel and pid:
    os.wait()
"""
DATA, POOL, LOCK = bytes(4 << 20), ThreadPoolExecutor(2), threading.Lock()


def digest(_):
    hashlib.md5(DATA)


def locked(_):
    with LOCK:
        digest(None)


def pooled(work=digest):
    list(POOL.map(work, range(4)))


def new_pool():
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(digest, range(4)))


def with_sleep():
    """It sleeps for a fifth of what the pool takes on a quiet machine."""
    pooled()
    time.sleep(QUIET / 5)


def quiet_seconds():
    start = time.perf_counter()
    pooled()
    return time.perf_counter() - start


QUIET = min(quiet_seconds() for _ in range(20))
ROWS = {
    "unchanged/Node": [shlex.join(["node", "-e", NODE])] * 2,
    "unchanged/Go": ["./sorts 2"] * 2,
    "unchanged/thread pool": [pooled, pooled],
    "unchanged/new pool for each call": [new_pool, new_pool],
    "slower/lost thread": ["./sorts 2", "./sorts 1"],
    "slower/lost process": [shlex.join([sys.executable, "-S", "-c", FORKS, n]) for n in "21"],
    "slower/added sleep": [pooled, with_sleep],
    "slower/shared lock": [pooled, partial(pooled, locked)],
}


def trial(sides):
    with evidence.Ledger(f"ledger-{time.time_ns()}") as ledger:
        compare = ledger.compare_commands if isinstance(sides[0], str) else ledger.compare
        start = time.perf_counter()
        result = compare("x", *sides, fail_if_slower=LIMIT, progress=False)
    seconds = time.perf_counter() - start
    print(f"{seconds:.0f} s, {result.rounds} rounds: {result.answer}", flush=True)
    return {"passed": result.gate == "passed", "failed": result.gate == "failed", "time": seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ledger", type=lambda given: Path(given).absolute())
    parser.add_argument("state", choices=("quiet", "busy"))
    parser.add_argument("trials", type=int)
    parser.add_argument("--only", choices=ROWS, action="append")
    given = parser.parse_args()
    for name in given.only or ROWS:
        with empty_folder():
            Path("sorts.go").write_text(GO)
            subprocess.run(["go", "build", "sorts.go"], check=True)
            with machine(given.state):
                outcomes = [trial(ROWS[name]) for _ in range(given.trials)]
        with evidence.Ledger(given.ledger) as ledger:
            record(ledger, f"threads/{given.state}/{name}", outcomes, __file__)


if __name__ == "__main__":
    main()
