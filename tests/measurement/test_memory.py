"""Peak memory beside the times of functions and commands, and its gate."""

import functools
import itertools
import mmap
import sys
import time
import tracemalloc

import pytest

import evidence
from evidence.measurement import memory
from evidence.measurement.resident import Resident
from evidence_verify.format.errors import InputError
from tests.dashboard.script import assert_agrees, examined

MB = 1_000_000


class Clock:
    now = 0.0

    def __call__(self):
        return self.now

    def holding(self, *sizes, cost=1):
        """A function that takes a made-up time, and holds these bytes in turn."""
        turns = itertools.cycle(sizes)

        def work():
            self.now += cost / 16
            return len(bytes(next(turns)))

        return work


@pytest.fixture
def compare(ledger, monkeypatch):
    def run(before, after, *, name="x", cost=1, **options):
        if len(after) > 1:  # what that adds to the resident size is up to the allocator's state
            monkeypatch.setattr(Resident, "probe", lambda self: None)
        clock = Clock()
        sides = clock.holding(*before), clock.holding(*after, cost=cost)
        options = {"runs": 20, "timer": clock, "same_output": lambda *_: True} | options
        return ledger.compare(name, *sides, **options)

    return run


def test_a_clear_change_is_in_the_answer_unasked(compare):
    found = compare([MB], [10 * MB], fail_if_slower=0.05)
    assert found.answer.startswith("Passed: ") and found.exit_code == 0
    assert found.answer.endswith(". Peak memory is 10 times as large (1 MB → 10 MB).")
    assert (found.memory.direction, found.memory.measure) == ("higher", "traced")
    assert "Peak memory is 50 % smaller (2 MB → 1 MB)." in compare([2 * MB], [MB]).answer
    for quiet in (compare([MB], [MB + MB // 50]), compare([100], [5000])):
        assert "memory" not in quiet.answer


@pytest.mark.parametrize("on_time", [{}, {"fail_if_slower": 0.05}])
@pytest.mark.parametrize(
    ("before", "after", "gate", "code", "words"),
    [
        ([MB], [1_200_000], "failed", 3, "is 20 % larger (1 MB → 1.2 MB), over the limit of 10 %"),
        ([MB], [1_080_000], "passed", 0, "is 8 % larger (1 MB → 1.08 MB), within the limit"),
        ([1000], [9000], "passed", 0, "too few bytes to count against the limit of 10 %"),
        ([MB], [MB, 2 * MB, 3 * MB], "undecided", 4, "undecided at the limit of 10 %"),
    ],
)
def test_the_gate(compare, on_time, before, after, gate, code, words):
    found = compare(before, after, fail_if_larger=0.1, **on_time)
    assert (found.gate, found.exit_code, bool(found)) == (gate, code, not code)
    assert found.answer.startswith(gate.capitalize()) and words in found.answer
    assert found.claims["size_gate"].value == found.to_json()["memory"]["gate"] == gate
    assert found.time_gate == ("passed" if on_time else None)


def test_a_gate_on_memory_alone_passes_a_slower_candidate(compare):
    found = compare([MB], [MB], cost=2, fail_if_larger=0.1, runs=None)
    assert found.exit_code == 0 and "Time: slower, at +100" in found.answer


def test_equal_sides_are_traced_for_one_turn(compare):
    assert compare([MB], [MB]).claims["size_verdict"].samples == 1
    noisy = compare([MB], [MB, 2 * MB, 3 * MB], fail_if_larger=0.1)
    assert noisy.claims["size_gate"].samples == memory.MOST_VALUES


def test_a_call_that_fails_under_tracing_leaves_the_times_and_opens_the_gate(ledger):
    clock = Clock()
    work = clock.holding(1)

    def shy():
        assert not tracemalloc.is_tracing()
        return work()

    options = {"runs": 20, "timer": clock}
    assert ledger.compare("x", work, shy, **options).memory is None
    gated = ledger.compare("x", work, shy, fail_if_larger=0.1, **options)
    assert gated.exit_code == 4 and "no figure of memory" in gated.answer
    assert not tracemalloc.is_tracing()


def kept(size):
    return functools.cache(lambda: b"x" * size)


def mapped(size):
    def fill():
        with mmap.mmap(-1, size) as pages:
            pages[:: mmap.PAGESIZE] = bytes(len(range(0, size, mmap.PAGESIZE)))

    return fill


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells the resident size of calls")
@pytest.mark.parametrize("kind", [kept, mapped])
def test_memory_that_tracing_misses_fails_by_the_resident_size(ledger, kind):
    clock = Clock()

    def side(size):
        work, tick = kind(size), clock.holding(1)
        return lambda: work() is tick()

    options = {"runs": 6, "timer": clock, "fail_if_larger": 0.1}
    found = ledger.compare("x", side(2 * MB), side(20 * MB), **options)
    assert (found.exit_code, found.memory.measure) == (3, "resident")
    assert found.memory.after - found.memory.before == pytest.approx(18 * MB, abs=3 * MB)
    same = ledger.compare("y", side(8 * MB), side(8 * MB), **options)
    assert (same.exit_code, same.memory.measure) == (0, "traced")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells the resident size of calls")
def test_one_chance_allocation_after_the_first_call_fails_no_gate(ledger, monkeypatch):
    clock, due, probe = Clock(), [], Resident.probe
    before, after = clock.holding(1), clock.holding(1)
    monkeypatch.setattr(Resident, "probe", lambda self: (due.append(mapped(20 * MB)), probe(self)))

    def candidate():
        if due:
            due.pop()()
        return after()

    found = ledger.compare("x", before, candidate, runs=6, timer=clock, fail_if_larger=0.1)
    assert (found.exit_code, found.memory.measure, due) == (0, "traced", [])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells the resident size of calls")
def test_a_leak_of_less_than_the_floor_in_each_call_fails(ledger):
    clock, leaked = Clock(), []
    tick = clock.holding(1)

    def leaking():
        leaked.append(bytearray(b"x") * 12_000)
        return tick()

    found = ledger.compare("x", tick, leaking, runs=4000, timer=clock, fail_if_larger=0.1)
    assert (found.exit_code, found.memory.measure) == (3, "resident")


def test_memory_can_be_left_out(compare):
    assert compare([MB], [10 * MB], memory=False).memory is None
    with pytest.raises(InputError, match="cannot go with"):
        compare([MB], [MB], memory=False, fail_if_larger=0.1)


def test_commands_are_gated_by_their_resident_peak_and_show_what_the_system_counted(cli):
    small, large = (f"{sys.executable} -IS -c 'b\"x\" * {n * MB}'" for n in (20, 80))
    ran = cli("compare", small, large, "--fail-if-larger", "10%", "--runs", "14", "--json")
    (found,) = ran.json["comparisons"]
    assert ran.code == 3 and found["answer"].startswith("Failed: peak memory is ")
    assert found["memory"]["after"] - found["memory"]["before"] == pytest.approx(60 * MB, rel=0.05)
    if found["verdict"] == "slower":  # under load, it may not be clear
        assert found["why"] == [] and {*found["usage"]} == {"user", "system", "faults", "switches"}


def test_the_page_words_memory_and_reasons_alike(ledger, compare):
    compare([MB], [3 * MB], name="told")
    compare([MB], [3 * MB], name="failed", fail_if_larger=0.1, fail_if_slower=0.05)
    compare([MB], [MB // 2], name="slow", cost=2, fail_if_larger=0.1, fail_if_slower=0.05)
    compare([1000], [9000], name="floor", fail_if_larger=0.1)
    compare([MB], [MB, 2 * MB, 3 * MB], name="open", fail_if_larger=0.1)
    clock = Clock()
    several = {"lean": clock.holding(MB), "fat": clock.holding(2 * MB)}
    options = {"runs": 20, "timer": clock, "same_output": lambda *_: True, "fail_if_larger": 0.1}
    found = ledger.compare("several", clock.holding(MB), several, **options)
    assert [one.gate for one in found.values()] == ["passed", "failed"]
    assert ledger.compare("nap", int, lambda: time.sleep(0.001) or 0, runs=14).why
    ledger.close()
    evidence.report("page.html", ledger="ledger")
    assert_agrees(examined())
