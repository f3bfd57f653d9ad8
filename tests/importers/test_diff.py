import json
from pathlib import Path

import numpy as np
import pytest

from evidence.ledger.read import intervals
from evidence.views import unpaired
from tests.conftest import shared
from tests.importers.examples import (
    ASV,
    CUSTOM,
    DATA,
    DOTNET,
    PYTEST,
    VLLM,
    google,
    nvbench,
    nvbench_state,
    written,
)


def test_a_diff_of_gos_own_test_data_is_benchstats(cli):
    old, new = (shared(f"results/go-bench/benchstat-{side}.txt") for side in ("old", "new"))
    out = " ".join(cli("diff", old, new).out.split())
    assert "json-48/median 1.718 µs ±1% 1.422 µs ±1% -17.2 % These runs" in out
    assert "±0% 3.07 µs ±2% +0.1 % golang.org" in out
    assert "drift" in out and not Path("ledger").exists()


def test_intervals_and_p_values():
    assert intervals.of_median(np.arange(5.0)) is None
    assert [intervals.of_median(np.arange(1.0, n + 1)) for n in (6, 10, 100)] == [
        (1, 6),
        (2, 9),
        (40, 60),
    ]
    assert unpaired.p_value(np.arange(4.0), np.arange(4.0) + 9) == pytest.approx(2 / 70)
    assert (
        unpaired.p_value(np.ones(3), np.ones(40)) == unpaired.p_value(np.ones(1), np.zeros(1)) == 1
    )
    assert unpaired.p_value(np.arange(100.0), np.arange(100.0) + 10.5) == pytest.approx(
        0.015, abs=0.001
    )


@pytest.mark.parametrize(
    ("unit", "direction"),
    [
        ("MB/s", "better"),
        ("ns/op", "worse"),
        ("B/op", "worse"),
        ("x", None),
        ("req/s", "better"),
        ("events/sec", "better"),
        ("jobs/hr", "better"),
        ("qps", "better"),
        ("ns/elem", "worse"),
        ("J/s", None),
    ],
)
def test_direction(cli, unit, direction):
    old, new = (written(f"BenchmarkX 1 {n} {unit}".encode(), f"{n}.txt") for n in (100, 200))
    (change,) = cli("diff", old, new, "--json").json["changes"]
    assert (change["change"], change["direction"]) == (1, direction)


def test_a_rise_from_zero_is_worse_and_has_no_percentage(cli):
    old, new = (written(f"BenchmarkX 1 {n} allocs/op".encode(), f"{n}.txt") for n in (0, 3))
    (change,) = cli("diff", old, new, "--json").json["changes"]
    assert (change["change"], change["direction"]) == (None, "worse")


@pytest.mark.parametrize(
    ("names", "code"),
    [
        (("X-4", "X-8"), "different-procs"),
        (("X/f(1)", "X/f(2)"), "different-parameters"),
        (("A/x", "B/x"), "different-prefixes"),
        (("X", "Y"), "different-names"),
    ],
)
def test_sides_with_no_name_in_common(cli, names, code):
    old, new = (
        written(f"Benchmark{n} 1 5 ns/op".encode(), f"{i}.txt") for i, n in enumerate(names)
    )
    assert "no name in common" in cli("diff", old, new).out
    assert cli("diff", old, new, "--json").json["warning_codes"] == [code]
    assert "no name in common" not in cli("diff", old, old).out


VERSIONED = ASV | {"result_columns": ["result", "version"], "results": {"time_f": [[1.0], "v1"]}}


@pytest.mark.parametrize(
    ("content", "old", "new", "kind"),
    [
        (google(host_name="a-host"), "a-host", "b-host", "machines"),
        (google(mhz_per_cpu=2000), "2000", "3000", "machines"),
        (google(mhz_per_cpu=2000), "2000", "2100", None),
        (google(caches=[{"level": 1, "size": 32}]), "32", "48", "machines"),
        (nvbench(nvbench_state({"cold/time/gpu/mean": 1})), "GPU A", "GPU C", "machines"),
        (google(library_build_type="debug"), "debug", "release", "builds"),
        (DOTNET, "RELEASE", "DEBUG", "builds"),
        (PYTEST, "CPython", "PyPy", "builds"),
        (DATA / "libtest-1.95.txt", "[unoptimized]", "[optimized]", "builds"),
        (VERSIONED, "v1", "v2", "versions"),
        (DATA / "jmh-1.37.json", '"forks": 1', '"forks": 5', "sampling"),
        (PYTEST, '"disable_gc": false', '"disable_gc": true', "sampling"),
        (DOTNET, "DefaultJob", "ShortRun", "sampling"),
        (VLLM, '"total_input_tokens": 20', '"total_input_tokens": 900', "workloads"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_what_the_files_show_to_be_unlike(cli, content, old, new, kind):
    text = content.read_text() if isinstance(content, Path) else json.dumps(content)
    files = written(text.encode(), "a"), written(text.replace(old, new).encode(), "b")
    ran = cli("diff", *files, "--json")
    codes = {code for change in ran.json["changes"] for code in change["warning_codes"]}
    assert codes == ({f"different-{kind}"} if kind else set()) and "-host" not in ran.out


def test_a_figure_without_samples_has_a_direction(cli):
    old, new = written(CUSTOM, "a"), written([one | {"value": 100} for one in CUSTOM], "b")
    found = {c["name"]: c["direction"] for c in cli("diff", old, new, "--json").json["changes"]}
    assert found == {"start/value": "worse", "load/value": "better"}
