"""What witnessing an fp32 product costs, beside the product itself.

    python benchmarks/witness_cost.py LEDGER

Product and witness alternate. The witness is the whole public call: hashing, check and journal.
"""

import sys
import tempfile
import time
import tracemalloc

import numpy as np

import evidence

SIZES = (1024, 2048, 4096)
ROUNDS = 9


def timed(function, *arguments):
    """Its wall and CPU seconds, and its result."""
    start = np.array([time.perf_counter(), time.process_time()])
    result = function(*arguments)
    return [time.perf_counter(), time.process_time()] - start, result


def trials(scratch, n):
    a, b = (evidence.witness.seeded(label, (n, n)).numpy() for label in "ab")
    products, witnesses = [], []
    for _ in range(ROUNDS):
        seconds, c = timed(np.matmul, a, b)
        products.append(seconds)
        seconds, witness = timed(evidence.witness.matmul, scratch, "trial", a, b, c)
        witnesses.append(seconds)
        assert witness
    tracemalloc.start()
    evidence.witness.matmul(scratch, "trial", a, b, c)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return np.transpose(products), np.transpose(witnesses), peak / (a.nbytes + b.nbytes)


def main():
    print("| n | witness over product | witness over that of n/2 | extra memory over a and b |")
    print("| --- | --- | --- | --- |")
    with (
        tempfile.TemporaryDirectory() as folder,
        evidence.Ledger(folder) as scratch,
        evidence.Ledger(sys.argv[1]) as ledger,
    ):
        code, earlier = [ledger.attach(__file__)], None

        def median(name, samples, unit):
            series = ledger.observe(f"witness/{name}", samples, unit=unit, attachments=code)
            return ledger.reduce("median", series)

        for n in SIZES:
            (products, products_cpu), (witnesses, witnesses_cpu), memory = trials(scratch, n)
            product, ours = (
                median(f"{n}/product", products, "s"),
                median(f"{n}/time", witnesses, "s"),
            )
            cost = ledger.claim(f"witness/{n}/cost", ledger.reduce("ratio", ours, product)).value
            cpu = (
                median(f"{n}/cpu", witnesses_cpu, "s"),
                median(f"{n}/product-cpu", products_cpu, "s"),
            )
            work = ledger.claim(f"witness/{n}/cpu-cost", ledger.reduce("ratio", *cpu)).value
            ledger.claim(f"witness/{n}/memory", median(f"{n}/memory", [memory], ""))
            growth = earlier and ledger.claim(
                f"witness/{n}/growth", ledger.reduce("ratio", ours, earlier)
            )
            print(
                f"| {n} | {cost:.0%} ({work:.0%} in CPU time) "
                f"| {f'{growth.value:.1f}×' if growth else ''} | {memory:.1%} |"
            )
            earlier = ours


if __name__ == "__main__":
    main()
