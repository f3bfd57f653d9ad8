"""A run's first line stays true through what comes after it: reruns, crashes, discards, merges."""

import random
from contextlib import suppress

import pytest

import evidence
from evidence.ledger.write.batch import Batch
from tests.dashboard.conftest import browser, outcome, visit  # noqa: F401
from tests.measurement.conftest import blind, neighbour, rig  # noqa: F401

GATED = {"fail_if_slower": 0.05}
CRASH = 0


class Bench:
    """Each candidate is given as its ratio to the baseline."""

    def __init__(self, machine, ledger):
        self.machine, self.ledger = machine, ledger
        self._timed = {"timer": machine.timer, "runs": 20}

    def _call(self, ratio):
        if ratio == CRASH:
            raise RuntimeError
        self.machine.work(ratio * 2**-7)()

    def measure(self, name, ratio=1):
        with suppress(RuntimeError):
            self.ledger.measure(name, lambda: self._call(ratio), **self._timed)

    def compare(self, name, ratios, **options):
        def work(ratio):
            return lambda: self._call(ratio)

        is_one = not isinstance(ratios, dict)
        sides = work(ratios) if is_one else {label: work(one) for label, one in ratios.items()}
        with suppress(RuntimeError):
            self.ledger.compare(name, work(1), sides, **self._timed, **options)

    def cases(self, name, ratios, **options):
        options |= self._timed
        with suppress(RuntimeError):
            self.ledger.compare_cases(name, lambda _: self._call(1), self._call, ratios, **options)

    def runs(self):
        return [run for run in self.ledger.runs() if not run.retired]

    def outcomes(self):
        return [(run.name, run.outcome) for run in self.runs()]


@pytest.fixture
def bench(request, ledger):
    return Bench(request.getfixturevalue("rig"), ledger)


def test_a_restored_run_does_not_take_the_gate_of_the_discarded_one(bench):
    bench.compare("x", 2)
    bench.compare("x", 3, **GATED)
    bench.ledger.discard("x/baseline", reason="a test", restore=True)
    assert bench.outcomes() == [("x", "measured"), ("x/gate", "void")]
    assert bench.runs()[0].ratio == pytest.approx(2)


def merged(bench, kind, ours, theirs):
    with evidence.Ledger("other") as other:
        getattr(Bench(bench.machine, other), kind)("x", theirs, **GATED)
    getattr(bench, kind)("x", ours, **GATED)
    bench.ledger.seal()
    evidence.merge("other", ledger=bench.ledger.path)


def page_audit(bench, open_page):
    evidence.report("page.html", ledger=bench.ledger)
    return outcome(open_page())


@pytest.mark.parametrize("kind", ["compare", "cases"])
def test_a_rerun_after_a_merge_ends_the_members_of_both_sides(bench, kind):
    merged(bench, kind, {"a": 1, "b": 2}, {"a": 1, "c": 2})
    getattr(bench, kind)("x", {"a": 1, "d": 1}, **GATED)
    assert bench.outcomes() == [("x", "passed")]


def test_a_rerun_spares_a_comparison_that_was_never_a_member(bench):
    bench.compare("x/own", CRASH)
    bench.cases("x", {"a": 1}, **GATED)
    assert bench.outcomes() == [("x", "passed"), ("x/own", "void")]


def test_a_restored_suite_does_not_pass_over_the_newer_failure_of_a_member(bench, visit):  # noqa: F811
    bench.cases("s", {"a": 1, "b": 1}, **GATED)
    bench.cases("s", {"a": 1, "b": 2}, **GATED)
    bench.ledger.discard("s/a/baseline", reason="a test", restore=True)
    assert bench.outcomes() == [("s", "undecided"), ("s/b", "failed")]
    assert bench.runs()[0].answer == "Undecided: a newer comparison of b did not pass."
    assert bench.runs()[0].exit_code == 4 and page_audit(bench, visit) == "ok"


@pytest.mark.parametrize("attempt", range(3))  # hashes decide which side a conflict shows
@pytest.mark.parametrize(("kind", "sides"), [("compare", (2, 1)), ("cases", ({"a": 2}, {"a": 1}))])
def test_rivals_of_a_merge_are_one_run_without_a_result(bench, visit, kind, sides, attempt):  # noqa: F811
    merged(bench, kind, *sides)
    assert page_audit(bench, visit) == "ok"
    assert bench.outcomes()[0] == ("x", "void")
    assert bench.runs()[0].answer.startswith("Merge conflict")
    assert {one for _, one in bench.outcomes()} == {"void"}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("cases", "s/a", {"p": 2}), ("cases", "s", {"first": 1, "a": 1})),
        (("cases", "s", {"a": 2}), ("cases", "s/a", {"p": 1})),
        (("cases", "s", {"a": 2}), ("compare", "s/a", 1)),
        (("compare", "s/a", 2), ("cases", "s", {"a": 1})),
        (("compare", "x/b", 2), ("compare", "x", {"a": 1, "b": 1})),
        (("measure", "x/b", 1), ("compare", "x", {"a": 1, "b": 1})),
        (("compare", "x", {"a": 1, "b": 2}), ("measure", "x/b", 1)),
        (("compare", "x", {"a": 1, "b": 2}), ("compare", "x/b", 1)),
    ],
)
def test_a_member_neither_replaces_another_benchmark_nor_is_replaced(bench, first, second):
    getattr(bench, first[0])(*first[1:])
    before = [run.all_claims() for run in bench.runs()]
    with pytest.raises(evidence.InputError, match=f"belongs to the benchmark '{first[1]}'"):
        getattr(bench, second[0])(*second[1:])
    assert [run.all_claims() for run in bench.runs()] == before
    bench.ledger.retire(max(first[1], second[1], key=len), reason="as the message says")
    getattr(bench, second[0])(*second[1:])


def test_a_comparison_leaves_samples_of_its_name_that_came_from_elsewhere(bench):
    bench.ledger.record("x", [1, 2, 3], unit="MB")
    bench.compare("x", 1)
    assert bench.ledger.lookup("x/median").value == 2


@pytest.mark.parametrize(
    "crashed",
    [("compare", CRASH), ("compare", {"a": 1, "b": CRASH}), ("cases", {"a": 1, "b": CRASH})],
)
@pytest.mark.parametrize(
    "later", [("compare", 1), ("compare", {"c": 1, "d": 1}), ("cases", {"c": 1})]
)
def test_nothing_of_a_crash_outlives_the_next_run(bench, crashed, later):
    getattr(bench, crashed[0])("x", crashed[1], **GATED)
    assert bench.outcomes() == [("x", "void")]
    assert bench.runs()[0].answer.endswith("it ended with RuntimeError.")
    getattr(bench, later[0])("x", later[1], **GATED)
    assert bench.outcomes() == [("x", "passed")]


@pytest.mark.parametrize(("ratio", "expected"), [(1, "void"), (2, "failed")])
def test_cases_that_crashed_do_not_show_the_earlier_pass(bench, visit, ratio, expected):  # noqa: F811
    bench.cases("s", {"a": 1, "b": 1, "c": 1}, **GATED)
    bench.cases("s", {"a": ratio, "b": CRASH, "c": 1}, **GATED)
    assert bench.outcomes() == [("s", expected)]
    assert list(bench.runs()[0].members) == ["a", "b"]
    assert page_audit(bench, visit) == "ok"


@pytest.mark.parametrize(
    ("other", "discarded", "answer", "code"),
    [(2, "s/a/baseline", "Failed: b is", 3), (1, "s/a/ratio", "Undecided: 1 of 2", 4)],
)
def test_a_discarded_case_hides_no_failure_and_does_not_pass(bench, other, discarded, answer, code):
    bench.cases("s", {"a": 1, "b": other}, **GATED)
    bench.ledger.discard(discarded, reason="a test")
    (suite,) = bench.runs()
    assert (suite.answer[: len(answer)], suite.exit_code) == (answer, code)


def test_a_recording_does_not_show_the_rate_of_an_earlier_one(bench):
    bench.ledger.record("x", [1, 2, 3], unit="s", work=(5, "B"))
    assert bench.runs()[0].shown("rate") == "2.5 B/s"
    bench.ledger.record("x", [10, 20, 30], unit="s")
    assert bench.outcomes() == [("x", "measured"), ("x/rate", "measured")]
    assert bench.runs()[0].shown("rate") is None


def test_candidates_that_crashed_without_a_record_can_be_run_again(bench, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(Batch, "run", lambda batch, record: batch.records.append(record))
        bench.compare("x", {"a": 1, "b": CRASH}, **GATED)
    bench.compare("x", {"a": 1, "c": 1}, **GATED)
    assert bench.outcomes() == [("x", "passed")]


@pytest.mark.parametrize("seed", range(12))
def test_whatever_came_before_nothing_is_hidden_and_a_rerun_starts_afresh(bench, visit, seed):  # noqa: F811
    chance, ledger = random.Random(seed), bench.ledger

    def run(on):
        ratios = {label: chance.choice([1, 1, 2, CRASH]) for label in chance.sample("abc", 2)}
        kind, given = chance.choice([("compare", 2), ("compare", ratios), ("cases", ratios)])
        getattr(on, kind)("x", given, **chance.choice([GATED, {}]))

    run(bench)
    run(bench)
    ledger.retire(
        chance.choice([n for n in bench.runs()[0].all_claims() if "rat" in n]), reason="a"
    )
    ledger.seal()
    if seed % 3:
        with evidence.Ledger("other") as other:
            run(Bench(bench.machine, other))
        evidence.merge("other", ledger=ledger.path)
    assert {name for one in ledger.runs() for name in one.all_claims()} == set(
        evidence.verify().claims
    )
    assert page_audit(bench, visit) == "ok"
    bench.cases("x", {"a": 1, "z": 1}, **GATED)
    assert bench.outcomes() == [("x", "passed")]
