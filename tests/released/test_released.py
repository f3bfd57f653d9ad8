"""What a release wrote still opens, and the keys and values that it printed are still printed."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

import evidence
from evidence.api import qualification
from evidence.ledger.read.qualifications import facts_of
from evidence.qualification.plan_file import load
from evidence.qualification.state import State
from tests.conftest import REPOSITORY, codes, snapshot
from tests.released.printed import differences, seals

HERE = Path(__file__).parent
RELEASES = sorted(file.parent for file in HERE.glob("*/plan.yaml"))
ANSWERS = sorted(HERE.glob("*/printed/*.json"))
ADDED = {"doc-old-form", "config-old-form", "doc-cites", "doc-own-figure"}  # findings, since 0.1.0
CONFIGS = ["service.yaml", "service.toml", "service.json", "qualified.yaml"]


def printed(name):
    return json.loads(Path(f"printed/{name}.json").read_text())["output"]


def on_the_machine_that_qualified(monkeypatch):
    """An estimate learns from an earlier run only on that run's machine."""
    with evidence.Ledger("ledger") as ledger:
        run = State(ledger, load("plan.yaml")[0].name, {}).run
    machine, setting = facts_of(run)["setting"]["machine"], qualification.setting_of
    monkeypatch.setattr(qualification, "setting_of", lambda *x: setting(*x) | {"machine": machine})


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request, tmp_path):
    """The stored folder. The test runs in a copy of it."""
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    return request.param


@pytest.mark.parametrize("file", ANSWERS, ids=lambda file: f"{file.parts[-3]}-{file.stem}")
def test_a_command_still_prints_every_key_and_value(file, tmp_path, cli, monkeypatch):
    shutil.copytree(file.parents[1], tmp_path, dirs_exist_ok=True)
    if file.stem == "estimate":
        on_the_machine_that_qualified(monkeypatch)
    then = json.loads(file.read_text())
    if then["module"] == "evidence":
        code, out, _ = cli(*then["arguments"], "--json")
    else:
        command = [sys.executable, "-m", then["module"], *then["arguments"], "--json"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        code, out = done.returncode, done.stdout
    assert code == then["exit"]
    outputs = then["output"], json.loads(out)
    for output in outputs if then["arguments"][0] == "log" else ():
        # The first release did not list the sides of a merge newest first, as it said it did.
        output["seals"].sort(key=lambda seal: seal["root"])
    before, is_first = snapshot(file.parents[1]), file.parts[-3] == "0.1.0"
    changed = is_first and then["arguments"][0] in ("freeze", "render")
    if changed:  # they bring the files that cite the ledger into the newest form
        before = {name: data for name, data in before.items() if name.startswith("ledger")}
        for old, new in zip(*(output.get("documents", ()) for output in outputs), strict=True):
            assert new.pop("written") and not old.pop("written")
    if "cache" in outputs[0]:  # which was warm then, and is cold here
        outputs[0]["cache"]["from_cache"] = 0
    if is_first and "findings" in outputs[1]:
        outputs[1]["findings"] = [f for f in outputs[1]["findings"] if f["code"] not in ADDED]
    assert list(differences(*outputs, seals(file.parents[1]))) == []
    assert before.items() <= snapshot(tmp_path).items(), "a file was changed"


def test_the_archive_opens_with_the_same_hashes(release):
    then = printed("verify")
    cited = {"configs": CONFIGS, "docs": ["results.md", "paper.tex"]}
    audit = evidence.verify("ledger", trust="allowed_signers", **cited)
    assert (audit.ok, audit.root, audit.signers) == (True, then["root"], ("release",))
    ids = {name: claim["id"] for name, claim in then["claims"].items()}
    assert {name: claim.id for name, claim in audit.claims.items()} == ids


@pytest.mark.parametrize("release", RELEASES[:1], indirect=True, ids=["0.1.0"])
def test_the_old_forms_warn_until_they_are_written_again(release):
    cited, forms = (
        {"configs": CONFIGS, "docs": ["results.md", "paper.tex"]},
        {"doc-old-form", "config-old-form"},
    )
    warned = [f.file for f in evidence.verify(**cited).findings if f.code in forms]
    assert warned == [*CONFIGS, *cited["docs"]]
    assert forms <= set(codes(evidence.verify(**cited, strict=True), "error"))
    with pytest.raises(evidence.VerificationError, match=r"results\.md|service\.yaml"):
        evidence.bundle("b.zip")
    evidence.render("results.md")
    Path("paper.tex").write_text(Path("paper.tex").read_text().replace("{plot.svg", "{own.png"))
    Path("own.png").write_text("a picture")
    evidence.render("paper.tex")
    for config in CONFIGS:
        evidence.freeze(config)
    assert forms.isdisjoint(codes(evidence.bundle("b.zip").audit))


def test_a_ledger_looks_up_the_same_claims_and_can_be_continued(release):
    then, fields = printed("verify"), ("id", "value", "unit", "samples", "source", "standing")
    with evidence.Ledger("ledger") as ledger:
        for name, claim in then["claims"].items():
            found = ledger.lookup(name)
            assert [getattr(found, key) for key in fields] == [claim[key] for key in fields], name
        ledger.claim("later", ledger.reduce("convert", ledger.lookup("pose/median"), unit="ms"))
    audit = evidence.verify("ledger", since=then["root"])
    assert audit.ok
    assert (audit.claims["later"].value, audit.claims["later"].standing) == (0.801, "open")


@pytest.mark.parametrize(
    ("kind", "checked", "edited", "number"),
    [
        *(("configs", config, config, "801.0") for config in CONFIGS[:3]),
        ("docs", "results.md", "results.md", "843.7"),
        ("docs", "paper.tex", "paper.evidence.tex", "0.80"),
    ],
)
def test_an_edited_number_is_still_caught(release, kind, checked, edited, number):
    file = Path(edited)
    file.write_bytes(file.read_bytes().replace(number.encode(), b"0.77"))
    audit = evidence.verify("ledger", **{kind: [checked]})
    assert (audit.exit_code, len(codes(audit, "error"))) == (1, 1)


def test_the_sidecars_meet_the_current_schema(release):
    schema = json.loads((REPOSITORY / "schemas/sidecar.schema.json").read_text())
    validator = jsonschema.Draft202012Validator(schema)
    for config in CONFIGS:
        sidecar = json.loads(Path(f"{config}.evidence.json").read_text())
        assert list(validator.iter_errors(sidecar)) == [], config


def test_no_file_names_a_folder_of_the_machine_that_made_it(release):
    absolute = re.compile(rb"(?<![\w.])/(home|Users|root|tmp|usr|var|opt|work)/")
    assert [name for name, data in snapshot(release).items() if absolute.search(data)] == []


def test_only_added_keys_are_no_difference():
    then = {"a": [{"b": 1.0}], "c": None}
    assert list(differences(then, {"a": [{"b": 1.0, "new": 2}], "c": None, "new": 3})) == []
    for now in ({"a": [{"b": 1.0}]}, then | {"a": []}, then | {"a": [{"b": True}]}):
        assert len(list(differences(then, now))) == 1


def test_only_the_products_own_sentences_may_change():
    then = {"message": "a", "notes": ["b"], "reason": "c", "attempts": [{"value": 1}]}
    reworded = then | {"message": "x", "notes": ["y", "z"], "reason": "w"}
    assert list(differences(then, reworded)) == []
    assert len(list(differences(then, reworded, stored=b"c"))) == 1
    for change in ({"message": None}, {"notes": "b"}, {"attempts": [{"value": 2}]}):
        assert len(list(differences(then, then | change))) == 1
