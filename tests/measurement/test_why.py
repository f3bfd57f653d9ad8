"""Which functions are named for a slowdown. The profiles are real, and the slowdowns are large."""

import runpy
import textwrap
from pathlib import Path

import pytest

from evidence.measurement.sources import Sources
from evidence.measurement.why.causes import Difference
from evidence.measurement.why.profiles import Profile
from evidence.measurement.worker.calls import Calls, EventLoop, Job
from evidence.measurement.worker.probes import LOOP, Probes

SHOP = """
import copy, functools

def price(n):
    total = 0
    for i in range(n):
        total += i
    return total

@functools.cache
def rate():
    return price(9000)

class Cart:
    def total(self):
        return [price(300) for _ in range(5)]

def main():
    rate()
    return Cart().total()
"""


def profile(side, source):
    (tree := Path(side).resolve()).mkdir()
    (tree / "shop.py").write_text(textwrap.dedent(source))
    (main := runpy.run_path(str(tree / "shop.py"))["main"])()
    slices = Probes(Calls(Job(main, main), EventLoop())).profile(100)
    return Profile(slices, Sources(tree, ["shop.py"]))


def causes(*edits):
    edited = SHOP
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in edited
        edited = edited.replace(old, new)
    return Difference(profile("old", SHOP), profile("new", edited)).causes()


def test_a_function_that_makes_more_calls_comes_before_the_one_that_it_calls():
    first, second, *_ = causes("range(5)", "range(50)")
    assert (first.function, first.file, first.line) == ("Cart.total", "shop.py", 15)
    assert (first.touched, first.calls_before, first.calls_after) == (True, 1, 1)
    assert (second.function, second.touched) == ("price", False)
    assert (second.calls_before, second.calls_after) == (5, 50) and second.share > 0.5


def test_a_function_that_gives_unchanged_code_more_to_do_is_named():
    assert "Cart.total" in [one.function for one in causes("price(300)", "price(6000)")[:2]]


def test_time_in_a_library_counts_for_the_caller():
    first = causes("    rate()\n", "    copy.deepcopy([[i] for i in range(200)])\n")[0]
    assert (first.function, first.library, first.new) == ("main", "copy.deepcopy", False)


def test_a_lost_cache():
    first = causes("@functools.cache\n", "")[0]
    assert (first.function, first.touched, first.calls_before) == ("rate", True, 0)


def test_a_function_that_was_renamed_and_moved_is_not_new():
    found = causes("price", "cost", "import copy", "\n\n\nimport copy", "range(5)", "range(50)")
    moved = next(one for one in found if one.function == "cost")
    assert (moved.was, moved.new, moved.touched, moved.line) == ("price", False, False, 7)
    assert (moved.calls_before, moved.calls_after) == (5, 50)


def test_a_wait_for_a_core_is_not_taken_for_a_rare_cost():
    def slices(*, rare=0.0, waited=0.0):
        def one(rare, waited):
            frames = [[LOOP, 1, "_loop", 1, 0], ["/t/a.py", 1, "a", 9, 0.01 + rare]]
            frames.append(["/t/a.py", 5, "b", 9, 0.01 + waited])
            return {"calls": 9, "waited": waited, "frames": frames, "edges": []}

        made = [*(one(0, 0) for _ in range(8)), one(0, waited), one(rare, 0)]
        return Profile(made, Sources(Path("/t")))

    costs = {f.name: cost.own for f, cost in slices(rare=0.09, waited=0.5).costs.items()}
    assert costs == {"a": pytest.approx(0.19 / 90), "b": pytest.approx(0.1 / 90)}
    assert Difference(slices(), slices(waited=0.5)).causes() == []


def made_up(*slices):
    """Each slice has the calls and seconds of `a`, the seconds of `b`, and those of its waits."""

    def one(calls, a, b, waited):
        frames = [["/t/a.py", 1, "a", calls, a], ["/t/a.py", 5, "b", 1, b]]
        return {"calls": 1, "waited": waited, "frames": frames, "edges": []}

    return Profile([one(*figures) for figures in slices], Sources(Path("/t")))


def test_a_function_that_waited_in_every_slice_is_not_blamed():
    before = made_up(*[(1, 1, 1, 0)] * 10)
    after = made_up(*((2, 10, 1 + waited, waited) for waited in [2, 2, 2, 4] * 2))
    assert [one.function for one in Difference(before, after, 9).causes()] == ["a"]


def test_unchanged_code_with_more_to_do_is_named_where_every_slice_waits():
    before, after = made_up(*[(1, 3, 3, 4)] * 10), made_up(*[(1, 3, 6, 6)] * 10)
    assert [one.function for one in Difference(before, after, 1).causes()] == ["b"]


def test_a_rare_cost_is_not_taken_for_a_wait_where_every_slice_waits():
    """Each second of work has waited for two more."""
    before = made_up(*[(1, 0, 30, 20)] * 10)
    after = made_up(*[(1, 0, 30, 20), (2, 15, 30, 30)] * 5)
    found = Difference(before, after)
    assert [one.function for one in found.causes()] == ["a"]
    assert found.added == pytest.approx(2.5)


@pytest.mark.parametrize(("timed", "names"), [(1, ["a"]), (4, ["b", "a"])])
def test_unchanged_code_is_blamed_only_for_time_that_changes_do_not_explain(timed, names):
    before, after = made_up(*[(1, 1, 10, 0)] * 10), made_up(*[(2, 2, 13, 0)] * 10)
    assert [one.function for one in Difference(before, after, timed).causes()] == names


def test_a_rare_cost_is_profiled_until_it_shows(ledger):
    calls = [0]

    def flush():
        return sum(range(3_000_000))

    def usual():
        return sum(range(2000))

    def with_flush():
        calls[0] += 1
        if calls[0] % 800 == 0:
            flush()
        return usual()

    found = ledger.compare("x", usual, with_flush, fail_if_slower=0.05, min_time=0.2)
    assert found.gate == "failed" and found.why[0].share > 0.5
    assert {one.function.rpartition(".")[2] for one in found.why[:2]} == {"flush", "with_flush"}
    assert found.why[0].file == "tests/measurement/test_why.py" and found.why[0].touched is None
