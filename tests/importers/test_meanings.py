"""What each format means, on the output of its tool where we could run that."""

import copy
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import evidence
from evidence import InputError, import_results
from evidence.text.remarks import caveats
from tests.importers.examples import (
    BENCHER,
    CUSTOM,
    DATA,
    DOTNET,
    VLLM,
    medians,
    nvbench,
    nvbench_state,
    one,
    written,
)


def values(result):
    return {name: claim.reason or claim.value for name, claim in result.claims.items()}


def test_jmh_hours_batches_and_mebibytes(cli):
    found = one(DATA / "jmh-1.37.json")
    said = {
        (r["benchmark"], r["mode"]): r for r in json.loads((DATA / "jmh-1.37.json").read_text())
    }
    nap = found.claims["sums.Sums.nap/ss [n=1000]/mean"]
    hours = said["sums.Sums.nap", "ss"]["primaryMetric"]["score"]
    assert (nap.value, nap.unit) == (approx(hours * 3600 / 10), "s")
    assert 0.002 < nap.value < 0.004  # each call sleeps for 2 ms
    assert found.claims["sums.Sums.fill/avgt [n=1000]/gc.alloc.rate/score"].unit == "MiB/s"
    assert (found.note_codes, found.disagreements) == (("batch-divided",), ())


def test_jmhs_own_figure_is_shown_for_a_secondary_metric(cli):
    out = cli("import", DATA / "jmh-1.37.json").out
    counts = [line.split()[2:4] for line in out.splitlines() if "/gc.count " in line]
    assert counts == [[count, "(score)"] for count in "4400"]
    claim = evidence.verify().claims["sums.Sums.fill/avgt [n=1000]/gc.count/median"]
    assert "JMH's own" in claim.notes[0]


def test_old_jmh_keeps_no_calls_in_the_mode_sample():
    metric = {"score": 5000.0, "scoreUnit": "ns/op", "rawData": [[4000.0, 6000.0]]}
    metric["scorePercentiles"] = {"50.0": 250.0}
    found = one([{"benchmark": "f", "mode": "sample", "primaryMetric": metric}])
    median = found.claims["f/sample/median"]
    assert (median.value, median.source, found.disagreements) == (2.5e-7, "declared", ())


def test_jmhs_csv_has_the_names_of_its_json():
    found = one(DATA / "jmh-1.37.csv")
    assert values(found)["sums.Sums.fill/thrpt [n=1000]/mean"] == approx(397427)
    assert values(found)["sums.Sums.doze/sample [n=1000]/p0.99/score"] == approx(0.012582912)
    assert found.claims.keys() <= one(DATA / "jmh-1.37.json").claims.keys()
    assert "under three digits" in found.claims["sums.Sums.nap/ss [n=1000]/mean"].notes[0]
    assert found.note_codes == ("batch-unknown", "no-samples") and "-rf json" in found.notes[1]
    german = values(one(DATA / "jmh-1.37-german.csv"))
    assert german["sums.Sums.fill/avgt [n=1000]/mean"] == approx(2.682945e-6)


def test_criterions_repeated_ids_and_throughput():
    found = import_results("ledger", DATA / "criterion")
    got = medians({name: claim for file in found for name, claim in file.claims.items()})
    assert got.keys() == {"sum", "sum #2", "copy/items", "copy/items/elements/s"}
    assert got["sum #2"] > 50 * got["sum"]
    assert got["copy/items/elements/s"] == approx(8 / got["copy/items"], rel=0.01)
    assert [(file.note_codes, file.disagreements) for file in found] == [((), ())] * 3


def test_criterion_may_measure_cycles():
    raw = Path(shutil.copytree(DATA / "criterion/sum", "sum"), "new/raw.csv")
    raw.write_text(raw.read_text().replace(",ns,", ",cycles,"))
    cycles = one(Path("sum")).claims["sum/median"]
    raw.unlink()
    assumed, told = one(Path("sum")), one(Path("sum"), unit="cycles").claims["sum/median"]
    assert (cycles.unit, told.unit, told.value) == ("cycles", "cycles", cycles.value)
    assert assumed.note_codes == ("unit-assumed",)
    assert "assumed" in caveats(assumed.claims["sum/median"])[0]
    assert caveats(cycles) == caveats(told) == []


def test_libtest():
    one("test tests::later ... bench: 5 ns/iter (+/- 1)\n")
    found = one(DATA / "libtest-1.95.txt")
    assert medians(found.claims) == {
        "tests::copy": approx(104.51e-9),
        "tests::copy/bytes/s": 39384e6,
        "tests::sum": approx(4427.08e-9),
        "tests::wrong": "failed",
    }
    assert evidence.verify().claims["tests::later/median"].reason == "ignored"


def test_one_name_in_two_of_cargos_targets():
    text = "".join(
        f"  Running benches/{n}.rs (x)\ntest f ... hello\nbench: {ns} ns/iter (+/- 1)\n"
        for n, ns in (("a", 5), ("b", 7))
    )
    assert medians(one(text).claims) == {
        "f [target=benches/a.rs]": 5e-9,
        "f [target=benches/b.rs]": 7e-9,
    }


@pytest.mark.parametrize("with_stderr", [True, False])
def test_criterions_console(with_stderr):
    lines = (DATA / "criterion-0.3.txt").read_text().splitlines(keepends=True)
    found = one("".join(x for x in lines if with_stderr or not x.startswith("Benchmarking")))
    long = "copy/a name that is too long for its column"
    assert {n: x for n, x in values(found).items() if n.endswith("/estimate")} == {
        "sum/estimate": approx(1.1938e-6),
        "sum #2/estimate": approx(97.131e-6),
        f"{long}/estimate": approx(164.28e-9),
        f"{long}/bytes/s/estimate": approx(23.221 * 2**30),
        "copy/items/estimate": approx(160.42e-9),
        "copy/items/elements/s/estimate": approx(49.87e6),
    }
    assert found.note_codes == ("no-samples",) and "target/criterion" in found.notes[0]


@pytest.mark.parametrize(
    ("file", "mean", "deviation"),
    [
        ("3.16.txt", 1.06172e-6, 3.40864e-9),
        ("3.16.xml", 1356.46e-9, 106.543e-9),
        ("3.16-no-analysis.txt", 1.49809e-6, None),
        ("2.13.txt", 1.291e-6, 9.088e-8),
    ],
)
def test_catch2(file, mean, deviation):
    found = one(DATA / f"catch2-{file}")
    others = "others, under a title that is so long that the console has to wrap it over two lines"
    assert medians(found.claims).keys() == {
        "sums/small",
        "sums/a name that is far too long for the first column of the table 100",
        "sums/again/small",
        "sums/again/after a log",
        f"{others}/small",
        f"{others}/throws",
    }
    got = values(found)
    assert got["sums/again/small/mean"] == approx(mean, rel=1e-3) and found.notes == ()
    assert got.get("sums/again/small/pstdev") == (deviation and approx(deviation, rel=1e-3))
    assert got[f"{others}/throws/mean"] == "failed: no device"


def test_a_catch2_benchmark_that_prints():
    text = (DATA / "catch2-3.16.txt").read_text()
    row = "small                                           10           170      414.8 us "
    loud = text.replace(row, f"{row[:37]}step 1\nstep 2\n{row[37:]}5 ms\n7 ms")
    assert loud != text and values(one(loud)) == values(one(text))


def test_vitest():
    old, new = (one(DATA / f"vitest-{version}.json") for version in ("3.2", "5.1"))
    assert medians(old.claims) == {
        "sums.bench.js > alone": approx(3.155e-7, rel=1e-3),
        "sums.bench.js > sums > small": approx(1.152e-6, rel=1e-3),
        "sums.bench.js > sums > small #2": approx(8.879e-5, rel=1e-3),
        "sums.bench.js > sums > throws": "failed",
    }
    tail = new.claims["sums.bench.js > sums > sizes > small/p99"]
    assert (tail.value, tail.samples) == (approx(0.0065601e-3), 12)
    assert new.rechecked == 18 and old.disagreements == new.disagreements == new.notes == ()
    assert "retainSamples" in old.notes[0]


def test_benchmarkdotnet():
    found = one(DOTNET)
    assert medians(found.claims) == {"App.Sums.Add(N: 1)": 2e-8, "App.Sums.Bad": "failed"}
    assert values(found)["App.Sums.Add(N: 1)/allocated/mean"] == 64
    assert (found.rechecked, found.disagreements) == (4, ())
    edited = copy.deepcopy(DOTNET)
    first, second = edited["Benchmarks"] = [
        edited["Benchmarks"][0],
        copy.deepcopy(edited["Benchmarks"][0]),
    ]
    first["Statistics"]["Mean"] = 31.0
    second["DisplayInfo"] = "Sums.Add: Job-ABCDEF(Runtime=Mono) [N=1]"
    del second["Statistics"]["OriginalValues"]
    (found,) = import_results("other", written(edited))
    assert [(d.benchmark, d.field) for d in found.disagreements] == [
        ("App.Sums.Add(N: 1) [job=DefaultJob]", "Mean")
    ]
    assert found.claims["App.Sums.Add(N: 1) [job=Job(Runtime=Mono)]/median"].source == "declared"
    assert "--exporters fulljson" in found.notes[0]


def with_samples(filename="out/results.json-bin/0.bin"):
    state = nvbench_state({"cold/time/gpu/mean": 0.0025, "cold/time/gpu/median": 0.003})
    data = [{"name": "filename", "value": filename}, {"name": "size", "value": "4"}]
    state["summaries"].append({"tag": "nv/json/bin:x", "hint": "file/sample_times", "data": data})
    return nvbench(state)


def test_nvbenchs_states():
    times = {"cold/time/gpu/mean": 0.001, "cold/time/cpu/mean": 0.003, "batch/time/gpu/mean": 0.002}
    found = one(
        nvbench(
            nvbench_state(times | {"cold/bw/global/bytes_per_second": 5e9}),
            nvbench_state(times | {"cold/sm_clock_rate/scaling/percent": 0.8}),
            nvbench_state(
                {},
                is_skipped=True,
                skip_reason="too big",
                axis_values=[{"name": "N", "value": "8"}],
            ),
            nvbench_state({"cold/sample_size": 0}, axis_values=[{"name": "N", "value": "9"}]),
        )
    )
    got = values(found)
    assert [got[f"copy{part}/mean"] for part in ("", "/cpu", "/batch")] == [0.001, 0.003, 0.002]
    assert found.claims["copy/cold/bw/global/bytes_per_second/value"].unit == "B/s"
    assert "80%" in found.claims["copy #2/mean"].notes[0]
    assert got["copy [N=8]/mean"] == "skipped: too big" and "throttled" in got["copy [N=9]/mean"]
    assert "--jsonbin" in found.notes[0]


def test_nvbenchs_sample_files(caplog):
    assert one(with_samples()).note_codes == ("samples-missing", "no-samples")
    Path("results.json-bin").mkdir()
    data = np.array([0.001, 0.002, 0.003, 0.004], "<f4").tobytes()
    written(data, "results.json-bin/0.bin")
    found = one(Path("."))
    assert (found.claims["copy/median"].value, found.claims["copy/median"].samples) == (
        approx(0.0025),
        4,
    )
    assert (found.rechecked, found.disagreements, caplog.text) == (2, (), "")
    written(data[:-4], "results.json-bin/0.bin")
    with pytest.raises(InputError, match="cut short"):
        one(with_samples())
    with pytest.raises(InputError, match="not a sample file"):
        one(with_samples("../notes.txt"))


def test_vllm_leaves_failed_requests_out_and_says_so():
    found, name = one(VLLM), "m/vllm [request_rate=2.0]"
    assert medians(found.claims) == {
        f"{name}/{m}": x for m, x in (("ttft", 0.03), ("tpot", 0.02), ("itl", 0.02))
    }
    tail = found.claims[f"{name}/ttft/p99"]
    assert (tail.value, tail.samples) == (approx(0.0398), 2)
    assert any("1 of 3 requests" in words for words in tail.notes)
    assert values(found)[f"{name}/output_throughput/value"] == 1.25
    assert (found.rechecked, found.disagreements) == (6, ())
    assert [d.field for d in one(VLLM | {"p99_ttft_ms": 39.0}).disagreements] == ["p99_ttft_ms"]
    whole = one(VLLM | {"latencies": [0.06, 0.06, 0.0]})
    assert (whole.claims[f"{name}/tpot/median"].samples, whole.disagreements) == (2, ())


def test_vllms_appended_summaries_and_a_run_in_which_all_failed():
    bare = {key: value for key, value in VLLM.items() if not isinstance(value, list)}
    found = one("\n".join(json.dumps(bare | {"engine": e}) for e in "ab"))
    assert values(found)["m/vllm [request_rate=2.0] [engine=b]/ttft/pstdev"] == 0.01
    assert "--save-detailed" in found.notes[0]
    assert {claim.value for claim in one(bare | {"completed": 0}).claims.values()} == {None}


def test_vllms_hosts_stay_apart_and_unnamed():
    found = one("\n".join(json.dumps(VLLM | {"host": f"{h}.invalid"}) for h in "ab"))
    assert len(medians(found.claims)) == 6 and "invalid" not in "".join(found.claims)


def test_the_generic_formats():
    def said(content):
        return {name: (claim.value, claim.unit) for name, claim in one(content).claims.items()}

    assert said(CUSTOM) == {"start/value": (0.05, "s"), "load/value": (7, "req/s")}
    assert said(BENCHER) == {
        "f/latency/value": (3e-6, "s"),
        "f/latency/upper_value": (4e-6, "s"),
        "f/p99-ms/value": (0.009, "s"),
        "f/hits/value": (2, ""),
    }
