"""What a suite says of a benchmark whose repeats or results are not what the baseline's are."""

import numpy as np
import pytest

import evidence
from evidence.measurement.worker import digest

LIBRARY = """
now, seen = 0.0, set()

def clock():
    return now

def work(name):
    global now
    now += 2**-14 if name in seen and name in {kept} else 2**-7
    seen.add(name)
    return {result}
"""


def test_a_kept_result_and_another_output_are_in_the_first_line(project, compare):
    tests = """
        @pytest.mark.parametrize("name", ["kept", "other", "plain"])
        def test_it(benchmark, name):
            benchmark(work, name)

        def test_fixed(benchmark):
            benchmark.pedantic(work, ["fixed"], rounds=50)

        def test_spans(benchmark):
            benchmark.pedantic(work, ["spans"], rounds=20, iterations=2)
    """
    project.commit(tests, files={"src/shop.py": LIBRARY.format(kept=[], result="[name]")})
    changed = LIBRARY.format(kept=["kept", "fixed", "spans"], result="[name.replace('other', '')]")
    project.commit(files={"src/shop.py": changed})
    found = compare("--fail-if-slower", "5%", "--json").json
    said = {one["benchmark"].partition("::")[2]: one["caveats"] for one in found["comparisons"]}
    kept = (
        "the candidate's first call took 7.8 ms (the baseline's 7.8 ms) and a repeat only 61 µs: "
        "if it keeps its result or changes its input, undo that with prepare=, or with the "
        "setup= of benchmark.pedantic"
    )
    assert said == {
        "test_it[kept]": [kept],
        "test_it[other]": ["the two sides give different output"],
        "test_it[plain]": [],
        "test_fixed": [kept],
        "test_spans": [kept.replace("7.8 ms (the baseline's 7.8", "7.9 ms (the baseline's 16")],
    }
    assert "faster. But in bench/test_it.py::test_" in found["answer"]
    assert found["answer"].endswith("Also, 3 more have a caveat.")


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ({"a": 1, "b": [2]}, {"b": [2.0], "a": 1}, True),
        ([1.5, 2], np.array([1.5, 2]), True),
        ({"a": 1}, {"a": 2}, False),
        (["ab", "c"], ["a", "bc"], False),
        ([0] * 10**5, [0] * (10**5 + 1), False),
        (None, 0, False),
    ],
)
def test_a_digest_is_of_the_value(one, other, same):
    assert None not in (digest.of(one), digest.of(other))
    assert (digest.of(one) == digest.of(other)) is same


def test_only_plain_data_has_a_digest():
    endless = []
    endless.append(endless)
    assert [digest.of([object()]), digest.of(endless)] == [None, None]


def test_a_kept_result_that_was_slower_to_get_leaves_the_gate_undecided(project, compare):
    tests = """
        def test_it(benchmark): benchmark(work, "a")
        def test_fixed(benchmark): benchmark.pedantic(work, ["b"], rounds=50)
    """
    project.commit(tests, files={"src/shop.py": LIBRARY.format(kept=[], result=0)})
    slower = LIBRARY.format(kept=["a", "b"], result=0).replace("2**-7", "2**-4")
    project.commit(files={"src/shop.py": slower})
    found = compare("--fail-if-slower", "5%", "--json").json
    assert [one["gate"] for one in found["comparisons"]] == ["undecided"] * 2
    assert evidence.verify().claims["pr/gate"].value == "undecided"
    assert "the candidate's first call took 62 ms (the baseline's 7.8 ms)" in found["answer"]
