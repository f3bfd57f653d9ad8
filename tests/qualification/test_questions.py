"""How far can it be loaded, which setting is best, and who pays?"""

import json
import os
import re
from pathlib import Path

import pytest

import evidence
from evidence.measurement import doctor
from evidence.system import sensors
from tests.measurement.conftest import Neighbour, blind  # noqa: F401
from tests.qualification.plans import CONTRACT, plan, values

pytestmark = pytest.mark.usefixtures("blind")
RELAXED = {"period": "200ms", "deadline": "2s", "max_age": "400ms", "min_coverage": "0%"}


def test_the_highest_load_at_which_the_contracts_hold():
    fields, said = plan("a", seconds=0.06, contract=RELAXED), []
    fields["load"], fields["measure"]["run_time"] = ["100%", "500%"], "1200ms"
    fields["measure"] |= {"samples": 5, "max_slots": 2}
    found = evidence.qualify(fields, say=said.append)
    got = values(found)
    assert found and got["load/highest"] == 100 and got["load/500%/margin/direct/a/backlog"] < 0
    assert "held up to 100% of their rates" in found.summary and got["utilisation"] >= 0.3
    assert said[0].startswith("Machine: ")
    planned, first = (
        next(i for i, x in enumerate(said) if x.startswith(s)) for s in ("Planned", "[1/")
    )
    assert planned < first
    assert Path(found.plot).read_text().count("#c00") == 1, "one point is crossed out"
    assert "](report.load.svg)" in Path("report.md").read_text()
    evidence.qualify(fields | {"load": []}, steps="solo")
    assert not Path(found.plot).exists()


def test_several_candidates_take_turns_and_share_a_table():
    fields, said = (
        plan(
            "a", slots={"a": 40}, seconds=0.2, contract={"max_age": "100ms", "min_coverage": "0%"}
        ),
        [],
    )
    ways = {"fast": 0.001, "slow": 0.9}
    fields["candidates"] = {
        name: {"endpoint": json.dumps({"slots": {"a": 40}, "seconds": x})}
        for name, x in ways.items()
    }
    found = evidence.qualify(fields, steps="fit", say=said.append)
    order = [line.split("/")[2] for line in said if line.startswith("[")]
    assert order == ["direct", "fast", "slow", "slow", "fast", "direct"]
    assert [values(found)[f"fit/{name}/verdict"] for name in ways] == ["helps", "harms"]
    _, first, second, *rest = map(str.strip, found.summary.splitlines())
    assert first.startswith("The candidate fast helps") and "slow does harm" in second
    assert [line.split()[0] for line in rest if re.match(r"\w+ +a ", line)] == order[:3]


TRADE = """import json, time
def request(endpoint, model):
    time.sleep(json.loads(endpoint)[model])
"""


@pytest.mark.parametrize(
    ("protected", "verdict", "words"),
    [
        (None, "mixed", "this got worse: b's"),
        ("a", "helps", "For that, the others gave: b's"),
        ("b", "harms", "protected workload is harmed"),
    ],
)
def test_who_pays(protected, verdict, words):
    fields = plan("ab", {"a": 0.001, "b": 0.2}, contract={"min_coverage": "0%"}, a=0.2, b=0.001)
    Path("backend.py").write_text(TRADE)
    if protected:
        fields["workloads"][protected]["protected"] = True
    found = evidence.qualify(fields, steps="fit")
    assert values(found)["fit/verdict"] == verdict and words.lower() in found.summary.lower()


NEIGHBOUR = """import fcntl, os, time
def request(endpoint, model):
    with open("lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        time.sleep(0.04)
    time.sleep(0.002)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1
    return {"cores": cores, "compute": 40}
"""


def test_a_neighbour_loses_throughput_and_a_call_gives_figures():
    fields = plan("ab", contract={"period": "100ms", "max_age": "200ms"})
    Path("backend.py").write_text(NEIGHBOUR)
    figures = {"figures": {"cores": "", "compute": "ms"}}
    fields["workloads"]["a"] |= figures
    fields["workloads"]["b"] = {"call": "backend.py:request", "args": {"model": "b"}} | figures
    fields["workloads"]["b"]["neighbour"] = True
    fields["config"]["values"] = {"loss": "fit/direct/b/loss/median"}
    if sensors.CAN_PIN:
        fields["workloads"]["b"]["cores"] = max(os.sched_getaffinity(0))
    got = values(evidence.qualify(fields, steps=["solo", "fit"]))
    assert 0.1 < got["fit/direct/b/loss/median"] < 1 and got["solo/b/throughput"] < 25
    assert (got["solo/b/cores/p99"], got["solo/a/compute/p50"]) == (1, 40)
    assert got["solo/a/transport/p50"] == pytest.approx(got["solo/a/p50"] - 0.04)
    assert "contract/b/period" not in got


@pytest.mark.skipif(not sensors.CAN_PIN, reason="this system cannot pin")
def test_the_backend_and_the_client_are_pinned():
    fields, core = plan("a"), min(os.sched_getaffinity(0))
    Path("backend.py").write_text(
        "import os, time\ndef request(*_, **__):\n"
        "    while not os.path.exists('server'): time.sleep(0.01)\n"
        "    return {'cores': len(os.sched_getaffinity(0))}"
    )
    start = "sh -c 'nproc > s; mv s server; exec sleep 600'"
    fields["backend"] |= {"start": start, "cores": core}
    fields["client"], fields["workloads"]["a"]["figures"] = {"cores": [core]}, {"cores": ""}
    assert values(evidence.qualify(fields, steps="solo"))["solo/a/cores/p99"] == 1
    assert Path("server").read_text() == "1\n"
    fields["client"]["cores"] = 9999
    with pytest.raises(evidence.InputError, match="core 9999 cannot be used here"):
        evidence.qualify(fields)


def test_a_client_that_cannot_keep_its_schedule_is_refused():
    fields = plan("a", contract={"period": "10ms", "max_age": "100ms"})
    Path("backend.py").write_text(  # it holds the interpreter's lock, as a slow extension would
        "import ctypes\ndef request(*_, **__): ctypes.PyDLL(None).usleep(40_000)"
    )
    found = evidence.qualify(fields, steps="fit")
    late = next(why for why in found.reasons if "could not keep a's schedule" in why)
    assert (
        "would do" in late and found.claims["q/fit/direct/run-1/a/misses"].standing == "withdrawn"
    )


def test_a_discarded_run_does_not_make_the_others_look_copied(monkeypatch):
    neighbour = Neighbour(0)
    monkeypatch.setattr(sensors, "foreign_load", lambda *_: Neighbour(neighbour.share))

    def say(line):
        neighbour.share = 0.5 * ("run-1" in line)

    found = evidence.qualify(plan("a"), steps="fit", say=say)
    first, second = (found.claims[f"q/fit/direct/run-{n}/a/coverage"] for n in (1, 2))
    assert first.standing == "withdrawn" and "copied-samples" not in second.note_codes


def test_one_cause_is_told_once_with_the_limit_that_would_do_for_all(monkeypatch):
    neighbour = Neighbour(0)
    monkeypatch.setattr(sensors, "foreign_load", lambda *_: Neighbour(neighbour.share))

    def say(line):
        neighbour.share = 0.455 if "run-2" in line else 0.255

    found = evidence.qualify(plan("a"), steps="fit", say=say)
    assert "fit/direct/run-2 and 1 other task were discarded" in found.summary
    assert found.summary.count("would do") == found.summary.count("46% would do") == 1


@pytest.mark.parametrize("samples", [15, 48])
def test_interference_has_an_interval_or_says_why_not(samples):
    fields = plan(slots={"a": 3, "b": 3}, slowed={"a": {"b": 3}}, seconds=0.01)
    fields["measure"]["samples"] = samples
    found = evidence.qualify(fields, steps=["solo", "interference"])
    low, ratio, high = (found.claims[f"q/interference/a/b/{x}"] for x in ("low", "ratio", "high"))
    if samples == 15:
        assert "a measure.samples of 48 would do" in low.reason and "too few" in found.summary
    else:
        assert low.value < ratio.value < high.value


def test_the_outcome_comes_first_with_its_loosened_limit(cli, monkeypatch):
    monkeypatch.setattr(sensors, "foreign_load", lambda *_: Neighbour(0.2))
    fields = plan("a")
    found = evidence.qualify(fields, steps="solo")
    assert "max_load of 21% would do" in found.reasons[0]
    assert (found.outcome, found.exit_code, bool(found)) == ("failed", 3, False)
    assert found.summary.startswith(f"Failed: {found.reasons[0]}")
    fields["measure"]["max_load"] = "30%"
    Path("plan.yaml").write_text(json.dumps(fields))
    first, candidate, attempts, *rest = cli("qualify").out.splitlines()
    assert "held in these runs, with a loosened limit" in first
    assert "of 30 % on load from other programs" in first
    assert Path("report.md").read_text().startswith(f"# {first}")
    assert "no candidate" in candidate and "slots" in rest[1] and "p95" in rest[1]
    assert "2 attempts" in attempts and "1 failed a check" in attempts
    assert first in cli("show", "q").out
    assert "loosened limit" in Path("c.yaml").read_text()
    assert "measured with a loosened limit" in Path("report.html").read_text()
    assert "interrupted" not in Path("report.html").read_text() + cli("show", "q/outcome").out


@pytest.mark.parametrize(
    ("workload", "message"),
    [
        ({"http": {"files": "absent.jpg"}}, "there is no file absent.jpg"),
        ({"http": {"bodies": ["a"], "files": ["plan.yaml"]}}, "either bodies or files"),
        ({"openai": {"model": "m", "prompts": "a", "stream": False}}, "one streamed answer"),
        ({"http": {}, "at_most": {"first_token/p95": "1s"}}, "no figure 'first_token'"),
        ({"http": {}, "at_most": {"latency/p95": 200}}, "a time with its unit"),
        ({"http": {}, "neighbour": True}, "a neighbour has no contract"),
        ({"http": {}, "inputs": "zeros"}, "did you mean data"),
        ({"openai": {"model": "m", "prompts": "a", "at_most": {}}}, "indent it as far as openai"),
        ({"openai": {"model": "m", "prompts": "a", "api_key": "k"}}, "give a key as headers"),
        ({"http": {"path": "http://127.0.0.1:1/x"}}, "no whole URL"),
        ({"http": {"headers": None}, "at_most": None, "period": "1s"}, "2.5s would do"),
    ],
)
def test_a_bad_workload_is_refused_before_anything_is_measured(workload, message):
    fields = plan("a")
    fields["backend"]["endpoint"], fields["workloads"]["a"] = (
        "http://127.0.0.1:1",
        CONTRACT | workload,
    )
    with pytest.raises(evidence.InputError, match=message):
        evidence.qualify(fields)
    assert not Path("ledger").exists()


def test_the_doctor_says_what_it_cannot_see_and_what_to_change(cli, monkeypatch):
    monkeypatch.setattr(doctor.examine, "__defaults__", (0.2, None, ()))
    found = cli("doctor", "--json").json
    assert (found["load"], found["clock"]) == (None, None) and found["noise"] > 0
    assert "Load cannot be observed" in found["advice"][0]
    monkeypatch.setattr(sensors, "foreign_load", lambda *_: Neighbour(0.4))
    text = " ".join(cli("doctor").out.split())
    assert "load 40 % by other programs" in text and "clock not observable" in text
    assert "hypervisor steal" in text and "raise the limit on load to 50%" in text
