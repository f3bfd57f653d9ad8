"""Every kind of run that a release recorded still opens, and is read with the same values."""

import json
import re
import zipfile
from pathlib import Path

import pytest

import evidence
from tests.conftest import codes, snapshot
from tests.released.printed import differences, seals
from tests.released.stored_runs import printed, unpack


@pytest.fixture
def project(tmp_path):
    """The test runs in this folder."""
    unpack(tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", printed()["read"])
def test_a_command_still_prints_every_key_and_value(project, cli, name):
    then, before = printed()["read"][name], snapshot(project)
    code, out, _ = cli(*then["arguments"], "--json")
    assert code == then["exit"]
    outputs = then["output"], json.loads(out)
    if "cache" in outputs[0]:  # which was warm then, and is cold here
        outputs[0]["cache"]["from_cache"] = 0
    if "trends" in outputs[0]:  # that release took these two benchmarks for CPU times
        known = {trend["name"] for trend in outputs[0]["trends"]}
        found = {trend["name"] for trend in outputs[1]["trends"]}
        assert found - known == {"api/user", "shop/BenchmarkGet/user"}
        outputs[1]["trends"] = [trend for trend in outputs[1]["trends"] if trend["name"] in known]
    assert list(differences(*outputs, seals(project))) == []
    assert before.items() <= snapshot(project).items(), "a file was changed"


def test_the_ledger_opens_with_the_same_hashes(project):
    then = printed()["read"]["verify"]["output"]
    audit = evidence.verify("ledger", configs=["service.yaml"], docs=["results.md"])
    assert (audit.ok, audit.root) == (True, then["root"])
    ids = {name: claim["id"] for name, claim in then["claims"].items()}
    assert {name: claim.id for name, claim in audit.claims.items()} == ids


def test_the_ledger_can_be_continued(project):
    root = printed()["read"]["verify"]["output"]["root"]
    with evidence.Ledger("ledger") as ledger:
        ledger.record("api/user", [60, 61, 62], unit="ms")
    audit = evidence.verify("ledger", since=root)
    assert audit.ok
    assert [audit.claims[f"{name}/median"].value for name in ("api", "api/user")] == [11, 61]


def test_the_bundle_verifies_under_its_signature(project):
    audit = evidence.verify("bundle.zip", trust="allowed_signers")
    root = printed()["wrote"]["bundle"]["output"]["root"]
    assert (audit.ok, audit.root, audit.signers) == (True, root, ("release",))


@pytest.mark.parametrize(
    ("kind", "file", "words", "code"),
    [
        ("docs", "results.md", "(refused)", "doc-standing"),
        ("docs", "results.md", "looser", "doc-mismatch"),
        ("configs", "service.yaml", "slower", "config-mismatch"),
    ],
)
def test_edited_words_are_still_caught(project, kind, file, words, code):
    Path(file).write_text(Path(file).read_text().replace(words, "fine", 1))
    assert codes(evidence.verify("ledger", **{kind: [file]}), "error") == [code]


def test_no_file_names_a_folder_of_the_machine_that_made_it(project):
    files = snapshot(project) | {"printed": json.dumps(printed()).encode()}
    with zipfile.ZipFile("bundle.zip") as bundle:
        files |= {f"bundle/{name}": bundle.read(name) for name in bundle.namelist()}
    absolute = re.compile(rb"(?<![\w.])/(home|Users|root|tmp|usr|var|opt|work)/")
    assert [name for name, data in files.items() if absolute.search(data)] == []
