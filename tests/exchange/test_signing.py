import base64
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import evidence
from evidence_verify import VerificationError
from evidence_verify.signatures import sshsig
from tests.conftest import codes, shared, snapshot

SIGNERS = Path("allowed_signers")
KINDS = ["-t ed25519", "-t rsa -b 2048", *(f"-t ecdsa -b {bits}" for bits in (256, 384, 521))]


@pytest.fixture(autouse=True)
def _recorded(ledger):
    ledger.record("x", [1], unit="s")
    ledger.seal()


def by_openssh(root, *arguments):
    command = ["ssh-keygen", "-Y", *map(str, arguments)]
    return subprocess.run(command, input=f"{root}\n", capture_output=True, text=True)


def openssh_accepts(root, file):
    options = ("-n", "evidence-root", "-f", SIGNERS, "-I", "key", "-s", file)
    return by_openssh(root, "verify", *options).returncode == 0


def audit():
    return evidence.verify(trust=SIGNERS)


@pytest.mark.parametrize("kind", KINDS)
def test_both_ways_with_ssh_keygen(cli, ledger, keygen, kind):
    SIGNERS.write_text(keygen("key", *kind.split()))
    file = Path(cli("sign", "--key", "key", "--json").json["file"])
    assert openssh_accepts(ledger.root, file) and audit().signers == ("key",)
    before = snapshot("ledger")
    assert cli("sign", "--key", "key").code == 0 and snapshot("ledger") == before
    for digest in ("sha256", "sha512"):
        options = ("-n", "evidence-root", "-f", "key", "-O", f"hashalg={digest}")
        file.write_text(by_openssh(ledger.root, "sign", *options).stdout, newline="\r\n")
        assert audit().ok
    file.write_text(by_openssh(ledger.root, "sign", "-n", "git", "-f", "key").stdout)
    assert codes(audit()) == ["signature-invalid", "signature-missing"]


@pytest.mark.parametrize("name", ["ed25519", "ecdsa", "rsa", "ed25519_sk"])
def test_opensshs_own_vectors(name):
    folder = shared("vectors/sshsig")
    armoured, message = ((folder / file).read_bytes() for file in (f"{name}.sig", "signed-data"))
    key = base64.b64decode((folder / f"{name}.pub").read_text().split()[1])
    assert sshsig.signer(armoured, message, b"unittest") == key
    with pytest.raises(VerificationError):
        sshsig.signer(armoured, message + b"!", b"unittest")


def test_no_changed_or_cut_signature_passes(cli, ledger, keygen):
    SIGNERS.write_text(keygen("key"))
    head, *body, tail = (
        Path(cli("sign", "--key", "key", "--json").json["file"]).read_bytes().splitlines()
    )
    blob = base64.b64decode(b"".join(body))
    for i in range(len(blob)):
        for changed in (blob[:i], blob[:i] + bytes([blob[i] ^ 1]) + blob[i + 1 :]):
            armoured = b"\n".join([head, base64.b64encode(changed), tail])
            with pytest.raises(VerificationError):
                sshsig.signer(armoured, f"{ledger.root}\n".encode(), b"evidence-root")


def test_a_passphrase_and_an_agent(cli, keygen, monkeypatch, tmp_path_factory):
    SIGNERS.write_text(keygen("key", passphrase="secret"))
    (ask := Path("ask").absolute()).write_text("#!/bin/sh\necho secret\n")
    ask.chmod(0o700)
    socket = tmp_path_factory.mktemp("a") / "s"
    for name, value in {
        "SSH_ASKPASS": ask,
        "SSH_ASKPASS_REQUIRE": "force",
        "SSH_AUTH_SOCK": socket,
    }.items():
        monkeypatch.setenv(name, str(value))
    assert cli("sign", "--key", "key").code == 0 and audit().ok
    shutil.rmtree("ledger/signatures")
    with subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.PIPE) as agent:
        try:
            while not socket.exists():
                assert agent.poll() is None
            subprocess.run(["ssh-add", "-q", "key"], check=True)
            os.remove("key")
            assert cli("sign", "--key", "key.pub").code == 0 and audit().ok
        finally:
            agent.terminate()


@pytest.mark.parametrize(
    ("options", "trusted"),
    [
        ('namespaces="git"', False),
        ('NameSpaces="git,evidence-*"', True),
        ('namespaces="*,!evidence-root"', False),
        ('valid-after="20200101",valid-before="21000101Z"', True),
        ('valid-before="202001011200"', False),
        ('valid-after="21000101000000Z"', False),
        ("cert-authority", False),
    ],
)
def test_each_option_means_what_it_does_to_ssh_keygen(cli, ledger, keygen, options, trusted):
    SIGNERS.write_text(keygen("key").replace(" ", f" {options} ", 1))
    file = cli("sign", "--key", "key", "--json").json["file"]
    assert audit().ok is openssh_accepts(ledger.root, file) is trusted
    assert trusted or "but its line 1 " in str(audit())


def test_the_signers_file_as_people_save_it(cli, keygen):
    line = keygen("key")
    cli("sign", "--key", "key")
    SIGNERS.write_text(
        f"\ufeff# us\n\n{keygen('other')}  {line.replace(' ', chr(9))}", newline="\r\n"
    )
    assert audit().signers == ("key",)
    SIGNERS.write_text(f"# a comment\u2028{line}")
    assert not audit().ok
    for bad in (line.replace(" ", " no-touch-required ", 1), line.split(" ", 1)[1], line[:40]):
        SIGNERS.write_text(f"\n{bad}")
        ran = cli("verify", "--trust", SIGNERS)
        assert ran.code == 2 and "line 2" in ran.err


def test_the_head_must_be_signed_by_a_key_that_the_auditor_brings(cli, ledger, keygen):
    SIGNERS.write_text(keygen("key"))
    keygen("stranger")
    cli("sign", "--key", "key")
    assert "authorship" in "".join(evidence.verify().not_checked)
    assert "authorship" not in "".join(audit().not_checked)
    (old,) = Path("ledger/signatures").iterdir()
    ledger.record("x", [2], unit="s")
    ledger.seal()
    assert codes(audit()) == ["signature-missing"]
    shutil.copytree(old, old.with_name(ledger.root[7:]))
    cli("sign", "--key", "stranger")
    assert not audit().ok and "not among the allowed signers" in str(audit())


def test_since(cli, ledger):
    first = ledger.root
    shutil.copytree("ledger", "old")
    ledger.record("x", [2], unit="s")
    ledger.seal()
    for earlier in (first, first[7:], "old/root.json", ledger.root):
        assert cli("verify", "--since", earlier).code == 0
    assert codes(evidence.verify("old", since=ledger.root)) == ["history-rewritten"]
    assert cli("verify", "--since", first[:20]).code == 2


def test_an_earlier_root_must_be_an_id_or_a_pointer(cli):
    Path("other.txt").write_text("words")
    ran = cli("verify", "--since", "other.txt")
    assert ran.code == 2 and "other.txt is no root's id" in ran.err
