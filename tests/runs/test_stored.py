"""The runs of a ledger without records are what the release that wrote it said they were."""

import pytest

from evidence.ledger.read import access
from tests.released.stored_runs import printed, unpack

OUTCOMES = {
    "api": "measured", "api/user": "measured", "nap": "measured", "shop/BenchmarkGet": "measured",
    "shop/BenchmarkGet/user": "measured", "broken": "void", "noisy": "void", "discarded": "void",
    "restored": "measured", "gate-failed": "failed", "gate-passed": "passed",
    "few-rounds": "undecided", "wrong-output": "failed", "candidates": "void",
    "functions": "measured", "cases": "measured", "pr-slower": "failed", "pr-same": "passed",
    "pr-mixed": "failed", "gemm-right": "passed", "gemm-wrong": "failed", "edge": "passed",
}  # fmt: skip


@pytest.fixture
def reader(tmp_path):
    unpack(tmp_path)
    return access.sound("ledger")


def test_each_run_has_its_outcome_and_each_claim_its_run(reader):
    runs = {run.name: run for run in reader.runs()}
    assert {name: runs[name].outcome for name in OUTCOMES} == OUTCOMES
    assert {name for run in runs.values() for name in run.all_claims()} == set(reader.claims)
    assert not {"nap/user", "cases/small", "candidates/baseline", "shop/user"} & set(runs)
    assert all(run.outcome == "measured" for name, run in runs.items() if "bisect/" in name)


def test_a_comparison_reads_back_as_it_was_printed(reader):
    every = {one.name: one for run in reader.runs() for one in run.with_members()}
    outputs = [one["output"] for one in printed()["wrote"].values() if one.get("output")]
    then = [one for output in outputs for one in output.get("comparisons", ()) if "gate" in one]
    assert len(then) > 12
    for one in then:
        now = every[one["name"]].to_json()
        for key in ("verdict", "ratio", "gate", "gate_limit", "rounds", "control", "clock"):
            assert now[key] == one[key], (one["name"], key)
        assert set(one["claims"]) <= set(now["claims"])


@pytest.mark.parametrize("name", ["gate-failed", "candidates", "nap", "make"])
def test_a_whole_run_can_be_discarded_once_it_is_sealed(reader, cli, name):
    assert cli("discard", name, "--run", "--reason", "a backup ran").code == 0
    (run,) = access.sound("ledger").runs_named(name)
    assert {claim.standing for claim in run.all_claims().values()} <= {"withdrawn", "unmeasured"}
