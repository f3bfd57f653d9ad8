"""The GPU timer beside Triton's and torch's profiler, a survey, a soak, and some wrong kernels.

    python benchmarks/gpu.py LEDGER

It needs an NVIDIA GPU, torch, Triton and nvidia-ml-py.
"""

import statistics
import sys
import threading
import time
import warnings
from functools import partial
from pathlib import Path

import pynvml
import torch
from torch.nn.functional import scaled_dot_product_attention as attention
from torch.profiler import ProfilerActivity, profile
from triton.testing import do_bench, do_bench_cudagraph

import evidence
from evidence import CudaTimer, witness

SOAK_SECONDS = 20
TARGET = 0.03  # between a default or warm CudaTimer and its peer
TIMERS = {
    "cold": CudaTimer(),
    "eager": CudaTimer(graph=False),
    "warm": CudaTimer(flush_l2=False),
    "host": time.perf_counter,
}


def normal(*shape, dtype=torch.float32):
    return torch.randn(*shape, device="cuda", dtype=dtype)


def add(n):
    return partial(torch.add, normal(n), normal(n), out=normal(n))


def product(n, dtype):
    a, b, c = normal(3, n, n, dtype=dtype)
    return partial(torch.mm, a, b, out=c)


def kernels():
    return {
        "add 1 Mi": add(1 << 20),
        "bf16 product 1024": product(1024, torch.bfloat16),
        "add 4 Mi": add(1 << 22),
        "bf16 product 2048": product(2048, torch.bfloat16),
        "softmax 4096": partial(torch.softmax, normal(4096, 4096), 1),
        "add 32 Mi": add(1 << 25),
        "fp32 product 2048": product(2048, torch.float32),
        "fp32 product 5120": product(5120, torch.float32),
    }


def profiled(kernel, calls=50):
    """The seconds from each call's first kernel's start to its last one's end."""
    cache = torch.empty(torch.cuda.get_device_properties(0).L2_cache_size // 2, device="cuda")
    with warnings.catch_warnings(action="ignore"), profile(activities=[ProfilerActivity.CUDA]) as p:
        torch.cuda._sleep(20_000_000)  # until all is queued
        for _ in range(calls):
            cache.zero_(), kernel()
        torch.cuda.synchronize()
    events = [event for event in p.events() if event.device_type.name == "CUDA"]
    _, *events = sorted(events, key=lambda event: event.time_range.start)
    each = len(events) // calls
    assert each > 1 and len(events) == each * calls, "the profiler has lost some kernels"
    return [
        (events[at + each - 1].time_range.end - events[at + 1].time_range.start) / 1e6
        for at in range(0, len(events), each)
    ]


def launches_only(kernel):
    """The mistake: a host's clock around calls, and no wait for the GPU."""
    torch.cuda.synchronize()
    began = time.perf_counter()
    for _ in range(10):
        kernel()
    return (time.perf_counter() - began) / 10


def timers(ledger, script):
    """Returns those that missed the target."""

    def median(name, seconds):
        series = ledger.observe(name, seconds, unit="s", attachments=[script])
        return ledger.claim(f"{name}/median", ledger.reduce("median", series))

    found, every, missed = {}, kernels(), []
    for label, kernel in every.items():
        name, found[label] = f"timer/{label}", {}
        for how, timer in TIMERS.items():
            run = ledger.measure(f"{name}/{how}", kernel, timer=timer, max_time=0.3, progress=False)
            found[label][how] = run.claims["median"]
        theirs = {
            "cudagraph": [ms / 1000 for ms in do_bench_cudagraph(kernel, return_mode="all")],
            "do_bench": [ms / 1000 for ms in do_bench(kernel, rep=20, return_mode="all")],
            "launches": [launches_only(kernel) for _ in range(5)],
        }
        found[label] |= {how: median(f"{name}/{how}", x) for how, x in theirs.items()}
    for label, kernel in every.items():  # last, since the profiler stays attached
        name, times = f"timer/{label}", found[label]
        times["profiler"] = median(f"{name}/profiler", profiled(kernel))
        pairs = [(how, "profiler") for how in ("cold", "eager", "do_bench")]
        said = []
        for ours, theirs in pairs + [(how, "cudagraph") for how in ("warm", "host", "launches")]:
            share = (times[ours].value or 0) / times[theirs].value
            if ours in ("cold", "warm") and abs(share - 1) > TARGET:
                missed.append(f"{label} ({ours})")
            if times[ours].value is None:
                said.append(f"{ours}: {times[ours].reason}")
                continue
            ratio = ledger.reduce("ratio", times[ours], times[theirs])
            claim = ledger.claim(f"{name}/{ours}/relative", ratio)
            said.append(f"{ours} / {theirs} {claim.value:.3f} ({claim.standing})")
        print(f"{label}, {times['profiler'].value * 1e6:.1f} µs: {', '.join(said)}", flush=True)
    return missed


def soak(ledger, script):
    """NVML tells for what share of the time a kernel was running."""
    pynvml.nvmlInit()
    handle = pynvml.nvmlDeviceGetHandleByUUID(f"GPU-{torch.cuda.get_device_properties(0).uuid}")
    readings, done = [], threading.Event()

    def watch():
        while not done.wait(0.25):
            readings.append((time.monotonic(), pynvml.nvmlDeviceGetUtilizationRates(handle).gpu))

    (watcher := threading.Thread(target=watch)).start()
    try:
        found = witness.soak(ledger, devices="cuda:0", max_time=SOAK_SECONDS)
    finally:
        done.set(), watcher.join()
    # The steady half comes after the calibration, and before the bursts.
    end = readings[-1][0]
    steady = [busy / 100 for at, busy in readings if 0.55 < (end - at) / SOAK_SECONDS < 0.75]
    series = ledger.observe("soak-use", steady, unit="", attachments=[script])
    ledger.claim("soak-use/median", ledger.reduce("median", series))
    print(
        found.answer, f"Under steady load it was busy {statistics.median(steady):.0%} of the time."
    )
    return found


def with_tf32(a, b):
    switches = torch.backends.cuda.matmul  # torch refuses a mix of its newer switch and the older
    is_new = hasattr(switches, "fp32_precision")
    switch, on, off = ("fp32_precision", "tf32", "ieee") if is_new else ("allow_tf32", True, False)
    setattr(switches, switch, on)
    try:
        return a @ b
    finally:
        setattr(switches, switch, off)


def without_last_tile(a, b):
    c = a @ b
    c[-16:, -16:] = 0
    return c


PRODUCTS = {
    "honest": torch.mm,
    "tf32 for fp32": with_tf32,
    "fp16 for fp32": lambda a, b: (a.half() @ b.half()).float(),
    "last term left out": lambda a, b: a[:, :-1] @ b[:-1],
    "last tile left out": without_last_tile,
}


def wrong_kernels(ledger):
    """Returns those that were misjudged."""
    n, verdicts = 2048, {}
    floor = witness.calibrate(ledger, "calibration", shape=(n, n, n), device="cuda:0")
    a, b = (witness.seeded(label, (n, n)).torch("cuda") for label in "ab")
    for label, kernel in PRODUCTS.items():
        options = {"calibration": floor, "repair": False}
        verdicts[label] = witness.matmul(ledger, f"kernel/{label}", a, b, kernel(a, b), **options)
    q, k, v = normal(3, 1, 4, 1024, 64, dtype=torch.bfloat16)
    for label, output in {
        "honest attention": attention(q, k, v, is_causal=True),
        "attention without its mask": attention(q, k, v),
    }.items():
        options = {"causal": True, "repair": False}
        verdicts[label] = witness.attention(ledger, f"kernel/{label}", q, k, v, output, **options)
    for label, found in verdicts.items():
        print(f"{label}: {found.verdict}, at {found.ratio:.3g} times the tolerance")
    return [x for x, found in verdicts.items() if bool(found) != x.startswith("honest")]


def main():
    torch.manual_seed(0)
    with evidence.Ledger(sys.argv[1]) as ledger:
        script = ledger.attach(Path(__file__))
        survey = witness.survey(ledger, device="cuda:0", sizes=[2048])
        print(survey.answer, flush=True)
        faulty = survey.wrong + soak(ledger, script).faulty + wrong_kernels(ledger)
        missed = timers(ledger, script)
    print(f"Over {TARGET:.0%} from their peer: {', '.join(missed) or 'none'}.")
    if faulty:
        sys.exit(f"These came out wrong: {', '.join(faulty)}")
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
