"""Each message that stops a newcomer is provoked, and so each on the troubleshooting page."""

import itertools
import json
import re
import shutil
import subprocess
import venv
from pathlib import Path

import pytest

import evidence
from tests.conftest import REPOSITORY, python
from tests.exchange.conftest import keygen  # noqa: F401
from tests.importers.examples import PYTEST, written
from tests.measurement.conftest import blind, neighbour, rig  # noqa: F401

PAGE = (REPOSITORY / "docs/troubleshooting.md").read_text()
CAUSES = {}


def causes(*messages):
    """The function returns what the user would see."""

    def register(function):
        CAUSES[messages] = function
        return function

    return register


def record(*samples):
    with evidence.Ledger() as ledger:
        ledger.record("sort", samples or [1, 2, 3], unit="ms")


def edit(path, old, new):
    Path(path).write_text(Path(path).read_text().replace(old, new))


def commit(git):
    git("init", "-q")
    git("add", "-A")
    git("commit", "-qm", "change", "--allow-empty")


@causes("unrecognized arguments: --evidence")
def no_plugin(say, fixture):
    return python("import pytest; pytest.main(['-p', 'no:evidence', '--evidence'])").stderr


@causes("Multiple top-level packages discovered in a flat-layout")
def ledger_beside_a_package(say, fixture):
    pytest.importorskip("setuptools")
    record()
    Path("mine").mkdir()
    Path("pyproject.toml").write_text('[project]\nname = "mine"\nversion = "1"\n')
    build = "from setuptools import build_meta; build_meta.get_requires_for_build_wheel()"
    return python(build).stderr


@causes("load from other programs was")
def busy_machine(say, fixture):
    fixture("neighbour")(0.5)
    return say("run", "true", "--runs", "3")


@causes("not checked for throttling", "Undecided at the limit", "not added to the ledger")
def short_gate_without_sensors(say, fixture):
    fixture("blind")
    return say("compare", "true", "true", "--runs", "2", "--fail-if-slower", "5%", "--verbose")


@causes("which belongs to the benchmark")
def names_that_clash(say, fixture):
    with evidence.Ledger() as ledger:
        ledger.record("api/user", [1, 2], unit="ms")
    return say("run", "true", "--name", "api")


@causes("two runs of the same code differ")
def slower_rerun(say, fixture):
    machine = fixture("rig")
    machine.distort = lambda: 1.2 if machine.arm == 1 else 1.0
    with evidence.Ledger() as ledger:
        machine.compare(ledger, 1.0, runs=30)
    return say("show")


@causes("seems to need a shell", "failed with exit code")
def bad_commands(say, fixture):
    return say("run", "echo a | cat") + say("run", "false")


@causes("pytest starts in neither revision")
def uncommitted_helper(say, fixture):
    Path("conftest.py").write_text("import helper\n")
    commit(git := fixture("git"))
    commit(git)
    Path("helper.py").touch()
    return say("compare", "--pytest", ".", "--rev", "HEAD~", "--rev", "HEAD")


@causes("are the same commit", "Uncommitted changes are not measured", "failed in the base")
def nothing_committed(say, fixture):
    Path("source").write_text("old")
    commit(fixture("git"))
    Path("source").write_text("new")
    return say("compare", "true", "--rev=HEAD", "--rev=HEAD", "--setup=false")


@causes("in the base too")
def generated_module(say, fixture):
    Path("test_a.py").write_text("import _version\n")
    commit(fixture("git"))
    return say("compare", "--pytest=.", "--rev=HEAD", "--rev=HEAD")


@causes("pytest is not installed for")
def bare_python(say, fixture):
    commit(fixture("git"))
    venv.create("bare", symlinks=True)
    bare = Path("bare/bin/python").absolute()
    return say("compare", "--pytest=.", "--rev=HEAD", "--rev=HEAD", "--python", bare)


@causes("not in a git repository", "git knows no revision")
def wrong_revisions(say, fixture):
    seen = say("compare", "--pytest=.", "--rev=mian", "--rev=HEAD")
    assert not Path("ledger").exists()
    commit(git := fixture("git"))
    git("branch", "-M", "main")
    seen += say("compare", "true", "--rev=mian", "--rev=HEAD")
    assert "did you mean 'main'?" in seen
    return seen


@causes("differs between the revisions")
def path_to_the_working_tree(say, fixture):
    for text in ("old", "new"):
        Path("source").write_text(text)
        commit(fixture("git"))
    return say("compare", f"cat {Path('source').absolute()}", "--rev=HEAD~", "--runs=1")


@causes("--allow-changed")
def edited_benchmark(say, fixture):
    for size in (1, 2):
        Path("test_a.py").write_text(f"def test_a(benchmark):\n    benchmark(bytes, {size})\n")
        commit(fixture("git"))
    return say("compare", "--pytest=.", "--rev=HEAD~", "--rev=HEAD", "--fail-if-slower=5%")


@causes("there is no ledger here", "the ledger has no")
def nothing_to_show(say, fixture):
    before = say("show")
    record()
    return before + say("show", "parse")


@causes("found no results of a known tool", "figures without their samples are only declared")
def poor_results(say, fixture):
    results = json.loads(PYTEST.read_text())
    for benchmark in results["benchmarks"]:
        del benchmark["stats"]["data"]
    return say("import", written(b"hello")) + say("import", written(results))


@causes(
    "[doc-root]", "any document: none was given", "[doc-refuted]", "[doc-stale]", "[doc-mismatch]"
)
def neglected_document(say, fixture):
    record()
    Path("a.md").write_text("It takes <!-- evidence: sort/median -->.\n")
    seen = say("verify", "--doc", "a.md")
    evidence.render("a.md")
    seen += say("verify", "--verbose")
    record(4, 5, 6)
    seen += say("verify", "--doc", "a.md", "--strict")
    record(40, 50, 60)
    seen += say("verify", "--doc", "a.md")
    edit("a.md", "2 ms", "1 ms")
    return seen + say("verify", "--doc", "a.md")


@causes("[sidecar-missing]", "[config-mismatch]", "[config-standing]")
def neglected_config(say, fixture):
    record()
    Path("a.yaml").write_text("sort_ms: 0\n")
    seen = say("verify", "--config", "a.yaml")
    evidence.freeze("a.yaml", values={"sort_ms": "sort/median"})
    edit("a.yaml", "sort_ms: 2", "sort_ms: 1")
    seen += say("verify", "--config", "a.yaml")
    say("discard", "sort", "--reason", "a backup was running")
    return seen + say("verify", "--config", "a.yaml")


@causes("[history-rewritten]", "conflict markers", "[seal-unreachable]")
def two_branches_measure(say, fixture):
    commit(git := fixture("git"))
    for branch in ("one", "other"):
        git("switch", "-qc", branch, git("rev-list", "--max-parents=0", "HEAD"))
        record()
        commit(git)
    seen = say("check", "--base", "one")
    with pytest.raises(subprocess.CalledProcessError):
        git("merge", "one")
    seen += say("show")
    git("checkout", "--ours", "ledger/root.json")
    return seen + say("check")


@causes("[not-added]", "probably never added")
def ledger_half_committed(say, fixture):
    record()
    commit(git := fixture("git"))
    record(4, 5, 6)
    git("commit", "-qam", "again")
    git("clone", "-q", ".", "clone")
    return say("check") + say("check", "--ledger", "clone/ledger")


@causes("[lfs-pointer]", "[newer-format]", "restores damaged files")
def unreadable_files(say, fixture):
    record()
    shutil.rmtree("ledger/seals")
    seen = say("verify")
    assert "restores damaged files" in seen
    for text in ("version https://git-lfs.github.com/spec/v1\n", '{"format": 2}'):
        Path("ledger/root.json").write_text(text)
        seen += say("verify")
    return seen


@causes("[signature-missing]")
def recorded_after_signing(say, fixture):
    Path("signers").write_text(fixture("keygen")("key"))
    record()
    say("sign", "--key", "key")
    record()
    return say("verify", "--trust", "signers")


@pytest.mark.parametrize("messages", CAUSES, ids=lambda messages: CAUSES[messages].__name__)
def test_the_product_says_it(messages, cli, request):
    def say(*arguments):
        ran = cli(*arguments)
        return ran.out + ran.err

    seen = CAUSES[messages](say, request.getfixturevalue)
    assert [message for message in messages if message not in seen] == [], seen


def test_every_message_on_the_page_is_provoked():
    headings = re.findall(r"^### `?(.*?)`?$", PAGE, re.M)
    assert headings and set(headings) <= set(itertools.chain(*CAUSES))
