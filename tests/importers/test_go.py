"""Whatever a Go benchmark prints, it is no result, name or setting."""

import pytest

import evidence
from tests.importers.examples import DATA, medians, one

HEADER = "goos: linux\ngoarch: amd64\npkg: p\ncpu: X\n"
PRINTS = [
    "..", "42", "5 3 shards\n", "1 9 ns/op\n", "\t1\t9 ns/op\n", "BenchmarkF", "BenchmarkF\n",
    "BenchmarkF\t5\n", "BenchmarkOther-2 1 9 ns/op\n", "Benchmarking: ", "cpu: hot\n", "pkg: q\n",
    "\npkg: q\ncpu: hot\nseed: 1\n", "goos: plan9\n", "--- FAIL: BenchmarkG\n", "\npanic: no\n",
    "\nok  \tq\t0.1s\n", "\nPASS\n", "\nUnit ns/op better=higher\n", '{"a": \n', "a\rb\r", "    ",
    '{"results": [{"command": "x", "times": [1]}]}\n', "\x1b[1mx\x1b[0m", "\0",
]  # fmt: skip


def figures(ns):
    return f"{5:8d}\t{ns:12.1f} ns/op\n"


def run(printed, layout):
    """Two benchmarks at -count 2, with their text where Go's own code leaves it."""
    text = HEADER * (layout == "verbose")
    for name, ns in (("BenchmarkG", 300), ("BenchmarkF", 400)):
        said, head = printed * (name == "BenchmarkF"), f"{name}-2   \t"
        if layout == "verbose":
            text += f"{name}\n" + 2 * f"{said}{said}{head}{figures(ns)}"
        else:  # with b.Loop, all of the first run comes before the name
            first = said * (layout == "b.N")
            text += said + HEADER * (name == "BenchmarkG")
            text += f"{head}{first}{figures(ns)}{head}{said}{first}{figures(ns)}"
    return text + "PASS\nok  \tp\t0.1s\n"


@pytest.mark.parametrize("layout", ["b.N", "b.Loop", "verbose"])
def test_printed_text_changes_no_claim(layout):
    def said(claims):
        return {name: (claim.value, claim.samples, claim.notes) for name, claim in claims.items()}

    quiet = one(run("", layout)).claims
    assert medians(quiet) == {"p/BenchmarkG-2": 3e-7, "p/BenchmarkF-2": 4e-7}
    assert [text for text in PRINTS if said(one(run(text, layout)).claims) != said(quiet)] == []


@pytest.mark.parametrize("file", [".txt", "-v.txt", ".jsonl"])
def test_gos_real_output(file):
    names = "First Numbers Dots Digits Name Setting Verdict JSON Time Logs Sub/a Sub/b Last"
    right = {name: pytest.approx(i * 1e-7) for i, name in enumerate(names.split(), 1)}
    right = {f"{name}-2": value for name, value in right.items()}
    right |= {"NoTime-2/p99-ms": 0.009, "Fails-2": "failed", "FailsAtOnce-2": "failed"}
    found = one(DATA / f"go-1.26-printing{file}")
    assert medians(found.claims) == {f"example.org/loud/Benchmark{n}": x for n, x in right.items()}
    assert {claim.samples for claim in found.claims.values() if claim.value} == {2}
    assert found.note_codes == ("package-failed", "printed")


def test_a_copy_of_gos_own_line_gives_no_wrong_number():
    found = medians(one(f"{HEADER}BenchmarkF-2 \t{figures(100)}{figures(400)}PASS\n").claims)
    assert "b.Log" in found["p/BenchmarkF-2"]


def test_output_copied_from_a_terminal():
    text = run("5 3 shards\n", "b.N").expandtabs()
    assert medians(one(text).claims) == {"p/BenchmarkG-2": 3e-7, "p/BenchmarkF-2": 4e-7}


def test_runs_under_different_settings_are_kept_apart():
    runs = (
        f"commit: {c}\n{HEADER}BenchmarkF-2 \t{figures(ns)}PASS\n"
        for c, ns in ("a1", "b2")
        for ns in [int(ns) * 100]
    )
    assert medians(one("".join(runs)).claims) == {
        "p/BenchmarkF-2 [commit=a]": 1e-7,
        "p/BenchmarkF-2 [commit=b]": 2e-7,
    }


@pytest.mark.parametrize(
    ("written", "value", "unit"),
    [
        ("p99-ms", 0.009, "s"),
        ("user-sec/op", 9, "s"),
        ("build-ns/op", 9e-9, "s"),
        ("peak-RSS-bytes", 9, "bytes"),
        ("L1-misses/op", 9, "L1-misses/op"),
        ("req-s", 9, "req-s"),
        ("hit(%", 9, "hit_%"),
    ],
)
def test_the_unit_of_a_metric(written, value, unit):
    claim = one(f"BenchmarkF 1 9 {written}\n").claims[f"BenchmarkF/{written}/median"]
    assert (claim.value, claim.unit) == (value, unit)


@pytest.mark.parametrize(
    "failed",
    [
        f"{HEADER}BenchmarkF-2 \t--- FAIL: BenchmarkF-2\nFAIL\n",
        f"{HEADER}BenchmarkF\n--- SKIP: BenchmarkF\nPASS\n",
        "--- FAIL: BenchmarkF\nFAIL\nexit status 1\nFAIL\tp\t0.1s\n",
    ],
)
def test_after_a_failure_its_other_metrics_are_as_stale_as_its_time(failed):
    one(f"{HEADER}BenchmarkF-2 1 5 ns/op 64 B/op\nBenchmarkFoo-2 1 5 ns/op 8 B/op\n")
    assert "stale" in one(failed).note_codes
    values = {name: claim.value for name, claim in evidence.verify().claims.items()}
    assert values["p/BenchmarkF-2/median"] is values["p/BenchmarkF-2/B/op/median"] is None
    assert values["p/BenchmarkFoo-2/B/op/median"] == 8
