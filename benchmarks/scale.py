"""How an audit and an append grow with the archive.

    python -m benchmarks.scale LEDGER

It needs Linux, and 3 GB in the temporary folder. Growth is the time for each node or seal in the
large archive, over that in one a tenth of its size.
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import evidence
from benchmarks.speed import audit_ours, samples, seconds, write_ours
from tests.forger import Forger, claim, reduction, series

PEAK = """
import evidence, sys
assert evidence.verify(sys.argv[1]).ok
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def nodes(folder, count):
    write_ours(folder, samples(count // 5, 20))


def seals(folder, count):
    """Two branches, each with a new claim, and their merge; again and again."""
    forger, head = Forger().seal(0), 0
    while head < count:
        for i in (head + 1, head + 2):
            made = {
                f"s{i}": series("s", [i]),
                f"m{i}": reduction("median", float(i), f"s{i}"),
                f"c{i}": claim(f"name {i % 1000}", float(i), 1, f"m{i}"),
            }
            forger.seal(i, head, **made)
        forger.seal(head := head + 3, head - 2, head - 1)
    forger.write(folder)


def append(folder):
    with evidence.Ledger(folder) as ledger:
        ledger.record("one more", [1, 2, 3], unit="s")


def growth(folder):
    for name, write, count in (("nodes", nodes, 1_000_000), ("seals", seals, 100_000)):
        small, large = folder / f"{name}-small", folder / name
        write(small, count // 10), write(large, count)
        before, big, after = (seconds(audit_ours, one) for one in (small, large, small))
        yield name, [big / statistics.mean([before, after]) / 10], ""
        pairs = [[seconds(append, one) for one in (large, folder / "new")] for _ in range(21)]
        yield f"{name}/append", [big / little for big, little in pairs], ""


def memory(folder):
    """Half of it is in series of a million samples, in blobs, and half in seals."""
    rng = np.random.default_rng(0)
    with evidence.Ledger(folder := folder / "large") as ledger:
        for i, length in enumerate([1_000_000] * 125 + [125_000] * 1000):
            ledger.record(f"s{i}", rng.lognormal(size=length), unit="s")
    yield "archive", [sum(file.stat().st_size for file in folder.glob("[sb]*/*/*"))], "B"
    yield "memory", [int(subprocess.check_output([sys.executable, "-c", PEAK, folder]))], "KiB"


def main():
    with tempfile.TemporaryDirectory() as folder, evidence.Ledger(sys.argv[1]) as ledger:
        code = [ledger.attach(__file__)]
        for what, values, unit in [*memory(Path(folder)), *growth(Path(folder))]:
            found = ledger.observe(f"scale/{what}", values, unit=unit, attachments=code)
            middle = ledger.claim(f"scale/{what}/median", ledger.reduce("median", found))
            print(f"{what}: {middle.value:.4g} {unit}")


if __name__ == "__main__":
    main()
