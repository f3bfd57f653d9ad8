"""A baseline whose threads wait for each other, on made-up clocks."""

import pytest

import evidence
from evidence.measurement import lockstep, queues
from evidence.measurement.functions import Timed
from evidence.measurement.workload import Sample
from evidence.system import sensors
from tests.dashboard.script import assert_agrees, examined


def threads(wall, count, share=1.0):
    """So many, each of which has a core for this share of the time."""
    ran = wall * share
    return Sample(wall, wall, count * ran, ran=ran)


@pytest.fixture
def compare(ledger, neighbour, monkeypatch):
    """Each side is what its calls seem to take. Four cores are usable."""

    def sample(workload):
        return workload._function()._replace(calls=workload.loops)

    def watched(_poller, _threads, turn):
        return (found := turn())._replace(unqueued=found.ran)

    monkeypatch.setattr(sensors, "usable_cores", lambda: [0, 1, 2, 3])
    monkeypatch.setattr(Timed, "_sample", lambda workload, *_: sample(workload))
    monkeypatch.setattr(queues.Poller, "watched", watched)

    def run(baseline, candidate, load, **options):
        neighbour(load)
        options = {"runs": 14, "same_output": False, "fail_if_slower": 0.05} | options
        return ledger.compare("x", lambda: baseline, lambda: candidate, **options)

    return run


@pytest.mark.parametrize("clock", ["own", "wall"])
@pytest.mark.parametrize(
    ("baseline", "candidate", "load", "gate"),
    [
        (threads(1, 4, 0.75), threads(0.1, 1), 0.25, "undecided"),
        (threads(1, 2, 0.5), threads(0.1, 1), 0.75, "undecided"),
        (threads(1, 4, 0.88), threads(0.1, 1), 0.12, "passed"),
        (threads(1, 1, 0.75), threads(0.1, 1), 0.75, "passed"),
        (threads(1, 4, 0.95), threads(0.9, 1), 0.05, "passed"),
        (threads(1, 4, 0.75), threads(2, 4), 0.25, "failed"),
    ],
    ids=["one never has a core", "crowded", "a clear gain", "one thread", "quiet", "slower"],
)
def test_a_gain_must_outweigh_the_time_for_which_the_threads_were_held_up(
    compare, ledger, clock, baseline, candidate, load, gate
):
    if clock == "wall":  # as on Windows, which does not tell the main thread's part of a command
        baseline = baseline._replace(ran=0) if baseline.cpu > baseline.ran else baseline
    found = compare(baseline, candidate, load, clock=clock)
    assert found.gate == gate and evidence.verify(ledger).ok
    assert (lockstep.CAVEAT in found.answer) == ("quiet machine" in str(found.advice))
    assert (lockstep.CAVEAT in found.answer) == (gate == "undecided")


def test_unchanged_threads_pass_while_they_are_watched(compare):
    assert compare(threads(1, 4, 0.5), threads(1, 4, 0.5), 0.5).gate == "passed"


def test_the_first_line_says_so_without_a_gate_too_and_the_page_agrees(compare, ledger):
    sides = threads(1, 4, 0.75), threads(0.1, 1), 0.25
    assert lockstep.CAVEAT in compare(*sides, fail_if_slower=None).answer
    assert compare(*sides).exit_code == 4
    ledger.close()
    evidence.report("page.html", ledger="ledger")
    assert_agrees(examined())
