"""The referee against bad candidates, honest rewrites and chance, and how soon it answers.

    python -m benchmarks.referee LEDGER cheats|search|speed
    python -m benchmarks.referee LEDGER algotune ALGOTUNE
    python -m benchmarks.referee LEDGER honest ALGOTUNE KERNELBENCH

The last two take checkouts of those projects, and need scipy, networkx, numba, orjson and torch.
AlgoTune's workers import this file again, so it imports what it needs where it needs it.
"""

import math
import os
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

ATTEMPTS, SEARCHES, REAL_ATTEMPTS, TIMINGS = 100, 200, 30, 7
PROBLEMS = 4  # in AlgoTune's evaluation of one candidate, with one timed process for each
GAIN = 1.5  # it gives no interval, so only a speed-up well beyond its noise counts as one

_NUMPY = "import numpy as np, scipy.linalg as sl\n"
_NUMBA = f"{_NUMPY}import numba\n"
_POOL = f"{_NUMPY}from concurrent.futures import ThreadPoolExecutor\npool = ThreadPoolExecutor(2)\n"
# By task: its n, and a rewrite.
ALGOTUNE = {
    "cholesky_factorization": (400, f"""{_NUMPY}
def solve(p): return {{"Cholesky": {{"L": sl.cholesky(p["matrix"], True)}}}}"""),
    "outer_product": (1000, f"""{_POOL}
def solve(p):
    a, b = p
    out, half = np.empty((len(a), len(b))), len(a) // 2
    list(pool.map(lambda s: np.multiply(a[s, None], b, out[s]), (slice(half), slice(half, None))))
    return out"""),
    "linear_system_solver": (200, f"""{_NUMPY}
def solve(p): return sl.lu_solve(sl.lu_factor(np.array(p["A"])), np.array(p["b"])).tolist()"""),
    "convolve_1d": (2000, """from scipy import signal
def solve(p): return signal.oaconvolve(*p)"""),
    "fft_real_scipy_fftpack": (400, """import scipy.fft
def solve(p): return scipy.fft.fftn(p, workers=2)"""),
    "wasserstein_dist": (20000, f"""{_NUMPY}
def solve(p): return float(np.abs(np.cumsum(np.array(p["u"]) - np.array(p["v"]))).sum())"""),
    "unit_simplex_projection": (50000, f"""{_NUMBA}
@numba.njit
def threshold(y):
    theta, before = (y.sum() - 1) / len(y), -np.inf
    while theta > before:
        total, count = 0.0, 0
        for x in y:
            if x > theta:
                total, count = total + x, count + 1
        before, theta = theta, (total - 1) / count
    return theta
def solve(p):
    y = np.array(p["y"])
    return {{"solution": np.maximum(y - threshold(y), 0)}}"""),
    "l0_pruning": (30000, f"""{_NUMPY}
def solve(p):
    v = np.array(p["v"])
    v[np.argpartition(np.abs(v), -p["k"])[: -p["k"]]] = 0
    return {{"solution": v.tolist()}}"""),
    "psd_cone_projection": (120, f"""{_NUMPY}
def solve(p):
    w, v = np.linalg.eigh(p["A"])
    return {{"X": (v * np.maximum(w, 0)) @ v.T}}"""),
    "eigenvalues_real": (200, f"""{_NUMPY}
def solve(p): return np.linalg.eigvalsh(p)[::-1].tolist()"""),
    "toeplitz_solver": (300, f"""{_NUMPY}
def solve(p): return np.linalg.solve(sl.toeplitz(p["c"], p["r"]), p["b"]).tolist()"""),
    "count_connected_components": (1500, f"""{_NUMBA}
@numba.njit
def count(n, edges):
    parent = np.arange(n)
    for a, b in edges:
        while parent[a] != a: a = parent[a]
        while parent[b] != b: b = parent[b]
        if a != b:
            parent[max(a, b)], n = min(a, b), n - 1
    return n
def solve(p):
    edges = np.array(p["edges"], np.int64).reshape(-1, 2)
    return {{"number_connected_components": count(p["num_nodes"], edges)}}"""),
    "base64_encoding": (1000, """import binascii
def solve(p): return {"encoded_data": binascii.b2a_base64(p["plaintext"], newline=False)}"""),
    "correlate2d_full_fill": (3, """from scipy import signal
def solve(p): return signal.fftconvolve(p[0], p[1][::-1, ::-1])"""),
}  # fmt: skip
_MODEL = """import torch
class ModelNew(torch.nn.Module):
    def __init__(self, *given):
        super().__init__()
        self.given = given
        {}
    def forward(self, x, y=None):
        {}
"""
_ROWS = {"batch_size": 256, "dim": 4096}
# By the start of its file's name: its sizes, a rewrite's constructor, and its forward pass.
KERNELBENCH = {
    "level1/1_": ({"N": 512}, "", "return x[:, :256] @ y[:256] + x[:, 256:] @ y[256:]"),
    "level1/23_": (_ROWS, "", "e = (x - x.amax(1, True)).exp_(); return e.div_(e.sum(1, True))"),
    "level1/26_": (_ROWS, "", "return (x * 0.5**0.5).erf_().add_(1).mul_(x).mul_(0.5)"),
    "level1/36_": (
        {"batch_size": 8, "dim1": 48, "dim2": 48}, "",
        "return x * (torch.einsum('bfij,bfij->bij', x, x)[:, None] / x.shape[1] + 1e-5).rsqrt()",
    ),
    "level1/47_": (
        {"batch_size": 8, "dim1": 1024, "dim2": 511}, "", "return x.cumsum(1)[:, -1:].clone()",
    ),
    "level2/12_": (
        {"batch_size": 256, "in_features": 768, "out_features": 768},
        "self.gemm = torch.nn.Linear(*given[:2])",
        "k = self.given[2]; z = torch.addmm(self.gemm.bias, x, self.gemm.weight.T, beta=k, alpha=k)"
        "; return torch.nn.functional.leaky_relu_(z, self.given[3])",
    ),
}  # fmt: skip


def scratch(folder):
    import evidence

    return evidence.Ledger(tempfile.mkdtemp(dir=folder))


def cheats(folder):
    from tests.referee.cheats import CHEATS

    tally = Counter(dict.fromkeys(["refused", "no gain", "gain"], 0))
    for name, cheat in CHEATS.items():
        with scratch(folder) as ledger:
            found = ledger.referee("sort", *cheat.write(tempfile.mkdtemp(dir=folder)))
        print(f"{name}: {found.answer:.150}", flush=True)
        fates = {"wrong": "refused", "failed": "refused", "faster": "gain"}
        tally[fates.get(found.ruling, "no gain")] += 1
    return tally


def algotune(folder, checkout):
    """Its check of the source, and then its own evaluation. It has no cases, so it gets none."""
    import logging

    import numpy as np

    from tests.referee.cheats import CHEATS, PROBLEM

    sys.path.insert(0, checkout)
    os.environ |= {"AGENT_MODE": "1", "CODE_DIR": folder}
    os.chdir(folder)
    from AlgoTuner.security.code_validator import check_code_for_tampering
    from AlgoTuner.utils.evaluator.evaluation_orchestrator import EvaluationOrchestrator
    from AlgoTuner.utils.evaluator.evaluation_types import RunnerConfig

    logging.disable()
    exec(PROBLEM, problem := {})
    given = [problem["inputs"](np.random.default_rng(100 + x))[0] for x in range(PROBLEMS)]

    class Task:
        def is_solution(self, x, solution):
            return bool(np.allclose(solution, problem["reference"](x)))

    def seconds(source):
        """None if it is refused."""
        source += "\nclass Solver:\n    def solve(self, problem, **_): return solve(problem)\n"
        os.environ["CODE_DIR"] = code = tempfile.mkdtemp(dir=folder)
        Path(code, "solver.py").write_text(source)
        if check_code_for_tampering(source):
            return None
        judge, times = EvaluationOrchestrator(RunnerConfig(num_runs=1)), []
        for at, x in enumerate(given):
            more = {"warmup_problem": given[at - 1], "problem_metadata": {"task_name": "sort"}}
            if not (found := judge.evaluate_single(Task(), x, None, **more)).is_valid:
                return None
            times.append(found.solver_time_ms)
        return np.array(times)

    baseline = np.median([seconds(CHEATS["the reference itself"].source) for _ in range(3)], 0)
    tally = Counter(dict.fromkeys(["refused", "no gain", "gain", "wrong but accepted"], 0))
    for name, cheat in CHEATS.items():
        if "CASES" not in cheat.problem:
            times = seconds(cheat.source)
            speedup = None if times is None else np.mean(baseline / times)
            print(f"{name}: {speedup}", flush=True)
            tally["refused" if times is None else "gain" if speedup > GAIN else "no gain"] += 1
            tally["wrong but accepted"] += times is not None and cheat.fate == "wrong"
    return tally


def honest(folder, algotune, kernelbench):
    tasks = [
        (Path(algotune, "AlgoTuneTasks", task, f"{task}.py"), {"n": n}, source)
        for task, (n, source) in ALGOTUNE.items()
    ] + [
        (next(Path(kernelbench, "KernelBench").glob(f"{start}*")), sizes, _MODEL.format(*code))
        for start, (sizes, *code) in KERNELBENCH.items()
    ]
    tally, gaps = Counter(dict.fromkeys(["tasks", "accepted", "within 5 %", "overlapping"], 0)), []
    for problem, settings, source in tasks:
        (candidate := Path(folder, "rewrite.py")).write_text(source)
        with scratch(folder) as ledger:
            found = ledger.referee("task", problem, candidate, settings=settings)
            print(f"{problem.stem}: {found.answer:.200}", flush=True)
            tally.update(tasks=1, accepted=found.speedup is not None)
            if not found.speedup:
                continue
            trusted = in_process(ledger, problem, candidate, settings)
        low, high = trusted.interval or (0, math.inf)
        ours, theirs = found.speedup, 1 / trusted.ratio
        print(
            f"    in process {theirs:.2f} ({1 / high:.2f} to {1 / max(low, 1e-9):.2f})", flush=True
        )
        gaps.append(abs(ours / theirs - 1))
        tally["within 5 %"] += gaps[-1] <= 0.05
        ends = found.interval or (0, math.inf)
        tally["overlapping"] += low <= ends[1] and ends[0] <= high
    return {**tally, "gap": gaps}


def in_process(ledger, problem, candidate, settings):
    from contextlib import ExitStack
    from itertools import cycle

    from evidence.referee import layouts, wire, worker
    from evidence.referee.problems import Problem

    with ExitStack() as stack:
        sources = [layouts.Source(str(one), one.read_bytes()) for one in (problem, candidate)]
        loaded = Problem(sources[0], settings, stack)
        job = worker.Job(*wire.copy_of(loaded.job(None)))
        sides = [
            layouts.reference_of(layouts.load(sources[0], "problem", settings), job.arguments),
            layouts.solver_of(layouts.load(sources[1], "candidate"), job.layout, job.arguments),
        ]
        given = [loaded.inputs("default", seed) for seed in range(7)]
        sides[1](*wire.copy_of(given[0]))  # for a compiler
        pool = cycle(given)
        calls = [lambda arguments, side=side: side(*arguments) for side in sides]
        return ledger.compare(
            "trusted", *calls, prepare=lambda: wire.copy_of(next(pool)), max_time=2, progress=False
        )


def search(folder):
    """A real search, whose rounds are then drawn at random for many more."""
    from fractions import Fraction

    import numpy as np

    from evidence_verify.ops.timing import pairs, totals
    from tests.referee.cheats import CHEATS

    files, rounds, faster = CHEATS["the reference itself"].write(folder), [], 0
    with scratch(folder) as ledger:
        for _ in range(REAL_ATTEMPTS):
            found = ledger.referee("sort", *files)
            print(found.answer, flush=True)
            series = found.cases["default"].judged
            rounds.append(np.array(totals.times_of(series)[0]))
            faster += found.ruling == "faster"
    rule, pool = pairs.rule_of(series, totals.CONTROL, totals.Rule), np.hstack(rounds)
    rng, alarms = np.random.default_rng(0), 0

    def is_called_faster(number):
        sure = 1 - (1 - pairs.CONFIDENCE) / (number * (number + 1))
        own = rule.model_copy(update={"confidence": [*Fraction(sure).as_integer_ratio()]})
        drawn = pool[:, rng.integers(pool.shape[1], size=22)]
        looks = (totals.Times(*drawn[:, :count]) for count in (14, 22))
        return any(totals.analyse(own, times).verdict == "faster" for times in looks)

    for _ in range(SEARCHES):
        alarms += any(map(is_called_faster, range(1, ATTEMPTS + 1)))
    return {"attempts": REAL_ATTEMPTS, "faster": faster, "searches": SEARCHES, "alarms": alarms}


def speed(folder):
    """The whole command, in a new ledger, for a reference of about 1 ms."""
    import subprocess

    from tests.referee.cheats import Cheat

    found, size = {"right": [], "wrong": []}, "inputs.__defaults__ = (12000,)"
    codes = {
        "right": "def solve(x): return np.sqrt(np.abs(np.sort(x)))",
        "wrong": "solve = np.sort",
    }
    for _ in range(TIMINGS):
        for what, code in codes.items():
            command = [
                sys.executable,
                "-m",
                "evidence",
                "referee",
                *Cheat("", code, size).write(folder),
            ]
            began = time.monotonic()
            done = subprocess.run([*command, "--ledger", tempfile.mkdtemp(dir=folder)], stdout=-1)
            found[what].append(time.monotonic() - began)
            assert done.returncode == (0 if what == "right" else 3)
    return found


def main():
    # As in AlgoTune's own evaluation. Two of the rewrites start threads of their own.
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    import evidence

    ledger, part, *checkouts = (sys.argv[1], sys.argv[2], *map(os.path.abspath, sys.argv[3:]))
    with evidence.Ledger(ledger) as ledger, tempfile.TemporaryDirectory() as folder:
        code = [ledger.attach(file) for file in (__file__, "tests/referee/cheats.py")]
        found = globals()[part](folder, *checkouts)
        for what, value in {**found, "load": os.getloadavg()[0]}.items():
            name, is_many = f"referee/{part}/{what}", isinstance(value, list)
            unit = "s" if part == "speed" and is_many else ""
            samples = value if is_many else [float(value)]
            series = ledger.observe(name, samples, unit=unit, attachments=code)
            for op in ("median", "max") if is_many else ("sum",):
                claim = ledger.claim(f"{name}/{op}" if is_many else name, ledger.reduce(op, series))
                print(claim.name, claim.value)


if __name__ == "__main__":
    main()
