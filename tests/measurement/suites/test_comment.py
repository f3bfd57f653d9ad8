"""The comment, and its posting to a stand-in for GitHub on loopback."""
# ruff: noqa: F811

import json
import re
import shutil
import socket
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from markdown_it import MarkdownIt

import evidence
from evidence.exchange.github import ActionsJob
from evidence.ledger.read import access
from evidence.views import comment
from tests.exchange.github_api import GitHub, github, head, workflow_run  # noqa: F401

TESTS = """
@pytest.mark.parametrize("name", ["same", "slow", "slowest", "fast"])
def test_it(benchmark, name): benchmark(work, name)
"""


@pytest.fixture
def pauses(monkeypatch):
    found = []
    clock = SimpleNamespace(sleep=found.append, time=lambda: 1000)
    monkeypatch.setattr("evidence.exchange.github.time", clock)
    return found


def test_the_comment_and_its_posting(project, compare, cli, github):
    project.commit(TESTS)
    commit = project.commit(TESTS, {"slow": 1.25, "slowest": 2, "fast": 0.5})
    assert compare("--fail-if-slower", "5%").code == 3
    suite = comment.run_named(access.sound(None), "pr")
    shown, _, folded = comment.markdown(suite).partition("<details>")
    assert re.findall(r"\[(\w+)\]` \| (\S+) %.*\| (slower|faster)", shown) == [
        ("slowest", "+100.00", "slower"),
        ("slow", "+25.00", "slower"),
        ("fast", "-50.00", "faster"),
    ]
    assert "[same]" in folded and not re.search("slower|faster", folded)

    names = [
        "a|b\n# c",
        "`<img src=x>` [l](http://x.invalid) @team",
        "</details>",
        "**b** @team #1",
    ]
    first = next(iter(suite.members.values()))
    rows = dict.fromkeys(names, first)
    for number, why in enumerate(names):
        lead = replace(first.lead, standing="unmeasured", reason=why)
        rows[f"x{number}"] = replace(first, status="failing", time_gate="failed", lead=lead)
    text = comment.markdown(replace(suite, members=rows))
    page = MarkdownIt("commonmark").enable("table").render(text)
    tags = {
        "h3",
        "p",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
        "code",
        "details",
        "summary",
        "sub",
    }
    assert set(re.findall(r"<(\w+)", page)) == tags
    assert (page.count("<tr>"), page.count("</details>")) == (10, 1)
    many = {f"{'é' * 4000}{i}{k}": one for i in range(3000) for k, one in suite.members.items()}
    large = comment.markdown(replace(suite, members=many))
    assert (
        len(large.encode()) < 65_000 and "+100.00 %" in large and "more are in the ledger" in large
    )

    github.event.write_text(workflow_run(commit))
    github.pulls = [
        {"number": 6, "head": head(commit, "other/r")},
        {"number": 7, "head": head(commit)},
    ]
    assert "#7 was posted" in cli("comment", "pr", "--post").err
    (ours,) = github.comments
    assert ours["body"].startswith("### Failed: 2 of 4 benchmarks are slower")
    copied = {"user": {"login": "somebody", "type": "User"}, "body": ours["body"]}
    github.comments = [copied | {"id": i} for i in range(150)]
    github.comments.append(ours | {"id": 150, "body": f"old\n{ours['body'].splitlines()[-1]}"})
    assert "#7 was updated" in cli("comment", "pr", "--post").err
    assert "left as it was" in cli("comment", "pr", "--post").err
    assert len(github.comments) == 151 and github.comments[-1]["body"] == ours["body"]

    github.comments, github.pulls = [], [{"number": 7, "head": head("b" * 40)}]
    assert "Nothing was posted" in cli("comment", "pr", "--post").err
    github.event.write_text(workflow_run("b" * 40))
    ran = cli("comment", "pr", "--post")
    assert ran.code == 1 and "not the pull request's head" in ran.err
    github.event.write_text(json.dumps({"pull_request": {"number": 7, "head": head(commit)}}))
    github.pulls = [{"number": 7, "head": head(commit)}]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GITHUB_TOKEN", "read-only")
        assert "pull-requests: write" in cli("comment", "pr", "--post").err
    shutil.copytree("ledger", "sound")
    seal = max(Path("ledger/seals").glob("*/*"), key=lambda file: file.stat().st_size)
    seal.chmod(0o644)
    seal.write_bytes(seal.read_bytes().replace(b"failed", b"passed"))
    assert cli("comment", "pr", "--post").code == 1
    with evidence.Ledger("sound") as ledger:
        ledger.discard("pr/bench/test_it.py::test_it[same]/baseline", reason="by hand")
    ran = cli("comment", "pr", "--post", "--ledger", "sound")
    assert ran.code == 1 and "withdrawn" in ran.err and github.comments == []


def test_posting_goes_through_the_proxy_that_the_environment_names(github, monkeypatch, pauses):
    github.event.write_text(workflow_run("a" * 40))
    github.pulls = [{"number": 7, "head": head("a" * 40)}]
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("GITHUB_API_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        monkeypatch.setenv("http_proxy", f"http://me:p%40ss@127.0.0.1:{github.server_port}")
        with pytest.raises(evidence.StorageError, match="no answer"):
            ActionsJob().post("pr", "text", "root")
        monkeypatch.setenv("no_proxy", "")
        assert ActionsJob().post("pr", "text", "root") == [(7, "posted")]
    assert github.proxy_login == "Basic bWU6cEBzcw=="


def test_check_has_no_verdict_on_runs_that_were_not_paired(git, cli):
    git("init", "-q")
    for time in (2, 1):
        with evidence.Ledger() as ledger:
            ledger.record("t", [time + i / 100 for i in range(30)], unit="s")
        git("add", "-A")
        git("commit", "-qm", "measure")
    out = cli("check", "--base", "HEAD~", "--format", "markdown").out
    assert "-46.6 %" in out and "not paired" in out
    assert not re.search("better|worse|faster|slower|p=", out)


@pytest.mark.parametrize(
    "answer",
    [b"HTTP/1.0 200 OK\r\nContent-Length: 9\r\n\r\n[", b"HTTP/1.0 200 OK\r\n\r\n\xe9", b"busy\r\n"],
)
def test_a_broken_answer_asks_for_another_run(github, monkeypatch, pauses, answer):
    monkeypatch.setattr(GitHub, "do_GET", lambda self: self.wfile.write(answer))
    github.event.write_text(workflow_run("a" * 40))
    with pytest.raises(evidence.StorageError, match="run the job again"):
        ActionsJob().post("pr", "text", "root")


SPENT = {"x-ratelimit-remaining": "0"}


@pytest.mark.parametrize(
    ("fault", "waited"),
    [
        ((403, {"retry-after": "7"}, ""), [7]),
        ((403, SPENT | {"x-ratelimit-reset": "1030"}, ""), [30]),
        ((403, {}, "You have exceeded a secondary rate limit."), [60]),
        ((429, {}, ""), [60]),
        ((502, {}, ""), [1]),
    ],
)
@pytest.mark.parametrize("request_", ["GET pulls", "POST issues/7/comments"])
def test_a_passing_fault_is_waited_out(github, pauses, request_, fault, waited):
    """The stand-in keeps a comment even if it answers with a fault, as a gateway may."""
    github.event.write_text(workflow_run("a" * 40))
    github.pulls, github.faults = [{"number": 7, "head": head("a" * 40)}], {request_: [fault]}
    assert ActionsJob().post("pr", "text", "root")
    assert pauses == waited and len(github.comments) == 1


@pytest.mark.parametrize(
    ("fault", "words", "waited"),
    [
        ((403, SPENT | {"x-ratelimit-reset": "2800"}, ""), "rate limit: .* again in 30 min", []),
        ((503, {}, ""), "answered 503 .*: run the job again", [1, 4, 16]),
        ((403, {"x-ratelimit-remaining": "9"}, "Resource not accessible"), "permissions", []),
        ((422, {}, "Body is too long"), "422 .*Body is too long", []),
    ],
)
def test_a_lasting_fault_is_called_what_it_is(github, pauses, fault, words, waited):
    github.event.write_text(workflow_run("a" * 40))
    github.faults = {"GET pulls": [fault] * 4}
    with pytest.raises(evidence.StorageError, match=words):
        ActionsJob().post("pr", "text", "root")
    assert pauses == waited
