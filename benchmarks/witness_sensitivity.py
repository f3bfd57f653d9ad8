"""False alarms on correct products, and which flipped bits a witness catches.

    python -m benchmarks.witness_sensitivity LEDGER

It calls the check without a ledger, so only the outcomes are recorded. It needs the `test` extra.
"""

import sys
import tempfile
from itertools import product as combinations

import numpy as np

import evidence
from evidence.witness.calibration import product
from evidence_verify.ops.witness.tensors import nearest
from evidence_verify.ops.witness.transcript import Commitment
from tests.witness import products

SEEDS = 5
N = 1024


def ratios(a, b, c, g=1.0):
    subject = product(a, b, c, False, None)
    commitment = Commitment(subject.acquired, g)
    return commitment.ratios(commitment.observe(subject.tensors))


def outputs():
    """By label: operands, a correct output, and the calibration's factor."""
    with tempfile.TemporaryDirectory() as folder, evidence.Ledger(folder) as scratch:
        g = evidence.witness.calibrate(scratch, "c", shape=(N, N, N)).factor
    for name in products.TYPES:
        a, b, c = products.correct(0, "normal", (N, N, N), name, "blas")
        if name.startswith("fp8"):
            c = c.astype(a.dtype)
        yield name, a, b, c, 1.0
        if name == "fp32":
            yield "fp32, calibrated", a, b, c, g
            a, b = (nearest(x.astype(float), "tf32").bits for x in (a, b))
            yield "tf32 inputs", a, b, a @ b, 1.0


def main():
    rng = np.random.default_rng(0)
    with evidence.Ledger(sys.argv[1]) as ledger:
        code = [ledger.attach(__file__), ledger.attach(products.__file__)]

        def claim(name, op, samples):
            series = ledger.observe(f"witness/{name}", samples, unit="", attachments=code)
            return ledger.claim(f"witness/{name}/{op}", ledger.reduce(op, series))

        kinds = products.DISTRIBUTIONS, products.SHAPES, products.TYPES, products.KERNELS
        cases = enumerate(combinations(range(SEEDS), *kinds))
        worst = claim(
            "correct", "max", [ratios(*products.correct(i, *x[1:])).max() for i, x in cases]
        )
        print(f"{worst.samples} correct products: the worst is {worst.value:.2f} of its tolerance")

        # Rows are judged one by one, so a flip in each row is N trials in one check.
        for label, a, b, c, g in outputs():
            shares = []
            for bit in range(8 * c.itemsize):
                at = np.arange(N), rng.integers(N, size=N)
                shares.append(float((ratios(a, b, products.flipped(c, at, bit), g) > 1).mean()))
            series = ledger.observe(f"witness/flips/{label}", shares, unit="", attachments=code)
            for level in (50, 85, 99):
                count = sum(share >= level / 100 for share in shares)
                flags = [int(share >= level / 100) for share in shares]
                caught = ledger.observe(f"{series.name}/{level}", flags, unit="", attachments=code)
                ledger.claim(f"{series.name}/{level}/bits", ledger.reduce("sum", caught))
                print(f"{label}: {count} bits caught {level} % of the time;", end=" ")
            print({bit: round(100 * share) for bit, share in enumerate(shares) if share})


if __name__ == "__main__":
    main()
