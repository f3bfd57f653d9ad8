"""`show`, the comment, the receipt, the JSON and the page say the same of every run.

Each maker below records one run, and knows the outcome and the words that it must have.
"""

import json
import random
import re
from collections import Counter
from contextlib import suppress
from html import unescape
from pathlib import Path

import numpy as np
import pytest

import evidence
from tests.dashboard.script import assert_agrees, examined
from tests.measurement.conftest import blind, rig  # noqa: F401
from tests.measurement.suites.conftest import compare, project, quick  # noqa: F401
from tests.released.stored_runs import unpack

GATED = {"runs": 20, "fail_if_slower": 0.05}
SUITE = """
@pytest.mark.parametrize("name", ["a", "b", "c"])
def test_it(benchmark, name): benchmark(work, name)
"""


def discarded(machine, ledger, name):
    ledger.discard(machine.measure(ledger, name, runs=3).series, reason="a backup ran", run=True)


def crashed(machine, ledger, name):
    with suppress(ZeroDivisionError):
        ledger.measure(name, lambda: 1 / 0)


def disputed(machine, ledger, name):
    machine.compare(ledger, 1, name, **GATED)
    ledger.judge(name, 2, spread=0.01, by="another tool")


def several(machine, ledger, name):
    sides = {"quick": machine.work(0.5), "slow": machine.work(2)}
    ledger.compare(name, machine.work(1), sides, timer=machine.timer, **GATED)


def cases(machine, ledger, name):
    old, new = (lambda _: machine.work(1)()), (lambda cost: machine.work(cost)())
    ledger.compare_cases(name, old, new, {"a": 1, "b": 4}, timer=machine.timer, **GATED)


def imported(machine, ledger, name):
    Path("r.json").write_text(json.dumps({"results": [{"command": name, "times": [1.0, 2.0]}]}))
    evidence.import_results(ledger, "r.json", format="hyperfine")


def witnessed(error):
    def make(machine, ledger, name):
        a, b = (evidence.witness.seeded(label, (4, 4)) for label in "ab")
        evidence.witness.matmul(ledger, name, a, b, a.numpy() @ b.numpy() + error, repair=False)

    return make


def compared(ratio, **options):
    return lambda machine, ledger, name: machine.compare(ledger, ratio, name, **options)


def recorded(most):
    checks = [evidence.Limit("max", at_most=most)]
    return lambda _, ledger, name: ledger.record(name, [1, 2], unit="s", checks=checks)


MAKERS = [
    (recorded(5), "measured", "checks passed"),
    (recorded(1), "void", "outside its limit"),
    (discarded, "void", "withdrawn"),
    (crashed, "void", "not measured"),
    (imported, "measured", "imported"),
    (compared(1.25, **GATED), "failed", "slower, over the limit of 5 %"),
    (compared(1.03125, **GATED), "passed", "slower, within the limit of 5 %"),
    (compared(1, **GATED), "passed", "within the limit of 5 %"),
    (compared(0.5, runs=20), "measured", "faster"),
    (compared(9, runs=3), "undecided", "too few rounds"),
    (disputed, "void", "judge disagrees"),
    (several, "failed", "slow: slower, over the limit of 5 %"),
    (cases, "failed", "failed: 1 over the limit, 1 within the limit"),
    (witnessed(np.float32(0)), "passed", "consistent"),
    (witnessed(np.float32(1)), "failed", "wrong result"),
]


def flattened(runs):
    for run in runs:
        yield run
        yield from flattened(run["members"].values())


def plain(markdown):
    return unescape(re.sub(r"\\(.)", r"\1", markdown))


def assert_all_agree(cli):
    """Returns the runs, as `show --json` has them."""
    runs = cli("show", "--json").json["runs"]
    report = cli("report", "-o", "page.html", "-o", "receipt.md", "--json").json
    assert report["runs"] == runs
    page, receipt = Path("page.html").read_text(), plain(Path("receipt.md").read_text())
    assert_agrees(examined())
    shown = cli("show").out.splitlines()

    for run in flattened(runs):
        name, result = run["name"], run["result"]
        is_shared_baseline = run["kind"] == "comparison" and run["members"]
        if is_shared_baseline or (run["kind"] == "witness" and run["members"]):
            continue  # its members have the rows
        assert any(x.startswith(f"{name}  ") and x.endswith(f"  {result}") for x in shown), name
        if run["kind"] in ("comparison", "suite"):
            assert re.search(rf"\| {re.escape(name)} \|.*\| {re.escape(result)} \|", receipt), name

    tally = Counter(run["outcome"] for run in runs)
    failed = [f"{run['name']}: {run['answer']}" for run in runs if run["outcome"] == "failed"]
    headline = unescape(re.search("<h1>(.*)</h1>", page)[1])
    assert receipt.splitlines()[0] == f"# {headline}" and report["answer"] == headline
    if tally["failed"] == 1:
        assert headline == failed[0]
    elif tally["failed"]:
        assert headline.startswith(f"{tally['failed']} runs failed")
    assert sorted(report["headlines"][: len(failed)]) == sorted(failed)
    for run in (run for run in runs if run["outcome"] in ("void", "undecided")):
        assert report["headlines"].count(f"{run['name']}: {run['answer']}") == 1
    for run in (run for run in runs if run["kind"] in ("comparison", "suite")):
        assert cli("show", run["name"]).out.splitlines()[0] == run["answer"]
    return runs


@pytest.mark.parametrize("seed", range(4))
def test_of_generated_ledgers(cli, rig, ledger, seed):  # noqa: F811
    dice = random.Random(seed)
    chosen = dice.sample(MAKERS, len(MAKERS) if seed == 0 else dice.randint(2, 8))
    names = [f"{dice.choice(['', 'io/', 'a b/'])}n{number}" for number in range(len(chosen))]
    for name, (make, _, _) in zip(names, chosen, strict=True):
        make(rig, ledger, name)
    ledger.seal()
    found = {run["name"]: (run["outcome"], run["result"]) for run in assert_all_agree(cli)}
    assert found == {name: tuple(said) for name, (_, *said) in zip(names, chosen, strict=True)}
    withdrawn = sum(make is discarded for make, _, _ in chosen)
    assert (f"author withdrew {withdrawn}." in Path("receipt.md").read_text()) or not withdrawn


def test_of_every_kind_of_run_without_a_record(cli, tmp_path):
    unpack(tmp_path)
    kinds = {run["kind"] for run in assert_all_agree(cli)}
    assert kinds >= {"measurement", "import", "comparison", "suite", "witness", "qualification"}


def test_of_a_suite_with_one_slow_benchmark(cli, project, compare):  # noqa: F811
    project.commit(SUITE)
    project.commit(SUITE, {"b": 4})
    ran = compare("--fail-if-slower", "5%", "--markdown", "live.md")
    (suite,) = assert_all_agree(cli)
    assert (ran.code, suite["result"]) == (3, "failed: 1 over the limit, 2 within the limit")
    assert suite["answer"].startswith("Failed: bench/test_it.py::test_it[b] is 300.0 % slower")
    assert ran.out.splitlines()[0] == suite["answer"]
    comment = cli("comment", "pr").out
    assert comment.strip() == Path("live.md").read_text().strip()
    assert plain(comment).splitlines()[0] == f"### {suite['answer']}"
    for label, member in suite["members"].items():
        assert re.search(rf"`{re.escape(label)}` \|.*\| {member['result']} \|", comment)
