"""Every conformance archive goes through the public audit."""

import json
import shutil

import jsonschema
import pytest

import evidence
import evidence_verify
from tests import conformance
from tests.conformance import CASES, FOLDER, GENERATED, STORED
from tests.conftest import REPOSITORY, codes, snapshot


def validator(name):
    return jsonschema.Draft202012Validator(json.loads((REPOSITORY / "schemas" / name).read_text()))


REPORT = validator("report.schema.json")


def typed(fields):
    """In Python, False equals 0.0."""
    return {key: (type(value), value) for key, value in fields.items()}


def assert_as_expected(folder):
    wanted = conformance.expected(folder)
    trust = folder / wanted["trust"] if "trust" in wanted else None
    if wanted["findings"] == ["bad-trust"]:  # the library raises this, as it is no archive's fault
        with pytest.raises(evidence_verify.UnreadableError) as raised:
            evidence_verify.verify(folder, trust=trust)
        assert (raised.value.exit_code, raised.value.code) == (wanted["exit"], "bad-trust")
        return
    audit = evidence_verify.verify(folder / "root.json", since=wanted.get("since"), trust=trust)
    assert (audit.exit_code, codes(audit)) == (wanted["exit"], wanted["findings"])
    assert audit.ok is bool(audit) is (wanted["exit"] == 0)
    assert audit.root == wanted["root"]
    report = json.loads(json.dumps(audit.to_json()))
    REPORT.validate(report)
    if "claims" in wanted or wanted["findings"] != ["unknown-op"]:
        claims = wanted.get("claims", {})
        assert report["claims"].keys() == claims.keys()
        for name, fields in claims.items():
            assert typed({key: report["claims"][name][key] for key in fields}) == typed(fields), (
                name
            )


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_a_stored_archive_gives_what_is_expected(folder):
    assert_as_expected(folder)


@pytest.mark.parametrize("name", GENERATED)
def test_a_generated_archive_gives_what_is_expected(name, tmp_path):
    assert_as_expected(folder := conformance.write(name, tmp_path / name))
    shutil.rmtree(folder)  # pytest would keep it, and some are large


@pytest.mark.parametrize("name", CASES)
def test_a_case_is_stored_as_it_is_described(name, tmp_path):
    written = snapshot(conformance.write(name, tmp_path))
    assert written == snapshot(FOLDER / name), "run `python -m tests.conformance`"


def test_every_stored_archive_is_described_or_was_recorded():
    assert {folder.name for folder in STORED} - CASES.keys() == {"recorded-features"}


def test_the_files_beside_the_recorded_archive_still_hold():
    folder = FOLDER / "recorded-features"
    sidecar = json.loads((folder / "c.yaml.evidence.json").read_text())
    validator("sidecar.schema.json").validate(sidecar)
    cited = {"configs": [folder / "c.yaml"], "docs": [folder / "results.md"]}
    assert evidence.verify(folder, trust=folder / "allowed_signers", **cited).ok


def test_every_finding_of_the_specification_has_an_archive():
    page = (REPOSITORY / "docs/format.md").read_text()
    table = page.partition("### Findings")[2].partition("\n## ")[0]
    rows = [line.split("|") for line in table.splitlines() if line.startswith("| `")]
    specified = {code for row in rows if "note" not in row[2] for code in row[1].split("`")[1::2]}
    cases = (CASES | GENERATED).values()
    assert specified == {code for *_, wanted in cases for code in wanted["findings"]}
