"""Whether a history shows the code or the runner, paired and unpaired.

    python benchmarks/paired_history.py LEDGER HPACK FOLDER

HPACK is a clone of github.com/python-hyper/hpack. FOLDER gets a project with its code, four ASV
benchmarks and 40 commits. Twenty of these give one benchmark 5 % more or less to do. If the folder
is there already, its histories are only judged.

Each commit has a job of its own, on a fast or a slow runner as a coin falls. On a slow one, Python
has a trace function that does nothing, which slows the interpreter itself. The job adds a paired
point of 10 short rounds, and then an unpaired one: the median of 0.1 s of calls in one process.
"""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from busy_gate import record

import evidence

COMMITS, STEPS, CLOSE = 40, 20, 0.03
NAMES = ("decode", "encode", "huffman_decode", "huffman_encode")
SUITE = """\
import os
import sys

import hpack
from hpack.huffman import HuffmanEncoder
from hpack.huffman_constants import REQUEST_CODES, REQUEST_CODES_LENGTH
from hpack.huffman_table import decode_huffman
from hpack.repeats import REPEATS

HEADERS = [(b":path", b"/a.html"), (b"x-id", b"1234")]
CODER = HuffmanEncoder(REQUEST_CODES, REQUEST_CODES_LENGTH)
TEXT = b"max-age=31536000; includeSubDomains"
BLOCK, CODED = hpack.Encoder().encode(HEADERS), CODER.encode(TEXT)


def repeat(name, call):
    if os.environ["RUNNER"] == "slow":
        sys.settrace(lambda *_: None)
    for _ in range(REPEATS[name]):
        call()
    sys.settrace(None)


def time_decode():
    repeat("decode", lambda: hpack.Decoder().decode(BLOCK))


def time_encode():
    repeat("encode", lambda: hpack.Encoder().encode(HEADERS))


def time_huffman_decode():
    repeat("huffman_decode", lambda: decode_huffman(CODED))


def time_huffman_encode():
    repeat("huffman_encode", lambda: CODER.encode(TEXT))
"""
UNPAIRED = """\
import json, sys, time
from benchmarks import codec
found = {}
for name in sys.argv[1:]:
    found[name], call = [], getattr(codec, f"time_{name}")
    while sum(found[name]) < 0.1:
        start = time.perf_counter()
        call()
        found[name].append(time.perf_counter() - start)
print(json.dumps(found))
"""


def git(*words):
    who = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
    return subprocess.check_output(["git", *who, *words], text=True).strip()


def start(hpack, folder):
    shutil.copytree(hpack / "src/hpack", folder / "hpack")
    os.chdir(folder)
    Path("benchmarks").mkdir()
    Path("benchmarks/__init__.py").touch()
    Path("benchmarks/codec.py").write_text(SUITE)
    Path("asv.conf.json").write_text('{"project": "hpack"}')
    Path(".gitignore").write_text("__pycache__\n/paired\n/unpaired\n")
    git("init", "-q", "-b", "main")


def commit(number, repeats, name):
    title = f"Edit a comment ({number})"
    if name:
        repeats[name] = 41 - repeats[name]
        title = f"Give {name} {'more' if repeats[name] == 21 else 'less'} to do"
    Path("hpack/repeats.py").write_text(f"REPEATS = {repeats}  # {number}\n")
    git("add", "-A")
    git("commit", "-qm", title)
    return git("rev-parse", "HEAD")


def job():
    """Returns the seconds of its paired point."""
    began = time.perf_counter()
    with evidence.Ledger("paired") as ledger:
        points = ledger.time_suite(asv="", runs=10, min_time=0.05)
    seconds = time.perf_counter() - began
    print(f"{seconds:.0f} s, {os.environ['RUNNER']}: {points}", flush=True)
    times = json.loads(subprocess.check_output([sys.executable, "-c", UNPAIRED, *NAMES]))
    with evidence.Ledger("unpaired") as ledger:
        for name, samples in times.items():
            ledger.record(f"codec.time_{name}", samples, unit="s")
    return seconds


def judged(kind, work, steps):
    """A point is close if it is within 3 % of the median of its unchanged stretch."""
    close, exact, false = [], [], 0
    for trend in evidence.trend(ledger=kind):
        name = trend.name.removeprefix("codec.time_")
        stretches = {}
        for point in trend.points:
            stretches.setdefault(work[point.commit][name], []).append(point.value)
        for values in stretches.values():
            close += [abs(value / statistics.median(values) - 1) <= CLOSE for value in values]
        found = {change.commit for change in (*trend.changes, *trend.drifts)}
        exact += [one in found for one in steps[name]]
        false += len(found - set(steps[name]))
    return close, exact, false


def measure():
    dice, repeats = random.Random(0), dict.fromkeys(NAMES, 20)
    # Each benchmark's steps are at least four commits apart, so that an unpaired one can show too.
    numbers = sorted(dice.sample(range(4, COMMITS - 2), STEPS))
    changed = {number: NAMES[i % len(NAMES)] for i, number in enumerate(numbers)}
    steps, work, seconds, runners = {name: [] for name in NAMES}, {}, [], {}
    for number in range(COMMITS):
        made = commit(number, repeats, name := changed.get(number))
        if name:
            steps[name].append(made)
        work[made] = {name: len(steps[name]) for name in NAMES}
        os.environ["RUNNER"] = runners[made] = dice.choice(["fast", "slow"])
        seconds.append(job())
    Path("jobs.json").write_text(json.dumps([steps, work, seconds, runners]))


def main():
    target, hpack, folder = (Path(one).absolute() for one in sys.argv[1:])
    if not folder.exists():
        start(hpack, folder)
        measure()
    os.chdir(folder)
    steps, work, seconds, runners = json.loads(Path("jobs.json").read_text())
    swings = []
    for trend in evidence.trend(ledger="unpaired"):
        fast, slow = (
            statistics.median(p.value for p in trend.points if runners[p.commit] == runner)
            for runner in ("fast", "slow")
        )
        swings.append({"swing": slow / fast})
    outcomes = {kind: judged(kind, work, steps) for kind in ("paired", "unpaired")}
    with evidence.Ledger(target) as ledger:
        record(ledger, "paired history/runner", swings, __file__)
        record(ledger, "paired history/job", [{"time": one} for one in seconds], __file__)
        for kind, (close, exact, false) in outcomes.items():
            name = f"paired history/{kind}"
            record(ledger, f"{name}/points", [{"close": one} for one in close], __file__)
            record(ledger, f"{name}/steps", [{"exact": one} for one in exact], __file__)
            record(ledger, f"{name}/changes", [{"false": false}], __file__)


if __name__ == "__main__":
    main()
