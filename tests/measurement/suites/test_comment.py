"""The comment, its posting to a stand-in for GitHub on loopback, and the action's scripts."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml
from markdown_it import MarkdownIt

import evidence
from evidence.exchange.github import ActionsJob
from evidence.ledger.read import access
from evidence.views import comment
from tests.conftest import REPOSITORY
from tests.exchange.conftest import keygen  # noqa: F401

TESTS = """
@pytest.mark.parametrize("name", ["same", "slow", "slowest", "fast"])
def test_it(benchmark, name): benchmark(work, name)
"""
ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text())
BOT = {"login": "github-actions[bot]", "type": "Bot"}


class GitHub(BaseHTTPRequestHandler):
    """As much of the REST API as a comment needs."""

    def answer(self):
        state, url = self.server, urlsplit(self.path)
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        page = int(parse_qs(url.query).get("page", [1])[0])
        code, found, state.proxy_login = 200, None, self.headers["Proxy-Authorization"]
        match self.command, url.path.removeprefix("/repos/o/r/").split("/"):
            case _ if self.headers["Authorization"] != "Bearer token" or url.path == "/user":
                code = 403
            case "GET", ["pulls"]:
                found = state.pulls
            case "GET", ["issues", "7", "comments"]:
                found = state.comments[100 * (page - 1) : 100 * page]
            case "POST", ["issues", "7", "comments"]:
                state.comments.append({"id": len(state.comments), "user": BOT, **sent})
            case "PATCH", ["issues", "comments", number]:
                state.comments[int(number)] |= sent
            case _:
                code = 404
        self.send_response(code)
        self.end_headers()
        self.wfile.write(json.dumps(found).encode())

    do_GET = do_POST = do_PATCH = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def github(monkeypatch, tmp_path_factory):
    with HTTPServer(("127.0.0.1", 0), GitHub) as server:
        server.pulls, server.comments = [], []
        server.event = tmp_path_factory.mktemp("runner") / "event.json"
        monkeypatch.setenv("GITHUB_API_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("GITHUB_EVENT_PATH", str(server.event))
        monkeypatch.setenv("GITHUB_REPOSITORY", "o/r")
        monkeypatch.setenv("GITHUB_TOKEN", "token")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def head(commit, repository="fork/r"):
    return {"sha": commit, "ref": "topic", "repo": {"full_name": repository}}


def workflow_run(commit):
    run = {"head_sha": commit, "head_branch": "topic", "head_repository": {"full_name": "fork/r"}}
    return json.dumps({"workflow_run": run | {"pull_requests": []}})


@pytest.fixture
def step(tmp_path_factory):
    """Runs a script of the action, with its environment laid out as on Windows."""
    temporary = tmp_path_factory.mktemp("runner")
    (temporary / "evidence").mkdir()
    (temporary / "evidence/Scripts").symlink_to(Path(sys.executable).parent)

    def run(name, event="push", **given):
        (found,) = (one for one in ACTION["runs"]["steps"] if one.get("name") == name)
        runner = dict.fromkeys(found["env"].keys() - os.environ.keys(), "") | {
            "RUNNER_TEMP": str(temporary),
            "GITHUB_EVENT_NAME": event,
            "GITHUB_OUTPUT": str(temporary / "output"),
            "GITHUB_STEP_SUMMARY": str(temporary / "summary"),
        }
        (temporary / "summary").write_text("")
        command = ["bash", "-eo", "pipefail", "-c", found["run"]]
        done = subprocess.run(
            command, env=os.environ | runner | given, capture_output=True, text=True
        )
        return done.returncode, (temporary / "summary").read_text(), done.stdout + done.stderr

    return run


def test_the_comment_and_its_posting(project, compare, cli, github):
    project.commit(TESTS)
    commit = project.commit(TESTS, {"slow": 1.25, "slowest": 2, "fast": 0.5})
    assert compare("--fail-if-slower", "5%").code == 3
    suite = comment.suite_named(access.sound(None), "pr")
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
        rows[f"x{number}"] = replace(first, status="failing", gate="failed", lead=lead)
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


def test_posting_goes_through_the_proxy_that_the_environment_names(github, monkeypatch):
    github.event.write_text(workflow_run("a" * 40))
    github.pulls = [{"number": 7, "head": head("a" * 40)}]
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("GITHUB_API_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        monkeypatch.setenv("http_proxy", f"http://me:p%40ss@127.0.0.1:{github.server_port}")
        with pytest.raises(evidence.StorageError, match="no answer"):
            ActionsJob().post("pr", "text")
        monkeypatch.setenv("no_proxy", "")
        assert ActionsJob().post("pr", "text") == [(7, "posted")]
    assert github.proxy_login == "Basic bWU6cEBzcw=="


def test_the_action_compares_a_merge_in_a_shallow_clone(project, git, step, github, monkeypatch):
    stale = project.commit(TESTS.replace("benchmark(work, name)", "pass"))
    git("checkout", "-qb", "topic")
    commit = project.commit("def test_it(benchmark): assert False")
    git("checkout", "-q", "main")
    base = project.commit(files={"moved.txt": "on"})
    git("merge", "-q", "--no-ff", "topic", "-m", "merge")
    git("clone", "-q", "--depth=1", Path.cwd().as_uri(), "clone")
    monkeypatch.chdir("clone")
    given = {"BASE": stale, "EVENT_BASE": stale, "EVENT_HEAD": commit, "NAME": "pr", "LIMIT": "5%"}
    given["ARGUMENTS"] = "-k 'not slow and not fast' bench"
    given |= {"COPY": "one\nand two\n", "SETUP": "cat one 'and two'"}
    for file in ("one", "and two"):
        Path(file).touch()
    assert step("Compare", "pull_request_target", **given)[:2] == (2, "")
    code, summary, said = step("Compare", "pull_request", **given)
    assert "1 benchmark is failing" in summary, said
    assert code == 3 and summary.startswith("### Failed") and f"against {base:.12}" in summary, said

    github.event.write_text(workflow_run(commit))
    github.pulls = [{"number": 7, "head": head(commit)}]
    code, summary, said = step("Comment", "workflow_run", NAME="pr")
    assert code == 0 and github.comments[0]["body"].startswith(summary.strip()), said
    assert step("Comment", "workflow_run", NAME="pr", GITHUB_TOKEN="wrong")[0] == 2
    code, _, said = step("Comment", "pull_request", NAME="pr", GITHUB_TOKEN="wrong")
    assert code == 0 and "::warning::" in said


def test_the_action_finds_where_a_shallow_branch_began(project, git, step, monkeypatch):
    fork = project.commit(TESTS)
    git("checkout", "-qb", "topic")
    project.commit(files={"notes.txt": "words"})
    commit = project.commit("def test_it(benchmark): assert False")
    git("checkout", "-q", "main")
    base = project.commit(files={"moved.txt": "on"})
    git("clone", "-q", "--depth=1", "--branch=topic", Path.cwd().as_uri(), "clone")
    monkeypatch.chdir("clone")
    given = {"BASE": base, "EVENT_BASE": base, "EVENT_HEAD": commit, "NAME": "pr", "LIMIT": "5%"}
    code, summary, said = step("Compare", "pull_request", ARGUMENTS="bench", **given)
    assert code == 3 and f"against {fork:.12}" in summary, said


@pytest.mark.parametrize(
    ("inputs", "label"),
    [({"ASV_CONFIG": "true", "BENCH": "_b"}, "time_b"), ({"SUITE": "sh b.sh"}, "BenchmarkA")],
)
def test_the_action_takes_any_kind_of_suite(project, step, inputs, label):
    suite = "import shop\ndef time_a(): 1 / 0\ndef time_b(): assert not shop.COSTS"
    files = {"asv.conf.json": "{}", "benchmarks/__init__.py": suite}
    base = project.commit(files=files | {"b.sh": "echo BenchmarkA 1 5 ns/op"})
    project.commit(costs={"a": 2}, files={"b.sh": "exit 1"})
    code, summary, said = step("Compare", "push", BASE=base, NAME="pr", LIMIT="5%", **inputs)
    assert code == 3 and "1 benchmark is failing" in summary and f"`{label}`" in summary, said


def test_the_action_keeps_a_history(git, step, keygen, cli):  # noqa: F811
    git("init", "-q", "--bare", "remote.git")
    git("init", "-q")
    git("remote", "add", "origin", Path("remote.git").absolute())
    Path("signers").write_text(keygen("key"))
    Path("evidence.toml").write_text('trust = "signers"\n')
    Path(".gitignore").write_text("*\n")
    git("commit", "-qm", "first", "--allow-empty")
    for name, given in [
        ("Pull and measure", {"MEASURE": "evidence run true --name quick --runs 2"}),
        ("Push", {"KEY": Path("key").read_text().strip()}),
        ("Show the trends", {}),
    ]:
        code, summary, said = step(name, **given)
        assert code == 0, said
    assert re.search(r"^ {4,}quick  ", summary, re.MULTILINE)
    here = {"GITHUB_SERVER_URL": "https://example.org", "GITHUB_REPOSITORY": "a/b"}
    code, _, said = step("Write the site", **here)
    page = Path(said.split("Wrote ")[1].strip())
    assert code == 0 and "https://example.org/a/b" in page.read_text()
    assert evidence.verify(page.parent, trust="signers").signers
    assert cli("pull", "--ledger", "copy").code == 0
    assert evidence.verify("copy", trust="signers").signers


def test_the_recipes_and_the_action_pass_actionlint(git):
    if not (shutil.which("actionlint") and shutil.which("shellcheck")):
        pytest.skip("actionlint or shellcheck is not installed")
    git("init", "-q")
    shutil.copy(REPOSITORY / "action.yml", ".")
    (folder := Path(".github/workflows")).mkdir(parents=True)
    recipes = re.findall(
        r"```yaml\n(# \.github/.*?)```", (REPOSITORY / "docs/ci.md").read_text(), re.S
    )
    assert len(recipes) == 3
    for number, recipe in enumerate(recipes):
        (folder / f"{number}.yml").write_text(recipe.replace("OWNER/REPOSITORY@COMMIT", "./"))
    # actionlint reads the steps of workflows only, so the action's own become those of one.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}
    (folder / "action.yml").write_text(yaml.safe_dump(workflow))
    done = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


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
def test_a_broken_answer_asks_for_another_run(github, monkeypatch, answer):
    monkeypatch.setattr(GitHub, "do_GET", lambda self: self.wfile.write(answer))
    github.event.write_text(workflow_run("a" * 40))
    with pytest.raises(evidence.StorageError, match="run the job again"):
        ActionsJob().post("pr", "text")
