"""A row of the table as an archive."""

import json

from tests.forger import Forger, claim, constant, facts, reduction, series

_WEAKEST_FIRST = ["declared", "imported", "measured"]


def forge(vector):
    """The reduction is labelled `result`. If it has a value, it is claimed under that name."""
    nodes, expected = {}, vector["expected"]
    labels = [_add(given, nodes) for given in vector["inputs"]]
    value = expected.get("value", 1.0)
    nodes["result"] = _reduction(vector, value, labels)
    if "value" in expected:
        derived = {"unit": expected["unit"], "source": _source(vector) or "declared"}
        nodes["claim"] = claim("result", value, expected["samples"], "result", **derived)
    return Forger().seal("only", **nodes)


def _add(row, nodes):
    labels = [_add(given, nodes) for given in row.get("inputs", ())]
    if "series" in row:
        node = series(row["name"], row["series"], *labels, unit=row["unit"], source=row["source"])
    elif "constant" in row:
        node = constant(row["name"], row["constant"], row["unit"])
    elif "role" in row:
        node = facts(row["role"], _untagged(row["facts"]))
    else:
        node = _reduction(row, row["value"], labels)
    nodes[label := json.dumps(row)] = node
    return label


def _reduction(row, value, labels):
    return reduction(row["op"], value, *labels) | {"params": _untagged(row["params"])}


def _source(row):
    if "op" not in row:
        return row.get("source")
    sources = filter(None, map(_source, row["inputs"]))
    return min(sources, key=_WEAKEST_FIRST.index, default=None)


def _untagged(value):
    if isinstance(value, dict):
        if value.keys() == {"float"}:
            return value["float"]
        return {key: _untagged(item) for key, item in value.items()}
    return [_untagged(item) for item in value] if isinstance(value, list) else value
