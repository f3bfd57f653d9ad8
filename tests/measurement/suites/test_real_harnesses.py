"""--suite with Go, Google Benchmark, Criterion and vitest themselves.

Where they can, the benchmarks report made-up times, so that the results are exact.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import evidence
from evidence.measurement import watch
from evidence.measurement.suites.harnesses import go_code

GATE = ("--fail-if-slower", "5%")
LIBRARY = "package shop\n\nconst Cost, Broken = {}, {}\n"
GO = """package shop

import ("os"; "sync"; "testing"; "time")

func report(b *testing.B, ms float64) { b.ReportMetric(ms*1e6, "ns/op") }
"""


def needs(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


@pytest.fixture
def compare(project, cli):
    def run(command, old, new, *options):
        project.commit(files=old)
        project.commit(files=new)
        revisions = "--rev", "HEAD~", "--rev", "HEAD"
        return cli("compare", "--suite", command, *revisions, "--name", "pr", "--json", *options)

    return run


@pytest.fixture
def go(monkeypatch):
    needs("go")
    monkeypatch.setenv("CGO_ENABLED", "0")

    def files(tests, cost=1, broken="false"):
        used = "\nvar _, _, _ = os.Exit, time.Sleep, sync.NewCond\n"
        return {
            "go.mod": "module example.invalid/shop\ngo 1.21\n",
            "in/shop.go": LIBRARY.format(cost, broken),
            "in/shop_test.go": GO + used + "\n".join(map(str.strip, tests.splitlines())),
        }

    return files


def by_name(ran, key):
    assert "comparisons" in ran.json, ran.err
    return {one["benchmark"].removeprefix("in/"): one[key] for one in ran.json["comparisons"]}


def test_go_has_each_benchmark_run_on_its_own(compare, go, caplog):
    both = """
        func TestFails(t *testing.T) { t.Fatal() }
        func BenchmarkPanics(b *testing.B) { if Broken { panic("no") }; report(b, 300) }
        func BenchmarkSizes(b *testing.B) {
            b.Run("a(1)", func(b *testing.B) { print("noise"); report(b, 300*Cost) })
            b.Run("a(1)+", func(b *testing.B) { report(b, 300) })
            b.Run("exits", func(b *testing.B) { os.Exit(3) })
        }
        func BenchmarkSkips(b *testing.B) { if Broken { b.Skip() }; report(b, 300) }
        func BenchmarkOwnUnit(b *testing.B) { report(b, 0); b.ReportMetric(3e8*Cost, "ns/row") }
        func BenchmarkEdited(b *testing.B) { report(b, size) }
    """
    old = go(both + "const size = 300\nfunc BenchmarkGone(b *testing.B) { report(b, 300) }")
    new = go(both + "const size = 3\nfunc BenchmarkNew(b *testing.B) { report(b, 300) }", 2, "true")
    command = "cd in && go test -bench . -count 5 -benchmem ./..."
    ran = compare(command, old, new, *GATE, "--clock", "wall", "--runs", 6)
    assert by_name(ran, "status") == {
        "BenchmarkPanics": "failing",
        "BenchmarkSizes": "failing",
        "BenchmarkSizes/a(1)": "compared",
        "BenchmarkSizes/a(1)+": "compared",
        "BenchmarkSkips": "newly skipped",
        "BenchmarkOwnUnit": "compared",
        "BenchmarkEdited": "changed",
        "BenchmarkGone": "removed",
        "BenchmarkNew": "new",
    }
    ratios = by_name(ran, "ratio")
    assert (ratios["BenchmarkSizes/a(1)"], ratios["BenchmarkSizes/a(1)+"]) == (2, 1)
    assert ratios["BenchmarkOwnUnit"] == 2
    assert ran.code == 3 and "panic: no" in caplog.text


def test_go_that_does_not_compile_fails_and_one_without_bench_is_told(compare, go, caplog):
    tests = "func BenchmarkA(b *testing.B) { report(b, 300) }"
    ran = compare("go test -bench . ./...", go(tests), go(tests, "absent"), *GATE)
    assert (ran.code, by_name(ran, "status")) == (3, {"BenchmarkA": "failing"})
    assert "undefined: absent" in caplog.text
    assert "give `go test` the flag -bench" in compare("go test ./...", go(tests), {}).err


def test_go_under_load_gets_one_thread_only_if_it_has_no_use_for_more(compare, go, monkeypatch):
    if not Path("/proc/self/schedstat").exists() or len(os.sched_getaffinity(0)) < 2:
        pytest.skip("there is no second core, or the system does not tell the waits for one")
    monkeypatch.setattr(watch.Watch, "is_busy", lambda _: True)
    tests = """
        var kept []byte
        func BenchmarkSerial(b *testing.B) { for i := 0; i < b.N; i++ { kept = make([]byte, 99) } }
        func BenchmarkParallel(b *testing.B) {
            b.RunParallel(func(p *testing.PB) { for p.Next() { time.Now() } })
        }
        func BenchmarkSpawns(b *testing.B) {
            for i := 0; i < b.N; i++ {
                var all sync.WaitGroup; all.Add(1); go all.Done(); all.Wait()
            }
        }
    """
    ran = compare("go test -bench . ./in", go(tests), {}, "--runs", 2, "--min-time", 0.2)
    clocks = {"BenchmarkSerial": "own", "BenchmarkParallel": "wall", "BenchmarkSpawns": "wall"}
    assert by_name(ran, "clock") == clocks


@pytest.mark.parametrize(
    ("old", "new", "is_changed"),
    [
        ("size = 10, 1", "size  =  10,1 // ten", False),
        ("other = 1", "other = 2", False),
        ("func BenchmarkB() { b() }", "func BenchmarkB() { c() }", False),
        ("size = 10", "size = 11", True),
        ('"}//"', '"}// "', True),
        ("return size", "return 2 * size", True),
        ("other++", "other--", False),
        ("rows = 5", "rows = 6", True),
    ],
)
def test_a_go_benchmark_is_changed_by_what_it_names(old, new, is_changed):
    text = (
        'package p\nimport (\n"os"\n)\nconst (\n\tfirst, size = 10, 1\n)\nvar other = 1\n'
        'func (t *T) count() int { return size }\nfunc BenchmarkA() {\n\tf("}//", t.count())\n}\n'
        "var rows int\nfunc f() { g(rows) }\nfunc init() { rows = 5 }\nfunc init() { other++ }\n"
        "func BenchmarkB() { b() }\n"
    )
    digests = set()
    for one in (text, text.replace(old, new)):
        Path("p_test.go").write_text(one)
        digests.add(go_code.Package(Path()).digest("BenchmarkA"))
    assert old in text and (len(digests) > 1) == is_changed


GOOGLE = r"""
#include <benchmark/benchmark.h>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <sys/stat.h>
#include <unistd.h>
static double cost() { double found; std::ifstream("cost") >> found; return found; }
template <class T> void Made(benchmark::State& state) {
  double seconds = state.range(0) ? cost() / 100 : 0.01;
  for (auto _ : state) state.SetIterationTime(seconds);
}
BENCHMARK(Made<char*[2]>)->Arg(0)->Arg(1)->UseManualTime();
static void Spins(benchmark::State& state) {
  for (auto _ : state) benchmark::DoNotOptimize(rand());
}
BENCHMARK(Spins);
static void Errs(benchmark::State& state) {
  if (cost() > 1) state.SkipWithError("no");
  for (auto _ : state) benchmark::DoNotOptimize(rand());
}
BENCHMARK(Errs);
static void Unwanted(benchmark::State&) { abort(); }
BENCHMARK(Unwanted);
static bool greeted = bool(std::cout << "seed: " << getpid() << std::endl);
static bool note(struct stat own = {}) {
  stat("bench", &own);
  return bool(std::ofstream(getenv("COPIES"), std::ios::app) << own.st_ctime << own.st_ino << "\n");
}
static bool noted = note();
BENCHMARK_MAIN();
"""


def test_google_benchmark_has_its_iterations_counted_out(compare, tmp_path_factory, monkeypatch):
    needs("c++")
    prefix = os.environ.get("GOOGLE_BENCHMARK", "/usr")
    if not Path(prefix, "include/benchmark").is_dir():
        pytest.skip("Google Benchmark is not installed, or GOOGLE_BENCHMARK does not say where")
    program = tmp_path_factory.mktemp("built") / "bench"
    libraries = [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lbenchmark", "-pthread"]
    command = ["c++", "-xc++", "-", f"-I{prefix}/include", "-o", program, *libraries]
    subprocess.run(command, input=GOOGLE, text=True, check=True)
    monkeypatch.setenv("COPIES", str(copies := program.with_name("copies")))
    built = program.stat().st_ctime_ns
    suite = "./bench --benchmark_filter=-Unwanted --benchmark_repetitions=9"
    options = "--setup", f"cp {program} .", "--runs", 6, "--min-time", 0.06
    ran = compare(suite, {"cost": "1"}, {"cost": "1.5"}, *GATE, *options)
    same, slower = (f"Made<char*[2]>/{case}/manual_time" for case in (0, 1))
    statuses = {same: "compared", slower: "compared", "Spins": "compared", "Errs": "failing"}
    assert (ran.code, by_name(ran, "status")) == (3, statuses)
    assert [by_name(ran, "ratio")[name] for name in (same, slower)] == pytest.approx([1, 1.5])
    assert by_name(ran, "calls")["Spins"] > 1000
    if Path("/proc/self/schedstat").exists():
        assert by_name(ran, "clock")["Spins"] == "own"
    assert len({*copies.read_text().split()}) > 4  # which is one for each checkout
    shared = f"{program} --benchmark_filter=/0/"
    ran = compare(shared, {"a.cc": "1"}, {"a.cc": "2"}, *GATE, *options[2:])
    assert ran.code == 4 and "both ran the same build of bench" in ran.json["answer"]
    assert program.stat().st_ctime_ns == built


CRATES = Path("/usr/share/cargo/registry")
RUST = """
use criterion::*;
use std::time::Duration;
fn all(c: &mut Criterion) {
    let cost: u64 = std::fs::read_to_string("cost").unwrap().parse().unwrap();
    let mut c = c.benchmark_group("g");
    c.warm_up_time(Duration::from_millis(1)).measurement_time(Duration::from_millis(1));
    let take = |ms| { std::thread::sleep(Duration::from_millis(1)); Duration::from_millis(ms) };
    c.bench_function("a (1)", |b| b.iter_custom(|n| take(n * cost)));
    c.bench_function("a", |b| b.iter_custom(take));
    c.bench_function("unwanted", |b| b.iter(|| panic!()));
}
criterion_group!(every, all);
criterion_main!(every);
"""


def test_criterion_has_each_benchmark_run_on_its_own(compare):
    needs("cargo")
    if not any(CRATES.glob("criterion-0*")):
        pytest.skip("Debian's librust-criterion-dev is not installed")
    files = {
        "Cargo.toml": (
            '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'
            '[dev-dependencies]\ncriterion = { version = "0", default-features = false }\n'
            '[[bench]]\nname = "all"\nharness = false\n[profile.bench]\nopt-level = 0\n'
        ),
        ".cargo/config.toml": (
            '[source.crates-io]\nreplace-with = "debian"\n'
            f'[source.debian]\ndirectory = "{CRATES}"\n'
        ),
        "src/lib.rs": "",
        "benches/all.rs": RUST,
        "cost": "1",
    }
    # The dependencies are built once, and copied.
    Path("once").mkdir()
    for name, text in files.items():
        (file := Path("once", name)).parent.mkdir(exist_ok=True)
        file.write_text(text)
    subprocess.run(["cargo", "bench", "-q", "--no-run"], cwd="once", check=True)
    Path(".gitignore").write_text("ledger\nonce\n")
    options = "--setup", f"cp -a {Path.cwd()}/once/target .", "--clock", "wall", "--runs", 2
    ran = compare("cargo bench -- ^g/a", files, {"cost": "2"}, *options)
    assert by_name(ran, "ratio") == {"g/a (1)": 2, "g/a": 1}


def test_vitest_is_read_from_the_file_that_it_writes(compare):
    needs("vitest")
    bench = (
        "import { ms } from './cost.js';\n"
        "const wait = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);\n"
        "bench('waits', wait, { time: 1, iterations: 2, warmupTime: 0, warmupIterations: 0 });\n"
    )
    modules = next(
        one for one in Path(shutil.which("vitest")).resolve().parents if one.name == "node_modules"
    )
    files = {
        "a.bench.js": f"import {{ bench }} from 'vitest';\n{bench}",
        "cost.js": "export const ms = 1",
    }
    options = "--setup", f"ln -s {modules} .", "--runs", 2, "--clock", "wall"
    new = {"cost.js": "export const ms = 200"}
    ran = compare("vitest bench --run --outputJson out.json", files, new, *options)
    ((name, ratio),) = by_name(ran, "ratio").items()
    assert name.endswith("waits") and ratio > 2 and evidence.verify().ok
