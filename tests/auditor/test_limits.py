"""Archives that name far more work than their size. Work is counted here, never timed."""

import resource
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import evidence
from evidence import StorageError
from evidence_verify.audit.effort import Effort, MeteredHistory
from evidence_verify.format import limits
from evidence_verify.ops.samples import Samples
from tests.conformance import honest
from tests.conftest import codes
from tests.forger import Forger, claim, discard, facts, reduction, series

N = 100_000


def test_thousands_of_reductions_of_one_series_read_it_once(monkeypatch):
    forger, loads, load = Forger(), [], Samples.from_bytes
    quantiles = {
        f"q{i}": reduction("quantile", float(i), "s", q=[i, N - 9], method="linear")
        for i in range(1, 3000)
    }  # N - 9 is prime
    forger.seal("only", s=series("s", range(N - 8)), **quantiles)
    monkeypatch.setattr(Samples, "from_bytes", lambda data: loads.append(1) or load(data))
    assert evidence.verify(forger.write("ledger")).ok and len(loads) == 1


def pooling(times):
    small = {f"t{i}": series(f"t{i}", [0.0]) for i in range(times)}
    pooled = {f"m{i}": reduction("max", N - 1.0, "s", f"t{i}") for i in range(times)}
    return Forger().seal("only", s=series("s", range(N)), **small, **pooled)


def test_pooling_one_series_again_and_again_is_refused_unless_trusted(cli, monkeypatch):
    pooling(1000).write("ledger")
    monkeypatch.setenv("EVIDENCE_EFFORT", "0.1")
    ran = cli("verify", "--json")
    assert (ran.code, ran.json["findings"][0]["code"]) == (2, "too-costly")
    assert "EVIDENCE_EFFORT" in ran.json["findings"][0]["message"]
    assert cli("verify", "--effort", 1).code == 0
    for nonsense in ("lots", "0"):
        monkeypatch.setenv("EVIDENCE_EFFORT", nonsense)
        assert "such as 10" in cli("verify").err


def chain(length):
    """Each claim rests on all before it."""
    forger = Forger().seal("only", s=series("s", [1]), c0=reduction("max", 1.0, "s"))
    for i in range(1, length):
        forger.nodes[f"c{i}"] = claim(f"c{i}", 1.0, 1, f"c{i - 1}")
        forger.seals["only"]["nodes"].append(f"c{i}")
    return forger


@pytest.mark.parametrize(
    ("op", "params"),
    [("max", {}), ("geomean", {}), ("errors", {"part": "count"}), ("moved", {"by": [1, 2]})],
)
def test_an_op_that_pools_results_pays_for_all_behind_them(op, params):
    made = {"s": series("s", [1]), "r0": reduction("max", 1.0, "s")}
    made |= {f"r{i}": reduction("round", 1.0, f"r{i - 1}", digits=0) for i in range(1, 500)}
    chained = Forger().seal("only", **made)
    assert evidence.verify(chained.write("chain"), effort=0.01).ok
    pooled = {f"p{i}": reduction(op, float(i), "r499", **params) for i in range(500)}
    with pytest.raises(StorageError, match="far more work"):
        evidence.verify(chained.seal("later", "only", **pooled).write("ledger"), effort=0.01)


def nested():
    return Forger().seal("only", f=facts("x", {})), b"\x81" * (limits.NODE_BYTES - 1) + b"\0"


def vast_array():
    return Forger().seal("only", f=facts("x", {})), b"\x9b" + b"\x7f" * 8


def vast_blob():
    forger = Forger()
    stored = forger.blob(b"\0" * 8) | {"size": 8 * limits.SERIES_SAMPLES}
    return forger.seal("only", f=series("s", []) | {"samples": stored}), None


def under_many_claims(*more, **nodes):
    claims = {f"c{i}": claim(f"c{i}", 1.0, 1, "m") for i in range(3000)}
    made = {"s": series("s", [1], *more), "m": reduction("max", 1.0, "s")}
    return Forger().seal("only", **nodes, **made, **claims)


def many_warnings():
    method = facts("method", {"warnings": [*map(str, range(100_000))]})
    return under_many_claims("how", how=method), None


def long_reason():
    return under_many_claims().seal("later", "only", x=discard("s", "x" * 3_000_000)), None


def one_bad_blob_again_and_again():
    stored = (forger := Forger()).blob(bytes(8 << 20))
    forger.blobs[stored["hash"]] = b"\1" * (8 << 20)
    named = {f"f{i}": facts("file", {"i": i}, {"content": stored}) for i in range(30_000)}
    return forger.seal("only", **named), None


def fan_in():
    wide = reduction("max", 1.0, *["s"] * (limits.INPUTS + 1))
    return Forger().seal("only", s=series("s", [1]), f=wide), None


@pytest.mark.parametrize(
    ("make", "code"),
    [
        (nested, "bad-encoding"),
        (vast_array, "bad-encoding"),
        (vast_blob, "blob-hash"),
        (fan_in, "bad-node"),
        (many_warnings, "far more work"),
        (long_reason, "far more work"),
        (one_bad_blob_again_and_again, "far more work"),
        (lambda: (chain(6000), None), "far more work"),
    ],
)
def test_a_refusal_under_a_cap_on_memory_and_time(make, code):
    forger, data = make()
    if data:
        forger.encoders["f"] = lambda _: data

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (500 << 20, 500 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    command = ["env", "OPENBLAS_NUM_THREADS=1", sys.executable, "-m", "evidence_verify"]
    done = subprocess.run(
        [*command, forger.write("ledger")], preexec_fn=cap, capture_output=True, text=True
    )
    assert done.returncode in (1, 2) and code in done.stdout and not done.stderr


def test_large_series_do_not_stay_in_memory(ledger, monkeypatch):
    for i in range(60):
        ledger.record(f"s{i}", np.arange(140_000.0 if i % 2 else 130_000.0) + i, unit="s")
        ledger.seal()
    ledger.claim("all", ledger.reduce("median", *ledger.series("s0"), *ledger.series("s1")))
    ledger.close()
    monkeypatch.setattr(limits, "CACHED_SAMPLE_BYTES", 2 << 20)
    tracemalloc.start()
    try:
        assert evidence.verify().ok
        assert tracemalloc.get_traced_memory()[1] < 15 << 20  # of 62 MiB
    finally:
        tracemalloc.stop()


def test_work_on_a_history_of_merges_grows_linearly():
    def work(rounds):
        parents, head = {0: []}, 0
        for _ in range(rounds):
            parents |= {head + 1: [head], head + 2: [head], head + 3: [head + 1, head + 2]}
            head += 3
        history = MeteredHistory(parents, effort := Effort(start=10**12))
        assert history.latest(head, dict.fromkeys(parents, "x")) == {"x": (head,)}
        return effort.spent

    assert work(34_000) <= 10.1 * work(3400)


def test_a_vast_conflict_is_too_costly():
    parents = {i: [] for i in range(1, 20_000)} | {0: range(1, 20_000)}
    with pytest.raises(StorageError, match="far more work"):
        MeteredHistory(parents, Effort(0.01)).latest(0, dict.fromkeys(parents, "x"))


@pytest.mark.parametrize("linked", ["seals", "blobs", "blobs/*"])
def test_a_linked_folder_is_not_followed(linked):
    folder = next(honest().write("ledger").glob(linked))
    shutil.move(folder, "elsewhere")
    folder.symlink_to(Path("elsewhere").absolute())
    for where in ("ledger", Path("ledger").absolute().as_uri()):
        assert codes(evidence.verify(where)) == ["not-a-file"]
