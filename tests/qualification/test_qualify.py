import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import jsonschema
import psutil
import pytest
import yaml

import evidence
from evidence import InputError
from evidence.api import qualification
from evidence.ledger.read import access
from evidence.measurement.workload import Failure
from evidence.qualification.plan import Plan
from evidence.qualification.servers import Servers
from evidence.qualification.state import RULES
from evidence.system import sensors
from tests.conftest import REPOSITORY, codes
from tests.measurement.conftest import Neighbour, blind  # noqa: F401
from tests.qualification.plans import CONTRACT, LEAST, plan, values

pytestmark = pytest.mark.usefixtures("blind")


def table():
    return Path("c.yaml").read_text().split("table:")[1]


def behave(**behaviour):
    Path("behaviour.json").write_text(json.dumps(behaviour))


def test_slots_queues_and_one_way_interference_are_recovered():
    slowed = {"a": {"b": 3}, "b": {"a": 0.6}}
    easy = {"period": "200ms", "max_age": "400ms"}  # Beside b, a takes 120 ms, and must keep up.
    fields = plan(contract=easy, slots={"a": 1, "b": 3}, slowed=slowed, seconds=0.04)
    fields["measure"] |= {"run_time": "1200ms", "samples": 10}
    found = evidence.qualify(fields)
    got = values(found)
    assert (found.standing, got["slots/a"], got["slots/b"], got["slots"]) == ("open", 1, 3, 3)
    assert got["interference/a/b/ratio"] > 2 > 1 > got["interference/b/a/ratio"]
    assert got["interference/a/b/added"] > 0.04 and got["interference/b/a/added"] == 0
    assert (
        got["pair/a/b"] == "apart"
        and "q: Proposal: do not run a and b together." in found.headlines[:3]
    )
    assert "open question" in found.claims["q/fit/verdict"].reason
    assert found.claims["q/contract/a/period"].source == "declared"
    assert "cannot support this percentile" in "".join(found.claims["q/solo/a/p99"].notes)

    assert yaml.safe_load(Path("c.yaml").read_text())["table"]["b"] == {"a": {"added_us": 0}}
    assert all(
        found.root in Path(name).read_text() for name in ("c.yaml", "report.html", "report.md")
    )
    assert (
        not codes(evidence.verify(configs=["c.yaml"]))
        and f"# {found.answer}" in Path("report.md").read_text()
    )


def test_a_run_with_one_slot_does_not_empty_the_table():
    said, fields = [], plan(slots={"all": 1})
    fields["measure"]["max_slots"] = 2
    assert values(evidence.qualify(fields))["slots"] == 1
    assert table().count("null  # evidence: unmeasured") == 2
    behave(slots={"all": 2})
    evidence.qualify(fields, steps=["concurrency", "interference"], say=said.append)
    measured = yaml.safe_load(table())
    assert table().count("# evidence: measured") == 2
    behave()
    assert evidence.qualify(fields, steps=["concurrency", "interference"], say=said.append)
    assert table().count("# evidence: carried") == 2 and yaml.safe_load(table()) == measured
    assert not any("changed" in line or "solo" in line for line in said)


@pytest.mark.parametrize("config", ["c.yaml", "c.toml", "c.json"])
def test_one_contaminated_step_refuses_the_whole(monkeypatch, cli, config):
    fields = plan(config=config, seconds=0.01, slots={"a": 2, "b": 2}) | LEAST
    neighbour = Neighbour(0)
    monkeypatch.setattr(sensors, "foreign_load", lambda *_: Neighbour(neighbour.share))

    def say(line):
        neighbour.share = 0.5 * ("] interference/a/b" in line)

    found = evidence.qualify(fields, say=say)
    assert found.standing == found.claims["q/outcome"].standing == "refused"
    (reason,) = found.reasons
    assert (
        reason.startswith("interference/a/b was discarded") and "other programs was 50 %" in reason
    )
    assert "stop other work" in reason and "VM" in reason
    assert found.headlines[0] == f"q: {found.answer}" and reason in found.answer
    text = Path(config).read_text()
    assert {
        "c.yaml": "null  # evidence: discarded",
        "c.toml": '"unset"  # evidence: discarded',
        "c.json": "null",
    }[config] in text
    assert codes(evidence.verify(configs=[config])) == ["config-qualification", "config-unset"]
    assert codes(evidence.verify(configs=[config], strict=True), "error") == [
        "config-qualification"
    ]
    assert found.attempts in Path(found.report).read_text()
    Path(config).write_text(text.replace("null", "0").replace('"unset"', "0"))
    assert codes(evidence.verify(configs=[config]), "error") == ["config-mismatch"]


FAST, SLOW = {"slots": {"a": 4}}, {"slots": {"a": 40}, "seconds": 0.5}


@pytest.mark.parametrize(
    ("direct", "candidate", "verdict", "headline"),
    [
        (FAST, SLOW, "harms", "q: The candidate does harm"),
        (SLOW, FAST, "helps", "held only through the candidate"),
        (
            SLOW,
            SLOW,
            "no gain",
            ": a, direct: results were under 240 ms old for 0 %",
        ),
    ],
)
def test_the_candidate(cli, direct, candidate, verdict, headline):
    fields = plan("a", candidate, **direct)
    Path("behaviour.json").write_text(json.dumps(FAST | {"seconds": 0.005}))
    evidence.qualify(fields, steps=["solo", "concurrency"])
    Path("behaviour.json").unlink()
    ran = cli("qualify", "--step", "fit", "--json")
    assert ran.json["claims"]["q/fit/verdict"]["value"] == verdict
    assert headline in next(line for line in ran.json["headlines"] if "slots" not in line)
    assert (ran.code, ran.json["standing"]) == (
        (3, "refused") if verdict == "no gain" else (0, "open")
    )
    order = [line.split()[1].split("/")[1] for line in ran.err.splitlines() if line.startswith("[")]
    assert order == ["direct", "candidate", "candidate", "direct"]


def test_a_stream_is_reduced_from_its_times(ledger):
    """Frames arrive each second. The third is dropped, and the fourth overtaken by the fifth."""
    arrivals = ledger.observe("a", range(7), unit="s")
    deliveries = ledger.observe("d", [0.5, 1.5, -1, 5, 4.5, 5.5, 6.5], unit="s")
    terms = ledger.declare("deadline", 500, unit="ms"), ledger.declare("age", 2, unit="s")
    found = {
        p: ledger.reduce("stream", arrivals, deliveries, terms, part=p).value
        for p in ("coverage", "gap", "age", "misses")
    }
    assert found == {
        "coverage": 2.5 / 4,
        "gap": 2.5,
        "age": (5.625 + 1 + 0.375) / 4,
        "misses": 2 / 7,
    }


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


SERVER = (
    "{python} -c \"import os, time; open('server', 'w').write(str(os.getpid())); time.sleep(%s)\""
)


@pytest.mark.parametrize(
    ("seconds", "reason"), [(600, "a: no answer within 2s"), (0, "the backend has died")]
)
def test_a_hung_or_dying_backend_is_a_recorded_failure(seconds, reason):
    fields = plan(hang={"a": 4})
    fields["backend"]["start"] = SERVER % seconds
    before = psutil.Process().children()
    found = evidence.qualify(fields)
    assert found.reasons[0] == f"solo/a: failed: {reason}"
    assert psutil.Process().children() == before
    wait_for(lambda: gone(int(Path("server").read_text())))


def test_after_kill_9_it_resumes_and_nothing_is_left_running(monkeypatch):
    fields = plan(seconds=0.005)
    fields["backend"]["start"] = SERVER % 600
    fields["measure"]["timeout"] = "60s"
    Path("plan.yaml").write_text(yaml.safe_dump(fields))
    code = """
import evidence
from evidence.system import sensors
from tests.measurement.conftest import Neighbour
shares = iter([0, 0.5])
sensors.foreign_load = lambda *_: Neighbour(next(shares, 0))
sensors.cpu_clock = lambda _: None
evidence.qualify("plan.yaml")
"""
    behave(hang={"b": 25})
    with subprocess.Popen(
        [sys.executable, "-c", f"import sys; sys.path.append({str(REPOSITORY)!r}){code}"]
    ) as first:
        wait_for(lambda: Path("hanging").exists() and Path("hanging").read_text())
        first.kill()
    wait_for(lambda: all(gone(int(Path(name).read_text())) for name in ("hanging", "server")))
    behave()
    said = []
    found = evidence.qualify("plan.yaml", say=said.append)
    assert said[0].startswith("Resuming") and not any("solo/" in line for line in said)
    assert (
        found.reasons[0].startswith("solo/a was discarded")
        and "other programs was 50 %" in Path("report.md").read_text()
    )
    assert values(found)["solo/b/p50"] and values(found)["fit/direct/a/coverage/median"]


class Stop(Exception):
    pass


def stop_at(words, said):
    def say(line):
        said.append(line)
        if words in line:
            raise Stop

    return say


def test_a_run_under_the_earlier_rules_is_neither_resumed_nor_drawn_on(monkeypatch):
    fields, said, setting = plan("a", seconds=0.002), [], qualification.setting_of

    def earlier(*parts):
        return {part: value for part, value in setting(*parts).items() if part != RULES}

    with monkeypatch.context() as patch, pytest.raises(Stop):
        patch.setattr(qualification, "setting_of", earlier)
        evidence.qualify(fields, say=stop_at("concurrency", []))
    found = evidence.qualify(fields, steps="interference", say=said.append)
    assert said[0] == f"The {RULES} changed: the earlier run no longer counts."
    assert found.reasons[0] == "solo/a: never measured: its step was not run"


@pytest.mark.parametrize("part", ["plan", "endpoint", "config", "machine"])
def test_a_change_invalidates_the_state_and_says_so(part, monkeypatch):
    fields, said = plan("a", seconds=0.002), []
    with pytest.raises(Stop):
        evidence.qualify(fields, say=stop_at("concurrency", []))
    if part == "plan":
        fields["workloads"]["a"]["deadline"] = "4s"
    elif part == "endpoint":
        fields["backend"]["endpoint"] += " "
    elif part == "config":
        Path("c.yaml").write_text("port: 2\n")
    else:
        monkeypatch.setattr(sensors, "usable_cores", lambda: [0, 1, 77])
    with pytest.raises(Stop):
        evidence.qualify(fields, say=stop_at("[1/", said))
    assert (
        said[0] == f"The {part} changed: the earlier run no longer counts." and "solo/a" in said[-1]
    )


def test_an_interruption_before_the_report_measures_nothing_again(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(Stop):
        patch.setattr("evidence.reports.files.write", lambda *_, **__: stop_at("", [])(""))
        evidence.qualify(plan("a", seconds=0.002))
    said = []
    assert evidence.qualify("plan.yaml", say=said.append) and len(said) == 1
    Path("report.html").unlink()
    with pytest.raises(Stop):
        evidence.qualify("plan.yaml", say=stop_at("solo/a", []))


@pytest.mark.parametrize(
    ("behaviour", "slots"), [({"outside": 0.04}, 1), ({"slots": {"a": 2}, "sheds": True}, 2)]
)
def test_neither_a_round_trip_nor_shedding_load_misleads(behaviour, slots):
    found = evidence.qualify(plan("a", seconds=0.04, **behaviour), steps=["solo", "concurrency"])
    assert values(found)["slots"] == slots


def test_a_growing_backlog_is_refused_before_it_reaches_the_deadline():
    fields = plan("a", seconds=0.1, contract={"min_coverage": "0%"}) | LEAST
    fields["config"]["outcome"] = "outcome"
    (reason,) = evidence.qualify(fields).reasons
    assert "falls behind" in reason and "outcome: refused" in Path("c.yaml").read_text()


def test_what_left_the_plan_is_no_longer_claimed():
    evidence.qualify(plan("ab", seconds=0.002), steps="solo")
    found = evidence.qualify(plan("a", seconds=0.002), steps="solo")
    assert found.claims["q/solo/b/p50"].reason == "it is no longer in the plan"
    assert Path("c.yaml").read_text().count("# evidence: carried") == 1


def test_a_mistake_wipes_nothing_that_was_written_by_hand():
    Path("c.yaml").write_text("slots: 4\n")
    fields = plan("a")
    fields["workloads"]["a"]["call"] = "backend.py:reqest"
    with pytest.raises(InputError, match="cannot load the workload a"):
        evidence.qualify(fields)
    fields["workloads"]["a"] = {"command": "false", **CONTRACT}
    assert not evidence.qualify(fields) and Path("c.yaml").read_text() == "slots: 4\n"


def test_files_of_one_name_stay_apart():
    fields = plan()
    for name, seconds in (("a", 0), ("b", 0.03)):
        Path(name).mkdir()
        Path(name, "client.py").write_text(f"import time\ndef f(_, model): time.sleep({seconds})")
        fields["workloads"][name]["call"] = f"{name}/client.py:f"
    assert values(evidence.qualify(fields, steps="solo"))["solo/b/p50"] >= 0.03


def test_the_estimate_follows_the_matrix_and_corrects_itself(cli):
    def estimate(models, *options):
        plan(models, contract={"deadline": "2s"})
        return cli("qualify", "--estimate", "--json", *options).json

    few, many = estimate("abcd"), estimate("abcdefghijkl")
    assert many["seconds"] > 3 * few["seconds"] * 1.5 and "unknown until" in few["message"]
    assert "--quick" in many["message"] and "--quick" not in few["message"]
    said = []
    with pytest.raises(Stop):
        evidence.qualify(plan("a", contract={"deadline": "60s"}), say=stop_at("[2/", said))
    assert "--quick" in said[-2] and "unknown" in said[-2] and said[-1].endswith(" s.")


def test_the_scaffold_names_every_missing_promise(cli):
    assert cli("qualify", "--init").code == 0 and cli("qualify", "--init").code == 2
    ran = cli("qualify")
    assert ran.code == 2 and not Path("ledger").exists()
    assert "workloads.detect.period, workloads.detect.deadline, workloads.detect.max_age" in ran.err
    example = yaml.safe_load((REPOSITORY / "examples/qualify/plan.yaml").read_text())
    jsonschema.validate(example, cli("qualify", "--schema").json)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda p: p["workloads"]["a"].update(period=33), "a.period: write a time with its unit"),
        (lambda p: p["workloads"]["a"].update(command="true"), "either command or call"),
        (lambda p: p["workloads"]["a"].update(call="none.py:f"), "no file none.py"),
        (lambda p: p["config"].update(values={"x": "solo/{workload}/p50"}), "key x twice"),
        (lambda p: p["backend"].update(start="serve | tee"), "'[|]': write sh -c"),
        (lambda p: p["backend"].update(start="serve < model"), "'<': write sh -c"),
        (lambda p: p.update(mesure={}), "mesure: there is no such key"),
        (lambda p: p.update(name="my box"), "name: a name has .* no spaces"),
        (lambda p: p.update(measure="quick"), "measure: keys with values are needed"),
        (lambda p: p["config"].update(values={"x": "solo/a/p5"}), "did you mean 'solo/a/p"),
        (lambda p: p["config"].update(values={"x_bytes": "solo/a/p50"}), "mixed units"),
    ],
)
def test_a_bad_plan_is_refused_before_anything_is_measured(change, message):
    change(fields := plan())
    with pytest.raises(InputError, match=message):
        evidence.qualify(fields)
    assert not Path("ledger").exists()


def test_a_command_as_a_workload():
    fields = plan("a")
    fields["workloads"]["a"] = {"command": "test {endpoint} = {}", **CONTRACT}
    assert values(evidence.qualify(fields, steps="solo"))["solo/a/p50"] > 0
    fields["backend"]["endpoint"] = "other"
    assert "exit code 1" in evidence.qualify(fields).reasons[0]


@pytest.mark.parametrize(
    ("command", "why"),
    [
        ("false", "failed with exit code 1"),
        ("./absent", "cannot be started: No such file"),
        ("sleep 9", "did not end within 1s"),
    ],
)
def test_a_failed_switch_says_which_and_how(command, why):
    fields = plan("a") | {"candidate": {"endpoint": "x", "enable": command}}
    fields["measure"]["start_timeout"] = "1s"
    servers = Servers(Plan.model_validate(fields), Path())
    with (
        pytest.raises(Failure, match=f"the candidate's enable command {why}"),
        servers.serving("candidate", print),
    ):
        pass


def test_the_examples(cli):
    shutil.copytree(REPOSITORY / "examples/qualify", ".", dirs_exist_ok=True)
    fields = yaml.safe_load(Path("plan.yaml").read_text())
    fields["measure"] |= {"samples": 10, "runs": 2, "run_time": "1s"}
    Path("plan.yaml").write_text(yaml.safe_dump(fields))
    ran = cli("qualify", "plan.yaml", "--quick", "--json")
    assert ran.code == (0 if ran.json["standing"] == "open" else 3) and "Failed" not in ran.err
    assert all(ran.json["claims"][f"edge/solo/{model}/p50"]["value"] for model in ("pose", "depth"))
    assert evidence.verify(configs=["service.yaml"]).ok

    Path("ledger").rename("first")
    subprocess.run(
        [sys.executable, REPOSITORY / "examples/self_audit.py"], check=True, capture_output=True
    )
    receipt = Path("summary.md").read_text()
    assert receipt.startswith("# kernel") and "same code differ" in receipt.splitlines()[0]
    assert all(
        words in receipt.split("## ")[0]
        for words in ("same code differ", "disagrees", "is unreliable")
    )


def test_it_reads_back_as_one_run_which_is_undecided_until_it_has_finished():
    def stored():
        (run,) = access.audited(Path("ledger"), cached=False).runs()
        return run

    fields = plan(seconds=0.002) | LEAST
    fields["workloads"]["b"]["deadline"] = "1s"
    for _ in range(2):  # the second time, beside the outcome of the first
        with pytest.raises(Stop):
            evidence.qualify(fields, say=stop_at("concurrency", []))
        assert (stored().name, stored().outcome) == ("q", "undecided")
        found = evidence.qualify(fields)
        assert isinstance(found, type(stored())) and found.answer == stored().answer
        assert found.outcome == "passed" and "the closest was b" in found.answer


def test_a_name_that_would_replace_another_benchmark_is_refused_before_the_work():
    with evidence.Ledger() as ledger:
        ledger.record("q/solo/a", [1, 2, 3], unit="ms")
    with pytest.raises(evidence.InputError, match="q/solo/a/mean"):
        evidence.qualify(plan("a"), say=stop_at("", []))
