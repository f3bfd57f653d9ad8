"""A suite's memory, and the reasons for its slowdowns, the whole way."""

import json
import shutil
import sys
import time
from pathlib import Path

import pytest

import evidence
from evidence.measurement.suites.crew import Crew
from tests.dashboard.script import assert_agrees, examined

STORE = """
from shop import work

def index():
    return sum(range({steps}))

def search():
    index()
    return work("search")

def load():
    bytes({size})
    return work("load")
"""
TESTS = """
import store

def test_search(benchmark):
    benchmark(store.search)

def test_load(benchmark):
    benchmark(store.load)

def test_counted(benchmark):
    calls = []
    benchmark.pedantic(lambda: calls.append(store.load()), rounds=3)
    assert len(calls) == 3
"""
GO = """package shop

var sink []byte

func Index() (n int) {{
	for i := 0; i < {steps}; i++ {{
		n = n*31 + i%7
	}}
	return n
}}

func Search() int {{
	sink = make([]byte, {size})
	sink[0] = byte(Index())
	return 0
}}
"""
ASV = """
import store

def time_load():
    store.load()
time_load.timer = __import__("shop").clock

def track_file():
    return store.SIZE
track_file.unit = "bytes"

def track_count():
    return store.SIZE
"""
HIDDEN = """
import functools, itertools, mmap, subprocess, sys

SIZE, IS_LAZY = {size}, {is_lazy}
calls, leaked = itertools.count(), []
cached = functools.cache(lambda: b"x" * SIZE)
lazy = functools.cache(lambda: b"x" * 10**7)
if not IS_LAZY:
    lazy()

def untraced():
    if next(calls) < 1:
        with mmap.mmap(-1, SIZE) as pages:
            pages[::4096] = bytes(len(range(0, SIZE, 4096)))

@functools.cache
def child():
    subprocess.run([sys.executable, "-IS", "-c", f"b'x' * {{4 * SIZE}}"])

def leak():
    leaked.append(b"x" * (SIZE // 2000))
"""
OF_HIDDEN = """
import store

@pytest.mark.parametrize("name", ["lazy", "cached", "untraced", "child"])
def test_it(benchmark, name):
    benchmark(lambda: getattr(store, name)() is work(name))

def test_leak(benchmark):
    benchmark.pedantic(lambda: store.leak() is work("leak"), rounds=2, iterations=1000)
"""
REVISIONS = "--rev", "HEAD~", "--rev", "HEAD", "--name", "pr", "--json"


def by_name(ran):
    assert "comparisons" in ran.json, ran.err
    return {one["benchmark"].rpartition("::")[2]: one for one in ran.json["comparisons"]}


def assert_the_page_agrees():
    evidence.report("page.html", ledger="ledger")
    assert_agrees(examined())


def test_pytest(project, compare, cli):
    project.commit(TESTS, files={"src/store.py": STORE.format(steps=10, size=10**6)})
    slower = {"src/store.py": STORE.format(steps=20_000, size=10**7)}
    project.commit(costs={"search": 2}, files=slower)
    gates = "--fail-if-slower", "5%", "--fail-if-larger", "10%"
    ran = compare(*gates, "--json", "--markdown", "comment.md")
    found = by_name(ran)
    assert ran.code == 3 and ran.json["claims"]["pr/gate"]["value"] == "failed"
    assert "test_search is 100.0 % slower" in ran.json["answer"]
    assert "10 times as large (1 MB → 10 MB), over the limit of 10 %" in ran.json["answer"]
    for name in ("test_load", "test_counted"):
        assert (found[name]["time_gate"], found[name]["gate"]) == ("passed", "failed")
        assert found[name]["why"] == []
    first = found["test_search"]["why"][0]
    assert (first["function"], first["file"], first["line"]) == ("index", "src/store.py", 4)
    assert first["touched"] and first["calls_before"] == first["calls_after"] == 1

    for comment in (Path("comment.md").read_text(), cli("comment", "pr").out):
        assert "| `index` | `src/store.py:4` | 1 → 1 |" in comment
        assert "not an audited figure" in comment and "| 1 MB → 10 MB |" in comment
    assert "src/store.py:4" in cli("show", "pr").out

    assert cli("export", "profiles", "-o", "why.json").code == 0
    exported = json.loads(Path("why.json").read_text())
    _, candidate = exported["profiles"]
    _, heaviest = max(zip(candidate["weights"], candidate["samples"], strict=True))
    assert [exported["shared"]["frames"][i]["name"] for i in heaviest] == ["search", "index"]
    assert cli("export", "profiles", "--name", "pr/bench/test_it.py::test_load").code == 2
    assert cli("verify").code == 0
    assert_the_page_agrees()


def test_a_run_that_uses_all_of_its_time_still_says_why(project, compare, monkeypatch):
    project.commit(TESTS, files={"src/store.py": STORE.format(steps=10, size=1)})
    project.commit(costs={"search": 2}, files={"src/store.py": STORE.format(steps=20_000, size=1)})
    sweeps, now, end_sweep = [], time.monotonic, Crew.end_sweep
    monkeypatch.setattr(Crew, "end_sweep", lambda self: sweeps.append(end_sweep(self)))
    monkeypatch.setattr(time, "monotonic", lambda: now() + 3600 * len(sweeps))
    found = by_name(compare("--runs", "100", "--max-time", "450min", "--json"))
    assert found["test_search"]["why"][0]["function"] == "index"
    assert found["test_load"]["why"] == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells the resident size of calls")
def test_memory_that_tracing_misses_fails_by_the_resident_size(project, compare, cli):
    for size, is_lazy in ((2 * 10**6, False), (2 * 10**7, True)):
        files = {"src/store.py": HIDDEN.format(size=size, is_lazy=is_lazy)}
        project.commit(OF_HIDDEN, files=files)
    ran = compare("--fail-if-larger", "10%", "--json", "--runs", "8")
    found = {name: (x["gate"], x["memory"]["measure"]) for name, x in by_name(ran).items()}
    assert found.pop("test_it[lazy]") == ("passed", "traced")
    assert len(found) == 4 and {*found.values()} == {("failed", "resident")}, ran.json["answer"]
    assert ran.code == 3 and ran.json["claims"]["pr/gate"]["value"] == "failed"
    assert cli("verify").code == 0
    assert_the_page_agrees()


def test_asv_gates_its_figures_in_bytes_without_a_gate_on_time(project, cli):
    for size in (10**6, 2 * 10**6):
        store = STORE.format(steps=1, size=10**6) + f"SIZE = {size}\n"
        files = {"asv.conf.json": "{}", "benchmarks/__init__.py": "", "benchmarks/it.py": ASV}
        project.commit(files=files | {"src/store.py": store})
    ran = cli("compare", "--asv", *REVISIONS, "--fail-if-larger", "10%")
    gates = {name: one["gate"] for name, one in by_name(ran).items()}
    assert gates == {"it.time_load": "passed", "it.track_file": "failed", "it.track_count": None}
    assert ran.code == 3 and ran.json["answer"].startswith(
        "Failed: in it.track_file, the figure is 2 times as large (1 MB → 2 MB), over the limit"
    )
    assert_the_page_agrees()


@pytest.mark.skipif(not shutil.which("go"), reason="go is not installed")
def test_go_has_its_own_profile_and_its_bytes_for_each_call(project, cli, monkeypatch):
    monkeypatch.setenv("CGO_ENABLED", "0")
    test = 'package shop\nimport "testing"\n'
    test += "func BenchmarkSearch(b *testing.B) { for i := 0; i < b.N; i++ { Search() } }\n"
    for steps, size in ((1000, 1024), (200_000, 8192)):
        files = {"go.mod": "module example.invalid/shop\ngo 1.21\n", "shop_test.go": test}
        project.commit(files=files | {"shop.go": GO.format(steps=steps, size=size)})
    options = "--fail-if-slower", "5%", "--min-time", "50ms"
    ran = cli("compare", "--suite", "go test -bench . -cpu 1", *REVISIONS, *options)
    found = by_name(ran)["BenchmarkSearch"]
    assert "allocated memory is 8 times as large (1.024 kB → 8.192 kB)" in ran.json["answer"]
    first = found["why"][0]
    assert (first["function"], first["file"], first["line"]) == ("Index", "shop.go", 5)
    assert first["touched"] and first["calls_after"] is None
