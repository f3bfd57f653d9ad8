"""Runs both auditors, and says where they differ by more than docs/format.md allows."""

import json
import subprocess
from functools import cache
from pathlib import Path

import evidence
import evidence_verify
from tests.typescript.archives import nodes_of

REPOSITORY = Path(__file__).parents[2]
OPS = set(json.loads((REPOSITORY / "schemas/params.schema.json").read_text())["$defs"])
# The ops of witnesses are the only ones without vectors.
WITNESS_OPS = OPS - {
    json.loads(line)["op"]
    for line in (REPOSITORY / "schemas/vectors.jsonl").read_text("utf-8").splitlines()
}
STATISTICS = {
    *("count", "min", "max", "sum", "mean", "stdev"),
    *("median", "quantile", "mad", "iqr", "range", "spread"),
}
OPERAND_FAULTS = {"bad-inputs", "unit-mismatch", "undefined", "too-large"}
DERIVATION_FAULTS = {
    *OPERAND_FAULTS,
    *("a fault of the operands", "unknown-op", "bad-params", "reduction-value"),
    *("claim-value", "claim-unit", "claim-samples", "claim-source"),
}
SEAL_FAULTS = {"seal-hash", "seal-truncated", "seal-framing", "seal-trailing", "too-large"}
WARNINGS = {
    "seal-unreachable",
    "seal-backdated",
    "instrument-condemned",
    "extract",
    "extract-lossy",
}
FORMAT_NOTES = {"older-attempt", "copied-samples", "restored", "instrument-condemned"}
EXITS = {"ok": 0, "failed": 1, "partial": 2}


class TypeScript:
    """The TypeScript auditor and its generator of archives, built into a folder of their own."""

    def __init__(self, folder):
        self.folder = folder
        build = ["npm", "run", "--silent", "build:agreement", "--", f"--outdir={folder}"]
        subprocess.run(build, cwd=REPOSITORY, check=True)

    def generate(self, target, seed, count):
        subprocess.run(["node", self.folder / "generate.mjs", target, seed, str(count)], check=True)
        return [target / f"{seed}-{i}" for i in range(count)]

    def audit(self, paths):
        lines = "".join(f"{path}\n" for path in paths).encode()
        output = subprocess.check_output(["node", self.folder / "batch.mjs"], input=lines)
        # JavaScript writes the float 1.0 as 1.
        reports = [json.loads(line, parse_int=float) for line in output.splitlines()]
        return [{**report, "exit": EXITS[report["outcome"]]} for report in reports]


def python_audit(path):
    audit = (evidence.verify if path.suffix == ".zip" else evidence_verify.verify)(path)
    report = audit.to_json()
    return {**(json.loads(report) if isinstance(report, str) else report), "exit": audit.exit_code}


def _faults(report, nodes):
    """The findings as pairs of a code and a node. Those about a whole seal or file have no node."""
    found = set()
    for finding in report["findings"]:
        code, node = finding["code"], finding["node"]
        op = nodes.get(node, {}).get("op")
        if code in OPERAND_FAULTS and isinstance(op, str) and op not in STATISTICS:
            code = "a fault of the operands"
        if finding["severity"] != "note":
            is_own = node in nodes and nodes[node].get("kind") != "root"
            found.add((code, node if is_own and not code.startswith(("blob", "extract")) else None))
    return found


def _optional(shared, nodes, lacks_seals):
    """A test of whether an auditor may leave a finding out, given those that both have made."""
    faulty = {node for code, node in shared if code != "unknown-op" and code not in WARNINGS}
    is_damaged = any((code, None) in shared for code in SEAL_FAULTS)

    @cache
    def follows_fault(node):
        inputs = nodes[node].get("inputs")
        inputs = inputs if isinstance(inputs, list) else []
        ids = [f"blake3:{each.hex()}" for each in inputs if isinstance(each, bytes)]
        return any(each in faulty or each not in nodes or follows_fault(each) for each in ids)

    def is_optional(code, node):
        if is_damaged or ((faulty or lacks_seals) and code == "instrument-condemned"):
            return True
        if node is None or code not in DERIVATION_FAULTS:
            return False
        return lacks_seals or ("missing-input", node) in shared or follows_fault(node)

    return is_optional


def _claim(claim):
    fields = {key: claim[key] for key in ("id", "name", "unit", "samples", "source", "standing")}
    constants = sorted((c["name"], c["value"].hex(), c["unit"]) for c in claim["constants"])
    notes = FORMAT_NOTES.intersection(claim["note_codes"])
    return {**fields, "value": repr(claim["value"]), "constants": constants, "notes": notes}


def differences(path, python, typescript):
    nodes = nodes_of(path)
    theirs, ours = _faults(python, nodes), _faults(typescript, nodes)
    witnesses = {
        finding["node"]
        for finding in typescript["findings"]
        if "witnesses are not checked here" in finding["message"]
    }
    ours -= {("unknown-op", node) for node in witnesses}
    # Where a root cannot be read, inputs can be missing without a finding that says so.
    lacks_seals = not any(line.startswith("every hash") for line in typescript["checked"])
    is_optional = _optional(theirs & ours, nodes, lacks_seals)
    for code, node in theirs ^ ours:
        if not is_optional(code, node):
            yield "Python" if (code, node) in theirs else "TypeScript", "alone found", code, node

    exits = {python["exit"] or (2 if witnesses else 0), typescript["exit"]}
    # An optional finding may be the only error in an archive that is otherwise unjudged.
    if len(exits) > 1 and not (exits == {1, 2} and theirs != ours):
        yield "exit", python["exit"], typescript["exit"]
    if python["root"] != typescript["root"]:
        yield "root", python["root"], typescript["root"]

    if python["claims"].keys() != typescript["claims"].keys():
        yield "claims", sorted(python["claims"].keys() ^ typescript["claims"].keys())
        return
    for name, claim in typescript["claims"].items():
        if witnesses and claim["standing"] == "unverifiable":
            continue
        expected, found = _claim(python["claims"][name]), _claim(claim)
        for key in expected:
            if expected[key] != found[key]:
                yield "claim", name, key, expected[key], found[key]
