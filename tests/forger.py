"""Writes archives, honest or not, with every hash made right. Shares no code with evidence."""

import io
import json
import struct
from pathlib import Path

import cbor2
from blake3 import blake3


def digest(data):
    return blake3(data).digest()


def pack(*values):
    return struct.pack(f"<{len(values)}d", *values)


def series(name, values, *inputs, unit="ms", source="measured"):
    fields = {"name": name, "source": source, "unit": unit, "samples": pack(*values)}
    return {"kind": "observation", "inputs": list(inputs), **fields}


def constant(name, value, unit="", summary=False):
    fields = {"name": name, "source": "declared", "unit": unit, "value": value, "summary": summary}
    return {"kind": "observation", "inputs": [], **fields}


def facts(role, content, blobs=None):
    fields = {"name": role, "source": "declared", "role": role, "facts": content}
    return {"kind": "observation", "inputs": [], "blobs": blobs or {}, **fields}


def reduction(op, value, *inputs, **params):
    return {"kind": "reduction", "inputs": list(inputs), "op": op, "params": params, "value": value}


def claim(name, value, samples, *inputs, unit="ms", source="measured"):
    fields = {"name": name, "value": value, "unit": unit, "samples": samples, "source": source}
    return {"kind": "claim", "inputs": list(inputs), **fields}


def unmeasured(name, reason):
    return {"kind": "claim", "inputs": [], "name": name, "reason": reason}


def discard(target, reason="the clock wandered"):
    return {"kind": "discard", "inputs": [target], "reason": reason}


class Forger:
    """Nodes and seals go by labels, which become ids on writing. The last seal is the head."""

    def __init__(self):
        self.nodes, self.seals, self.blobs = {}, {}, {}
        self.encoders = {}  # label -> a function that spoils the node's bytes

    def seal(self, label, *parents, **nodes):
        """A node given as None is one that an earlier seal has, and recurs here."""
        self.nodes |= {name: node for name, node in nodes.items() if node is not None}
        self.seals[label] = {"parents": list(parents), "nodes": list(nodes), "root": {}}
        return self

    def blob(self, data):
        self.blobs[digest(data)] = data
        return {"hash": digest(data), "size": len(data)}

    @classmethod
    def load(cls, folder):
        """A real ledger with a linear history."""
        forger, chain = cls(), []
        head = json.loads((folder / "root.json").read_text())["root"].removeprefix("blake3:")
        while head:
            stream = io.BytesIO(data := (folder / f"seals/{head[:2]}/{head}.cbor").read_bytes())
            items = []
            while stream.tell() < len(data):
                items.append(cbor2.load(stream))
            chain.append((head, items))
            head = b"".join(cbor2.loads(items[0])["inputs"]).hex()
        for label, (root, *items) in reversed(chain):
            nodes = {digest(item).hex(): cbor2.loads(item) for item in items}
            for node in nodes.values():
                node["inputs"] = [given.hex() for given in node["inputs"]]
            forger.seal(label, *(parent.hex() for parent in cbor2.loads(root)["inputs"]), **nodes)
        for file in folder.glob("blobs/*/*"):
            forger.blob(file.read_bytes())
        return forger

    def find(self, **wanted):
        return next(node for node in self.nodes.values() if wanted.items() <= node.items())

    def encoded(self, label):
        node = self.nodes[label]
        fields = node | {"inputs": [*map(self._id, node["inputs"])]}
        return self.encoders.get(label, lambda data: data)(cbor2.dumps(fields, canonical=True))

    def id(self, label):
        """The id of a node, or of a seal's root, as a report spells it."""
        roots = {name: root_id for name, root_id, _ in self._encode_seals()}
        return f"blake3:{(roots.get(label) or self._id(label)).hex()}"

    def _id(self, label):
        if label not in self._ids:
            self._ids[label] = digest(self.encoded(label))
        return self._ids[label]

    def _encode_seals(self):
        """Each seal's label, root id and items. A seal's `root` changes its root's fields."""
        self._ids, roots = {}, {}
        for label, seal in self.seals.items():
            items = [self.encoded(node) for node in seal["nodes"]]
            fields = {
                "kind": "root",
                "format": 1,
                "inputs": sorted(roots[parent] for parent in seal["parents"]),
                "size": len(items),
                "nodes": digest(b"".join(map(digest, items))),
            }
            changes = seal["root"](fields) if callable(seal["root"]) else seal["root"]
            root = cbor2.dumps(fields | changes, canonical=True)
            roots[label] = digest(root)
            if label not in self.nodes:  # so that a node can name a root as its input
                self._ids[label] = roots[label]
            yield label, roots[label], [root, *items]

    def write(self, folder):
        folder, self.files = Path(folder), {}
        for label, root_id, items in self._encode_seals():
            name = root_id.hex()
            self.files[label] = folder / f"seals/{name[:2]}/{name}.cbor"
            _put(self.files[label], b"".join(map(cbor2.dumps, items)))
        for blob, data in self.blobs.items():
            _put(folder / f"blobs/{blob.hex()[:2]}/{blob.hex()}", data)
        _put(folder / "root.json", json.dumps({"format": 1, "root": f"blake3:{name}"}).encode())
        self.head = f"blake3:{name}"
        return folder


def _put(file, data):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(data)
