"""The action's jobs for a pull request, from its first step to its last."""

import json
import shutil
from pathlib import Path

import pytest

import evidence
from evidence.exchange.action import gate
from tests.exchange.action.conftest import pull_request
from tests.exchange.github_api import head, workflow_run

FAILING = "def test_it(benchmark): assert False"
PASSING = "def test_it(benchmark): benchmark(work, 'it')"


@pytest.fixture
def merge(project, git):
    """Commits a change on a branch, moves the base on, and merges the two as GitHub does."""

    def run(**change):
        stale = git("rev-parse", "HEAD")
        git("checkout", "-qb", "topic")
        commit = project.commit(**change)
        git("checkout", "-q", "main")
        base = project.commit(files={"moved.txt": "on"})
        git("merge", "-q", "--no-ff", "topic", "-m", "merge")
        return stale, base, commit

    return run


def comment_job(service, commit, **inputs):
    event = json.loads(workflow_run(commit))
    event["workflow_run"]["head_repository"] = service.api.pulls[0]["head"]["repo"]
    return service.job("workflow_run", event).use(comment_on_run="1", **inputs)


def test_a_merge_in_a_shallow_clone_is_commented_on_once(project, merge, check_out, service):
    project.commit(PASSING)
    stale, base, commit = merge(tests=FAILING)
    check_out()
    for file in ("one", "and two"):
        Path(file).touch()
    service.api.pulls = [{"number": 7, "head": head(commit, "o/r")}]
    done = service.job("pull_request", pull_request(stale, commit)).use(
        pytest="-k 'not slow' bench",
        copy="one\nand two\n",
        setup="cat one 'and two' && ! env | grep -e ^INPUT_ -e ^GITHUB_TOKEN",
        name="linux/py 3",
    )
    assert done.failed == {"Compare": 3} and "1 benchmark is failing" in done.summary, done.log
    assert done.summary.startswith("### Failed") and f"against {base:.12}" in done.summary
    ((name, ledger),) = service.artifacts.items()
    assert name.startswith("evidence-linux-py-3-") and evidence.verify(ledger).ok
    (posted,) = (one["body"] for one in service.api.comments)
    assert posted.startswith("### Failed")

    done = comment_job(service, commit, name="linux/py 3")
    assert not done.failed and "left as it was" in done.log, done.log
    assert [one["body"] for one in service.api.comments] == [posted]


def test_a_forks_matrix_is_commented_on_by_the_second_workflow(project, merge, check_out, service):
    both = "echo BenchmarkA 1 5 ns/op; echo BenchmarkB 1 5 ns/op"
    project.commit(files={"b.sh": both, "said": "one"})
    stale, _, commit = merge(files={"b.sh": "echo BenchmarkA 1 5 ns/op", "said": "two"})
    check_out()
    service.api.pulls = [{"number": 7, "head": head(commit)}]
    done = comment_job(service, commit)
    assert not done.failed and "nothing to comment on" in done.log

    event = pull_request(stale, commit, "fork/r")
    done = service.job("pull_request", event, {"os": "linux"}).use(
        suite="sh b.sh", options="--runs 2"
    )
    assert done.failed == {"Compare": 4} and "Comment" not in done.ran, done.log
    assert "add the label “benchmarks changed”" in done.summary
    assert "--allow-changed" not in done.summary
    done = service.job("pull_request", event, {"os": "mac"}).use(
        command="cat said", options="--runs 2"
    )
    assert done.failed == {"Compare": 4} and done.summary.startswith("### Undecided"), done.log
    assert "`--same-output` goes in the input `options`" in done.summary
    assert list(service.artifacts) == ["evidence-pr-linux", "evidence-pr-mac"]

    # Neither a damaged ledger nor an artifact of another kind keeps the others from being posted.
    service.keep("evidence-0", service.artifacts["evidence-pr-mac"])
    shutil.rmtree(service.artifacts["evidence-0"] / "seals")
    service.keep("evidence-other", "src")
    service.api.parents[merged := project.git("rev-parse", "HEAD")] = [stale, "c" * 40]
    assert "not the pull request's head" in comment_job(service, commit, name="pr-mac").log
    service.api.parents[merged] = [stale, commit]
    done = comment_job(service, commit)
    assert done.failed == {"Comment on the other run": 1}, done.log
    assert "::error::No comment on evidence-0" in done.log
    of_suite, of_command = (one["body"] for one in service.api.comments)
    assert "add the label “benchmarks changed”" in of_suite and "`pr-mac`" in of_command


def test_a_merge_queue_honours_the_label(project, merge, check_out, service):
    project.commit(files={"b.sh": "echo BenchmarkA 1 5 ns/op"})
    _, base, _ = merge(files={"b.sh": "echo BenchmarkB 1 5 ns/op"})
    check_out()
    service.api.labels = ["Benchmarks changed"]
    queue = f"refs/heads/gh-readonly-queue/main/pr-7-{base}"
    event = {"merge_group": {"base_sha": base, "head_ref": queue}}
    done = service.job("merge_group", event, GITHUB_REF=queue).use(suite="sh b.sh")
    assert not done.failed and f"against {base:.12}" in done.summary, done.log
    assert "Comment" not in done.ran and not service.caches


def test_a_branch_is_compared_with_where_it_began(project, git, check_out, service):
    suite = "import shop\ndef time_a(): 1 / 0\ndef time_b(): assert not shop.COSTS"
    fork = project.commit(files={"asv.conf.json": "{}", "benchmarks/__init__.py": suite})
    git("checkout", "-qb", "topic")
    project.commit(files={"notes.txt": "words"})
    commit = project.commit(costs={"a": 2})
    git("checkout", "-q", "main")
    base = project.commit(files={"moved.txt": "on"})
    check_out("topic")
    job = service.job("pull_request", pull_request(base, commit))
    done = job.use(asv="true", bench="_b", token="read-only")
    assert done.failed == {"Compare": 3} and f"against {fork:.12}" in done.summary, done.log
    assert "1 benchmark is failing" in done.summary and "`time_b`" in done.summary
    assert "::warning::The comment was not posted" in done.log


def test_a_checkout_without_the_change_is_refused(project, merge, check_out, service):
    project.commit(files={"b.sh": "echo BenchmarkA 1 5 ns/op"})
    stale, base, commit = merge(files={"b.sh": "echo BenchmarkA 1 50 ns/op"})
    project.commit(files={"formatted.txt": "by an earlier step"})
    queued = {"merge_group": {"base_sha": stale, "head_sha": commit}}
    for name, event in (("pull_request", pull_request(stale, commit)), ("merge_group", queued)):
        check_out(base)
        done = service.job(name, event).use(suite="sh b.sh")
        assert list(done.failed) == ["Fetch"] and "Compare" not in done.ran, done.log
        assert f"the checkout lacks {commit:.12}" in done.log
    check_out()
    done = service.job("pull_request", pull_request(stale, commit)).use(suite="sh b.sh")
    assert done.failed == {"Compare": 3}, done.log


@pytest.mark.parametrize("timed", [{"suite": "sh b.sh"}, {"command": "sh b.sh"}])
def test_a_failed_set_up_shows_its_output(project, merge, check_out, service, timed):
    project.commit(files={"build.sh": "", "b.sh": ""})
    script = "echo compiling; echo '::error::no header zz.h' >&2; exit 1"
    stale, _, commit = merge(files={"build.sh": script})
    check_out()
    service.api.pulls = [{"number": 7, "head": head(commit, "o/r")}]
    done = service.job("pull_request", pull_request(stale, commit)).use(
        setup="sh build.sh --python 3", **timed
    )
    assert list(done.failed) == ["Compare"] and done.log.count("compiling") == 1, done.log
    assert "no header zz.h" in done.log and "::error::no header" not in done.log
    assert "failed with exit code 1" in service.api.comments[0]["body"], done.log
    assert "--show-output" not in done.log + service.api.comments[0]["body"]
    assert "`--python`" not in done.summary + service.api.comments[0]["body"]


def test_the_check_fetches_its_base_and_saves_a_cache_only_for_merged_code(
    git, commit, check_out, service
):
    commit("x")
    base = git("rev-parse", "HEAD")
    commit("y")
    check_out()
    job = service.job(event={"before": base}, GITHUB_REF="refs/heads/topic")
    done = job.use(junit="j.xml")
    assert not done.failed and "y/median" in done.summary, done.log
    assert Path("j.xml").exists() and not service.caches
    done = service.job(event={"before": "0" * 40}).use()
    assert not done.failed and "y/median" not in done.summary and len(service.caches) == 1


def test_an_option_that_has_an_input_is_called_by_that():
    said = gate._for_a_workflow("Too noisy: raise --max-time. Try --clock cpu, or --setup.", "")
    assert said.startswith("Too noisy: raise the input `max-time`. Try")
    assert (
        "workflow, `--clock` goes in the input `options`; `--setup` is the input `setup`." in said
    )


def test_the_comment_advises_the_input_that_shows_the_output(project, merge, check_out, service):
    project.commit(files={"said": "one"})
    stale, _, commit = merge(files={"said": "quite another"})
    check_out()
    service.api.pulls = [{"number": 7, "head": head(commit, "o/r")}]
    service.api.parents[project.git("rev-parse", "HEAD")] = [stale, commit]
    timed = {"command": "cat said", "options": "--runs 2 --same-output"}
    done = service.job("pull_request", pull_request(stale, commit)).use(**timed)
    for said in (done.summary, service.api.comments[0]["body"]):
        assert "`show-output: true` in the workflow shows" in said and "--show-output" not in said
    assert "quite another" not in done.log
    done = service.job("pull_request", pull_request(stale, commit)).use(show_output="true", **timed)
    assert "quite another" in done.log
