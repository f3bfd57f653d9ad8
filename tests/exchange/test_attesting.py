"""A workflow's signature: who is accepted, what it covers, and how it travels."""

import base64
import json
import os
import shutil
import socket
import sys
import zipfile
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest import mock

import pytest

import evidence
import evidence_verify
from evidence.checks.workflows import certificates
from evidence.exchange import bundles
from evidence.system.workflows import Signer
from tests.authority import COMMIT, Authority, statement
from tests.conftest import codes, shared

AUTHORITY = Authority()
BEACON = "sigstore-conformance/extremely-dangerous-public-oidc-beacon"


@pytest.fixture(autouse=True)
def _no_network(monkeypatch):
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError("no network")

    for owner, name in ((socket, "getaddrinfo"), (socket.socket, "connect")):
        monkeypatch.setattr(owner, name, refuse)
    yield
    assert not attempts


@pytest.fixture
def roots(tmp_path):
    (file := tmp_path / "trusted_root.json").write_text(AUTHORITY.trusted_root())
    return file


@pytest.fixture
def verify(roots):
    def run(ledger=None, signed_by="acme/sort", **options):
        return evidence.verify(ledger, signed_by=signed_by, sigstore_root=roots, **options)

    return run


@contextmanager
def in_run(number, attempt=1, workflow="bench.yml"):
    variables = {
        "GITHUB_REPOSITORY_ID": "77",
        "GITHUB_RUN_ID": str(1000 + number),
        "GITHUB_RUN_NUMBER": str(number),
        "GITHUB_RUN_ATTEMPT": str(attempt),
        "GITHUB_WORKFLOW_REF": f"acme/sort/.github/workflows/{workflow}@refs/heads/main",
        "RUNNER_ENVIRONMENT": "github-hosted",
    }
    with mock.patch.dict(os.environ, variables):
        yield


def head():
    return json.loads(Path("ledger/root.json").read_text())["root"]


def measure(name="x", value=1):
    with evidence.Ledger() as ledger:
        ledger.record(name, [value], unit="s")
    return head()


def kept():
    (file,) = Path("ledger/signatures", head()[7:]).iterdir()
    return file


@pytest.fixture
def sign(cli):
    def run(*seals, authority=AUTHORITY, **job):
        Path("pushed").mkdir(exist_ok=True)
        if seals:
            Path("pushed/one.json").write_text(json.dumps({"seals": seals}))
        asked = cli("attest", "--pushed", "pushed", "--json").json
        Path("signed.json").write_text(json.dumps(authority.bundle(statement(asked), **job)))
        assert cli("attest", "--keep", "signed.json").code == 0
        shutil.rmtree("pushed")

    return run


@pytest.fixture
def workflow(sign):
    def run(number=1, name="x", **job):
        with in_run(number):
            sign(measure(name, number), run=1000 + number, **job)

    return run


def refusal(audit):
    assert (audit.exit_code, audit.attestation) == (1, None)
    (finding,) = audit.findings
    assert finding.code == "signature-missing"
    return finding.message


def test_the_first_line_says_who_signed_and_when(workflow, cli, roots):
    workflow()
    ran = cli("verify", "--signed-by", "acme/sort/bench.yml", "--sigstore-root", roots, "--json")
    assert (ran.code, ran.json["findings"]) == (0, [])
    assert ran.json["answer"] == (
        "OK: every recorded number was recomputed, and matches. acme/sort/bench.yml signed the "
        "ledger by 2026-03-01T12:00:05Z, at commit c0ffeec0ffee, on a github-hosted runner."
    )
    assert ran.json["attestation"] == {
        "root": head(),
        "repository": "acme/sort",
        "repository_id": "77",
        "workflow": "bench.yml",
        "ref": "refs/heads/main",
        "commit": COMMIT,
        "event": "push",
        "runner": "github-hosted",
        "run": "https://github.com/acme/sort/actions/runs/1001/attempts/1",
        "time": "2026-03-01T12:00:05Z",
        "log_index": 1,
        "seals": [head()],
        "outside": [],
    }
    assert "unsigned" not in ran.json["gaps"] and "omitted" in ran.json["gaps"]
    assert "Sigstore's public log" not in ran.out
    assert "unsigned" in evidence.verify().gaps


@pytest.mark.parametrize(
    ("signed_by", "job"),
    [
        ("ACME/Sort", {}),
        ("acme/sort/bench", {"repository": "Acme/SORT", "event": "schedule"}),
        ("https://github.com/acme/sort/.github/workflows/bench.yml@refs/heads/main", {}),
        ("acme/sort@release/2", {"ref": "refs/heads/release/2"}),
        ("acme/sort/bench.yml", {"reusable": "acme/sort/.github/workflows/s.yml@refs/heads/main"}),
    ],
)
def test_accepted(workflow, verify, signed_by, job):
    workflow(**job)
    audit = verify(signed_by=signed_by)
    assert audit.attestation.workflow == "bench.yml" and not audit.findings


OURS = "acme/sort/.github/workflows/bench.yml@refs/heads/main"


@pytest.mark.parametrize(
    ("job", "why"),
    [
        ({"repository": "fork/sort"}, "a run in fork/sort signed"),
        ({"repository": "acme/sort2"}, "a run in acme/sort2 signed"),
        ({"repository": "fork/sort", "reusable": OURS}, "a run in fork/sort signed"),
        ({"reusable": OURS.replace("acme", "other")}, "from another repository or branch"),
        ({"reusable": OURS.replace("main", "mine")}, "from another repository or branch"),
        ({"workflow": "other.yml", "reusable": OURS}, "the workflow other.yml signed"),
        ({"workflow": "bench.yml.yml"}, "the workflow bench.yml.yml signed"),
        ({"workflow": "Bench.yml"}, "the workflow Bench.yml signed"),
        ({"workflow": "bench.yml@x.yml"}, "the workflow bench.yml@x.yml signed"),
        ({"event": "pull_request", "ref": "refs/pull/1/merge"}, "the event pull_request signed"),
        ({"event": "pull_request_target"}, "the event pull_request_target signed"),
        ({"event": "workflow_run"}, "the event workflow_run signed"),
        ({"ref": "refs/heads/mine"}, "add @mine"),
        ({"ref": "refs/heads/Main"}, "add @Main"),
        ({"ref": "refs/tags/main"}, "add @refs/tags/main"),
        ({"issuer": "https://gitlab.com"}, "Sigstore does not accept it"),
        ({"seconds": 601}, "Sigstore does not accept it"),
        ({"authority": Authority()}, "Sigstore does not accept it"),
    ],
)
def test_refused(workflow, verify, job, why):
    workflow(**job)
    assert why in refusal(verify(signed_by="acme/sort/bench.yml"))


def test_sigstores_own_root_does_not_accept_another_authority(workflow):
    workflow()
    assert "Sigstore does not accept it" in refusal(evidence.verify(signed_by="acme/sort"))


def test_a_signature_of_an_earlier_root_does_not_count(workflow, verify):
    workflow()
    old = kept()
    measure()
    assert "it signed an earlier root" in refusal(verify())
    shutil.copytree(old.parent, Path("ledger/signatures", head()[7:]))
    assert "of another root" in refusal(verify())


@pytest.mark.parametrize(
    "change",
    [
        {"predicateType": "https://slsa.dev/provenance/v1"},
        {"subject": [{"name": "root.json", "digest": {"sha256": "0" * 64}}]},
        {"subject": []},
        {"predicate": None},
    ],
)
def test_another_statement_by_the_right_workflow_does_not_count(workflow, verify, cli, change):
    workflow()
    other = statement(cli("attest", "--pushed", "none", "--json").json) | change
    kept().write_text(json.dumps(AUTHORITY.bundle(other)))
    assert "signs something other than" in refusal(verify())
    assert cli("attest", "--keep", kept()).code == 2


def test_no_part_of_a_bundle_can_be_edited(workflow, verify, cli):
    workflow()
    good, payload = (
        kept().read_text(),
        json.dumps(statement(cli("attest", "--pushed", "none", "--json").json)),
    )

    def edited(*path, to):
        part = bundle = json.loads(good)
        for key in path[:-1]:
            part = part[key]
        part[path[-1]] = to
        return json.dumps(bundle)

    entry = "verificationMaterial", "tlogEntries", 0
    for text in (
        edited("dsseEnvelope", "payload", to=base64.b64encode(payload.encode()).decode()),
        edited(*entry, "integratedTime", to="1772366401"),
        edited(*entry, "inclusionPromise", to=None),
        edited(*entry, "inclusionProof", "hashes", to=[]),
        *(good[:100], "", "[]", "null", "[" * 100_000),
    ):
        kept().write_text(text)
        refusal(verify())


def test_a_private_repository_is_told_why(workflow, verify, cli):
    workflow()
    bundle = json.loads(kept().read_text())
    del bundle["verificationMaterial"]["tlogEntries"]
    kept().unlink()
    Path("private.json").write_text(json.dumps(bundle))
    assert "in no public log" in cli("attest", "--keep", "private.json").out
    assert "private repository" in refusal(verify())


def test_a_strangers_signature_beside_the_right_one_changes_nothing(workflow, sign, verify):
    workflow(seconds=9)
    sign(repository="fork/sort", seconds=1)
    assert verify().attestation.time == "2026-03-01T12:00:09Z"


def test_a_self_hosted_signer_is_named_also_behind_the_head(workflow, verify):
    workflow(runner="self-hosted")
    assert "on a self-hosted runner" in verify().answer
    workflow(2, "y")
    assert codes(verify()) == ["self-hosted-signer"]
    assert verify(strict=True).exit_code == 1


def test_figures_that_the_workflow_only_signed_over_are_named(workflow, sign, verify, cli):
    workflow()
    with in_run(2):  # anybody can set these variables
        measure("planted")
    workflow(2)
    audit = verify()
    assert {name.partition("/")[0] for name in audit.attestation.outside} == {"planted"}
    assert codes(audit) == ["outside-workflow"] and audit.answer == "FAILED with 1 error."
    assert audit.findings[0].message.startswith("no signed run recorded planted, so")
    assert cli("retire", "planted", "--reason", "it was typed in").code == 0
    sign(run=1003)
    assert not verify(strict=True).findings


@pytest.mark.parametrize("by_hand", [True, False])
def test_a_file_may_cite_an_earlier_result_only_of_a_signed_run(
    workflow, sign, verify, cli, by_hand
):
    if by_hand:
        measure()
    else:
        workflow()
    Path("a.md").write_text(f"It took <!-- evidence: x/median at={head()[7:19]} -->.\n")
    Path("a.json").write_text('{"x_s": 0}')
    assert cli("render", "a.md").code == cli("freeze", "a.json", "--set", "x_s=x/median").code == 0
    with in_run(2):
        again = measure()
    sign(again, run=1002)
    assert verify().ok
    wanted = ["outside-workflow"] if by_hand else []
    for files in ({"docs": ["a.md"]}, {"configs": ["a.json"]}):
        assert codes(verify(**files), "error") == wanted
    Path("evidence.toml").write_text('signed_by = "acme/sort"\ndocs = ["a.md"]')
    assert codes(evidence.check(sigstore_root="trusted_root.json"), "error") == wanted


def test_a_seal_that_a_run_only_pushed_is_not_its_own(sign, verify):
    sign(measure())
    assert len(verify().attestation.outside) == 6
    with in_run(5):
        sign(measure(), run=100)
    assert len(verify().attestation.outside) == 6


def test_bringing_a_better_run_back_by_hand_is_named(workflow, verify, cli):
    workflow(1), workflow(2)
    assert cli("discard", "x", "--run", "--reason", "too slow").code == 0
    workflow(3, "y")
    assert "x/median" in verify().attestation.outside


def test_gaps_and_reruns_are_named():
    for number, attempt in ((3, 1), (4, 1), (6, 3), (10, 1), (10, 2)):
        with in_run(number, attempt):
            measure()
    with in_run(5, workflow="other.yml"):
        measure()
    for audit in (evidence.verify(), evidence.check()):
        assert audit.ok
        assert [finding.message for finding in audit.findings] == [
            "between runs 3 and 10 of bench.yml, the ledger lacks 4 runs: 5, 7 to 9. The "
            "workflow's page on GitHub says how each ended",
            "bench.yml was run again: run 6 (3 attempts; the ledger lacks attempt 1 to 2), run 10 "
            "(2 attempts; each is in the ledger)",
        ]
    assert b"acme" not in b"".join(file.read_bytes() for file in Path("ledger").rglob("*.cbor"))


def test_an_unsigned_seal_fills_no_gap(workflow, verify):
    workflow(1)
    with in_run(2):
        measure()
    workflow(3)
    assert not evidence.verify().findings
    assert codes(verify(), "note") == ["workflow-gap"]


def test_it_travels_with_the_ledger(workflow, verify, cli):
    workflow(1), workflow(2, "y")
    evidence.merge("ledger", ledger="merged")
    assert cli("report", "--site", "site").code == cli("bundle", "-o", "paper.zip").code == 0
    for copy in ("merged", "site", "paper.zip"):
        audit = verify(copy)
        assert audit.attestation.root == head() and not audit.findings
    assert "signed the bundle's ledger, but not its other files" in audit.answer
    with zipfile.ZipFile("paper.zip") as packed:  # where earlier releases would refuse it
        assert not any("signatures" in name for name in packed.namelist())
    kept().write_text(kept().read_text().replace('"logIndex": "1"', '"logIndex": "2"'))
    evidence.repair("merged")
    assert verify().ok


def test_a_bundles_own_seal_cannot_bring_results(workflow, verify, cli):
    class Padded(bundles.Batch):
        def __init__(self):
            super().__init__()
            self.facts("note", {"text": "added"}, source="declared")

    workflow()
    with mock.patch.object(bundles, "Batch", Padded):
        evidence.bundle("paper.zip")
    refusal(verify("paper.zip"))


def test_keys_take_no_notice_of_it(workflow, keygen, cli):
    workflow()
    Path("allowed").write_text(keygen("key"))
    cli("sign", "--key", "key")
    audit = evidence_verify.verify("ledger", trust="allowed")
    assert audit.signers and not audit.findings


def test_two_jobs_of_a_workflow_and_a_reader(git, cli, sign, verify):
    git("init", "-q", "--bare", "origin")
    for job in ("measure", "rival", "sign", "reader"):
        git("clone", "-q", "origin", job)
    for job, number in (("rival", 1), ("measure", 2)):  # the second push settles a conflict
        with chdir(job), in_run(number):
            measure(value=number)
            pushed = cli("push", "--json")
        with chdir("sign"), in_run(number):
            Path("pushed/job").mkdir(parents=True)
            Path("pushed/job/push.json").write_text(pushed.out)
            Path("pushed/failed.json").write_text("")
            cli("pull"), sign(run=1000 + number)
            last = cli("push", "--json").json
            assert (last["root"], last["sent"]) == (pushed.json["root"], 1)
    assert pushed.json["claimed_again"]
    with chdir("reader"):
        cli("pull")
        audit = verify()
        assert audit.attestation.root == last["root"] and not audit.findings


@pytest.mark.parametrize("when", ["before the pull", "after the pull", "only for the pull"])
def test_a_loose_seal_on_the_branch_is_not_the_runs_own(git, cli, sign, verify, when):
    def publish():
        git("-C", "../branch", "add", "-A")
        git("-C", "../branch", "commit", "-qm", "by hand")
        git("-C", "../branch", "push", "-q")

    def plant():
        shutil.copytree("../other/ledger/seals", "../branch/seals", dirs_exist_ok=True)
        publish()

    git("init", "-q", "--bare", "origin")
    git("clone", "-q", "origin", "job")
    Path("other").mkdir()
    with chdir("other"), in_run(2):  # a run's id is public as soon as it is queued
        measure("planted")
    with chdir("job"):
        with in_run(1):
            measure()
            sign(*cli("push", "--json").json["seals"], run=1001)
            cli("push")
        git("clone", "-q", "--branch=evidence", "../origin", "../branch")
        with in_run(2):
            if when != "after the pull":
                plant()
            assert cli("pull").code == 0
            if when == "after the pull":
                plant()
            if when == "only for the pull":
                git("-C", "../branch", "revert", "--no-commit", "HEAD")
                publish()
            measure(value=2)
            sign(*cli("push", "--json").json["seals"], run=1002)
        outside = verify().attestation.outside
        assert {name.partition("/")[0] for name in outside} == {"planted"}


def test_a_claim_that_a_push_only_repeats_is_not_the_runs_own(git, cli, sign, verify):
    git("init", "-q", "--bare", "origin")
    for job in ("slow", "quick"):
        git("clone", "-q", "origin", job)
    with chdir("slow"), in_run(1):
        measure(value=9)
    with chdir("quick"):
        git("commit", "-qm", "newer", "--allow-empty")
        with in_run(2), evidence.Ledger() as ledger:
            later = ledger.observe("y", [1], unit="s")
            ledger.claim("y/median", least := ledger.reduce("median", later))
        sign(*cli("push", "--json").json["seals"], run=1002)
        with evidence.Ledger() as ledger:  # by hand, from samples that the workflow signed
            ledger.claim("x/median", least)
        cli("push")
    with chdir("slow"), in_run(1):
        pushed = cli("push", "--json").json
        assert pushed["claimed_again"] == ["x/median"]
        sign(*pushed["seals"], run=1001)
        audit = verify()
    assert audit.claims["x/median"].value == 1 and audit.attestation.outside == ("x/median",)


@pytest.mark.parametrize("key", ["signed_by", "signed-by"])
def test_check_takes_the_workflow_from_the_base(workflow, git, roots, key):
    def check(**options):
        return evidence.check(base="HEAD", sigstore_root=roots, **options)

    git("init", "-q")
    workflow()
    Path("evidence.toml").write_text(f'{key} = "acme/sort"\n')
    assert evidence.check(sigstore_root=roots).attestation
    git("add", "-A"), git("commit", "-qm", "base")
    assert not check().findings
    first = kept()
    workflow(2, repository="fork/sort")
    for settings in (f'{key} = "fork/sort"', ""):
        Path("evidence.toml").write_text(settings)
        assert sorted(codes(check())) == ["signature-missing", "trust-changed"]
    assert check(signed_by="fork/sort").ok
    first.unlink()
    assert "file-removed" in codes(check(signed_by="fork/sort"))


def test_mistakes_are_refused(workflow, verify, cli, monkeypatch):
    workflow()
    for name in ("", "acme", "acme/sort/a/b", "acme/sort@", "acme/\N{KELVIN SIGN}"):
        with pytest.raises(evidence.InputError, match="OWNER/REPO"):
            verify(signed_by=name)
    assert cli("verify", "--signed-by", "a/b", "--sigstore-root", "signed.json").code == 2
    measure()
    with evidence.Ledger("other") as other:
        other.record("x", [1], unit="s")
    assert "no root of" in cli("attest", "--keep", "signed.json", "--ledger", "other").err
    monkeypatch.setitem(sys.modules, "sigstore", None)
    with pytest.raises(evidence.InputError, match="its sigstore extra"):
        verify()
    Path("evidence.toml").write_text('signed_by = "acme"')
    assert "must be OWNER/REPO" in cli("check").err


def test_bundles_that_a_real_workflow_made(workflow):
    attested, plain = (
        shared(f"sigstore/happy-path-{kind}.sigstore.json").read_bytes()
        for kind in ("intoto-in-dsse-v3", "v0.3")
    )
    signed = certificates.Authority(None).opened(attested)
    assert (signed.time, signed.log_index) == ("2024-12-16T18:42:56Z", 155690850)
    job = signed.certificate
    assert (job.workflow, job.runner) == ("extremely-dangerous-oidc-beacon.yml", "github-hosted")
    assert job.commit == "82a3bfe6dd50fe9c71d6315eae66da15307856cf" and job.is_of_run(12359147651)
    assert job.objection(Signer.named(BEACON)) is None
    assert job.objection(Signer.named("loosebazooka/aa-test"))  # which its statement names
    workflow()
    for data, why in ((attested, "something other than"), (plain, "without a DSSE envelope")):
        kept().write_bytes(data)
        assert why in refusal(evidence.verify(signed_by=BEACON))
