"""An interval is taken across processes or runs. Without enough of them there is a spread."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import evidence
from evidence.ledger.read import intervals, processes
from evidence.ledger.write.batch import Batch
from evidence.runs.handles import entry_of
from tests.citations.conftest import DOC, MACROS, PAPER, audit, edit, paper, rendered, seen
from tests.conftest import codes
from tests.importers.examples import DATA
from tests.released import stored_runs

TIMES = [process + step for process in range(10, 70, 10) for step in (0, 1, 3, 4)]


def series(samples=TIMES, **method):
    batch = Batch()
    inputs = batch.method("measured", **method)
    return batch.series("s", samples, unit="s", source="measured", inputs=inputs)


def interval(op, *operands, **params):
    return intervals.of(Batch().reduce(op, operands, params))


@pytest.mark.parametrize(
    ("method", "ends"),
    [
        ({}, None),
        ({"function": "f", "by_process": [24]}, None),
        ({"by_process": [4, 4, 4, 4, 8]}, None),
        ({"by_process": [4] * 6}, (12, 62)),
        ({"processes": [4] * 6}, (12, 62)),
        ({"by_process": [10] * 6}, None),  # as for the memory beside the times
        ({"by_process": "many"}, None),
        ({"by_process": [1] * 24}, (23, 50)),
        ({"command": "true"}, (23, 50)),
        ({"benchmark": "test_a"}, (23, 50)),
        ({"benchmark": "test_a", "by_process": [24]}, None),
    ],
)
def test_a_median_has_an_interval_only_across_six_processes(method, ends):
    assert interval("median", series(**method)) == ends


def test_a_mean_is_taken_across_the_means_of_processes():
    assert interval("mean", series()) is None
    assert interval("mean", series(by_process=[4] * 6)) == pytest.approx((17.38, 56.62), abs=0.01)


def test_a_percentile_counts_a_process_as_one_sample():
    times = np.arange(1.0, 601)
    assert interval("quantile", series(times, by_process=[100] * 6), q=0.9) is None
    assert interval("quantile", series(times, by_process=[10] * 60), q=0.9) == (490, 591)


def test_pooled_series_are_runs():
    runs = [series(TIMES[i : i + 4], command="true") for i in range(0, 24, 4)]
    assert interval("median", *runs) == (12, 62)
    assert interval("median", *(series(one.values) for one in runs[:5])) is None
    assert interval("median", *(Batch().reduce("median", [one]) for one in runs)) == (12, 62)


def test_results_of_one_series_are_no_runs():
    one = series()
    deciles = [Batch().reduce("quantile", [one], {"q": q / 10}) for q in range(1, 10)]
    assert interval("median", *deciles) is None


@pytest.mark.parametrize(("op", "count"), [("median", 6), ("median", 20), ("mean", 6)])
def test_the_interval_covers_the_truth_and_reruns(op, count):
    """A process has 10 % of luck, and a sample 2 % of noise. An exact one covers 83 % of reruns."""
    random, runs = np.random.default_rng(1), []
    for _ in range(400):
        times = 1 + random.normal(0, 0.1, (count, 1)) + random.normal(0, 0.02, (count, 10))
        runs.append(Batch().reduce(op, [series(times.ravel(), by_process=[10] * count)]))
    values = np.array([run.value for run in runs])

    def covered(rule, figures):
        return np.mean([(low <= figures) & (figures <= high) for low, high in map(rule, runs)])

    assert covered(intervals.of, 1) > 0.93 and 0.8 < covered(intervals.of, values) < 0.95
    assert covered(intervals.within_one_run, values) < 0.5


@pytest.mark.parametrize(
    ("file", "counts"),
    [
        ("pytest-benchmark-5.json", [7]),
        ("hyperfine-1.15-scan.json", [1, 1, 1, 1]),
        ("pyperf-2.11.json", [3, 3]),
        ("jmh-1.37.json", [3]),
    ],
)
def test_an_import_knows_its_processes(ledger, file, counts):
    (found,) = evidence.import_results(ledger, DATA / file)
    first = next(run for run in found.runs if run.samples)
    assert processes.counts(entry_of(first.series)) == counts


def test_each_fork_of_jmh_is_a_process(ledger):
    metric = {"score": 3, "scoreUnit": "s/op"}
    forks = {
        "avgt": {"rawData": [[1, 2], [3, 4, 5]]},
        "sample": {"rawDataHistogram": [[[[1, 2]], [[3, 1]]], [[[5, 2]]]]},
    }
    results = [{"benchmark": "b", "mode": m, "primaryMetric": metric | x} for m, x in forks.items()]
    Path("jmh.json").write_text(json.dumps(results))
    (found,) = evidence.import_results(ledger, "jmh.json")
    assert [processes.counts(entry_of(run.series)) for run in found.runs] == [[2, 3], [3, 2]]


@pytest.mark.parametrize("counts", [[], [4], [0, 24], [12.0, 12], [True] * 24, "24"])
def test_the_processes_must_account_for_the_samples(ledger, counts):
    with pytest.raises(evidence.InputError, match="whole numbers above zero that add up to 24"):
        ledger.record("t", TIMES, unit="s", by_process=counts)


@pytest.fixture
def one_and_six(ledger):
    ledger.record("t/one", TIMES, unit="s")
    ledger.record("t/six", TIMES, unit="s", by_process=[4] * 6)
    ledger.seal()


def test_a_document_shows_the_spread_of_one_process(one_and_six):
    text = seen(rendered("<!-- evidence table: t/* columns=median,mean -->\n"))
    assert "one 37 s (spread ±40.5 %) 37 s (spread ±47.4 % (sd)) six 37 s (12 to 62)" in text
    assert "intervals across processes" in text and "A spread is how far" in text
    assert codes(audit(strict=True)) == []
    edit(DOC, "±40.5", "±4.5")
    assert codes(audit()) == ["doc-mismatch"]
    rendered(paper(r"\evidence{t/one/median interval=yes}"), PAPER)
    assert r"(spread \textpm{}40.5" in MACROS.read_text() and codes(audit(PAPER), "error") == []


def test_an_interval_that_one_process_cannot_give_is_refused(one_and_six):
    with pytest.raises(evidence.InputError, match=r"no interval.*Measure with processes=6"):
        rendered("It is <!-- evidence: t/one/median field=interval -->.\n")


def test_a_plot_has_whiskers_only_for_intervals(one_and_six):
    rendered("<!-- evidence plot: p.svg t/*/median -->\n")
    assert Path("p.svg").read_text().count("h8m-4 0V") == 1


def test_show_and_the_receipt_give_the_spread_of_one_process(one_and_six, cli):
    assert cli("show", "t/one").out.startswith("t/one/median = 37 s, spread ±40.5 %  24 samples")
    assert cli("show", "t/six").out.startswith("t/six/median = 37 s (12 to 62)  24 samples")
    evidence.report("r.md")
    receipt = " ".join(Path("r.md").read_text().split())
    assert "| 37 s | spread ±40.5 % |" in receipt and "| 37 s | 12 s to 62 s |" in receipt


def test_a_diff_tests_processes_and_not_their_samples(one_and_six, ledger, cli):
    slower = [time + 25 for time in TIMES]
    ledger.record("t/one", slower, unit="s")
    ledger.record("t/six", slower, unit="s", by_process=[4] * 6)
    ledger.seal()
    assert [" ".join(line.split()) for line in cli("diff").out.splitlines()[2:4]] == [
        "t/one/median 37 s, spread ±40.5 % 62 s, spread ±24.2 % +67.6 %",
        "t/six/median 37 s ±68% 62 s ±40% +67.6 %",
    ]
    six = next(one for one in evidence.diff().changes if one.name == "t/six/median")
    assert (round(six.p_value, 3), six.processes) == (0.065, (6, 6))


def test_a_document_with_intervals_within_one_run_verifies_until_it_is_rendered(tmp_path):
    stored_runs.unpack(tmp_path)
    file = Path("results.md")
    old = file.read_text()
    file.write_text(old.replace("intervals within one", "intervals\nwithin  one"))
    assert codes(audit(file), "error", "warning") == []
    evidence.render(file)
    assert "within" not in file.read_text() and codes(audit(file), "error", "warning") == []


def batches(ledger):
    return ledger.measure("f", lambda: None, runs=8, memory=True, max_load=1, max_drift=1)


def test_the_extremes_of_batches_are_not_claimed_and_not_missed(ledger, cli):
    run = batches(ledger)
    assert [run.claims[part].standing for part in ("min", "max")] == ["unmeasured"] * 2
    evidence.report("r.md", ledger=ledger)
    said = [str(run), cli("show").out, cli("show", "f").out, Path("r.md").read_text()]
    assert [text for text in said if "extremes" in text] == []
    assert re.search(r"8 samples, each the mean of [\d,]+ calls", said[2])


def test_a_tail_of_batch_means_says_what_it_is(ledger, cli):
    means = batches(ledger).series
    for name, op, params in (
        ("least", "min", {}),
        ("most", "max", {}),
        ("p60", "quantile", {"q": 0.6}),
        ("p50", "quantile", {"q": 0.5}),
        ("middle", "median", {}),
    ):
        ledger.claim(name, ledger.reduce(op, means, **params))
    ledger.seal()
    claims = evidence.verify().claims
    noted = [name for name, claim in claims.items() if "batch-means" in claim.note_codes]
    assert noted == ["least", "most", "p60"]
    text = seen(rendered("It is <!-- evidence: most -->.\n"))
    assert "§⊓." in text and "⊓ Each sample is the mean of many calls" in text
    Path("c.yaml").write_text("t_ns: 0\n")
    evidence.freeze("c.yaml", values={"t_ns": "most"})
    assert Path("c.yaml").read_text().splitlines()[0].endswith("of batch means")
