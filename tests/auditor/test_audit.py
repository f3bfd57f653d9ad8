import codecs
import io
import os
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import evidence
from evidence.ledger.read import access
from evidence_verify import Finding, StorageError, UnreadableError, VerificationError, verify
from evidence_verify.format import limits
from evidence_verify.report.results import raise_faults
from tests import conformance
from tests.conftest import codes, python, snapshot
from tests.forger import Forger, claim, facts, pack, reduction, series


class Memory:
    def __init__(self, files):
        self.files = files

    def open(self, path):
        return nullcontext(io.BytesIO(self.files[path]) if path in self.files else None)

    def seals(self):
        return iter(())


def audited(store):
    return access.Reader(*access.audit(store, cached=False)).audit()


@pytest.fixture
def real(ledger):
    Path("bench.py").write_text("print('timing')\n")
    code = ledger.attach("bench.py")
    timed = ledger.observe("pose", [3, 1, 2.5, 4, 10], unit="ms", attachments=[code])
    ledger.seal()
    ledger.claim("p50", ledger.reduce("median", timed))
    ledger.seal()
    return ledger.path


@pytest.mark.parametrize(
    ("which", "change", "expected"),
    [
        ({"kind": "claim"}, {"value": 2.9}, ["claim-value"]),
        ({"kind": "claim"}, {"samples": 50}, ["claim-samples"]),
        ({"kind": "claim"}, {"unit": "us"}, ["claim-unit"]),
        ({"name": "pose"}, {"source": "declared"}, ["claim-source"]),
        ({"name": "pose"}, {"samples": pack(2, 1, 2.5, 4, 10)}, ["claim-value", "reduction-value"]),
        ({"op": "median"}, {"value": 2.9}, ["reduction-value"]),
        ({"op": "median"}, {"op": "min"}, ["claim-value", "reduction-value"]),
        ({"op": "median"}, {"op": "luckiest"}, ["unknown-op"]),
        ({"kind": "claim"}, {"approved": True}, ["newer-format"]),
        ({"kind": "claim"}, {"meta": {"note": "the control"}}, []),
    ],
)
def test_a_rehashed_lie_about_a_real_ledger(real, which, change, expected):
    forger = Forger.load(real)
    forger.find(**which).update(change)
    audit = verify(forger.write("forged"))
    assert (audit.ok, codes(audit)) == (not expected, expected)
    standings = [claim.standing for claim in audit.claims.values()]
    assert standings == {(): ["unchecked"], ("unknown-op",): ["unverifiable"]}.get((*expected,), [])


def test_every_single_byte_change_is_refused():
    files = snapshot(conformance.honest().write("small"))
    assert audited(Memory(files)).ok
    hashed = {path: data for path, data in files.items() if path != "root.json"}
    assert len(hashed) == 3
    for path, data in hashed.items():
        for position, byte in enumerate(data):
            # Every other value where the framing is decided; elsewhere, each bit and all of them.
            framing = path.startswith("seals") and (
                position < 2 or 0x58 in data[position - 1 : position + 1]
            )
            for mask in range(1, 256) if framing else (1, 2, 4, 8, 16, 32, 64, 128, 255):
                changed = data[:position] + bytes([byte ^ mask]) + data[position + 1 :]
                audit = audited(Memory(files | {path: changed}))
                assert audit.exit_code == 1, (path, position, mask)


def test_every_truncation_is_refused(real):
    files = snapshot(real)
    for path in (path for path in files if path.startswith(("seals", "blobs"))):
        for length in range(len(files[path])):
            audit = audited(Memory(files | {path: files[path][:length]}))
            assert codes(audit) == ["seal-truncated" if "seals" in path else "blob-hash"]


def test_every_fault_is_reported_with_both_values():
    forger = conformance.honest()
    forger.nodes["c"]["value"] = 2.9
    forger.seal("third", "second", n=reduction("max", 9.0, "s"), d=claim("top", 10.0, 6, "n"))
    forger.blobs.clear()
    audit = verify(forger.write("forged"))
    assert codes(audit) == ["blob-missing", "claim-samples", "claim-value", "reduction-value"]
    assert "claim 'p50': records value 2.9, recomputed 3.0" in str(audit)
    gaps = audit.text(verbose=True).split("Not checked:\n")[1]
    assert gaps.count("  - ") == len(audit.not_checked) > 0


def test_a_changed_sample_names_the_claims_that_it_spoils(real):
    for file in real.glob("seals/*/*"):
        file.write_bytes(file.read_bytes().replace(pack(2.5), pack(2.6)))
    audit = verify(real)
    assert (codes(audit), audit.claims) == (["missing-input", "seal-hash"], {})
    assert "'p50'" in str(audit)


def test_a_large_series_is_checked_in_its_blob(ledger):
    edge = limits.INLINE_SAMPLE_BYTES // 8
    ledger.record("inline", np.arange(edge), unit="s")
    ledger.record("large", np.arange(edge + 1), unit="s")
    ledger.seal()
    assert verify(ledger.path).claims["large/median"].value == edge / 2
    (blob,) = ledger.path.glob("blobs/*/*")
    blob.write_bytes(blob.read_bytes()[:-1] + b"\x01")
    audit = verify(ledger.path)
    assert codes(audit) == ["blob-hash"]
    assert "'large/median'" in str(audit) and "inline" not in str(audit)


def test_an_oversized_seal_is_refused_unread():
    forger = conformance.honest()
    folder = forger.write("big")
    os.truncate(forger.files["second"], limits.SEAL_BYTES + 1)
    assert codes(verify(folder)) == ["too-large"]


def test_links_and_pipes_are_not_followed():
    forger = conformance.honest()
    folder = forger.write("odd")
    forger.files["first"].unlink()
    os.mkfifo(forger.files["first"])
    assert (verify(folder).exit_code, codes(verify(folder))) == (2, ["not-a-file"])


def test_long_chains_need_no_recursion():
    forger = Forger().seal("0", s=series("s", [1.0]))
    for i in range(1, 1500):
        forger.seal(str(i), str(i - 1))
    with evidence.Ledger(forger.write("deep")) as ledger:
        result = ledger.reduce("max", ledger.series("s"))
        for _ in range(1500):
            result = ledger.reduce("round", result)
        ledger.claim("deep", result)
    assert verify("deep").claims["deep"].value == ledger.lookup("deep").value == 1.0


def test_an_audit_writes_nothing_and_ignores_work(real):
    (real / ".work" / "journals" / "junk.journal").write_bytes(b"junk")
    before = {file: file.stat().st_mtime_ns for file in real.rglob("*")}
    assert verify(real).ok
    assert {file: file.stat().st_mtime_ns for file in real.rglob("*")} == before


def test_no_ledger_is_an_error_and_not_a_finding():
    with pytest.raises(StorageError, match="does not exist"):
        verify("nowhere/root.json")


@pytest.mark.parametrize(
    "text", ["", "[]", "{}", '{"format": true, "root": "x"}', '{"format": 1}', "[" * 9999]
)
def test_a_bad_pointer_is_one_sentence(text):
    Path("root.json").write_text(text)
    audit = verify("root.json")
    assert (audit.exit_code, codes(audit), len(str(audit).splitlines())) == (2, ["bad-pointer"], 1)


@pytest.mark.parametrize(("name", "code"), [("honest", 0), ("claim-value", 1), ("unknown-op", 2)])
def test_the_core_runs_without_the_producer(name, code):
    done = python(
        "import sys, runpy\n"
        "sys.modules.update(dict.fromkeys('evidence typer rich ruamel filelock psutil'.split()))\n"
        "runpy.run_module('evidence_verify', run_name='__main__')",
        conformance.FOLDER / name / "root.json",
        "--verbose",
    )
    assert (done.returncode, done.stderr) == (code, "")
    assert "Not checked:" in done.stdout


def test_an_op_that_may_read_a_newer_node_is_not_judged():
    forger = Forger()
    forger.seal(
        "head",
        outputs=facts("outputs", {"baseline": ["a"], "candidate": ["a"]}) | {"newer": 1},
        s=series("s", [1.0], "outputs"),
        same=reduction("same_output", True, "s"),
    )
    forger.write(Path("newer"))
    audit = evidence.verify("newer")
    assert (audit.exit_code, codes(audit)) == (2, ["newer-format"])


def test_an_error_about_no_file_names_none():
    about_history = Finding(code="history-rewritten", severity="error", message="it was rewritten")
    with pytest.raises(VerificationError, match=r"^it was rewritten$"):
        raise_faults([about_history])
    with pytest.raises(VerificationError, match=r"^root\.json: it was rewritten$"):
        raise_faults([replace(about_history, file="root.json")])


@pytest.mark.parametrize("start", [b"", codecs.BOM_UTF8])
def test_allowed_signers_in_another_encoding_are_refused_at_the_right_line(start):
    Path("allowed").write_bytes(start + "# one\n\n# Jos\xe9\n".encode("cp1252"))
    with pytest.raises(UnreadableError, match="allowed signers, line 3: "):
        verify(".", trust="allowed")
