"""How a case is described, and written."""

import json
from pathlib import Path

from tests.forger import Forger, claim, facts, reduction, series

FOLDER = Path(__file__).parents[2] / "schemas" / "conformance"
CASES = {}  # those that are stored
GENERATED = {}
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 412\n"
LIMIT = {"statistic": "spread", "params": {}, "at_least": None, "at_most": 0.5}


def honest():
    forger = Forger()
    code = facts("file", {}, {"content": forger.blob(b"print('the measuring code')\n")})
    forger.seal("first", code=code, s=series("pose", [3.0, 1.0, 2.5, 4.0, 10.0], "code"))
    return forger.seal(
        "second", "first", m=reduction("median", 3.0, "s"), c=claim("p50", 3.0, 5, "m")
    )


def reads(value=3.0, standing="unchecked", samples=5, unit="ms", source="measured"):
    return {
        "value": value,
        "unit": unit,
        "samples": samples,
        "source": source,
        "standing": standing,
    }


def case(name, forge=None, spoil=None, *, exit=0, findings=(), claims=None, into=CASES, **more):
    """`forge` changes the honest archive before it is hashed, and `spoil` its files afterwards.

    `more` holds further keys of expected.json. `since` is given as the label of a seal.
    """
    assert name not in CASES | GENERATED, name
    expected = {"exit": exit, "findings": sorted(findings)}
    if exit == 0 or claims is not None:
        expected["claims"] = claims or {}
    into[name] = forge, spoil, expected | more


def lie(name, forge, *findings):
    case(name, forge, exit=1, findings=findings)


def change(label, **fields):
    return lambda forger: forger.nodes[label].update(fields)


def then(**nodes):
    return lambda forger: forger.seal("third", "second", **nodes)


def only(**nodes):
    """One seal with these nodes in place of the honest archive, which takes the fewest files.

    A node given as bytes is written as it is.
    """

    def forge(forger):
        forger.nodes, forger.seals, forger.blobs = {}, {}, {}
        raw = {label: node for label, node in nodes.items() if isinstance(node, bytes)}
        forger.encoders = {label: lambda _, data=data: data for label, data in raw.items()}
        return forger.seal("only", **nodes | dict.fromkeys(raw, facts("placeholder", {})))

    return forge


def encode(label, spoil):
    return lambda forger: forger.encoders.update({label: spoil})


def edit(label, spoil):
    def run(forger, folder):
        file = forger.files.get(label) or next(folder.glob(label))
        data = spoil(file.read_bytes())
        file.unlink() if data is None else file.write_bytes(data)

    return run


def branches(left, right, **after):
    def forge(forger):
        forger.seal("left", "second", **left).seal("right", "second", **right)
        forger.seal("merge", "left", "right", **after)

    return forge


def under_policy(values, median, **check):
    policy = facts("policy", {"checks": [{"op": "limit", "params": LIMIT}]})
    return then(
        policy=policy,
        t=series("pose", values, "policy"),
        n=reduction("median", median, "t"),
        d=claim("p50", median, 3, "n"),
        **check,
    )


def write(name, folder):
    forge, spoil, wanted = CASES.get(name) or GENERATED[name]
    forger = honest()
    if forge:
        forge(forger)
    folder = forger.write(folder)
    if spoil:
        spoil(forger, folder)
    wanted = {"root": forger.head} | wanted
    if "since" in wanted:
        wanted["since"] = forger.id(wanted["since"])
    (folder / "expected.json").write_text(json.dumps(wanted, indent=2) + "\n")
    return folder


def expected(folder):
    return json.loads((folder / "expected.json").read_text())
