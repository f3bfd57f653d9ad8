"""Ways to spoil an archive. Each writes a changed copy of `source` to `target`."""

import json
import math
import shutil
import struct

import cbor2

from tests.typescript.archives import encode, reseal, seals_of

STRANGERS = [
    *(None, True, False, 0, 1, -1, 2, 2**53 + 1, 2**64 - 1, -(2**64), 2**64),
    *(0.0, 1.0, -0.0, 0.5, 1e308, math.nan, math.inf),
    *("", "a", "ms", "s^0", "(", "a/", " ", "s^2 ", "x" * 129, "\U0001f600" * 128, "x" * 4097),
    *("median", "quiet", "policy", "rounds", "declared", "imported", "root", "claim", "discard"),
    *(b"", bytes(8), bytes(32), [], [1, 2], [2, 4], [1, 0], [3, 2], [1.0, 2.0], [[]], {}, {1: 1}),
    *({"hash": bytes(32), "size": 8}, cbor2.CBORTag(1, 0), cbor2.undefined),
]
KEYS = ["meta", "value", "samples", "reason", "name", "part", "__proto__", "\ufffd", "\U0001f600"]
POINTERS = [
    f'{{"format": {number}, "root": ROOT}}'
    for number in (
        *("1", "1.0", "1e0", "10E-1", "1.00000000000000000001", "1.5", "2", "0", "-1", "01"),
        *("true", '"1"', "null", "NaN", "1e999", "9" * 30, "[1]"),
    )
] + [
    '\r\n{\t"root":ROOT,"\\u0066ormat":1} ',
    '{"format": 1, "format": 1, "root": ROOT}',
    '{"format": 1, "root": ROOT, "\\u0072oot": ROOT}',
    '{"format": 1, "root": ROOT, "__proto__": {}}',
    '{"format": 1, "root": ROOT, "x": {"a": 1, "a": 2}}',
    '{"format": 1, "root": ROOT, "x": "\\ud800"}',
    '{"format": 1, "root": ROOT,}',
    '{"format": 1, "root": ROOT} {}',
    '{"format": 1, "root": [ROOT]}',
    '{"format": 1, "root": ROOT}\x00',
    '\ufeff{"format": 1, "root": ROOT}',
    '<<<<<<< ours\n{"format": 1, "root": ROOT}\n=======\n>>>>>>> theirs\n',
    '{"format": 1, "root": ROOT}\r\n>>>>>>>\r\n',
    '{"format": 1, "root": ROOT}\n<<<<<<<<\n',
    "version https://git-lfs.github.com/spec/v1\n",
    *('{"root": ROOT}', '{"format": 2}', '{"format": 1}', '{"x": 1}', "{}", "[ROOT]", "1", ""),
]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"]


def garbled(data, rng):
    at = rng.randrange(len(data))
    before, byte, after = data[:at], data[at], data[at + 1 :]
    flipped = before + bytes([byte ^ 1 << rng.randrange(8)]) + after
    added = before + rng.randbytes(1) + data[at:]
    return rng.choice([flipped, flipped, added, before, before + after, data + rng.randbytes(1)])


def near(value, rng):
    """A value that a careless auditor could take for this one."""
    match value:
        case bool():
            return rng.choice([not value, int(value), float(value)])
        case int():
            return rng.choice([float(value), value + 1, value - 1, value + 2**53, value == 1])
        case float():
            return rng.choice([int(value), math.nextafter(value, 0), -value, value == 1])
        case str():
            return rng.choice([value + " ", value.upper(), value[1:], value.encode()])
        case bytes() if len(value) >= 8:
            sample = struct.pack("<d", rng.choice([-0.0, math.nan, math.inf, 0.0, 7.0]))
            return rng.choice([garbled(value, rng), sample + value[8:], value[8:] + value[:8]])
        case [first, *rest]:
            return rng.choice([rest, [*rest, first], [*value, first]])
        case dict() if value:
            gone = rng.choice(list(value))
            return {key: value[key] for key in value if key != gone}
    return rng.choice(STRANGERS)


def altered(value, rng, descend=1.0):
    """The value with one of its parts changed."""
    if isinstance(value, dict) and rng.random() < 0.08:
        return rng.choice([near(value, rng), {**value, rng.choice(KEYS): rng.choice(STRANGERS)}])
    if isinstance(value, dict | list) and value and rng.random() < descend:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if isinstance(value, dict) and rng.random() < 0.4:
            key = next((k for k in ("params", "facts") if value.get(k)), key)
        copy = value.copy()
        copy[key] = altered(value[key], rng, 0.85)
        return copy
    return near(value, rng) if rng.random() < 0.6 else rng.choice(STRANGERS)


def copy_archive(source, target):
    shutil.copytree(source, target, ignore=shutil.ignore_patterns(".*", "signatures"))


def damage_file(source, target, rng):
    copy_archive(source, target)
    path = rng.choice(sorted(path for path in target.glob("*/*/*")))
    data = path.read_bytes()
    path.unlink()
    if rng.random() < 0.9:
        path.write_bytes(garbled(data or b" ", rng))


def respell_pointer(source, target, text, encoding):
    copy_archive(source, target)
    root = json.dumps(json.loads((source / "root.json").read_bytes())["root"])
    (target / "root.json").write_bytes(text.replace("ROOT", root).encode(encoding))


def _change_node(source, target, rng, change):
    seals = seals_of(source)
    kinds = {}
    for seal in seals:
        for victim, node in seal:
            kinds.setdefault(node.get("op") or node.get("role") or node["kind"], []).append(victim)
    # Choosing the kind first keeps the many series from crowding out the rest.
    reseal(source, target, seals, rng.choice(rng.choice(list(kinds.values()))), change)


def change_field(source, target, rng):
    _change_node(source, target, rng, lambda node: encode(altered(node, rng)))


def change_encoding(source, target, rng):
    def change(node):
        unsorted = encode(dict.fromkeys(node))[:1] + b"".join(
            encode(key) + encode(node[key]) for key in sorted(node)
        )
        return rng.choice([garbled(encode(node), rng)] * 4 + [cbor2.dumps(node), unsorted])

    _change_node(source, target, rng, change)


def change_input(source, target, rng):
    ids = [each for seal in seals_of(source) for each, _ in seal]

    def change(node):
        inputs = list(node["inputs"])
        at = rng.randint(0, len(inputs))
        inputs[at : at + rng.randint(0, 1)] = [rng.choice(ids)]
        return encode({**node, "inputs": inputs})

    _change_node(source, target, rng, change)


def move_node(source, target, rng):
    """Drops a node, or moves or copies it to any place in any seal."""
    seals = seals_of(source)
    if filled := [seal for seal in seals if len(seal) > 1]:
        seal, other = rng.choice(filled), rng.choice(seals)
        at = rng.randrange(1, len(seal))
        node = seal.pop(at) if rng.random() < 0.7 else seal[at]
        if rng.random() < 0.6:
            other.insert(rng.randint(1, len(other)), node)
    reseal(source, target, seals, None, None)


MUTATIONS = [damage_file, change_field, change_field, change_encoding, change_input, move_node]
