"""The fast path against the plain one. conftest.py also compares them on what other tests write."""

import random
import shutil
from pathlib import Path

import cbor2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evidence
from evidence.ledger.read import access, cores
from evidence_verify import ops
from evidence_verify.fast import statistics
from evidence_verify.fast.audit import Proved
from evidence_verify.fast.groups import _entry
from evidence_verify.format.store import Folder
from evidence_verify.ops.samples import Samples
from tests import conformance, paths
from tests.conftest import codes
from tests.forger import Forger, claim, constant, discard, facts, pack, reduction, series
from tests.importers.examples import SCAN


def left_to_the_plain_rules(folder):
    archive, _ = access.audit(Folder(Path(folder)), cached=False)
    assert isinstance(archive, Proved)
    return sum(seal.left for seal in archive.seals.values())


@pytest.mark.parametrize("folder", conformance.STORED, ids=lambda folder: folder.name)
def test_every_path_gives_one_report_and_the_fast_one_takes_all_that_is_sound(folder):
    paths.assert_all_agree(folder)
    if evidence.verify(folder).ok:
        left_to_the_plain_rules(folder)


@pytest.mark.parametrize("name", conformance.GENERATED)
def test_every_path_gives_one_report_of_a_generated_archive(name):
    paths.assert_all_agree(folder := conformance.write(name, Path(name)))
    shutil.rmtree(folder)


@pytest.mark.parametrize("seed", range(4))
def test_a_byte_that_is_changed_and_hashed_again(seed):
    forger, pick, verdicts = paths.varied(), random.Random(seed).randrange, set()
    for _ in range(120):
        folder = paths.with_a_byte_changed(forger, "forged", *(pick(256) for _ in range(4)))
        verdicts.add(paths.assert_all_agree(folder)["ok"])
        shutil.rmtree(folder)
    assert verdicts == {True, False}


@pytest.mark.parametrize("name", ["x", "x" * 23, "x" * 255, "名前" * 600, "dunit\0\n", "🙂"])
@pytest.mark.parametrize("unit", ["", "µs", "tokens/s", "finputs" * 18])
def test_what_people_record_fits_the_templates(ledger, name, unit):
    for samples in ([1, 2], [0, 0, 0], [1e-300, 1e150, -3], np.arange(2000.0), np.arange(9000.0)):
        limit = evidence.Limit("quantile", q=0.5, at_least=1)
        ledger.record(name, samples, unit=unit, checks=[limit])
    ledger.seal()
    assert left_to_the_plain_rules("ledger") == 2  # the environment and the policy
    assert paths.assert_all_agree("ledger")["ok"]


def test_of_an_import_only_facts_are_left(ledger):
    evidence.import_results(ledger, SCAN)
    ledger.seal()
    kinds = [node for node in Forger.load(ledger.path).nodes.values() if "role" in node]
    kinds = [node for node in kinds if node["role"] != "run"]
    assert left_to_the_plain_rules("ledger") == len(kinds)


def two_series(**more):
    made = {"f": facts("conditions", {"n": 1}), "g": facts("conditions", {"n": 2})}
    for name, context in (("a", "f"), ("b", "g")):
        made[name] = series(name, [1, 2], context)
        made[f"{name}m"] = reduction("max", 2.0, name)
        made[f"{name}c"] = claim(f"{name}/max", 2.0, 2, f"{name}m")
    return Forger().seal("first", **made).seal("second", "first", **more)


@pytest.mark.parametrize("which", ["f", "a", "ac", "g", "b", "bc"])
def test_a_discard_reaches_one_claim_of_a_family(which):
    claims = paths.assert_all_agree(two_series(x=discard(which)).write("ledger"))["claims"]
    withdrawn = [name for name, one in claims.items() if one["standing"] == "withdrawn"]
    assert withdrawn == ["a/max" if which[0] in "fa" else "b/max"]


@pytest.mark.parametrize(
    ("label", "old", "new"),
    [
        ("am", b"\xf9\x40\x00", b"\xfa\x40\x00\x00\x00"),  # 2.0, in a longer form
        ("a", b"dnameaa", b"dname\x78\x01a"),
        ("a", b"dnameaa", b"dnamea\xff"),
        ("ac", b"ea/max", b"ea/ma\xc3"),
        ("ac", b"ea/max", b"\x78\x05a/max"),
        ("a", b"gsamples\x50", b"gsamples\x58\x10"),
        ("k", b"\xf9\x40\x00", b"\xf9\x80\x00"),
        ("k", b"\xf9\x40\x00", b"\xfa\x40\x00\x00\x00"),
        ("k", b"dnameak", b"dnamea\xff"),
        ("k", b"dunit`", b"dunita^"),
        ("a", pack(1), pack(-0.0)),
        ("a", pack(1), pack(float("nan"))),
    ],
)
def test_what_only_resembles_a_template_is_refused(label, old, new):
    forger = two_series(k=constant("k", 2.0))
    forger.encoders[label] = lambda data: data.replace(old, new)
    assert not paths.assert_all_agree(forger.write("ledger"))["ok"]


def test_samples_that_hold_the_keys_of_a_series_are_not_taken_for_them():
    tail = b"finputs\x80fsourcehmeasuredgsamples\x48" + pack(5)
    node = series("s", []) | {"samples": b"\0" * (-len(tail) % 8) + tail}
    forger = Forger().seal("only", s=node, m=reduction("count", 1.0, "s"))
    assert codes(evidence.verify(forger.write("ledger"))) == ["reduction-value"]


@pytest.mark.parametrize("seal", ["first", "second"])
def test_a_series_cannot_rest_on_a_discard(seal):
    forger = two_series()
    forger.nodes |= {"x": discard("a"), "s": series("s", [1], "x")}
    forger.seals["first"]["nodes"].append("x")
    forger.seals[seal]["nodes"].append("s")
    assert codes(evidence.verify(forger.write("ledger"))) == ["bad-inputs"]


NEAR = st.tuples(st.integers(-450, 70), st.lists(st.floats(-4, 4), min_size=2, max_size=40))
WHOLE = st.lists(st.integers(2**52, 2**53) | st.integers(-(2**60), 2**60), min_size=2, max_size=9)


@given(NEAR.map(lambda near: np.ldexp(near[1], near[0])) | WHOLE)
def test_statistics_in_bulk_have_the_bits_of_their_ops(values):
    values = np.array(values, float) + 0.0
    rows, alone = statistics.Rows([values.data]), [_entry(Samples(values))]
    for op in statistics.SUMMARIES if rows.exact[0] else ():
        assert cbor2.dumps(rows.statistic(op)[0]) == cbor2.dumps(ops.compute(op, {}, alone).value)


def test_the_longest_rows_of_the_largest_values_do_not_overflow():
    values = np.resize([1 - 2.0**-53, -(1 - 2.0**-53), 1 - 2.0**-52], statistics.LENGTHS[-1])
    rows, alone = statistics.Rows([values.data]), [_entry(Samples(values))]
    assert rows.exact[0]
    for op in statistics.SUMMARIES:
        assert rows.statistic(op) == [ops.compute(op, {}, alone).value]


@pytest.mark.parametrize("available", [True, False])
def test_other_processes_give_the_same_proofs(ledger, monkeypatch, available):
    for i in range(6):
        ledger.record(f"s{i}", [i, 2], unit="s")
        ledger.seal()
    store, started, pool = Folder(ledger.path), [], cores.ProcessPoolExecutor

    def start(*arguments, **options):
        started.append(arguments[0])
        if not available:
            raise OSError("no shared memory")
        return pool(*arguments, **options)

    monkeypatch.setattr(cores, "ProcessPoolExecutor", start)
    monkeypatch.setattr(cores, "_TRIAL_SECONDS", 0)
    monkeypatch.setattr(cores, "_SECONDS_FOR_A_PROCESS", 1e-9)
    monkeypatch.setattr(cores.parallel, "may_start", lambda: 2)
    roots = list(store.seals())
    proofs = list(cores.prove(store, roots, with_digest=True))
    assert started == [2] and all(proofs)
    assert proofs == cores.prove_run(store, roots, with_digest=True)
