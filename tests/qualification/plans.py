"""A plan for the test backend."""

import json
import shutil
from pathlib import Path

import yaml

CONTRACT = {"period": "60ms", "deadline": "5s", "max_age": "240ms", "min_coverage": "10%"}
LEAST = {"measure": {"samples": 5, "max_slots": 2, "runs": 2, "run_time": "600ms", "timeout": "2s"}}
VALUES = {
    "models.{workload}.p50_ms": "solo/{workload}/p50",
    "slots": "slots",
    "table.{victim}.{cotenant}.added_us": "interference/{victim}/{cotenant}/added",
}


def plan(models="ab", candidate=None, config="c.yaml", contract=None, **behaviour):
    shutil.copy(Path(__file__).with_name("backend.py"), ".")
    if not Path(config).exists():
        Path(config).write_text(
            {"yaml": "port: 1\n", "toml": "port = 1\n", "json": '{"port": 1}'}[config[2:]]
        )
    workloads = {
        m: {"call": "backend.py:request", "args": {"model": m}, **CONTRACT, **(contract or {})}
        for m in models
    }
    fields = {
        "name": "q",
        "backend": {"endpoint": json.dumps(behaviour)},
        "candidate": candidate and {"endpoint": json.dumps(candidate)},
        "workloads": workloads,
        "measure": {"samples": 15, "max_slots": 3, "runs": 2, "run_time": "600ms", "timeout": "2s"},
        "config": {"file": config, "values": VALUES},
    }
    Path("plan.yaml").write_text(yaml.safe_dump(fields))
    return fields


def values(found):
    """By their names under the plan's."""
    return {name.partition("/")[2]: claim.value for name, claim in found.claims.items()}
