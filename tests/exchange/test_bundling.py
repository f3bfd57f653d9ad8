import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import evidence
from evidence.checks.manifest import Manifest
from evidence.exchange import bundles
from tests.citations.conftest import typeset
from tests.conftest import REPOSITORY, codes, snapshot
from tests.importers.examples import SCAN

BESIDE = ["c.yaml", "c.yaml.evidence.json", "doc/d.md", "doc/own.png", "doc/p.svg", "refs.bib"]


@pytest.fixture
def project():
    Path("doc").mkdir()
    files = {
        "evidence.toml": 'docs = ["doc/d.md"]\nconfigs = ["c.yaml"]',
        "c.yaml": "t_ms: 0\n",
        "doc/d.md": "A <!-- evidence: t/median -->, 9× ![](own.png)\n\n"
        "<!-- evidence plot: p.svg t/m* -->",
        "doc/own.png": "picture",
        "refs.bib": "",
        "bench.py": "pass",
    }
    for name, text in files.items():
        Path(name).write_text(text)
    with evidence.Ledger() as ledger:
        ledger.record("t", [1, 2, 3], unit="ms", attachments=[ledger.attach("bench.py")])
        evidence.import_results(ledger, SCAN, keep_original=True)
    evidence.freeze("c.yaml", values={"t_ms": "t/median"})
    evidence.render("doc/d.md")


@pytest.fixture
def members(project):
    evidence.bundle("b.zip", include=["refs.bib"])
    return read("b.zip")


def read(file):
    with zipfile.ZipFile(file) as packed:
        return {name: packed.read(name) for name in packed.namelist()}


def repacked(members, **options):
    with zipfile.ZipFile("other.zip", "w", zipfile.ZIP_DEFLATED) as packed:
        for name, data in members.items():
            packed.writestr(name, data)
    return evidence.verify("other.zip", **options)


def test_one_signature_covers_everything_and_the_head_does_not_move(project, keygen, cli):
    Path("signers").write_text(keygen("key"))
    before = snapshot("ledger")
    made = cli("bundle", "-o", "b.zip", "--key", "key", "--include", "refs.bib", "--json").json
    assert snapshot("ledger") == before and made["parent"] == evidence.verify().root
    assert (made["files"], made["attachments"]) == (BESIDE, ["bench.py"])
    (original,) = made["originals"]
    assert read("b.zip")[original.removeprefix("hyperfine: ")] == Path(SCAN).read_bytes()
    assert not any(".work" in name for name in read("b.zip"))
    shutil.rmtree("doc"), shutil.rmtree("ledger")
    audit = evidence.verify("b.zip", trust="signers", since=made["parent"])
    assert (audit.ok, audit.root, audit.signers) == (True, made["root"], ("key",))
    assert {"2 markers in doc/d.md", "1 bound key in c.yaml"} <= set(audit.checked)
    assert not any("bundle" in gap for gap in audit.not_checked)
    assert "error [doc-result] doc/d.md:1" in cli("verify", "b.zip", "--strict").out


def test_the_same_input_gives_the_same_zip(members, keygen):
    first = Path("b.zip").read_bytes()
    os.utime("refs.bib", (0, 0)), Path("refs.bib").chmod(0o755), keygen("key")
    evidence.bundle("b.zip", include=["refs.bib"], docs=["doc/../doc/d.md"])
    assert Path("b.zip").read_bytes() == first
    evidence.bundle("b.zip", include=["refs.bib"], key="key")
    assert members.items() < read("b.zip").items()


def test_any_changed_or_missing_file_fails(members):
    assert repacked(members) and repacked({f"top/{name}": x for name, x in members.items()})
    for name, data in members.items():
        assert not repacked(members | {name: data + b" "}), name
        if name != "ledger/root.json":
            assert repacked({n: x for n, x in members.items() if n != name}).exit_code == 1, name


@pytest.mark.parametrize(
    "name", ["extra.tex", "doc/x", "ledger/notes", "ledger/blobs/00/00", "../x"]
)
def test_any_added_file_fails(members, name):
    assert codes(repacked(members | {name: b"x"})) == ["bundle-added"]


def test_only_a_valid_signature_may_be_added(members):
    root = json.loads(members["ledger/root.json"])["root"].removeprefix("blake3:")
    assert codes(repacked(members | {f"ledger/signatures/{root}/a.sig": b"x"})) == [
        "bundle-changed"
    ]


def test_the_last_seal_cannot_be_stepped_around(members):
    older = members | {"ledger/root.json": Path("ledger/root.json").read_bytes()}
    assert codes(repacked(older), "error") == ["bundle-changed"]


def test_a_zip_without_the_seal_and_an_unpacked_bundle_say_what_is_not_checked(members):
    plain = repacked({f"ledger/{name}": x for name, x in snapshot("ledger").items()} | {"a": b""})
    assert plain.ok and "any document: none was given" in plain.not_checked
    shutil.unpack_archive("b.zip", "out")
    assert any("bundle" in gap for gap in evidence.verify("out/ledger").not_checked)
    command = [sys.executable, "-m", "evidence_verify", "b.zip"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2 and "unpack it" in done.stdout and "evidence verify" in done.stdout


@pytest.mark.parametrize(
    ("file", "old", "new", "code"),
    [
        ("doc/d.md", "2 ms", "1 ms", "doc-mismatch"),
        ("doc/p.svg", "<rect", "<rect id='a'", "doc-figure"),
        ("c.yaml.evidence.json", '"form": 2,', "", "config-old-form"),
    ],
)
def test_what_is_wrong_is_neither_packed_nor_passed(project, monkeypatch, file, old, new, code):
    Path(file).write_text(Path(file).read_text().replace(old, new))
    with pytest.raises(evidence.VerificationError, match="no bundle was written"):
        evidence.bundle("b.zip")
    assert not Path("b.zip").exists()
    monkeypatch.setattr(bundles, "_refuse_faults", lambda audit: None)  # as a forger would
    evidence.bundle("b.zip")
    assert code in codes(evidence.verify("b.zip"), "error")


@pytest.mark.parametrize("path", ["../a", "/a", "a//b", "a\\b", "C:a", "Ledger/a", "a/root.json"])
def test_a_listed_path_stays_inside(path):
    with pytest.raises(ValueError, match=r"relative path|part of the ledger"):
        Manifest(files={path: b""}, configs=[], docs=[])


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        (["-o", "b.tar"], "ends in .zip"),
        (["-o", "b.zip", "--include", SCAN], "outside the project"),
        (["-o", "b.zip", "--include", "absent"], "cannot read absent"),
        (["-o", "b.zip", "--include", "b.zip"], "the bundle itself"),
        (["-o", "b.zip", "--strict"], "doc/d.md:1: '9×': like a result"),
    ],
)
def test_refusals(project, cli, arguments, why):
    Path("evidence.toml").write_text('docs = ["doc/d.md"]')
    ran = cli("bundle", *arguments)
    assert ran.code and why in ran.err and not Path("b.zip").exists()


def test_the_example_paper_gives_its_stored_bundle_on_any_machine():
    example = REPOSITORY / "examples/paper"
    shutil.copytree(example, ".", dirs_exist_ok=True)
    assert evidence.verify("paper.zip", strict=True).ok
    assert evidence.render("paper.tex")[0].written == ()
    evidence.bundle("again.zip")
    assert Path("again.zip").read_bytes() == (example / "paper.zip").read_bytes()
    assert "halving is faster" in typeset(Path("paper.tex"))


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("m.md", "![](<figs/a b.png>)"),
        ("m.md", "![x][R]\n\n[r]: figs/a%20b.png"),
        ("m.md", '<img src="figs/a b.png">'),
        ("m.tex", r"\graphicspath{{none/}{figs/}}\includegraphics{a b}"),
    ],
)
def test_a_picture_goes_along_however_it_is_named(project, file, text):
    Path("figs").mkdir(), Path("figs/a b.png").write_text("picture")
    marker = (
        r"\input{m.evidence}\evidence{t/median}"
        if ".tex" in file
        else "A <!-- evidence: t/median -->"
    )
    Path(file).write_text(f"{marker}\n\n{text}\n")
    evidence.render(file)
    evidence.bundle("b.zip", docs=[file])
    assert "figs/a b.png" in read("b.zip")
