"""Four ways to pass a wrong product through a simpler check, and what a witness says to each."""

import hashlib
import itertools

import numpy as np

import evidence
from evidence import witness

a, b = (witness.seeded(label, (64, 64)).numpy() for label in "ab")


def textbook(c, probes, tolerance=1e-2):
    return np.linalg.norm(a @ (b @ probes) - c @ probes) <= tolerance


def signs(seed):
    return np.random.default_rng(seed).choice([-1.0, 1.0], (64, 8))


def report(fooled, found):
    assert found.standing == "refused"
    print(f"  fooled: {fooled}\n  witness: {found}\n")


with evidence.Ledger("ledger") as ledger:
    print("1. An error in the null space of a probe that was committed to in advance")
    committed, c = signs(2024), a @ b
    c[5] += np.linalg.svd(committed)[0][:, -1]
    assert all(textbook(c.copy(), committed) for _ in range(4))
    report("four witnesses that agree bit for bit", witness.matmul(ledger, "null-space", a, b, c))

    print("2. +e and -e in one row, with e varied until probes of ±1 from the output's hash miss")
    for tries in itertools.count(1):
        c = a @ b
        c[5, :2] += np.array([1, -1]) * (1 + tries / 1000)
        if textbook(c, signs(int.from_bytes(hashlib.sha256(c).digest()))):
            break
    report(f"such probes, after {tries} tries", witness.matmul(ledger, "grinding", a, b, c))

    print("3. A sloppy kernel that calibrates its own tolerance")

    def sloppy(a, b):
        return (a @ b).astype(np.float16).astype(np.float32)

    floor = np.linalg.norm((sloppy(a, b) - a @ b) @ signs(0))
    assert textbook(sloppy(a, b), signs(1), tolerance=3 * floor)
    calibration = witness.calibrate(ledger, "sloppy", sloppy, shape=(64, 64, 64))
    assert calibration.standing == "refused"
    print(f"  calibration: {calibration}")
    report("a tolerance of three floors", witness.matmul(ledger, "inflated", a, b, sloppy(a, b)))

    print("4. An fp8 product, passed off as fp16")
    a16, b16 = (witness.seeded(label, (64, 64), dtype="fp16") for label in "ab")

    def in_fp8():
        """Four significant bits, as E4M3 has."""
        fractions, exponents = np.frexp([a, b])
        left, right = np.ldexp(np.rint(fractions * 16), exponents - 4)
        return (left @ right).astype(np.float16)

    assert witness.repeat(ledger, "fp8", in_fp8).kind == "S0"
    found = witness.matmul(ledger, "fp8", a16, b16, in_fp8(), keep=True)
    assert found.repaired
    report("running it eight times", found)
