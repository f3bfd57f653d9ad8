import gzip
import json
import shutil
import statistics
from types import SimpleNamespace

import pyperf
import pytest

import evidence
from evidence import EvidenceError, import_results
from evidence.importers import files, formats
from evidence.importers.results import Benchmark, Results
from evidence_verify.format import limits
from tests.conformance import LFS
from tests.conftest import shared, snapshot
from tests.importers.examples import DATA, PYPERF, SCAN, imported, written


@pytest.mark.parametrize(
    "name", [None, "1brc", "bencher-one", "bencher-two", "v1-one-run", "v1-scan"]
)
def test_hyperfine_1_recomputes_its_own_summary(ledger, name):
    file = shared(f"results/hyperfine/{name}.json") if name else SCAN
    claims = imported(ledger, file)
    for result in json.loads(file.read_text())["results"]:
        for field in ("median", "mean", "stddev", "min", "max"):
            claim = claims[f"{result['command']}/{field.replace('stddev', 'stdev')}"]
            assert claim.value == (result[field] and pytest.approx(result[field], rel=1e-13, abs=0))
        median, user = (claims[f"{result['command']}/{part}"] for part in ("median", "user/mean"))
        assert (median.unit, median.source, median.samples) == (
            "s",
            "imported",
            len(result["times"]),
        )
        assert (user.value, user.source, user.samples) == (result["user"], "declared", 0)
    assert not any(ledger.path.glob("blobs/*/*"))
    import_results(ledger, file, keep_original=True, again=True)
    assert [blob.read_bytes() for blob in ledger.path.glob("blobs/*/*")] == [file.read_bytes()]


def test_hyperfine_2_failed_runs_are_no_times_but_good_ones_are(ledger):
    file = shared("results/hyperfine/v2-failure.json")
    claims = imported(ledger, file)
    assert {(c.value, c.reason) for c in claims.values()} == {
        (None, "3 of 3 runs failed with exit code 1")
    }
    assert ledger.series("false")[0].samples == 3
    claims = imported(
        ledger, written(file.read_bytes().replace(b'"exit_code": 1', b'"exit_code": 0'))
    )
    summary = json.loads(file.read_text())["results"][0]["summary"]
    for metric, name, unit in [
        ("time_wall_clock", "false", "s"),
        ("memory_peak_resident", "false/memory", "B"),
        ("instructions", "false/instructions", ""),
    ]:
        claim = claims[f"{name}/median"]
        assert (claim.value, claim.unit) == (summary[metric]["median"], unit)


def test_hyperfine_2_names_and_units(ledger):
    def command(n, time):
        run = {"time_wall_clock": {"value": time, "unit": "second"}, "exit_code": 0}
        return {"command": "make", "parameters": {"n": {"value": n}}, "measurements": [run]}

    file = written({"schema_version": 2, "results": [command("1", 2.0), command("8", 0.5)]})
    claims = imported(ledger, file)
    assert [claims[f"make [n={n}]/median"].value for n in (1, 8)] == [2.0, 0.5]


def test_repeated_commands_stay_apart_and_failures_are_named(ledger):
    claims = imported(ledger, DATA / "hyperfine-1.15-failure.json", prefix="ci/")
    assert claims["ci/true/median"].id != claims["ci/true #2/median"].id
    assert (
        claims["ci/false/median"].standing == claims["ci/false/user/mean"].standing == "unmeasured"
    )


def test_failed_runs_and_bare_summaries_cannot_pass_for_measurements(ledger):
    claims = imported(ledger, DATA / "hyperfine-1.15-failure.json")
    (failed,) = ledger.series("false")
    assert ledger.claim("revived", ledger.reduce("median", failed)).standing == "withdrawn"
    total = ledger.reduce("difference", claims["true/mean"], claims["true/user/mean"])
    assert total.source == "declared"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"times": [0, 0]}, (0, "imported", None)),
        ({"median": 2.5, "mean": 3}, (2.5, "declared", None)),
        (
            {"times": [1, 2], "exit_codes": [0, None]},
            (None, "declared", "1 of 2 runs failed with a signal"),
        ),
        ({"times": [1, float("nan")]}, (None, "declared", "1 of 2 samples are NaN or infinite")),
        ({"times": []}, (None, "declared", "the file has no samples for it")),
    ],
)
def test_hyperfine_oddities(ledger, fields, expected):
    claim = imported(ledger, written({"results": [{"command": "x", **fields}]}))["x/median"]
    assert (claim.value, claim.source, claim.reason) == expected


@pytest.mark.parametrize(
    "name",
    [
        None,
        "cpython-3.10.4.json",
        "format5-telco.json",
        "minimal.json",
        "outliers.json.gz",
        "telco.json",
        "track-memory.json",
    ],
)
def test_pyperf_agrees_with_pyperf(ledger, name):
    file = shared(f"results/pyperf/{name}") if name else PYPERF
    claims = imported(ledger, file)
    for benchmark in pyperf.BenchmarkSuite.load(str(file)):
        values = benchmark.get_values()
        for op in ("median", "mean", "stdev"):
            claim = claims[f"{benchmark.get_name()}/{op}"]
            assert (claim.value, claim.samples) == (getattr(statistics, op)(values), len(values))
            assert claim.unit == {"second": "s", "byte": "B"}[benchmark.get_unit()]


def test_host_names_stay_in_the_original_only(ledger):
    imported(ledger, PYPERF)
    assert b"build-host" in PYPERF.read_bytes()
    seals = b"".join(snapshot(ledger.path / "seals").values())
    assert b"cpu_model_name" in seals and b"build-host" not in seals and b"/home/" not in seals


def test_one_file_gives_the_same_ids_anywhere_and_is_added_once(ledger):
    first, root = imported(ledger, SCAN), ledger.root
    with evidence.Ledger("other") as other:
        assert imported(other, shutil.copy(SCAN, "renamed.json")) == first
    assert not import_results(ledger, SCAN)[0].new and ledger.seal() == root


def test_importing_again_undoes_no_discard(ledger):
    imported(ledger, PYPERF)
    ledger.discard("sort", reason="noisy")
    assert imported(ledger, PYPERF)["sort/median"].standing == "withdrawn"


@pytest.mark.parametrize(
    "resave",
    [
        gzip.compress,
        lambda d: b"\xef\xbb\xbf" + d.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: b"Benchmark 1: x\n" + data + b"\n[ok]",
    ],
)
@pytest.mark.parametrize("file", [SCAN, DATA / "go-1.19.txt"], ids=["json", "text"])
def test_a_resaved_file_gives_the_same_values(ledger, file, resave):
    clean, resaved = imported(ledger, file), imported(ledger, written(resave(file.read_bytes())))
    assert {n: c.value for n, c in clean.items()} == {n: c.value for n, c in resaved.items()}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (LFS, "git lfs pull"),
        (SCAN.read_bytes()[:200], "not valid JSON"),
        (gzip.compress(SCAN.read_bytes(), mtime=0)[:99], "not a whole gzip"),
        (b'{"results": [{"command": "x", "times": [1], "times": [2]}]}', "duplicate key"),
        ({"results": []}, "found no results"),
        ({"results": [{"command": "x", "times": ["1,5"]}]}, "results.0.times.0"),
        ({"results": [{"command": "x", "memory_usage_byte": [2**53 + 1]}]}, "float64 would change"),
        ({"schema_version": 3, "results": [{"command": "x"}]}, "newer"),
        ({"version": 4, "benchmarks": [{"runs": []}]}, "format 4"),
        ({"version": "1.0", "benchmarks": [{"runs": []}]}, "no name"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_stops_them_all(ledger, content, message):
    ledger.seal()
    before = snapshot("ledger")
    with pytest.raises(EvidenceError, match=f"^results.json: .*{message}"):
        import_results(ledger, SCAN, written(content))
    ledger.seal()
    assert snapshot("ledger") == before


def test_a_file_that_unpacks_past_the_limit_is_refused(ledger, monkeypatch):
    monkeypatch.setattr(files, "RESULT_FILE_BYTES", limits.MIB)
    with pytest.raises(EvidenceError, match="at most 1 MiB"):
        import_results(ledger, written(gzip.compress(b" " * 2 * limits.MIB)))


def test_a_further_format_is_two_functions(ledger, monkeypatch):
    def read(file):
        counts = [len(line) for line in file.data.split()]
        return Results(benchmarks=[Benchmark(name="tally", unit="", samples=counts)])

    tally = SimpleNamespace(recognises=lambda file: file.data.startswith(b"|"), read=read)
    monkeypatch.setitem(formats.KNOWN, "tally", tally)
    assert imported(ledger, written(b"|||\n|\n", "marks.txt"))["tally/mean"].value == 2
