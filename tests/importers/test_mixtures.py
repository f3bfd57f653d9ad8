"""Runs that failed, differ or were cut short must not pass for ordinary ones."""

import json
from pathlib import Path

import pytest

import evidence
from evidence import InputError, import_results
from evidence.text.remarks import caveats
from tests.importers.examples import (
    ASV,
    DATA,
    DOTNET,
    JMH,
    LLAMA,
    VLLM,
    google,
    medians,
    nvbench,
    nvbench_state,
    one,
    written,
)

SERVED = {
    "backend": "b", "model_id": "m", "num_prompts": 10, "completed": 10, "failed": 0,
    "request_throughput": 2.0, "median_ttft_ms": 20.0,
}  # fmt: skip
GO = "pkg: p\nBenchmarkA/x-2 1 5 ns/op\nBenchmarkB-2 1 5 ns/op\n"
XML, CONSOLE = ((DATA / f"catch2-3.16.{kind}").read_text() for kind in ("xml", "txt"))
TASKS = [{"tasks": [{"name": "f", "latency": {"mean": 1.0}}]}]
TEST = {"title": "t", "status": "failed", "benchmarks": TASKS}


def current():
    return medians(evidence.verify().claims)


@pytest.mark.parametrize(
    ("content", "marked", "words"),
    [
        (SERVED | {"completed": 9, "failed": 1}, "m/b/", "1 of 10 requests failed"),
        (SERVED | {"completed": 5, "failed": None}, "m/b/", "5 of 10 requests failed"),
        (f"{GO}FAIL\nFAIL\tp\t1s\n", "p/", "package failed"),
        (f"{GO}--- FAIL: BenchmarkA\nFAIL\nFAIL\tp\t1s\n", "p/BenchmarkA/x", "part of failed"),
        (XML.replace('success="true"', 'success="false"'), "sums/", "test case failed"),
        (CONSOLE.replace("1 2 3 ms\n", "\nsums.cpp:9: FAILED:\n"), "sums/", "test case failed"),
        ({"testResults": [{"name": "a.js", "assertionResults": [TEST]}]}, "a.js", "test failed"),
        ([JMH[0] | {"forks": 5}, JMH[1] | {"forks": 2}], "b.B.run/thrpt", "2 of 5 forks"),
        (ASV | {"results": {"time_m.f": [1.0], "m.time_f": [1.0]}}, "time_m", "unit is assumed"),
    ],
    ids=range(9),
)
def test_a_caveat_is_on_the_figures_that_it_concerns_and_no_others(content, marked, words):
    claims = {name: claim for name, claim in one(content).claims.items() if claim.value}
    found = {name for name, claim in claims.items() if words in "".join(caveats(claim))}
    assert found and found == {name for name in claims if name.startswith(marked)}


def test_failed_requests_show_in_a_document_and_too_many_leave_no_figure(cli):
    one(SERVED | {"completed": 9, "failed": 1})
    Path("R.md").write_text("It takes <!-- evidence: m/b/ttft/median -->.\n")
    assert cli("render", "R.md").code == 0 and "1 of 10 requests" in Path("R.md").read_text()
    claims = one(SERVED | {"completed": 4, "failed": 6}).claims.values()
    assert {(claim.value, claim.reason) for claim in claims} == {(None, "6 of 10 requests failed")}


def test_a_sweep_has_the_same_names_from_its_folder_and_from_its_summaries():
    for seqs in (4, 8):
        (folder := Path(f"sweep/{seqs}")).mkdir(parents=True)
        runs = [
            SERVED
            | {
                "median_ttft_ms": 1e3 * (seqs + n),
                "total_input_tokens": 9,
                "run_number": n,
                "seqs": seqs,
            }
            for n in (0, 1)
        ]
        written(json.dumps(runs, sort_keys=seqs == 8).encode(), folder / "summary.json")
        for n, run in enumerate(runs):
            written(run, folder / f"run={n}.json")
    assert len(import_results("ledger", "sweep")) == 4
    assert current() == {
        "m/b [seqs=4]/ttft": 4,
        "m/b [run_number=1, seqs=4]/ttft": 5,
        "m/b [seqs=8]/ttft": 8,
        "m/b [run_number=1, seqs=8]/ttft": 9,
    }
    import_results("other", *Path("sweep").glob("*/summary.json"))
    assert medians(evidence.verify("other").claims) == current()


def hyperfine(*sizes):
    commands = [{"command": "x", "parameters": {"n": n}, "times": [float(n)]} for n in sizes]
    return {"results": commands}


@pytest.mark.parametrize(
    ("content", "old", "new"),
    [
        (google(host_name="h1"), "h1", "h2"),
        (google(executable="./gcc"), "gcc", "clang"),
        (f"gogc: 100\n{GO}", "100", "off"),
        (hyperfine("1"), '"1"', '"2"'),
        (DOTNET, "DefaultJob", "Job(Runtime=Mono)"),
        ([JMH[0] | {"jvmArgs": ["-Xmx1g"]}], "-Xmx1g", "-Xmx8g"),
        ([LLAMA | {"flash_attn": -1}], "-1", "0"),
        (SERVED | {"tensor_parallel": 77}, "77", "8"),
        (SERVED, '"num_prompts": 10', '"num_prompts": 99'),
        (SERVED | {"total_output_tokens": 1280}, "1280", "2560"),
        (VLLM, '"total_input_tokens": 20', '"total_input_tokens": 900'),
    ],
    ids=range(11),
)
def test_files_that_share_a_name_and_differ_in_a_setting_are_refused(content, old, new):
    text = content if isinstance(content, str) else json.dumps(content)
    files = written(text.encode(), "a"), written(text.replace(old, new).encode(), "b")
    with pytest.raises(InputError, match=r"a and b share names.*--prefix"):
        import_results("ledger", *files)
    assert not Path("ledger").exists()


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        (
            google(date="2025-01-01T09:00:00+09:00"),
            google({"name": "f", "real_time": 7e9}, date="2025-01-01T01:00:00+00:00"),
            "f",
        ),
        (
            SERVED | {"date": "20250101-090000"},
            SERVED | {"date": "20250101-100000", "median_ttft_ms": 7000.0},
            "m/b/ttft",
        ),
    ],
)
def test_the_newest_file_counts_in_whatever_order_they_are_given(old, new, name):
    found = import_results("ledger", written(new, "new"), written(old, "old"))
    assert [file.file for file in found] == ["new", "old"] and current()[name] == 7


def test_a_benchmark_keeps_its_name_when_others_come_or_go():
    one(hyperfine("1"))
    assert medians(one(hyperfine("2", "1")).claims) == {"x [n=2]": 2, "x": 1}
    assert medians(one(hyperfine("2")).claims) == {"x [n=2]": 2}
    one(SERVED | {"engine": "a"})
    both = "\n".join(json.dumps(SERVED | {"engine": engine}) for engine in "ab")
    assert medians(one(both).claims).keys() == {"m/b/ttft", "m/b [engine=b]/ttft"}


def test_a_devices_position_is_in_no_name():
    def names(ledger, content):
        return [*medians(import_results(ledger, written(content))[0].claims)]

    first, second = (nvbench_state({"cold/time/gpu/mean": 1}, device=n) for n in (0, 1))
    assert names("a", nvbench(first)) == names("b", nvbench(second)) == ["copy"]
    assert names("c", nvbench(second, first)) == ["copy [device=GPU B]", "copy [device=GPU A]"]
    row = LLAMA | {"samples_ns": [1], "gpu_info": "A, B", "backends": "CUDA", "split_mode": "none"}
    rows, name = [row | {"main_gpu": n} for n in (0, 1)], "x/CUDA/tg10 [split_mode=none]"
    assert names("d", rows[:1]) == names("e", rows[1:]) == [name, f"{name}/tokens/s"]
    assert names("f", rows)[::2] == [f"{name} [device=A]", f"{name} [device=B]"]
    assert names("g", [row | {"devices": "CUDA0"}]) == names("h", [row | {"devices": "CUDA1"}])


@pytest.mark.parametrize("gap", [" ", "\t"])
def test_a_go_line_that_was_cut_anywhere_is_noted(gap):
    line = gap.join(["BenchmarkA-8", "100", "1234 ns/op", "64 B/op"])
    for end in range(1, len(line)):
        found = one(f"{line}\n{line[:end]}")
        assert "cut-short" in found.note_codes, line[:end]
        assert found.claims["BenchmarkA-8/median"].value in (None, 1.234e-6)
    found = one(f"BenchmarkB-8{gap}100{gap}12\n{line}\n")
    assert found.note_codes == ("cut-short",) and found.claims["BenchmarkB-8/median"].value is None
    assert one(f"{line}\n{line}").notes == ()


def test_jmhs_csv_that_was_cut_in_a_unit_or_a_parameter():
    header, row = (DATA / "jmh-1.37.csv").read_text().splitlines()[:2]
    assert "cut-short" in one(f"{header}\n{row[:-1]}").note_codes
    with pytest.raises(InputError, match="lacks its threads or its unit"):
        one(f"{header}\n{row.partition('/')[0]}/" + '"')


def asv(calls, time):
    columns = ["result", "stats_number"]
    return ASV | {"result_columns": columns, "results": {"time_f": [[time], [calls]]}}


def old_asv(calls, time):
    results = {"time_f": {"result": [time], "stats": [{"number": calls}]}}
    return {"commit_hash": "abc", "results": results}


def pytest_benchmark(calls, time):
    return {"benchmarks": [{"fullname": "f", "stats": {"data": [time], "iterations": calls}}]}


def pyperf(calls, time):
    run = {"metadata": {"name": "f", "loops": calls}, "values": [time]}
    return {"version": "1.0", "benchmarks": [{"runs": [run]}]}


def go(calls, time):
    return f"BenchmarkF {calls} {time} ns/op".encode()


def google_benchmark(calls, time):
    return google({"name": "f", "iterations": calls, "real_time": time, "cpu_time": time})


@pytest.mark.parametrize("tool", [asv, old_asv, pytest_benchmark, pyperf, go, google_benchmark])
def test_a_changed_batch_is_a_warning_unless_the_tool_only_filled_its_time(cli, tool):
    def warnings(before, after):
        files = written(tool(before, 1.0), "a"), written(tool(after, 3.0), "b")
        return cli("diff", *files, "--json").json["changes"][0]["warnings"]

    assert warnings(10, 1) == ["different sampling: calls for each sample 10, then 1"]
    assert warnings(100, 9000) and warnings(9000, 3000) == []


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ('{"version": 1, "metadata": {"catch2-version": "3.5"}, "test-run": {}}', "reporter xml"),
        ("Benchmark   Time   CPU   Iterations\nBM_a   5 ns   5 ns   100\n", "--benchmark_out="),
        ("name,iterations,real_time,cpu_time\nBM_a,1,5,5\n", "--benchmark_out=.*--value"),
        ("Benchmark   Mode  Cnt  Score   Error  Units\n", "-rf json"),
        ("BenchmarkDotNet v0.14.0, Ubuntu\n", "fulljson"),
        ("Benchmark 1: x\n  Time (mean ± σ):   5 ms ± 1 ms\n", "--export-json"),  # noqa: RUF001
        ("| model   | size | test |    t/s |\n", "-o json"),
        ("============ Serving Benchmark Result ============\n", "--save-result"),
        ('{"mean": {"point_estimate": 1.0}}', "target/criterion"),
    ],
    ids=range(9),
)
def test_another_output_of_a_known_tool_names_the_one_to_import(text, remedy):
    Path("out").mkdir()
    for given in (written(text.encode(), "out/a"), "out"):
        with pytest.raises(InputError, match=remedy):
            import_results("ledger", given)


def test_requests_that_completed_without_a_token_leave_no_figure():
    claims = one(SERVED | {"total_output_tokens": 0}).claims.values()
    reason = "no request was answered with a token"
    assert {(claim.value, claim.reason) for claim in claims} == {(None, reason)}


def test_two_architectures_make_no_one_point_of_a_history():
    for arch in ("amd64", "386"):
        Path(arch).write_text(f"goos: linux\ngoarch: {arch}\n{GO}PASS\n")
    with pytest.raises(InputError, match=r"different builds \(goarch amd64, then 386\)"):
        import_results("ledger", "amd64", "386", history=True, commit="a" * 40)
