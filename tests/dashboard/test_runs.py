"""The script reads the same runs from the evidence as Python does, and words them alike."""

import gzip
import itertools
import json
import lzma
import random
import shutil
from pathlib import Path

import numpy as np
import pytest

import evidence
from evidence.ledger.read import access
from evidence.ledger.write import environment
from evidence.reports.files import audited
from tests.conformance import FOLDER, totals
from tests.conformance.suites import LISTING
from tests.conformance.valid import policy
from tests.conftest import REPOSITORY, shared
from tests.dashboard.script import assert_agrees, examined, rows_of
from tests.forger import Forger, claim, facts, reduction, series
from tests.importers.examples import DATA
from tests.released import stored_runs

RELEASED = REPOSITORY / "tests/released"


def agreed(ledger="ledger"):
    evidence.report("page.html", ledger=ledger)
    assert_agrees(found := examined(), getattr(ledger, "path", ledger))
    return found


@pytest.mark.parametrize("is_whole", [True, False])
@pytest.mark.parametrize("release", ["0.1.0", "0.2.0", "0.2.0-runs"])
def test_the_ledger_of_a_release(release, is_whole, request):
    is_whole or request.getfixturevalue("too_large")
    if release == "0.2.0-runs":
        stored_runs.unpack(".")
    else:
        shutil.copytree(RELEASED / release / "ledger", "ledger")
    assert agreed()["outcome"] == "partial"  # for its witnesses


def test_the_bundle_and_the_pages_of_a_release():
    """The pages are kept without their scripts and styles, which the viewer does not use."""
    assert rows_of(examined(stored_runs.STORED / "bundle.zip"))
    stored = json.loads(lzma.decompress((Path(__file__).parent / "pages.json.xz").read_bytes()))
    for pages in stored.values():
        Path("page.html").write_text(pages["whole"])
        assert_agrees(whole := examined(), RELEASED / "0.2.0/ledger")
        Path("page.html").write_text(pages["partial"])
        ((name, row),) = rows_of(examined()).items()
        assert (row["basis"], row["answer"]) == ("checked", rows_of(whole)[name]["answer"])


def test_every_tenth_conformance_archive_gets_the_audits_answer():
    allowed = {0: ("ok", "partial"), 1: ("failed",), 2: ("partial", "failed")}
    for folder in sorted(file.parent for file in FOLDER.glob("*/expected.json"))[::10]:
        audit = evidence.report("page.html", ledger=folder).audit
        found = examined()
        assert found["outcome"] in allowed[audit.exit_code], folder
        if audit.ok:
            assert_agrees(found, folder)


def test_intervals_across_processes(ledger):
    times = [process + step for process in range(10, 70, 10) for step in (0, 1, 3, 4)]
    ledger.record("one", times, unit="s")
    ledger.record("six", times, unit="s", by_process=[4] * 6)
    ledger.record("three", times, unit="s", by_process=[8] * 3)
    evidence.import_results(ledger, DATA / "hyperfine-1.15-scan.json", prefix="z")
    evidence.import_results(ledger, DATA / "pyperf-2.11.json", prefix="z")
    evidence.import_results(ledger, shared("results/go-bench/benchstat-old.txt"), prefix="z")
    rows = rows_of(agreed(ledger))
    assert [rows[name]["interval"] for name in ("one", "six", "three")] == [None, [12, 62], None]


def test_odd_figures(ledger, rig):
    """Both languages scale and rank in their own way, and must come to the same."""
    draw = random.Random(0)
    units = ["", "s", "us", "min", "KiB", "bits/s", "J", "GFLOP/s", "1/s", "%", "a to b", "ms^2"]
    ties = [0.0, 999.96, 999.94, 1.0625, 12345.5, 0.00012345, 1e15, 1.7e308, 5e-324, -2.5e-7]
    for count in range(1, 121):
        size = 10 ** draw.uniform(-12, 18)
        samples = [draw.gauss(size, size / 3) for _ in range(count)]
        ledger.record(f"n{count}", samples, unit=draw.choice(units), by_process=[1] * count)
    for number, (value, unit) in enumerate((x, unit) for x in ties for unit in units):
        ledger.claim(f"tie{number}", ledger.declare(f"tie{number}", value, unit=unit))
    rig.compare(ledger, 1.1, "compared", runs=12)
    rig.compare(ledger, 1.1, "too short", runs=2)
    assert agreed(ledger)["outcome"] == "ok"


def test_an_alarm_that_is_not_sure_and_an_unfinished_benchmark_are_undecided():
    """Among so many comparisons, eight rounds give no sure interval."""
    rule = totals.RULE | {"among": 2**20}
    statuses = {"p": "compared", "q": "unfinished"}
    listed = [{"benchmark": name, "status": how, "why": ""} for name, how in statuses.items()]
    results = {
        "pr/p/ratio": reduction("totals", 2.0, "b", part="ratio"),
        "pr/p/verdict": reduction("totals_verdict", "inconclusive", "b"),
        "pr/p/gate": reduction("totals_gate", "undecided", "b"),
        "pr/ratio": reduction("totals_suite", 2.0, "b", part="ratio"),
        "pr/verdict": reduction("totals_suite_verdict", "inconclusive", "b"),
        "pr/gate": reduction("totals_suite_gate", "undecided", "listing", "b"),
    }
    claims = {}
    for name, node in results.items():
        supports = [] if name.startswith("pr/p/") else ["listing"]
        claims[f"{name} claim"] = claim(name, node["value"], 8, name, *supports, unit="")
    Forger().seal(
        "only",
        rounds=facts("rounds", {}),
        method=facts("method", {"benchmark": "p"}),
        listing=facts("suite", LISTING | {"benchmarks": listed}),
        policy=policy(totals_control=rule),
        a=series("a", [1.0] * 8, "rounds"),
        b=series("b", [2.0] * 8, "rounds", "method", "policy", "a"),
        control=reduction("totals_control", True, "b", **rule),
        **results,
        **claims,
    ).write("ledger")
    assert {name: row["result"] for name, row in rows_of(agreed()).items()} == {
        "pr": "undecided: 1 unfinished, 1 undecided",
        "pr/p": "undecided at the limit of 2 %",
        "pr/q": "unfinished",
    }


def test_witnesses_are_as_recorded(ledger):
    a = np.random.default_rng(0).normal(size=(8, 8))
    evidence.witness.matmul(ledger, "gemm", a, a, a @ a)
    evidence.witness.matmul(ledger, "broken", a, a, a @ a + 1, repair=False)
    evidence.witness.matmul(ledger, "held", a, a, a @ a + 1, repair=False)
    evidence.witness.matmul(ledger, "held", a, a, a @ a)
    ledger.record("plain", [1, 2], unit="s")
    bases = {name: row["basis"] for name, row in rows_of(agreed(ledger)).items()}
    assert bases == dict.fromkeys(("broken", "gemm", "held"), "recorded") | {"plain": "checked"}


@pytest.mark.parametrize("is_whole", [True, False])
def test_trends(runs, cli, monkeypatch, request, is_whole):
    is_whole or request.getfixturevalue("too_large")
    runs([10] * 6 + [13] * 6 + [10] * 6)
    runs([2033894] * 6 + [1500000] * 6, name="rate", unit="op/s")
    accepted = runs([1] * 6 + [2] * 6, name="known")[6]
    assert cli("note", "It does more", "--about", "known", "--accept", accepted).code == 0
    runs([1500], name="moved", unit="us")
    runs([2], name="moved", checks=[evidence.Limit("max", at_most=1)])
    other = environment.machine() | {"cpu": {"model": "Other", "cores": 64}}
    monkeypatch.setattr(environment, "machine", lambda: other)
    runs([5, 6])
    rows = rows_of(agreed())
    assert rows["rate"]["past"]["shift"]["direction"] == "worse"
    for row in audited("ledger", None, ()).rows:
        past = rows[row.run.name]["past"]
        assert (past["shift"]["text"], past["shift"]["direction"]) == row.shift[:2]
        for drawn, history in zip(past["histories"], row.histories, strict=True):
            trend, values = history.trend, [point.value for point in history.trend.points]
            assert (drawn["machine"], drawn["better"]) == (trend.machine, trend.better)
            assert drawn["values"] == pytest.approx(values, rel=1e-12 if is_whole else 1e-5)
            assert drawn["values"] == pytest.approx(values, abs=0.5)
            assert {x["text"] for x in drawn["marks"]} == {*map(history.words, trend.changes)}


def news_of(found):
    return [(item["text"], item["basis"]) for item in found["results"]["news"]]


@pytest.mark.parametrize("is_whole", [True, False])
def test_a_trend_that_the_gate_finds_undecided_is_shown_so(runs, request, is_whole):
    is_whole or request.getfixturevalue("too_large")
    runs([10] * 7 + [15])
    found = agreed()
    shift = rows_of(found)["sort"]["past"]["shift"]
    assert shift["text"].endswith("on its accepted level, undecided: too new to judge")
    assert float(shift["text"].split()[0]) == pytest.approx(50, abs=3)
    assert news_of(found)[0] == (f"sort: {shift['text']} ({shift['levels']})", "suspected")
    assert audited("ledger", None, ()).news[0].text == f"sort: {shift['text']}"


def test_the_changes_of_a_real_history_have_pythons_sizes(cli):
    Path("data.js").write_bytes(gzip.decompress(shared("histories/msal.data.js.gz").read_bytes()))
    assert cli("import", "data.js").code == 0
    rows = rows_of(agreed())
    for row in audited("ledger", None, ()).rows:
        past, (history,) = rows[row.run.name]["past"], row.histories
        moves = [*history.trend.changes, *history.trend.drifts]
        assert {x["text"] for x in past["histories"][0]["marks"]} == {*map(history.words, moves)}
        assert past["shift"]["text"] == row.shift.text


def test_pauses_are_told_as_far_as_they_were_recomputed(ledger, rig):
    calls = itertools.count(1)

    def rebuilding():
        rig.now += 2**-10 if next(calls) % 200 else 2**-10 + 0.2

    ledger.compare("rare", rig.work(2**-10), rebuilding, timer=rig.timer, fail_if_slower=0.05)
    rig.distort = lambda: 3 if rig.random.random() < 0.1 else 1
    assert rig.compare(ledger, 1, "alike", runs=100, fail_if_slower=0.1).calls.rests_on_typical
    rows = rows_of(agreed(ledger))
    assert rows["rare"]["answer"].endswith("5 %. The typical call is unchanged.")
    assert rows["alike"]["answer"].startswith("Passed: the typical call is ")


def test_a_rejected_output_is_not_said_to_differ(ledger, rig):
    rig.compare(ledger, 1, "compared", runs=8, check=lambda _: False)
    rig.measure(ledger, "measured", runs=8, check=lambda _: False)
    answers = {row["answer"] for row in rows_of(agreed(ledger)).values()}
    assert answers == {"Wrong output: the check rejected the output of a timed call."}


def test_a_comparisons_times_are_those_of_its_own_series(ledger, rig):
    rig.compare(ledger, 1.8, runs=8, fail_if_slower=0.05)
    assert rows_of(agreed(ledger))["x"]["value"] == "7.812 ms → 14.06 ms"
    ledger.claim("x/candidate/median", ledger.declare("wished", 7.9, unit="ms"))
    evidence.report("page.html", ledger=ledger)
    assert "7.9" not in str(news_of(found := examined())) and rows_of(found)["x"]["value"] == ""


def test_a_deadline_without_its_own_margin_is_not_said_to_have_held():
    shutil.copytree(RELEASED / "0.1.0/ledger", "ledger")
    with evidence.Ledger() as ledger:
        for name in [x for x in access.sound("ledger").claims if "/margin/" in x]:
            ledger.claim(name, ledger.declare(name, -1 if name.endswith("/misses") else 1))
    evidence.report("page.html")
    row = rows_of(examined())["edge"]
    assert row["outcome"] == "undecided" and row["answer"].endswith(' says "no result".')


def test_only_a_whole_archive_shows_that_nothing_failed(small, request):
    assert news_of(agreed(small))[0][1] == "checked"
    request.getfixturevalue("too_large")
    assert news_of(agreed(small))[0][1] == "stated"
