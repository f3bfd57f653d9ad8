"""Times here are those of kernels that count cycles, held against each other."""

import subprocess
import sys
import textwrap
import time

import pytest

import evidence
from evidence import CudaTimer, InputError

CYCLES = 100_000
TIMERS = {
    "cold": CudaTimer(),
    "warm": CudaTimer(flush_l2=False),
    "eager": CudaTimer(graph=False),
    "host": time.perf_counter,
}


@pytest.fixture
def median(ledger):
    def of(function, timer=TIMERS["cold"], **options):
        options = {"max_time": 0.2, "max_load": 1, **options}
        return ledger.measure("x", function, timer=timer, **options).claims["median"].value

    return of


@pytest.fixture
def expected(spin, median):
    return median(lambda: spin(100 * CYCLES)) / 100


@pytest.mark.parametrize("timer", TIMERS)
def test_a_kernel_is_timed_and_not_its_launch(spin, median, expected, timer):
    assert median(lambda: spin(CYCLES), TIMERS[timer]) == pytest.approx(expected, rel=0.1)


def test_python_between_the_kernels_is_not_the_gpus_time(spin, median, expected):
    def slow():
        spin(CYCLES // 2), time.sleep(0.001), spin(CYCLES // 2)

    assert median(slow, TIMERS["eager"]) == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("cycles", [CYCLES // 10, CYCLES])
def test_work_on_another_stream_is_timed_or_refused(torch, spin, median, expected, cycles):
    other = torch.cuda.Stream()

    def escapes():
        spin(1)
        with torch.cuda.stream(other):
            spin(cycles)

    with pytest.raises(InputError, match="times every stream"):
        median(escapes)
    assert median(escapes, TIMERS["eager"]) == pytest.approx(expected * cycles / CYCLES, abs=4e-6)


def test_a_stream_that_is_forked_and_joined_is_captured(torch, spin, median, expected):
    other = torch.cuda.Stream()

    def forks():
        other.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(other):
            spin(CYCLES)
        torch.cuda.current_stream().wait_stream(other)

    assert median(forks) == pytest.approx(expected, rel=0.1)


def test_a_failed_capture_leaves_torch_usable(torch, ledger):
    def waits():
        return torch.rand(8, device="cuda").sum().item()

    with pytest.raises(InputError, match=r"cannot be captured.*graph=False"):
        ledger.measure("x", waits, timer=CudaTimer())
    assert 0 < waits() < 8
    before = torch.cuda.memory_reserved()
    torch.empty(1 << 28, device="cuda")
    torch.cuda.empty_cache()
    assert torch.cuda.memory_reserved() <= before
    run = ledger.measure("x", waits, timer=TIMERS["eager"], runs=3)
    assert "had to wait for Python" in run.answer


@pytest.mark.parametrize("timer", ["cold", "eager"])
def test_work_on_the_cpu_is_refused(median, timer):
    with pytest.raises(InputError, match="no work"):
        median(lambda: sum(range(1000)), TIMERS[timer])


def test_prepare_comes_before_every_call(torch, median):
    weights = torch.ones(1024, device="cuda", requires_grad=True)
    options = {"prepare": lambda: (weights * weights).sum()}
    assert median(lambda loss: loss.backward(), TIMERS["eager"], **options) > 0
    with pytest.raises(InputError, match="cannot pass new ones"):
        median(lambda loss: loss + 1, **options)


def test_a_gate_tells_kernels_apart(ledger, spin):
    for name, share, gate in [("same", 1, "passed"), ("slower", 1.1, "failed")]:
        sides = lambda: spin(CYCLES), lambda share=share: spin(int(share * CYCLES))
        found = ledger.compare(name, *sides, timer=CudaTimer(), fail_if_slower=0.05)
        assert (found.gate, found.ratio) == (gate, pytest.approx(share, rel=0.01))
    assert evidence.verify(ledger).ok


@pytest.mark.parametrize(("work", "standing"), [("x @ x", "refused"), ("time.sleep(0.1)", "open")])
def test_another_process_on_the_gpu_spoils_a_time(ledger, spin, work, standing):
    code = f"""
        import time, torch
        x = torch.ones(4096, 4096, device="cuda")
        print((x @ x)[0, 0].item(), flush=True)
        while True: {work}
    """
    command = [sys.executable, "-c", textwrap.dedent(code)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        try:
            claim = ledger.measure("x", lambda: spin(CYCLES), timer=CudaTimer()).claims["median"]
        finally:
            other.kill()
    assert claim.standing == standing
    assert ("load from other programs" in (claim.reason or "")) == (standing == "refused")


def test_a_suite_takes_the_timer(git, cli, tmp_path):
    (tmp_path / "test_kernels.py").write_text(
        "import evidence, kernels\n"
        "def test_events(evidence_bench):\n"
        "    evidence_bench.measure(kernels.run, timer=evidence.CudaTimer())\n"
        "def test_plain(benchmark):\n"
        "    benchmark(kernels.run)\n"
    )
    git("init")
    for cycles in (CYCLES, 2 * CYCLES):
        code = f"import torch\ndef run():\n    torch.cuda._sleep({cycles})\n"
        (tmp_path / "kernels.py").write_text(code)
        git("add", "test_kernels.py", "kernels.py"), git("commit", "-m", cycles)
    revisions = "--rev", "HEAD~", "--rev", "HEAD"
    ran = cli("compare", "--pytest", ".", *revisions, "--runs", 2, "--json")
    assert ran.code == 0, ran.err
    claims = evidence.verify().claims
    for test in ("events", "plain"):
        base, head = (
            next(c.value for name, c in claims.items() if name.endswith(f"{test}/{side}/median"))
            for side in ("baseline", "candidate")
        )
        assert head / base == pytest.approx(2, rel=0.05)
