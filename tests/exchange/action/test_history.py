"""The action's jobs for the default branch, from its first step to its last."""

import json
import re
from pathlib import Path

import evidence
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
        assert done.failed == {"Pull and measure": 1} and "Push" in done.ran, done.log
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
    assert done.failed == {"Pull and measure": 5} and "Push" not in done.ran, done.log
    script = "evidence run true --name quick --runs 2"
    assert not service.job().use(measure=script).failed

    check_out(older)
    done = service.job(**CAN_SIGN).use(measure=f"{script}\nfalse", pages="true")
    assert done.failed == {"Pull and measure": 1} and "could sign as this workflow" in done.log
    page = (service.site / "index.html").read_text()
    stated = json.loads(re.search('id="statement">(.*?)</script>', page)[1])
    assert stated["repository"] == "https://example.org/o/r"
    assert [stated["commits"][i][0][:8] for i in stated["line"]] == [older[:8], newer[:8]]
    assert git("rev-parse", "HEAD") == older and len(git("worktree", "list").splitlines()) == 1
