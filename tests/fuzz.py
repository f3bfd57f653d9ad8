"""Coverage-guided fuzzing of our parsers, outside CI. It needs atheris.

    python -m tests.fuzz TARGET -max_total_time=600

Any exception but an EvidenceError is a crash. Its input is left in the current folder as crash-*;
give that file instead of the option to see it again.
"""

import copy
import io
import json
import logging
import os
import random
import shutil
import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["evidence", "evidence_verify"]):
    import evidence
    import evidence.citations.configs.check
    import evidence.citations.documents.check
    import evidence.ledger.write.recorder
    from evidence.checks.verification import with_files
    from evidence.citations.configs.syntax import json as _json  # noqa: F401
    from evidence.citations.configs.syntax import toml, yaml  # noqa: F401
    from evidence.importers.builder import Builder, Recipe
    from evidence.importers.files import Options
    from evidence.importers.search import find
    from evidence.ledger.read import access
    from evidence_verify.format.store import Folder
    from evidence_verify.signatures import signers, sshsig, trust  # noqa: F401


from tests import conformance, paths
from tests.forger import Forger, pack
from tests.importers import examples

RECORDED = conformance.FOLDER / "recorded-features"
ODD = [
    *(None, True, False, 0, 1, -1, 2, 2**16, 2**63, 0.0, 1.0, -1.0, 5e-324, 1e308, -1e308),
    *("", "x", "s", "NaN", b"", bytes(32), [], [0, 0], [1, 0], [0, 1], [[]], [None], {}, {"": {}}),
    *(pack(0), pack(-1), pack(1e308, -1e308), pack(5e-324, 0), pack(*[0] * 16)),
]


def mutate(tree, data, odd=ODD):
    """Change a few values in a tree of maps and arrays, leaving its syntax whole."""
    given = atheris.FuzzedDataProvider(data)
    places, stack = [], [tree]
    while stack:
        parent = stack.pop()
        for key in list(parent) if isinstance(parent, dict) else range(min(len(parent), 8)):
            places.append((parent, key))
            stack += [parent[key]] * isinstance(parent[key], dict | list)
    for _ in range(4):
        (parent, key), (other, its_key) = (given.PickValueInList(places) for _ in "ab")
        with suppress(LookupError):
            match given.ConsumeIntInRange(0, 3):
                case 0:
                    del parent[key]
                case 1:
                    parent[key] = copy.deepcopy(other[its_key])
                case _:
                    parent[key] = copy.deepcopy(given.PickValueInList(odd))
        if not given.remaining_bytes():
            break
    return tree


def noise():
    return [random.Random(seed).randbytes(12) for seed in range(50)]


def audit(folder):
    paths.assert_all_agree(folder)
    found = evidence.verify(folder)
    str(found), json.dumps(found.to_json())


def seals():
    file = (forger := conformance.honest()).write("ledger") and forger.files["second"]
    return [file.read_bytes()], lambda data: (file.write_bytes(data), audit("ledger"))


def node_bytes():
    """Any bytes for a node, with every hash above it made right."""
    forger = conformance.honest()
    forger.write("ledger")

    def run(data):
        forger.encoders["m"] = lambda _: data
        shutil.rmtree("ledger")
        audit(forger.write("ledger"))

    return [forger.encoded(label) for label in forger.nodes], run


def both_paths():
    """A changed byte in one real node, with every hash above it made right."""
    forger = paths.varied()

    def run(data):
        shutil.rmtree("ledger", ignore_errors=True)
        shutil.rmtree(os.environ["EVIDENCE_CACHE"], ignore_errors=True)
        paths.with_a_byte_changed(forger, "ledger", *data[:4].ljust(4, b"\0"))
        paths.assert_all_agree("ledger")

    return noise(), run


def node_values():
    """Wrong values behind one reduction of each op, with every hash made right."""
    forgers = [Forger.load(RECORDED)]
    for forge, _, expected in conformance.CASES.values():
        if forge and expected["exit"] == 0:
            forge(forger := conformance.honest())
            forgers.append(forger)
    slices = {}
    for forger in forgers:
        for label, node in forger.nodes.items():
            if node["kind"] == "reduction":
                slices.setdefault(node["op"], (forger, label))

    def run(data):
        forger, label = list(slices.values())[sum(data[:1]) % len(slices)]
        wanted, waiting = set(), [label]
        while waiting:
            wanted.add(one := waiting.pop())
            waiting += set(forger.nodes[one]["inputs"]) - wanted
        nodes = copy.deepcopy({k: node for k, node in forger.nodes.items() if k in wanted})
        forged = Forger().seal("only", **mutate(nodes, data[1:]))
        forged.blobs = forger.blobs
        shutil.rmtree("ledger", ignore_errors=True)
        try:
            forged.write("ledger")
        except (LookupError, TypeError, RecursionError):  # its links were what changed
            return
        audit("ledger")

    return [bytes([i]) + tail for i, tail in enumerate(noise())], run


def beside_the_recorded_archive(name, cited, *more):
    shutil.copytree(RECORDED, ".", dirs_exist_ok=True)
    archive = access.sound(Path(), cached=False)
    sound = archive.audit()
    files = ([Path(cited)], []) if cited.startswith("c.") else ([], [Path(cited)])

    def run(data):
        Path(name).write_bytes(data)
        str(with_files(archive, sound, *files))

    return [*more] or [Path(name).read_bytes()], run


def latex():
    text = rb"\input{p.evidence}\evidence{q/slots digits=1} % x" b"\n\\evidencetable{q/slots*}"
    Path("p.tex").write_bytes(text)
    evidence.render("p.tex", ledger=RECORDED)
    return beside_the_recorded_archive("p.tex", "p.tex", text)


def sidecar_values():
    (seed,), run = beside_the_recorded_archive("c.yaml.evidence.json", "c.yaml")
    return noise(), lambda data: run(mutated_json(seed, data))


def mutated_json(text, data):
    odd = [value for value in ODD if not isinstance(value, bytes)]
    return json.dumps(mutate(json.loads(text), data, odd)).encode()


def signed(pattern):
    shutil.copytree(RECORDED, ".", dirs_exist_ok=True)
    (file,), head = Path().glob(pattern), access.sound(Path(), cached=False).head

    def run(data):
        file.write_bytes(data)
        trust.authorship(Folder(Path()), head, Path("allowed_signers").read_bytes())

    return [file.read_bytes()], run


def signature_bytes():
    """Inside the armour, where changes to the text seldom get."""
    from base64 import b64decode, encodebytes

    (text,), run = signed("signatures/*/*")
    first, *body, last = text.splitlines()
    return [b64decode(b"".join(body))], lambda d: run(b"%s\n%s%s\n" % (first, encodebytes(d), last))


def importing(data, **options):
    given = Options(**options)
    for file in find(io.BytesIO(data), "csv" if options else None, given):
        for results in file.results.runs or [file.results]:
            Builder(file, results, Recipe(options=given)).build()


def result_files():
    written = (examples.JMH, examples.ASV, [examples.LLAMA])
    files = [file.read_bytes() for file in examples.DATA.glob("*-*")]
    return files + [json.dumps(one).encode() for one in written]


def result_values():
    texts = [text for text in result_files() if text[:1] in b"[{"]
    return noise(), lambda d: importing(mutated_json(texts[sum(d[:1]) % len(texts)], d[1:]))


TARGETS = {
    "seals": seals,
    "node-bytes": node_bytes,
    "both-paths": both_paths,
    "node-values": node_values,
    "sidecar": lambda: beside_the_recorded_archive("c.yaml.evidence.json", "c.yaml"),
    "sidecar-values": sidecar_values,
    "config": lambda: beside_the_recorded_archive("c.yaml", "c.yaml"),
    "markdown": lambda: beside_the_recorded_archive("results.md", "results.md"),
    "latex": latex,
    "signature": signature_bytes,
    "signers": lambda: signed("allowed_signers"),
    "results": lambda: (result_files(), importing),
    "result-values": result_values,
    "table": lambda: (
        [examples.CLEAN.encode()],
        lambda data: importing(data, value="time", by=["tool"]),
    ),
}

if __name__ == "__main__":
    target, *options = sys.argv[1:] or [""]
    if target not in TARGETS:
        sys.exit(f"the targets are {', '.join(TARGETS)}")
    crashes = [os.path.abspath(option) for option in options if option[0] != "-"]
    flags = [f"-artifact_prefix={Path.cwd()}/", "-timeout=20", *(o for o in options if o[0] == "-")]
    os.chdir(tempfile.mkdtemp(prefix="fuzz-"))
    os.environ["EVIDENCE_CACHE"] = os.path.abspath("cache")
    logging.disable()
    warnings.simplefilter("error", RuntimeWarning)
    seeds, run = TARGETS[target]()
    Path("corpus").mkdir()
    for number, seed in enumerate(seeds):
        Path("corpus", str(number)).write_bytes(seed)

    def one(data):
        with suppress(evidence.EvidenceError):
            run(data)

    atheris.Setup([sys.argv[0], *flags, *(crashes or ["corpus"])], one)
    atheris.Fuzz()
