"""The action's jobs for the default branch, from its first step to its last."""

import json
import re
import subprocess
from pathlib import Path

import evidence
from evidence.exchange.action import clone
from tests.conftest import codes
from tests.exchange.action.conftest import CAN_SIGN

TESTS = """
def test_it(benchmark): benchmark(work, "it")
def test_broken(benchmark): assert False
"""


def test_a_history_is_kept_signed_and_published(project, check_out, service, keygen, cli):
    files = {"signers": keygen("key"), "evidence.toml": 'trust = "signers"\n'}
    key, signers = Path("key").read_text(), Path("signers").absolute()
    Path("key").unlink()
    older = project.commit(TESTS, files=files)
    newer = project.commit(costs={"it": 2})
    for commit in (older, newer):
        check_out(commit)
        done = service.job().use(history="true", pytest="bench", options="-r 6", signing_key=key)
        assert done.failed == {"Measure": 1} and "Push" in done.ran, done.log
        assert re.search(r"^ {4,}bench/test_it.py::test_it  ", done.summary, re.MULTILINE)
    assert f"±0.0 %  {older:.8}" in done.log  # its anchor

    check_out()
    done = service.job(**CAN_SIGN).use(attest="true", pages="true", signing_key=key)
    assert not done.failed and "Restore what earlier audits proved" not in done.ran, done.log
    assert evidence.verify(service.site, trust=signers).signers

    check_out()
    assert cli("pull").code == 0
    (roots := Path("trusted_root.json")).write_text(service.authority.trusted_root())
    for folder in ("ledger", service.site):
        audit = evidence.verify(folder, signed_by="o/r/bench.yml", sigstore_root=roots)
        assert audit.attestation and codes(audit) == []  # so nothing is from outside the run


def test_an_older_run_that_fails_and_ends_last_loses_nothing(project, git, check_out, service):
    older, newer = project.commit(), project.commit()
    check_out()
    done = service.job().use(measure="exit 5")
    assert done.failed == {"Measure": 5} and "Push" not in done.ran, done.log
    script = "evidence run true --name quick --runs 2"
    assert not service.job().use(measure=script).failed

    check_out(older)
    done = service.job(**CAN_SIGN).use(measure=f"{script}\nfalse", pages="true")
    assert done.failed == {"Measure": 1} and "could sign as this workflow" in done.log
    page = (service.site / "index.html").read_text()
    stated = json.loads(re.search('id="statement">(.*?)</script>', page)[1])
    assert stated["repository"] == "https://example.org/o/r"
    assert [stated["commits"][i][0][:8] for i in stated["line"]] == [older[:8], newer[:8]]
    assert git("rev-parse", "HEAD") == older and len(git("worktree", "list").splitlines()) == 1


def test_git_is_lent_the_token_for_one_server_and_stores_none(git, monkeypatch):
    def ask(action, host, more=""):
        given = f"url=https://{host}/o/r\n{more}"
        command = ["git", "credential", action]
        return subprocess.run(command, input=given, capture_output=True, text=True).stdout

    git("init", "-q")
    git("config", "credential.helper", "store --file stored")
    lent = {"GITHUB_TOKEN": "s3cret", "GITHUB_SERVER_URL": "https://example.org"}
    quiet = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "GIT_CONFIG_PARAMETERS": "'a.b=c'"}
    for name, value in (lent | quiet).items():
        monkeypatch.setenv(name, value)
    clone.lend_the_token()
    assert "password=s3cret" in ask("fill", "example.org") and git("config", "a.b") == "c"
    assert "s3cret" not in ask("fill", "example.org.example.com")
    ask("approve", "example.org", "username=a\npassword=s3cret\n")
    assert not Path("stored").exists()


def test_every_fetch_and_push_has_the_token_and_the_projects_code_has_none(
    project, git, check_out, service
):
    base, _ = project.commit(), project.commit(costs={"it": 2})
    lacks = '! { env; git config --list; grep -rs "" "$RUNNER_TEMP"/*.json; } | grep s3[c]ret'
    for inputs in (
        {"measure": f"{lacks} && evidence run true --name a --runs 2", "pages": "true"},
        {"attest": "true", "check": "true", "base": base},
        {"suite": "echo BenchmarkA 1 5 ns/op", "setup": lacks, "base": base},
    ):
        check_out()
        for way in ("upload", "receive"):  # as a private repository does
            asks = 'test "${#GITHUB_TOKEN}" = 6'
            git("config", f"remote.origin.{way}pack", f"{asks} && git {way}-pack")
        done = service.job(**CAN_SIGN).use(token="s3cret", **inputs)
        assert not done.failed, done.log
