"""ASV's suites, run by the real asv_runner. Their clock is made up, so the results are exact."""

import importlib.util
import os
from pathlib import Path

import pytest

import evidence
from tests.dashboard.script import assert_agrees, examined

CONFIG = """{
    // ASV allows comments, and a comma at the end.
    "project": "shop", "matrix": {"env_nobuild": {"COLOUR": ["red", "blue"]}},
}"""
HEADER = "import os, sys, time\nfrom shop import COSTS, clock, work\ntimer = clock\n"
GATE = ("--fail-if-slower", "5%")
OLDEST = os.environ.get("OLDEST_ASV_RUNNER")


@pytest.fixture
def commit(project):
    def commit(text, costs=None, files=None):
        suite = {"asv.conf.json": CONFIG, "benchmarks/__init__.py": "", **(files or {})}
        lines = [line.removeprefix(" " * 8) for line in text.splitlines()]
        return project.commit(None, costs, {"benchmarks/b.py": HEADER + "\n".join(lines)} | suite)

    return commit


@pytest.fixture
def compare(cli):
    def run(*options):
        return cli("compare", "--rev", "HEAD~", "--rev", "HEAD", "--name", "pr", "--asv", *options)

    return run


def by_name(ran, key):
    return {one["benchmark"].removeprefix("b."): one.get(key) for one in ran.json["comparisons"]}


@pytest.mark.parametrize("version", ["installed", "oldest"])
def test_every_kind_of_benchmark_is_compared(commit, compare, cli, monkeypatch, version):
    if version == "oldest":
        if not OLDEST:
            pytest.skip("OLDEST_ASV_RUNNER names no folder with the oldest asv_runner")
        find, spec = importlib.util.find_spec, importlib.machinery.PathFinder.find_spec
        monkeypatch.setattr(
            importlib.util, "find_spec", lambda name: spec(name, [OLDEST]) or find(name)
        )
    suite = """
        from asv_runner.benchmarks.mark import SkipNotImplemented, skip_for_params

        class Cached:
            params = (["a", "b"], [1])
            def setup_cache(self):
                assert not os.path.exists("made") and os.environ["COLOUR"] == "red"
                open("made", "w").close()
                return {"a": "a", "b": "b"}
            def setup(self, names, name, n):
                self.stack = [names[name]]
                assert os.path.exists("made")
            def teardown(self, *_):
                del self.stack
            def time_pop(self, names, name, n):
                work(self.stack.pop())

        class Skipped:
            def setup(self): raise NotImplementedError
            def time_it(self): 1 / 0

        @skip_for_params([(1,)])
        def time_marked(n): raise SkipNotImplemented("no")
        time_marked.params = [1, 2]

        def mem_list(): return [0] * (1000 * COSTS.get("b", 1))
        def peakmem_bytes(): return len(b"x" * (30_000_000 * COSTS.get("b", 1)))
        def track_errors(): return COSTS.get("b", 1) - 1
        def track_steps(): return 7
        track_steps.unit = "steps"
    """
    commit(suite)
    commit(suite, {"b": 2})
    ran = compare(*GATE, "--json")
    assert ran.code == 3, ran.err
    assert ran.json["answer"].startswith("Failed: b.Cached.time_pop('b', 1) is 100.0")
    skipped = {name for name, status in by_name(ran, "status").items() if status != "compared"}
    assert skipped == {"Skipped.time_it", "time_marked(1)", "time_marked(2)"}
    assert {by_name(ran, "status")[name] for name in skipped} == {"skipped"}
    assert {name: gate for name, gate in by_name(ran, "gate").items() if gate} == {
        "Cached.time_pop('a', 1)": "passed",
        "Cached.time_pop('b', 1)": "failed",
    }
    assert {name: way for name, way in by_name(ran, "direction").items() if way} == {
        "mem_list": "higher",
        "peakmem_bytes": "higher",
        "track_errors": "higher",
        "track_steps": "the same",
    }
    ratios = by_name(ran, "ratio")
    assert ratios["mem_list"] == pytest.approx(2, rel=0.01) and ratios["track_errors"] is None
    assert ran.json["suite"]["ratio"] == pytest.approx(2**0.5)
    assert evidence.verify().ok
    evidence.report("page.html")
    assert_agrees(examined())
    assert "| the same, not gated | 7 steps → 7 steps |" in cli("comment", "pr").out


def test_what_cannot_be_compared_has_its_status(commit, compare, caplog):
    both = """
        SIZE = {size}
        class Sized:
            n = SIZE
            def time_it(self): work(self.n)
        def time_reworded():
            {comment}
            work("a")
        def time_versioned(): work("a")
        time_versioned.version = {size}
        def time_same_version(): work({size})
        time_same_version.version = 1
        def time_crashes(): work("a") and COSTS and os.abort()
        def time_exits(): work("a") and COSTS and os._exit(0)
        def time_hangs(): work("a") and COSTS and time.sleep(60)
        time_hangs.timeout = 0.5 if COSTS else 60
        time_hangs.version = 1
        def time_leaves_a_mess(): work("a"); sys.mess = 1
        def time_needs_no_mess(): work("a"); assert not hasattr(sys, "mess")
        class Cached:
            def setup_cache(self): assert not COSTS
            def time_it(self): work("a")
    """
    other = "benchmarks/other.py"
    commit(both.format(size=1, comment="") + "    def time_removed(): work('a')", None, {
        other: "def time_lost(): pass"
    })  # fmt: skip
    new = both.format(size=2, comment="# a comment") + "    def time_new(): work('a')"
    commit(new, {"x": 1}, {other: "import absent"})
    ran = compare(*GATE, "--json", "--runs", 2)
    assert ran.code == 3 and by_name(ran, "status") == {
        "Cached.time_it": "failing",
        "Sized.time_it": "changed",
        "other.time_lost": "failing",
        "time_crashes": "crashing",
        "time_exits": "crashing",
        "time_hangs": "hanging",
        "time_leaves_a_mess": "compared",
        "time_needs_no_mess": "compared",
        "time_new": "new",
        "time_removed": "removed",
        "time_reworded": "compared",
        "time_same_version": "compared",
        "time_versioned": "changed",
    }
    assert "No module named 'absent'" in caplog.text


def test_calls_share_a_setup_only_if_that_changes_nothing(commit, compare, tmp_path):
    suite = f"""
        import functools, shop
        def note(what):
            with open({str(tmp_path)!r} + f"/{{what}}.log", "a") as file: file.write("x")
        @functools.cache
        def once(): sum(range(100_000))
        class Plain:
            def setup(self): note("plain"); self.names = ["a"]
            def time_it(self): work(self.names[0])
        class Single(Plain):
            number = 1
            def setup(self): note("single"); self.names = ["a"]
        class Cleared:
            def setup(self): note("cleared"); once.cache_clear()
            def time_it(self): once(); work("a")
    """
    commit(suite)
    commit(suite)
    assert compare("--runs", 2, "--min-time", 1).code == 0
    setups = {file.stem: file.stat().st_size for file in tmp_path.glob("*.log")}
    assert setups["plain"] <= 10 and min(setups["single"], setups["cleared"]) > 4 * 64


def test_a_short_call_that_fills_a_cache_gets_its_setup(commit, compare):
    suite = """
        import functools, shop
        shop.once = functools.cache(lambda: work("a"))
        def setup(): shop.once.cache_clear()
        def time_it(): shop.once(); work("b")
    """
    commit(suite)
    commit(suite, {"a": 2})
    assert by_name(compare("--runs", 2, "--json"), "ratio") == {"time_it": 1.5}


def test_a_case_keeps_its_name_and_later_rounds_import_only_its_file(commit, compare, tmp_path):
    suite = """
        def time_it(name): work(name)
        time_it.params = ["a", "b"][:: -1 if "benchmarks.a" in sys.modules else 1]
    """
    slow = {"benchmarks/a.py": f"open({str(tmp_path / 'imports.md')!r}, 'a').write('x')"}
    commit(suite, None, slow)
    commit(suite, {"a": 2})
    assert by_name(compare("--runs", 4, "--json"), "ratio") == {
        "time_it('a')": 2,
        "time_it('b')": 1,
    }
    assert Path("imports.md").read_text() == "xxxx"


def test_its_own_code_is_followed_through_the_suites_files(commit, compare):
    suite = """
        from importlib.metadata import version
        from . import common
        from .common import Base, size as count
        from benchmarks.more import *
        def time_named(): work(count())
        def time_in_module(): work(common.SIZE)
        def time_starred(): work(SIZE)
        def time_same(): work(common.SAME)
        def time_unfinished(): raise NotImplementedError
        class Derived(Base):
            def name(self): return {}
    """
    common = """
        import abc, shop
        SAME = 1
        SIZE = {}
        def size(): return SIZE
        class Base(abc.ABC):
            name = abc.abstractmethod(lambda self: 0)
            def time_it(self): shop.work(self.name())
    """
    for size in (1, 2):
        files = {"benchmarks/common.py": common, "benchmarks/more.py": "SIZE = {}"}
        commit(suite.format(size), None, {name: text.format(size) for name, text in files.items()})
    changed = "time_named", "time_in_module", "time_starred", "Derived.time_it"
    others = {"time_same": "compared", "time_unfinished": "failing"}
    statuses = by_name(compare("--runs", 2, "--json"), "status")
    assert statuses == dict.fromkeys(changed, "changed") | others


def test_raw_code_runs_in_a_process_of_its_own(commit, compare):
    suite = """
        def timeraw_import():
            return "import slow", "import sys; assert 'shop' not in sys.modules"
    """
    config = CONFIG.replace('"project"', '"launch_method": "spawn", "project"')
    commit(suite, None, {"src/slow.py": "", "asv.conf.json": config})
    commit(suite, None, {"src/slow.py": "import time; time.sleep(0.1)", "asv.conf.json": config})
    ran = compare("--runs", 2, "--json")
    with evidence.Ledger() as ledger:
        (series,) = ledger.series("pr/b.timeraw_import/candidate")
    assert series.values.min() > 0.09 and by_name(ran, "ratio")["timeraw_import"] > 2


def test_figures_alone_pass_no_gate(commit, compare):
    commit("def track_size(): return COSTS.get('a', 4)")
    commit("def track_size(): return COSTS.get('a', 4)", {"a": 3})
    assert compare().out.startswith("The figure of b.track_size is lower (4 unit → 3 unit).")
    ran = compare(*GATE)
    assert ran.code == 4 and ran.out.startswith("Undecided: no benchmark gives a time or a rate.")


def test_the_config_is_found_or_named(project, compare):
    files = {"perf/asv.conf.json": '{"benchmark_dir": "."}', "perf/__init__.py": ""}
    project.commit(files=files | {"perf/b.py": f"{HEADER}def time_a(): work('a')"})
    project.commit()
    assert compare("--runs", 2).code == 0
    assert "no benchmark of either revision matches" in compare("--bench", "z").err
    assert "neither revision has no.json: give --asv perf/asv.conf.json" in compare("no.json").err
    project.commit(files={"more/asv.conf.json": "{"})
    assert "give --asv one of more/asv.conf.json, perf/asv.conf.json" in compare().err
    assert "cannot read more/asv.conf.json in " in compare(Path("more").absolute()).err


def test_it_is_bisected(commit):
    suite = "def time_a(): work('a')"
    good, slow = commit(suite), commit(suite, {"a": 2})
    commit(suite, {"a": 2, "b": 1})
    assert evidence.bisect(asv="", good=good).commit == slow
