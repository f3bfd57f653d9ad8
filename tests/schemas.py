"""`python -m tests.schemas` writes the JSON Schemas in schemas/ from the models."""

import json
from pathlib import Path

from pydantic import TypeAdapter

from evidence.citations.configs.sidecar import Sidecar
from evidence.qualification.plan import Plan
from evidence_verify import Audit
from evidence_verify.format import nodes
from evidence_verify.format.files import Pointer
from evidence_verify.ops import OPS

FOLDER = Path(__file__).parent.parent / "schemas"


def generated():
    params = {name: op.params.model_json_schema() for name, op in OPS.items()}
    schemas = {
        "node": TypeAdapter(nodes.Node).json_schema(),
        "params": {"description": "The params of each op, by its name.", "$defs": params},
        "root": Pointer.model_json_schema(),
        "sidecar": Sidecar.model_json_schema(),
        "plan": Plan.model_json_schema(),
        "report": TypeAdapter(Audit).json_schema(),
    }
    for schema in params.values():  # a reduction writes its defaults out
        schema["required"] = list(schema["properties"])
    schemas["report"]["properties"] |= {  # what `to_json` adds to the fields
        "ok": {"type": "boolean"},
        "answer": {"type": "string"},
        "exit_code": {"type": "integer"},
        "not_checked": {"type": "array", "items": {"type": "string"}},
    }
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {f"{name}.schema.json": dialect | schema for name, schema in schemas.items()}


if __name__ == "__main__":
    for name, schema in generated().items():
        (FOLDER / name).write_text(json.dumps(schema, indent=2) + "\n")
