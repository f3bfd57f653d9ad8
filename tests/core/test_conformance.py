import json

import cbor2
import jsonschema
import pycddl
import pytest

import evidence
import evidence_verify
from evidence_verify.audit import Archive
from evidence_verify.encoding import encode
from evidence_verify.store import Folder
from tests import conformance, schemas
from tests.conftest import codes, snapshot

STORED = sorted(file.parent for file in conformance.FOLDER.glob("*/expected.json"))


def expected(folder):
    return json.loads((folder / "expected.json").read_text())


def validator(name):
    return jsonschema.Draft202012Validator(json.loads((schemas.FOLDER / name).read_text()))


def hexed(value):
    if isinstance(value, dict):
        return {key: hexed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [hexed(item) for item in value]
    return value.hex() if isinstance(value, bytes) else value


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_a_stored_archive_gives_its_findings(folder):
    wanted, audit = expected(folder), evidence_verify.verify(folder / "root.json")
    assert (audit.exit_code, codes(audit)) == (wanted["exit"], wanted["findings"])
    assert audit.ok is bool(audit) is (wanted["exit"] == 0)
    assert audit.root == wanted.get("root", audit.root)
    report = json.loads(json.dumps(audit.to_json()))
    validator("report.schema.json").validate(report)
    if "claims" in wanted:
        assert report["claims"].keys() == wanted["claims"].keys()
        for name, fields in wanted["claims"].items():
            assert fields.items() <= report["claims"][name].items(), name
    for sidecar in folder.glob("*.evidence.json"):
        validator("sidecar.schema.json").validate(json.loads(sidecar.read_text()))
        config = folder / sidecar.name.removesuffix(".evidence.json")
        assert evidence.verify(folder, configs=[config]).ok
    if (signers := folder / "allowed_signers").exists():
        assert evidence.verify(folder, docs=folder.glob("*.md"), trust=signers).ok


@pytest.mark.parametrize("name", conformance.CASES)
def test_a_case_is_stored_as_it_is_described(name, tmp_path):
    conformance.write(name, tmp_path)
    assert snapshot(tmp_path) == snapshot(conformance.FOLDER / name)


def test_the_json_schemas_follow_the_models():
    stored = {file.name: json.loads(file.read_text()) for file in schemas.FOLDER.glob("*.json")}
    assert stored == schemas.generated(), "run `python -m tests.schemas`"


def test_valid_nodes_meet_the_cddl_and_the_json_schemas():
    cddl = pycddl.Schema((schemas.FOLDER / "node.cddl").read_text())
    node_schema = validator("node.schema.json")
    params = json.loads((schemas.FOLDER / "params.schema.json").read_text())["$defs"]
    shapes, ops = set(), set()
    for folder in (folder for folder in STORED if expected(folder)["exit"] == 0):
        validator("root.schema.json").validate(json.loads((folder / "root.json").read_bytes()))
        archive = Archive(Folder(folder))
        for node in [*archive.roots.values(), *(e.node for e in archive.graph.entries.values())]:
            fields = node.model_dump(exclude_unset=True)
            cddl.validate_cbor(encode(fields))
            node_schema.validate(hexed(fields))
            shapes.add(type(node))
            if node.kind == "reduction":
                jsonschema.validate(node.params, params[node.op])
                ops.add(node.op)
    assert (len(shapes), ops) == (8, params.keys())


@pytest.mark.parametrize("change", [{"approved": True}, {"reason": 1}, {"inputs": [b"short"]}])
def test_the_schemas_can_refuse(change):
    node = {"kind": "discard", "inputs": [bytes(32)], "reason": "why"} | change
    with pytest.raises(pycddl.ValidationError):
        pycddl.Schema((schemas.FOLDER / "node.cddl").read_text()).validate_cbor(cbor2.dumps(node))
    assert not validator("node.schema.json").is_valid(hexed(node))
