"""Whether a history shows the code or the runner, paired and unpaired.

    python benchmarks/paired_history.py history LEDGER HPACK FOLDER
    python benchmarks/paired_history.py cost LEDGER FOLDER TRIALS
    python benchmarks/paired_history.py size LEDGER

HPACK is a clone of github.com/python-hyper/hpack. FOLDER gets a project with its code, four ASV
benchmarks and 40 commits. Twenty of these give one benchmark 5 % more or less to do. If the folder
is there already, its histories are only judged.

Each commit has a job of its own, on a fast or a slow runner as a coin falls. On a slow one, Python
has a trace function that does nothing, which slows the interpreter itself. The job adds a paired
point of 10 short rounds, and then an unpaired one: the median of 0.1 s of calls in one process.

`cost` times a push and a gate of that project's last commit, both with their defaults. `size`
weighs a push of 250 benchmarks, from a harness that prints random times.
"""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from busy_gate import empty_folder, record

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
HARNESS = """\
import random
for i in range(250):
    print(f"BenchmarkParseDocument/nested_tables/size={i} 1000 {random.gauss(900, 9):.2f} ns/op")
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
    """A point is close if it is within 3 % of the median of its unchanged stretch.

    A change is false if no step is in its range. A step is found at once if the history that ends
    with its commit has it.
    """
    close, found, false = [], [], 0
    for trend in evidence.trend(ledger=kind):
        name = trend.name.removeprefix("codec.time_")
        stretches = {}
        for point in trend.points:
            stretches.setdefault(work[point.commit][name], []).append(point.value)
        for values in stretches.values():
            close += [abs(value / statistics.median(values) - 1) <= CLOSE for value in values]
        for one in steps[name]:
            (then,) = evidence.trend(trend.name, ledger=kind, rev=one)
            found.append({"exact": has_step(trend, one), "at once": has_step(then, one)})
        before = dict(zip([*work][1:], work, strict=False))
        for change in (*trend.changes, *trend.drifts):
            false += work[before.get(change.first, change.first)][name] == work[change.last][name]
    return close, found, false


def has_step(trend, commit):
    return any(change.commit == commit for change in trend.changes)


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


def history(target, hpack, folder):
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
        for kind, (close, found, false) in outcomes.items():
            name = f"paired history/{kind}"
            record(ledger, f"{name}/points", [{"close": one} for one in close], __file__)
            record(ledger, f"{name}/steps", found, __file__)
            record(ledger, f"{name}/changes", [{"false": false}], __file__)


def seconds_of(*words):
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "evidence", *words], check=True)
    return time.perf_counter() - began


def push_over_gate(folder):
    os.chdir(folder)
    os.environ["RUNNER"] = "fast"
    with tempfile.TemporaryDirectory() as scratch:
        suite = "--asv", "--ledger", scratch
        seconds_of("run", *suite, "--commits", "HEAD~", "--runs", "2")
        push = seconds_of("run", *suite)
        gate = "--rev", "HEAD~", "--rev", "HEAD", "--fail-if-slower", "5%"
        return push / seconds_of("compare", *suite, *gate)


def kilobytes_of_a_push():
    with empty_folder():
        git("init", "-q")
        Path("bench.py").write_text(HARNESS)
        git("add", "bench.py")
        sizes = []
        for _ in range(2):
            git("commit", "-qm", "a change", "--allow-empty")
            with evidence.Ledger("ledger") as ledger:
                ledger.time_suite(suite=f"{sys.executable} -S bench.py", runs=10)
            files = (one for one in Path("ledger").rglob("*") if ".work" not in one.parts)
            sizes.append(sum(one.stat().st_size for one in files if one.is_file()))
        return (sizes[1] - sizes[0]) / 1000


def cost(target, folder, trials):
    ratios = [{"over a gate": push_over_gate(folder)} for _ in range(trials)]
    with evidence.Ledger(target) as ledger:
        record(ledger, "paired history/push", ratios, __file__)


def size(target):
    kilobytes = kilobytes_of_a_push()
    with evidence.Ledger(target) as ledger:
        record(ledger, "paired history/250 benchmarks", [{"kB": kilobytes}], __file__)


def main():
    match sys.argv[1:]:
        case ["history", *paths]:
            history(*(Path(one).absolute() for one in paths))
        case ["cost", target, folder, trials]:
            cost(Path(target).absolute(), Path(folder).absolute(), int(trials))
        case ["size", target]:
            size(Path(target).absolute())
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
