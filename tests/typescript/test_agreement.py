"""The TypeScript auditor and the Python one say the same of every archive.

AGREEMENT_SEED chooses other random archives, and AGREEMENT_SCALE multiplies their number.
"""

import json
import os
import random
import shutil
import zipfile

import numpy as np
import pytest

import evidence
from tests.typescript import mutations
from tests.typescript.archives import nodes_of
from tests.typescript.auditors import (
    FORMAT_NOTES,
    OPS,
    REPOSITORY,
    WITNESS_OPS,
    TypeScript,
    differences,
    python_audit,
)

SEED = os.environ.get("AGREEMENT_SEED", "0")
SCALE = int(os.environ.get("AGREEMENT_SCALE", "1"))

pytestmark = pytest.mark.skipif(
    not (shutil.which("node") and (REPOSITORY / "node_modules").exists()),
    reason="node is not installed",
)


@pytest.fixture(scope="module")
def typescript(tmp_path_factory):
    return TypeScript(tmp_path_factory.mktemp("build"))


@pytest.fixture(scope="module")
def agreed(typescript):
    """Asserts that the auditors agree on each archive, and gives the reports."""

    def check(paths):
        reports = dict(zip(paths, typescript.audit(paths), strict=True))
        found = [
            (str(path), *difference)
            for path, report in reports.items()
            for difference in differences(path, python_audit(path), report)
        ]
        assert not found, "\n".join(map(ascii, found[:20]))
        return reports

    return check


@pytest.fixture(scope="module")
def generated(typescript, tmp_path_factory):
    return typescript.generate(tmp_path_factory.mktemp("generated"), SEED, 200 * SCALE)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """A folder with ledgers from the real writer, and a bundle of one of them."""
    folder = tmp_path_factory.mktemp("written")
    rng = np.random.default_rng(0)

    with evidence.Ledger(folder / "recorded") as ledger:
        (folder / "code.py").write_text("pass\n")
        code = ledger.attach(folder / "code.py")
        steady = evidence.Limit("spread", at_most=0.1)
        a = ledger.record("\U0001f600", rng.lognormal(size=40), unit="ms", attachments=[code])
        b = ledger.record("\ufffd", rng.lognormal(size=9), unit="msec", checks=[steady])
        size = ledger.declare("size", 2**53 + 2, unit="KiB")
        p99 = ledger.reduce("quantile", a.series, b.series, q=0.99)
        results = [p99, *(ledger.reduce(op, a.series) for op in ("sum", "iqr", "geomean"))]
        results += [ledger.reduce(op, size, p99) for op in ("ratio", "product")]
        results += [ledger.reduce(op, p99, results[1]) for op in ("difference", "added", "range")]
        results += [ledger.reduce("convert", p99, unit="h"), ledger.reduce("round", p99, digits=2)]
        for i, result in enumerate(results):
            ledger.claim(f"result/{i}", result)
        ledger.claim("energy", reason="no power meter")
        ledger.seal()
        again = ledger.record("\U0001f600", a.series.values, unit="ms")
        ledger.discard(a.series, reason="a noisy neighbour")
        ledger.record("\U0001f600", [1, 2], unit="ms")
        ledger.discard("\U0001f600", reason="too short", run=True, restore=True)
        ledger.claim("again", again.claims["mean"])

    with evidence.Ledger(folder / "measured") as ledger:
        ledger.measure("sum", lambda: sum(range(99)), runs=5, work=(99, "op"))
        ledger.compare(
            "sums", lambda: sum(range(99)), lambda: sum(range(999)), runs=9, fail_if_slower=0.05
        )
        ledger.judge("sums", 10, spread=5, by="counting")
        ledger.compare_cases("sorts", sorted, list, {n: (range(n),) for n in (9, 99)}, runs=8)

    with evidence.Ledger(folder / "imported") as ledger:
        (folder / "times.csv").write_text("tool,duration\na,1.5\na,2.5\nb,0.1\nb,0.2\nb,0.4\n")
        evidence.import_results(
            ledger, folder / "times.csv", value="duration", by=["tool"], unit="ms"
        )
        ledger.record("\ufffd", [3, 4], unit="s", source="imported")

    with evidence.Ledger(folder / "witnessed") as ledger:
        left, right = rng.normal(size=(2, 8, 8)).astype(np.float32)
        witness = evidence.witness.matmul(ledger, "gemm", left, right, left @ right)
        ledger.record("gemm/time", [1, 2], unit="us", attachments=[witness])
        ledger.record("beside", [1, 2], unit="us")

    with evidence.Ledger(folder / "long") as ledger:
        ledger.record("in a blob", rng.normal(size=2**17 + 1), unit="ns")

    shutil.copytree(folder / "recorded", folder / "merged")
    evidence.merge(folder / "imported", folder / "measured", ledger=folder / "merged")
    evidence.extract(
        folder / "extracted", reason="less", without=["size"], ledger=folder / "merged"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        evidence.bundle("bundle.zip", include=["times.csv"], ledger="recorded")
    return folder


def ledgers(folder):
    return sorted(pointer.parent for pointer in folder.glob("*/root.json"))


def codes(reports):
    return {finding["code"] for report in reports.values() for finding in report["findings"]}


def test_archives_from_the_writer(agreed, written):
    reports = agreed(ledgers(written))
    assert {path.name for path, report in reports.items() if report["exit"]} == {"witnessed"}
    claims = reports[written / "witnessed"]["claims"]
    assert claims["gemm/time/median"]["standing"] == "unverifiable"
    assert claims["beside/median"]["standing"] == "unchecked"


def test_stored_archives(agreed):
    released = sorted(REPOSITORY.glob("tests/released/*/ledger"))
    assert released
    reports = agreed(
        [*released, REPOSITORY / "benchmarks/ledger", REPOSITORY / "examples/paper/paper.zip"]
    )
    assert all(report["claims"] for report in reports.values())


def test_generated_archives(agreed, generated):
    reports = agreed(generated)
    sound = [path for path in generated if not reports[path]["findings"]]
    assert {node.get("op") for path in sound for node in nodes_of(path).values()} - {
        None
    } == OPS - WITNESS_OPS
    claims = [claim for report in reports.values() for claim in report["claims"].values()]
    schema = json.loads((REPOSITORY / "schemas/report.schema.json").read_text())
    standings = schema["$defs"]["Claim"]["properties"]["standing"]["enum"]
    assert {claim["standing"] for claim in claims} == set(standings)
    assert {code for claim in claims for code in claim["note_codes"]} == FORMAT_NOTES


def test_mutated_archives(agreed, generated, written, tmp_path_factory):
    rng, folder = random.Random(SEED), tmp_path_factory.mktemp("mutated")
    real = [written / name for name in ("recorded", "imported", "measured", "extracted")]
    paths = []
    for i in range(300 * SCALE):
        mutate = rng.choice(mutations.MUTATIONS)
        paths.append(folder / f"{mutate.__name__}-{i}")
        mutate(rng.choice(real if i % 5 == 0 else generated), paths[-1], rng)
    assert codes(agreed(paths)) >= {"seal-hash", "bad-encoding", "bad-node", "missing-input"}


def test_spellings_of_the_head(agreed, written, tmp_path_factory):
    folder, paths = tmp_path_factory.mktemp("spelled"), []
    for i, text in enumerate(mutations.POINTERS):
        for encoding in mutations.ENCODINGS:
            paths.append(folder / f"{i}-{encoding}")
            mutations.respell_pointer(written / "imported", paths[-1], text, encoding)
    expected = {"bad-pointer", "newer-format", "conflict-markers", "lfs-pointer"}
    assert codes(agreed(paths)) == expected


def test_changed_bundles(agreed, written, tmp_path_factory):
    with zipfile.ZipFile(written / "bundle.zip") as bundle:
        files = {name: bundle.read(name) for name in bundle.namelist()}
    variants = {
        "same": files,
        "nested": {f"paper/{name}": data for name, data in files.items()},
        "changed": {**files, "times.csv": b""},
        "added": {**files, "notes.txt": b""},
        "blob-added": {**files, f"ledger/blobs/00/{'0' * 64}": b""},
        "missing": {name: data for name, data in files.items() if name != "times.csv"},
        "respelled": {**files, "ledger/root.json": files["ledger/root.json"].strip()},
        "rewound": {**files, "ledger/root.json": (written / "recorded/root.json").read_bytes()},
    }
    folder = tmp_path_factory.mktemp("bundles")
    for variant, members in variants.items():
        with zipfile.ZipFile(folder / f"{variant}.zip", "w", zipfile.ZIP_DEFLATED) as changed:
            for name, data in members.items():
                changed.writestr(name, data)
    reports = agreed(sorted(folder.glob("*.zip")))
    assert {path.stem for path, report in reports.items() if report["ok"]} == {"same", "nested"}
