import json

import cbor2
import jsonschema
import pycddl
import pytest

from evidence_verify.format import files, nodes
from evidence_verify.format.encoding import decode, encode
from evidence_verify.format.store import Folder
from tests import schemas
from tests.conformance import STORED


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


def every_node(store):
    for root_id in store.seals():
        yield (root := files.read_root(store, root_id))
        _, items = files.split_seal(files.read_seal(store, root_id), root)
        yield from (nodes.parse(decode(item.data)) for item in items)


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
        for node in every_node(Folder(folder)):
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
