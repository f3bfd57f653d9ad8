"""Which steps the inputs ask for, and what they pass on."""

import os
from pathlib import Path

import pytest

import evidence
from evidence.exchange.action import clone, plan, runner
from evidence.exchange.action.__main__ import main
from tests.exchange.action.conftest import CAN_SIGN, pull_request
from tests.exchange.action.runner import ACTION

(PLAN,) = (step for step in ACTION["runs"]["steps"] if step.get("id") == "plan")
PULL = pull_request("a" * 40, "b" * 40)


@pytest.fixture
def planned(monkeypatch, capfd):
    """The step's outputs, or else what it printed."""

    def run(job, **inputs):
        monkeypatch.setattr(os, "environ", job.environment(PLAN, job.contexts(inputs)))
        return capfd.readouterr().out if main("plan") else job.outputs()

    return run


@pytest.mark.parametrize(
    ("event", "inputs", "words"),
    [
        ("pull_request_target", {"pytest": "b"}, "a fork's code"),
        ("pull_request_target", {"measure": "true"}, "a fork's code"),
        ("workflow_dispatch", {"pytest": "b"}, "give the input `base`"),
        ("push", {"pytest": "b", "base": "0" * 40}, "give the input `base`"),
        ("push", {"pytest": "b", "suite": "c"}, "`pytest` or `suite`"),
        ("push", {"history": "true"}, "needs what to time"),
        ("push", {"history": "yes"}, "true or false"),
        ("push", {"commits": "a..b"}, "goes with `history: true`"),
        ("push", {"options": "--path 'a"}, "cannot split"),
        ("push", {"working_directory": "absent"}, "actions/checkout"),
        ("push", {"attest": "true"}, "`id-token: write`"),
        ("push", {"attest": "true", "measure": "true"}, "a job of its own"),
        ("workflow_run", {"comment_on_run": "1", "measure": "true"}, "measures nothing"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(service, planned, event, inputs, words):
    said = planned(service.job(event), **inputs)
    assert said.startswith("::error::") and words in said


def test_a_job_that_has_measured_cannot_attest(service, planned):
    job = service.job(**CAN_SIGN)
    assert planned(job, attest="true")["attest"] == "true"
    planned(job, measure="true")
    assert "a job of its own" in planned(job, attest="true")


@pytest.mark.parametrize(
    ("event", "ref", "expected"),
    [
        ("push", "refs/heads/main", "true"),
        ("schedule", "refs/heads/main", "true"),
        ("workflow_dispatch", "refs/heads/main", "true"),
        ("workflow_dispatch", "refs/heads/topic", "false"),
        ("push", "refs/tags/main", "false"),
        ("workflow_run", "refs/heads/main", "false"),
        ("issue_comment", "refs/heads/main", "false"),
    ],
)
def test_only_merged_code_is_published(service, planned, event, ref, expected):
    outputs = planned(service.job(event, GITHUB_REF=ref, **CAN_SIGN), attest="true", pages="true")
    assert {outputs[key] for key in ("is-merged", "attest", "pages")} == {expected}
    assert outputs["check"] == "false"


@pytest.mark.parametrize(
    ("now", "then", "token", "expected"),
    [
        (["benchmarks changed"], [], "token", True),
        (["other"], ["benchmarks changed"], "token", False),
        ([], ["benchmarks changed"], "refused", True),
        (["benchmarks changed"], [], "refused", False),
    ],
)
def test_the_label_counts_as_it_is_now(service, planned, now, then, token, expected):
    service.api.labels = now
    job = service.job("pull_request", pull_request("a" * 40, "b" * 40, labels=then))
    planned(job, pytest="b", token=token)
    assert plan.load().allow_changed is expected


def test_who_comments_and_under_which_name(service, planned):
    def outputs(matrix=None, actor="someone", **inputs):
        job = service.job("pull_request", PULL, matrix, GITHUB_ACTOR=actor)
        return planned(job, pytest="b", **inputs)

    assert outputs()["comment"] == "true"
    assert (
        outputs(comment="false")["comment"]
        == outputs(actor="dependabot[bot]")["comment"]
        == "false"
    )
    assert outputs()["artifact"] == "evidence-pr"
    assert outputs({"os": "mac", "with": {"python": 3.12}})["artifact"] == "evidence-pr-mac-3.12"
    assert len({outputs(name=name)["artifact"] for name in ("a/b", "a:b", "a-b")}) == 3


def test_every_option_reaches_a_command_that_has_it(service, planned, project, cli, monkeypatch):
    base, asked = project.commit(), []
    monkeypatch.setattr(runner, "evidence", lambda *words: asked.append(words) or 0)
    monkeypatch.setattr(runner, "require_evidence", lambda *_: None)
    inputs = {"pytest": "-k 'a b'", "python": "py", "max_time": "1min"}
    inputs |= {"options": "--path 'a b' \\\n--timeout 5min", "base": base, "allow_changed": "true"}
    planned(job := service.job(), **inputs, fail_if_larger="10%")
    main("fetch")
    monkeypatch.setenv("BASELINE", job.outputs()["baseline"])
    main("compare")
    planned(service.job(), **inputs, history="true", commits="v1..HEAD")
    main("measure")
    given = ("--pytest=-k 'a b'", "--python=py", "--max-time=1min")
    others = ("--path", "a b", "--timeout", "5min")
    gates = ("--name=pr", "--fail-if-slower=5%", "--fail-if-larger=10%")
    assert asked[0][:-2] == (
        *("compare", *given, *gates, *others),
        *("--allow-changed", f"--rev={base}^0", "--rev=HEAD^0"),
    )
    assert asked[1] == ("run", *given, "--commits=v1..HEAD", *others)
    for words in asked:
        assert cli(*words, "--help").code == 0


def test_fetching_the_base_leaves_a_whole_clone_whole(project, git, check_out):
    older = project.commit()
    project.commit()
    base = project.commit()
    check_out(older)
    clone.deepen()
    assert clone.commit("main") == base and git("rev-list", "--count", base) == "3"
    with pytest.raises(evidence.InputError, match="give the input `base`"):
        clone.commit("absent")


def test_another_users_clone_is_refused_but_in_a_job(project, service, planned, cli, monkeypatch):
    commit = project.commit()
    monkeypatch.setattr(os, "geteuid", lambda: -1)
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(service.folder / "gitconfig"))
    ran = cli("run", "true", "--name", "t", "--runs", "2")
    assert ran.code == 2 and f"safe.directory {Path.cwd()}" in ran.err
    assert not Path("ledger").exists()
    planned(service.job(), measure="true")
    assert cli("run", "true", "--name", "t", "--runs", "2").code == 0
    assert commit in project.git("ls-remote", Path.cwd() / ".git")  # as a checkout does
    assert commit in cli("trend", "--json").out
