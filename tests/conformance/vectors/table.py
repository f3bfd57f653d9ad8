"""How a vector is described. schemas/README.md documents the rows that come of it."""

import json
import struct
from fractions import Fraction
from pathlib import Path

FILE = Path(__file__).parents[3] / "schemas" / "vectors.jsonl"
VECTORS = {}
PLAIN = {}  # a vector's name -> what plain float arithmetic gives instead


def series(values, unit="ms", *inputs, name="x", source="measured"):
    row = {"series": [float(x) for x in values], "name": name, "unit": unit, "source": source}
    return row | {"inputs": list(inputs)}


def number(value, unit="", name="k"):
    return {"constant": float(value), "name": name, "unit": unit}


def numbers(*values, unit=""):
    """Distinct constants, even where their values are equal."""
    return [number(value, unit, f"k{i}") for i, value in enumerate(values)]


def facts(role, **content):
    return {"role": role, "facts": _tagged(content)}


def result(op, value, *inputs, **params):
    return {"op": op, "params": _tagged(params), "inputs": list(inputs), "value": value}


def measured(value, samples, unit="ms", name="x"):
    """A number with this many samples behind it."""
    return result("max", float(value), series([value] * samples, unit, name=name))


def gives(name, op, inputs, value, unit, samples, /, *, plain=(), **params):
    """A Fraction is rounded here, once. `plain` lists what float arithmetic would give."""
    if type(value) in (int, Fraction):
        value = float(value)
    bits = {"bits": struct.pack(">d", value).hex()} if type(value) is float else {}
    _add(name, op, inputs, params, {"value": value, **bits, "unit": unit, "samples": samples})
    if plain:
        PLAIN[f"{op}: {name}"] = plain


def fails(name, op, inputs, finding, /, **params):
    _add(name, op, inputs, params, {"finding": finding})


def stored():
    """The rows of the file, by name."""
    rows = map(json.loads, FILE.read_text().splitlines()) if FILE.exists() else ()
    return {row["name"]: row for row in rows}


def line(row):
    return json.dumps(row, separators=(",", ":"))


def store_missing():
    present = stored()
    with FILE.open("a") as stream:
        stream.writelines(f"{line(row)}\n" for name, row in VECTORS.items() if name not in present)


def _add(name, op, inputs, params, expected):
    name = f"{op}: {name}"
    assert name not in VECTORS, name
    row = {"name": name, "op": op, "params": _tagged(params), "inputs": list(inputs)}
    VECTORS[name] = row | {"expected": expected}


def _tagged(value):
    """JSON does not tell 9.0 from 9, and the format does."""
    if isinstance(value, dict):
        return {key: _tagged(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_tagged(item) for item in value]
    return {"float": value} if isinstance(value, float) else value
