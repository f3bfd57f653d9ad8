import io
import json
import statistics
import sys
from pathlib import Path

import pytest

import evidence
from evidence import import_results
from evidence.importers.formats.jmh import _student
from tests.conftest import SHARED, shared, snapshot
from tests.importers.examples import (
    ASV,
    GO,
    GOOGLE,
    JMH,
    LLAMA,
    PYTEST,
    SCAN,
    criterion,
    imported,
    medians,
    written,
)

WRONG = {
    "llama-bench/epyc-cpu.json": {"stddev_ns"},
    "jmh/jenkins-run1.json": {"score", "scoreError"},
    "pytest-benchmark/gab-several-units.json": {"rounds"},
    "pytest-benchmark/gab-truncated-data.json": {"rounds"},
}
REAL = [
    str(file.relative_to(SHARED / "results"))
    for file in sorted(SHARED.glob("results/*/*"))
    if file.parent.name != "csv" and not file.name.endswith((".stdout", ".benchmarks.json"))
]


@pytest.mark.parametrize("name", REAL or ["absent"])
def test_every_shared_file_is_known_and_only_real_disagreements_are_found(cli, name):
    ran = cli("import", shared(f"results/{name}"), "--strict", "--json")
    (found,) = ran.json["files"]
    assert name.startswith(found["format"]) and evidence.verify().ok
    assert {one["field"] for one in found["disagreements"]} == WRONG.get(name, set())
    assert ran.code == 3 * (name in WRONG)


def test_llama_benchs_overflow_is_shown_and_stays_with_the_claim(cli):
    ran = cli("import", shared("results/llama-bench/epyc-cpu.json"))
    said = "stddev_ns 4,092,111,673, and its data gives 1,548,518,756"
    assert ran.code == 0 and said in ran.out
    claim = evidence.verify().claims[
        "llama-2-7b.Q4_0 6.74B/CPU/pp512 [flash_attn=1, n_threads=24]/stdev"
    ]
    assert claim.value == pytest.approx(1.548518756) and said in claim.notes[0]


def test_go(ledger):
    claims = {
        n.removeprefix("example.org/sums/Benchmark"): c for n, c in imported(ledger, GO).items()
    }
    lines = [
        line.split()
        for line in GO.read_text().splitlines()
        if line.startswith("BenchmarkSum/n=1000-")
    ]
    median = claims["Sum/n=1000-2/median"]
    assert median.value == pytest.approx(
        statistics.median(float(x[2]) for x in lines) * 1e-9, rel=1e-15
    )
    assert (median.unit, median.samples, claims["Sum/n=1000-2/B/op/max"].value) == ("s", 2, 1024)
    assert claims["Sum/n=1000-2/MB/s/median"].notes == ("higher is better",)
    assert (claims["Fails-2/median"].reason, claims["Skips-2/median"].reason) == (
        "failed",
        "skipped",
    )
    assert claims["Loud-2/median"].samples == 2


def test_go_names_do_not_collide_and_a_cut_line_is_not_lost(ledger):
    text = (
        "pkg: a\nBenchmarkX 1 5 ns/op\npkg: b\nBenchmarkX 1 7 ns/op\nBenchmarkY-2 \tpanic: boom\n"
    )
    claims = imported(ledger, io.BytesIO(text.encode()))
    assert [claims[f"{p}/BenchmarkX/median"].value for p in "ab"] == [5e-9, 7e-9]
    assert claims["b/BenchmarkY-2/median"].standing == "unmeasured"


def test_google_benchmark(ledger):
    rows, claims = json.loads(GOOGLE.read_text())["benchmarks"], imported(ledger, GOOGLE)
    said = next(row for row in rows if row["name"] == "Fill/4096_mean")
    assert claims["Fill/4096/mean"].value == pytest.approx(said["real_time"] * 1e-6)
    assert (claims["Fill/4096/cpu/mean"].samples, claims["Fill/4096/cells/max"].value) == (3, 4096)
    assert (
        claims["Fill/64/top"].source == "declared"
        and claims["Fill/64/bytes_per_second/min"].unit == "B/s"
    )
    assert claims["Fails/median"].reason == "failed: no device"
    assert b"a-host" not in b"".join(
        data for name, data in snapshot("ledger").items() if "seals" in name
    )
    old = '{"benchmarks": [{"name": "x", "iterations": 1, "real_time": 2, "cpu_time": -nan}]}'
    claims = imported(ledger, written(old.encode()))
    assert (claims["x/median"].value, claims["x/stdev"].value, claims["x/cpu/median"].value) == (
        2e-9,
        None,
        None,
    )


def test_pytest_benchmark_with_and_without_its_data(ledger):
    content, name = json.loads(PYTEST.read_text()), "test_sums.py::test_sum[10]/median"
    said = content["benchmarks"][0]["stats"]["median"]
    assert (imported(ledger, PYTEST)[name].value, ledger.lookup(name).samples) == (said, 7)
    for benchmark in content["benchmarks"]:
        del benchmark["stats"]["data"]
    (bare,) = import_results(ledger, written(content))
    assert (bare.claims[name].value, bare.claims[name].source) == (said, "declared")
    assert "--benchmark-save-data" in bare.notes[0]


LLAMA |= {
    "stddev_ns": 707106781,
    "avg_ts": 7.5,
    "stddev_ts": 3.535534,
    "samples_ns": [10**9, 2 * 10**9],
}


def test_jmh(ledger):
    claims = imported(ledger, written(JMH))
    rate, time = (claims[f"b.B.run/{mode} [n=1]/median"] for mode in ("thrpt", "avgt"))
    assert (rate.value, rate.unit, time.value, time.unit) == (2000, "ops/s", 2e-6, "s")
    assert claims["b.B.run/avgt [n=1]/gc.count/median"].standing == "unmeasured"
    tabled = {1: 636.619, 2: 31.599, 4: 8.610, 9: 4.781, 120: 3.373, 1000: 3.300, 1001: 3.300}
    assert {freedom: round(_student(freedom), 3) for freedom in tabled} == tabled


def test_asv(ledger):
    claims = imported(ledger, written(ASV))
    assert [(c.value, c.reason) for n, c in claims.items() if n.endswith("median")] == [
        (2, None), (None, "skipped"), (None, "failed"),
    ]  # fmt: skip
    assert claims["m.time_a(1)/median"].unit == "s"


def test_llama_benchs_three_formats_give_one_name(ledger):
    bare = {key: int(v) if v is True else v for key, v in LLAMA.items() if key != "samples_ns"} | {
        "newer": 0
    }
    table = "\n".join(",".join(f'"{cell}"' for cell in row) for row in (bare, bare.values()))
    for content in ([LLAMA], f"loading\n{json.dumps(LLAMA)}\ndone\n".encode(), table.encode()):
        claims = imported(ledger, written(content))
        assert [claims[f"x/CPU/tg10/{n}"].value for n in ("mean", "tokens/s/mean")] == [1.5, 7.5]
    with pytest.raises(evidence.EvidenceError, match="not valid JSON"):
        import_results(ledger, written(f"{json.dumps(LLAMA)}\n{json.dumps(LLAMA)[:50]}".encode()))


def test_a_folder_counts_each_sample_once_and_names_what_it_passes_over(ledger, caplog):
    Path(folder := criterion(), "notes.bin").write_bytes(b"\xff\x00")
    claim = imported(ledger, folder)["group/one/median"]
    assert (claim.value, claim.samples) == (2e-9, 3)
    assert "notes.bin" in caplog.text and "base" not in caplog.text
    assert import_results(ledger, criterion(mean=2.01))[0].disagreements[0].field == "mean"


@pytest.mark.parametrize(
    ("content", "where", "field"),
    [
        (json.loads(SCAN.read_text()), lambda c: c["results"][0], "stddev"),
        (json.loads(PYTEST.read_text()), lambda c: c["benchmarks"][0]["stats"], "q3"),
        (json.loads(GOOGLE.read_text()), lambda c: c["benchmarks"][3], "real_time"),
        (JMH, lambda c: c[0]["primaryMetric"], "scoreError"),
        (ASV, lambda c: c["results"]["m.time_a"][2], 0),
        ([LLAMA], lambda c: c[0], "avg_ts"),
    ],
)
def test_a_summary_that_is_off_by_a_thousandth(ledger, content, where, field):
    (honest,) = import_results(ledger, written(content))
    where(content := json.loads(json.dumps(content)))[field] *= 1.001
    (edited,) = import_results(ledger, written(content))
    assert honest.rechecked and not honest.disagreements and len(edited.disagreements) == 1
    assert {n: c.value for n, c in edited.claims.items()} == {
        n: c.value for n, c in honest.claims.items()
    }


def test_standard_input_without_the_original(cli, monkeypatch):
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BytesIO(b"log\n" + GOOGLE.read_bytes() + b"\n[done]"))
    )
    assert cli("import", "-", "--no-original").code == 0
    assert not any(b"a-host" in data for data in snapshot("ledger").values())
    assert "stored whole" in cli("import", GOOGLE, "--keep-original").out


def test_go_as_json_events_verbose_and_with_logs(ledger):
    lines = [
        "pkg: a\n", "BenchmarkX\n", "level: debug\n", "BenchmarkX-2 \t", "1\t5 ns/op\n",
        "level: info\n", "BenchmarkX-2 \t1\t7 ns/op\n", "BenchmarkY\n", "panic: boom\n",
    ]  # fmt: skip
    events = (json.dumps({"Action": "output", "Package": "a", "Output": line}) for line in lines)
    for text in ("".join(lines), "\n".join(events)):
        (found,) = import_results(ledger, written(text.encode()))
        assert medians(found.claims) == {"a/BenchmarkX-2": 6e-9, "a/BenchmarkY-2": "panicked"}
        assert "later benchmarks did not run" in found.notes[0]


def test_old_go_names_its_packages_only_at_their_end(ledger):
    text = "BenchmarkX 1 5 ns/op\nok  \ta\t1s\nBenchmarkX 1 7 ns/op\nok  \tb\t1s\n"
    claims = imported(ledger, written(text.encode()))
    assert medians(claims) == {"a/BenchmarkX": 5e-9, "b/BenchmarkX": 7e-9}


def test_logs_in_json_around_a_result(ledger):
    log = b'{"level": "info"}\n'
    assert imported(ledger, written(log + GOOGLE.read_bytes() + log)).keys() == (
        imported(ledger, GOOGLE).keys()
    )


def test_google_benchmark_with_only_aggregates_and_a_counter_named_threads(ledger):
    row = (
        '{{"name": "x_{0}", "run_name": "x", "run_type": "aggregate", "aggregate_name": "{0}", '
        '"aggregate_unit": "{1}", "threads": 1, "iterations": 3, "real_time": {2}, '
        '"cpu_time": {2}, "time_unit": "ns", "threads": 8.0}}'
    )
    rows = ", ".join([row.format("mean", "time", 2), row.format("cv", "percentage", 0.25)])
    claims = imported(ledger, written(f'{{"benchmarks": [{rows}]}}'.encode()))
    assert [(claims[n].value, claims[n].unit) for n in ("x/mean", "x/cv")] == [
        (2e-9, "s"),
        (0.25, ""),
    ]


def test_an_asv_folder_goes_in_by_date_and_keeps_machines_apart(ledger):
    def commit(file, date, time, machine="a"):
        results = {"m.time_a": [[time], [], [time], [[time]]]}
        written(ASV | {"date": date, "results": results, "params": {"machine": machine}}, file)

    Path("asv").mkdir()
    commit("asv/0.json", 2, 5.0)
    commit("asv/1.json", 1, 9.0)
    import_results(ledger, "asv")
    assert ledger.lookup("m.time_a/median").value == 5
    commit("asv/2.json", 3, 1.0, machine="b")
    with pytest.raises(evidence.InputError, match="different machines"):
        import_results(ledger, "asv")
