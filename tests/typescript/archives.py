"""Reads and rewrites archives by docs/format.md alone, whether or not they are valid."""

import io
import json
import shutil
from contextlib import suppress

import cbor2
from blake3 import blake3


def digest(data):
    return blake3(data).digest()


def encode(value):
    return cbor2.dumps(value, canonical=True)


def seal_path(folder, root):
    return folder / "seals" / root.hex()[:2] / f"{root.hex()}.cbor"


def frames(path):
    """The byte strings of a seal, as far as it can be split."""
    stream, found = io.BytesIO(path.read_bytes()), []
    decoder = cbor2.CBORDecoder(stream)
    with suppress(cbor2.CBORDecodeError):
        while isinstance(frame := decoder.decode(), bytes):
            found.append(frame)
    return found


def nodes_of(folder):
    """Each node that decodes to a map, by its id as text."""
    nodes = {}
    for path in folder.glob("seals/*/*.cbor"):
        for frame in frames(path):
            with suppress(cbor2.CBORDecodeError):
                if isinstance(node := cbor2.loads(frame), dict):
                    nodes[f"blake3:{digest(frame).hex()}"] = node
    return nodes


def seals_of(folder):
    """The seals under the head, parents first, each a list of ids with their decoded nodes."""
    seals = {}

    def visit(root):
        if root not in seals:
            seal = [(digest(f), cbor2.loads(f)) for f in frames(seal_path(folder, root))]
            for parent in seal[0][1]["inputs"]:
                visit(parent)
            seals[root] = seal

    visit(bytes.fromhex(json.loads((folder / "root.json").read_bytes())["root"][7:]))
    return list(seals.values())


def reseal(source, target, seals, victim, change):
    """Writes the seals with `change(node)` as the victim's bytes, and makes every hash fit."""
    renamed = {}

    def rewrite(old, node, **fields):
        inputs = [renamed.get(each, each) for each in node["inputs"]]
        node = {**node, "inputs": sorted(inputs) if node["kind"] == "root" else inputs, **fields}
        data = change(node) if old == victim else encode(node)
        renamed[old] = digest(data)
        return data

    for (old, root), *nodes in seals:
        body = [rewrite(*each) for each in nodes]
        first = rewrite(old, root, size=len(body), nodes=digest(b"".join(map(digest, body))))
        path = seal_path(target, digest(first))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"".join(map(encode, [first, *body])))
    head = f"blake3:{digest(first).hex()}"
    (target / "root.json").write_text(json.dumps({"format": 1, "root": head}))
    if (source / "blobs").exists():
        shutil.copytree(source / "blobs", target / "blobs")
