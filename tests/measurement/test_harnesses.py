"""A harness runs for a fixed time however slow the code is, so its process is never judged."""

from pathlib import Path

import pytest

import evidence
from evidence.importers.harnesses import remedy_for
from tests.importers.examples import DATA

pytestmark = pytest.mark.usefixtures("blind")
GO = "goos: linux\npkg: w\nBenchmarkWork-2 \t 1000\t {} ns/op\nPASS\n"
REFUSAL = (
    "'cat new.txt' is a benchmark harness, which may run for the same time however slow the code "
    "is. It prints results in the format go: compare two revisions with `evidence compare --suite`"
)


@pytest.mark.parametrize(
    "words",
    [
        ("run", "cat new.txt", "--name", "x"),
        ("run", "cat new.txt", "--name", "x", "--warmup", "2"),
        ("run", "cat new.txt", "--name", "x", "--commits", "HEAD"),
        ("compare", "true", "cat new.txt", "--name", "x", "--fail-if-slower", "20%"),
        ("compare", "cat new.txt", "--rev", "HEAD~", "--rev", "HEAD"),
        ("bisect", "cat new.txt", "--good", "HEAD~"),
    ],
)
def test_it_is_refused(cli, git, words):
    git("init", "-q")
    for time in (288, 858):
        Path("new.txt").write_text(GO.format(time))
        git("add", "new.txt")
        git("commit", "-qm", "a change")
    with evidence.Ledger() as ledger:
        ledger.record("other", [1.0], unit="s")
    ran = cli(*words)
    assert ran.code == 2 and REFUSAL in " ".join(ran.err.split())
    assert {name.partition("/")[0] for name in evidence.verify().claims} == {"other"}


def test_both_remedies_work(cli):
    Path("old.txt").write_text(GO.format(288))
    Path("new.txt").write_text(GO.format(858))
    assert "+197.9 %" in cli("diff", "old.txt", "new.txt").out
    assert cli("run", "cat new.txt >/dev/null", "--shell", "--runs", 2).code == 0


def test_results_after_a_long_log_are_found(cli):
    Path("new.txt").write_bytes(b"a line of the log \xff\n" * 400_000 + GO.format(858).encode())
    assert REFUSAL in " ".join(cli("run", "cat new.txt").err.split())


@pytest.mark.parametrize(("size", "runs"), [(10, 3), (50_000_000, 4)])
def test_the_first_run_counts_unless_reading_its_output_slowed_it(cli, size, runs):
    command = f"echo >> runs; head -c {size} /dev/zero"
    assert cli("run", command, "--shell", "--runs", 3, "--name", "x").code == 0
    assert len(Path("runs").read_text()) == runs
    assert {evidence.verify().claims[f"x/{part}"].samples for part in ("min", "user/min")} == {3}


@pytest.mark.parametrize(
    "printed",
    [
        *(file.read_bytes() for file in sorted(DATA.glob("*-*.*"))),
        b"Benchmark           Time             CPU   Iterations\nBM_x 1 ns 1 ns 9\n",
        b"\x1b[1mName (time in us)     Min     Max\x1b[0m\ntest_x 1 2\n",
        b"benchmark name     samples    iterations    est run time\nfib 100 1 2 ms\n",
        "example  fastest  │ slowest  │ median  │ mean\nfib 1 ns │ 2 ns".encode(),
        "fib x 1,234 ops/sec ±1.2% (90 runs sampled)\n".encode(),
        b"50000000 loops, best of 5: 6.39 nsec per loop\n",
    ],
    ids=len,
)
def test_what_a_harness_prints_is_recognised(printed):
    assert remedy_for(printed).startswith("It prints ")


@pytest.mark.parametrize(
    "printed",
    [b"", b"1\n2\n", b"\x1f\x8b1", b'{"a": 1', b"[1]", b"ok  \tw\t0.1s\n", b"Benchmark took 3 s\n"],
)
def test_other_output_is_not(printed):
    assert remedy_for(printed) is None
