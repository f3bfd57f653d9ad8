"""Files that could give a wrong number, lose rows, or take long."""

import ast
import json
import re
import shutil
import sys
import time
from pathlib import Path

import pytest

import evidence
from evidence import EvidenceError, InputError, import_results
from evidence.importers import formats, notes
from tests.conftest import REPOSITORY
from tests.importers.examples import (
    ASV,
    BENCHER,
    CUSTOM,
    DATA,
    DOTNET,
    JMH,
    LLAMA,
    PYPERF,
    PYTEST,
    VLLM,
    google,
    medians,
    one,
    written,
)


def test_a_counter_or_a_benchmark_named_like_one_of_our_series():
    found = medians(one(google({"name": "f", "cpu": 75.0})).claims)
    assert found == {"f": 5e-9, "f/cpu": 4e-9, "f/cpu counter": 75}
    found = one(google({"name": "f"}, {"name": "f/cpu", "real_time": 9.0}))
    assert (medians(found.claims)["f/cpu"], medians(found.claims)["f/cpu #2"]) == (9e-9, 4e-9)
    assert found.note_codes == ("renamed",)


def test_google_benchmarks_memory_has_its_unit():
    assert (
        one(google({"name": "f", "max_bytes_used": 64})).claims["f/max_bytes_used/max"].unit == "B"
    )


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        (PYPERF.read_text(), "3.11", "3.12"),
        (PYTEST.read_text(), "CPython", "PyPy"),
        (PYTEST.read_text(), "a-host", "b-host"),
        (json.dumps(google(library_build_type="debug")), "debug", "release"),
        (json.dumps(DOTNET), '"A"', '"B"'),
        ((DATA / "jmh-1.37.json").read_text(), "17.0", "21.0"),
        ("cpu: A\nBenchmarkF 1 5 ns/op\n", "cpu: A", "cpu: B"),
    ],
    ids=range(7),
)
def test_a_folder_of_two_machines_or_interpreters_is_refused(text, old, new):
    Path("runs").mkdir()
    written(text.encode(), "runs/a"), written(f"{text}\n".encode(), "runs/b")
    assert "supersedes" in import_results("same", "runs")[1].note_codes
    written(text.replace(old, new).encode(), "runs/b")
    with pytest.raises(InputError, match=r"different machines.*--prefix"):
        import_results("ledger", "runs")


def test_two_of_criterions_folders_in_one_are_refused():
    for machine in "ab":
        shutil.copytree(DATA / "criterion", f"runs/{machine}")
    with pytest.raises(InputError, match="share names"):
        import_results("ledger", "runs")


def test_hyperfines_memory_is_a_peak_so_far():
    def memory(**used):
        results = [{"command": c, "times": [1, 1], "memory_usage_byte": x} for c, x in used.items()]
        claims = one({"results": results}).claims
        return [[claims[f"{c}/memory/{op}"].value for op in ("median", "max")] for c in used]

    assert memory(big=[50, 50], small=[50, 50], late=[50, 70]) == [
        [50, 50],
        [None, None],
        [None, 70],
    ]
    assert memory(big=[50, 50], small=[9, 9]) == [[50, 50], [9, 9]]


def test_a_failure_makes_its_own_metrics_stale_and_no_other_benchmark():
    first = written(google({"name": "f", "hits": 3.0}, {"name": "f/8"}), "a.json")
    failed = {"name": "f", "error_occurred": True, "error_message": "no"}
    import_results("ledger", first, written(google(failed), "b.json"))
    found = medians(evidence.verify().claims)
    assert (found["f"], found["f/hits"], found["f/8"]) == ("failed: no", "failed: no", 5e-9)


JSON = [JMH, ASV, [LLAMA], DOTNET, VLLM, CUSTOM, BENCHER, google()]


@pytest.mark.parametrize("content", JSON, ids=range(len(JSON)))
def test_json_that_was_cut_anywhere_says_so(content):
    text = json.dumps(content, indent=1)
    for end in range(1, len(text), 7):
        with pytest.raises(EvidenceError, match=r"cut short.*Usually"):
            one(text[:end])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps([LLAMA] * 3, indent=1).partition("},")[2], "broken at line"),
        (f"{json.dumps(LLAMA)}\nloading...{json.dumps(LLAMA)}", "line of their own"),
        (json.dumps(google(), indent=1).replace("[\n", "[\nhello\n"), "a benchmark printed"),
        (json.dumps(google()) + "\n" + json.dumps(google()), "appended"),
        ((DATA / "catch2-3.16.xml").read_text()[:900], "cut short"),
        ((DATA / "catch2-3.16.xml").read_text().replace("1 2 3", "1 < 3"), "broken at line 31"),
        ((DATA / "jmh-1.37.csv").read_text()[:200], "cut short"),
        ("test é".encode()[:-1], "cut short"),
        (b"PK\x03\x04\0\xff", "not text"),
    ],
    ids=range(9),
)
def test_a_broken_file_names_its_cause(content, message):
    with pytest.raises(EvidenceError, match=f"^results.json: .*{message}"):
        one(content)


@pytest.mark.parametrize(
    "file", ["go-1.26-printing.txt", "libtest-1.95.txt", "catch2-3.16.txt", "criterion-0.3.txt"]
)
def test_text_that_was_cut_within_a_result_says_so_and_gives_no_other_figure(file):
    text = (DATA / file).read_text()
    whole = one(text).claims
    results = [m for m in re.finditer(r"(?m)^.*(\d\t.*ns/op|ns/iter|\d us $|time: .*s\]$)", text)]
    for end in range(results[1].end() - 12, results[1].end()):
        found = one(text[:end])
        assert "cut-short" in found.note_codes, text[:end][-40:]
        assert all(
            c.value in (None, whole[n].value) for n, c in found.claims.items() if "stdev" not in n
        )


@pytest.mark.parametrize(
    "text", ["Dear all,\nthe run is done, see you at 5\nBye\n", "<a>\n<b>1</b>\n</a>\n", '{"a": 1}']
)
def test_an_unknown_file_gets_the_list_of_formats(text):
    with pytest.raises(InputError, match=r"the formats are action-custom, .*asv") as refusal:
        one(text)
    assert "columns" not in str(refusal.value)


TABLE = "tool,t (ms)\né,1\né,2\n"
REMEDIES = [
    (TABLE.encode(), [], ["--value", "t"]),
    (TABLE.encode("utf-16"), ["--value", "t"], ["--encoding", "utf-16"]),
    (TABLE.encode("cp1252"), ["--value", "t"], ["--encoding", "cp1252"]),
    (b"t (ms)\n1\n".decode().encode("utf-16-le"), ["--value", "t"], ["--encoding", "utf-16-le"]),
    (b"t\n1\n", ["--value", "t"], ["--unit", "ms"]),
    (b"t\n1 s\n2\n", ["--value", "t"], ["--unit", "ms"]),
    (b"a;t (s)\nx;1,234\n", ["--value", "t"], ["--decimal", ","]),
    (b"t,unit\n1,ms\n2,ops/s\n", ["--value", "t"], ["--by", "unit"]),
    (TABLE.encode(), ["--by", "tool"], ["--value", "t"]),
    (TABLE.encode(), ["--value", "t", "--unit", "s"], None),
    (b"BenchmarkF 1 5 ns/op\n", ["--unit", "s"], None),
    (b"BenchmarkF 1 5 ns/op\n", ["--format", "jmh"], None),
]


@pytest.mark.parametrize("command", ["import", "diff"])
@pytest.mark.parametrize(("data", "given", "remedy"), REMEDIES, ids=range(len(REMEDIES)))
def test_the_flag_that_a_refusal_names_helps(cli, command, data, given, remedy):
    start = [command, *[written(data)] * (1 + (command == "diff"))]
    refused = cli(*start, *given)
    assert refused.code == 2 and (remedy[0] if remedy else f"leave out {given[-2]}") in refused.err
    assert cli(*start, *(given + remedy if remedy else given[:-2])).code == 0


def test_every_flag_in_an_importers_refusal_exists_on_both_commands(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    flags = set()
    for file in (REPOSITORY / "evidence/importers").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Raise):
                flags.update(re.findall(r"--[a-z-]+", ast.unparse(node)))
    assert {"--value", "--unit", "--encoding"} <= flags
    for command in ("import", "diff"):
        shown = cli(command, "--help").out
        assert [flag for flag in flags - {"--jsonbin"} if flag not in shown] == []  # NVBench's
        flags -= {"--commit", "--history"}  # diff records nothing, so it has no use for these


def test_diff_does_not_suggest_a_prefix(cli):
    Path("runs").mkdir()
    for cpu in "AB":
        written(f"cpu: {cpu}\nBenchmarkF 1 5 ns/op\n".encode(), f"runs/{cpu}")
    refused = cli("diff", "runs", "runs")
    assert "one of them at a time" in refused.err and "--prefix" not in refused.err


N = 60_000
CATCH = "benchmark name    samples   iterations   est\n" + "-" * 79 + "\n"
SLOW = {
    "spaces in a header": "t,a" + " " * N + "b\n1,2\n",
    "brackets in a header": "t," + "(" * N + "\n1,2\n",
    "a wide header": "t" + ",a" * (N // 2) + "\n" + "1,2\n" * (N // 4),
    "words in a header": "t," + "per_" * (N // 4) + "!\n1,2\n",
    "spaces in a cell": "t,a\n1" + " " * N + "!,2\n",
    "dots in a label": "t,a\n1," + "." * N + "\n",
    "blank labels": "a,t\n" + "".join(f"{' ' * 9}\xa0{' ' * i}x,1\n" for i in range(300)),
    "llama": "n_prompt n_gen " * (N // 15),
    "json after a log": "x\n" * N + '{"a":1}\n' * (N // 8),
    "deep json": '{"a":' * N,
    "spaces": " " * N + "{" + " " * N,
    "go names": "BenchmarkA" * (N // 10) + "\t1\t5 ns/op\n" + "BenchmarkA_" * (N // 10),
    "go numbers": "BenchmarkA 1 5 ns/op\nBenchmarkA 1 " + "1 " * N + "\n" + "1" * N,
    "go settings": "".join(f"k{i}: 1\nBenchmarkA 1 5 ns/op\n" for i in range(N // 20)),
    "go logs": "BenchmarkA 1 5 ns/op\n" + " " * N + ".go:",
    "cargo": "test a ... bench: 1 ns/iter (+/- 1)\n" + "test " * N + "... \n" + "bench:" * N,
    "catch2": CATCH + "1 " * N + "\n" + "1" * N + "\nx   10  1  1 ns\n" + "1." * N,
    "xml": "<Catch>" + "<a>" * N + "<BenchmarkResults/>" + "</a>" * N + "</Catch>",
    "histogram": [
        {
            "benchmark": "f",
            "mode": "sample",
            "primaryMetric": {
                "score": 1.0,
                "scoreUnit": "s/op",
                "rawDataHistogram": [[[[1.0, 1e8]]]],
            },
        }
    ],
    "asv": ASV | {"results": {"f": [None, [["1"] * 30] * 4]}},
    "an impossible date": ASV | {"date": "2020-13-45"},
}


@pytest.mark.parametrize("name", SLOW)
def test_a_small_file_is_read_or_refused_at_once(name):
    start = time.process_time()
    for options in ({}, {"value": "t", "unit": "s"}, {"value": "t", "by": ["a"], "unit": "s"}):
        try:
            one(SLOW[name], **options)
        except EvidenceError as error:
            assert str(error).startswith("results.json: ")
    assert time.process_time() - start < 3


def test_the_manual_lists_every_format_and_note():
    manual = (REPOSITORY / "docs/importing.md").read_text()
    assert [name for name in (*formats.KNOWN, *notes.CODES) if f"`{name}`" not in manual] == []


@pytest.fixture
def install(tmp_path, monkeypatch):
    def package(name, source):
        (info := tmp_path / f"site/{name}-1.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[evidence.importers]\n{name} = {name}_format\n")
        (tmp_path / f"site/{name}_format.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path / "site")
        monkeypatch.delitem(sys.modules, f"{name}_format", raising=False)
        formats._installed.cache_clear()

    yield package
    formats._installed.cache_clear()


def test_another_package_adds_a_format_as_the_manual_shows(install, caplog):
    manual = (REPOSITORY / "docs/importing.md").read_text()
    install("laps", re.findall(r"```python\n(.*?)```", manual, re.DOTALL)[0])
    install("broken", "import nothing_of_this_name")
    install("go", "raise SystemExit")
    found = one("laps\n1\n3\n")
    assert (found.format, medians(found.claims)) == ("laps", {"lap": 0.002})
    assert "broken_format" in caplog.text
    with pytest.raises(
        InputError, match="update or remove the package that provides broken_format"
    ):
        one("laps\n1\n", format="broken")
    assert one("BenchmarkF 1 5 ns/op\n", format="go").format == "go"
