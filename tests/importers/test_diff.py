from pathlib import Path

import numpy as np
import pytest

from evidence.output import unpaired
from tests.conftest import shared
from tests.importers.examples import written


def test_a_diff_of_gos_own_test_data_is_benchstats(cli):
    old, new = (shared(f"results/go-bench/benchstat-{side}.txt") for side in ("old", "new"))
    out = " ".join(cli("diff", old, new).out.split())
    assert "json-48/median 1.718 µs ±1% 1.422 µs ±1% -17.2 % better, p=0.000 n=10" in out
    assert "±0% 3.07 µs ±2% +0.1 % worse, but may be chance: p=0.446 n=10" in out
    assert "drift" in out and not Path("ledger").exists()


def test_intervals_and_p_values():
    assert unpaired.interval(np.arange(5.0)) is None
    assert [unpaired.interval(np.arange(1.0, n + 1)) for n in (6, 10, 100)] == [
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
    ("unit", "direction"), [("MB/s", "better"), ("ns/op", "worse"), ("B/op", "worse"), ("x", None)]
)
def test_direction(cli, unit, direction):
    old, new = (written(f"BenchmarkX 1 {n} {unit}".encode(), f"{n}.txt") for n in (100, 200))
    (change,) = cli("diff", old, new, "--json").json["changes"]
    assert (change["change"], change["direction"]) == (1, direction)


def test_a_rise_from_zero_is_worse_and_has_no_percentage(cli):
    old, new = (written(f"BenchmarkX 1 {n} allocs/op".encode(), f"{n}.txt") for n in (0, 3))
    (change,) = cli("diff", old, new, "--json").json["changes"]
    assert (change["change"], change["direction"]) == (None, "worse")


def test_sides_with_no_name_in_common(cli):
    old, new = (written(f"BenchmarkX-{n} 1 5 ns/op".encode(), f"{n}.txt") for n in (4, 8))
    assert "no name in common" in cli("diff", old, new).out
    assert "no name in common" not in cli("diff", old, old).out
