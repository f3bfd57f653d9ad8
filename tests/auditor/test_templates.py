"""The edges of the fast path's templates, and of the columns in which an audit keeps nodes."""

import cbor2
import pytest

from evidence.ledger.read import access
from evidence_verify.fast.audit import Proved
from evidence_verify.format.store import Folder
from tests import paths
from tests.forger import Forger, claim, constant, discard, pack, reduction, series


def named(name):
    return Forger().seal(
        "only",
        s=series(name, [1, 2]),
        m=reduction("max", 2.0, "s"),
        c=claim(name, 2.0, 2, "m"),
        k=constant(name, 2.0),
        of_k=claim("k", 2.0, 0, "k", unit="", source="declared"),
    )


def left_to_the_plain_rules(folder):
    archive, _ = access.audit(Folder(folder), cached=False)
    assert isinstance(archive, Proved)
    return sum(seal.left for seal in archive.seals.values())


@pytest.mark.parametrize("length", [1, 23, 24, 255, 256, 4095, 4096])
def test_a_name_on_either_side_of_a_longer_header(length):
    folder = named("x" * length).write("ledger")
    assert "x" * length in paths.assert_all_agree(folder)["claims"]
    assert (left_to_the_plain_rules(folder) == 0) is (length < 4096)


@pytest.mark.parametrize("label", ["s", "c", "k"])
@pytest.mark.parametrize("written", [b"dabc", b"babc", b"`", b"\x78\x03abc", b"Cabc"])
def test_a_name_that_is_not_as_its_header_says(label, written):
    forger = named("abc")
    forger.encoders[label] = lambda data: data.replace(b"cabc", written)
    assert not paths.assert_all_agree(forger.write("ledger"))["ok"]


def test_a_name_that_is_too_short_cannot_borrow_from_the_next():
    # End to end, the two names would read as "abca" and "".
    forger = Forger().seal("only", first=series("abc", [1]), second=series("`", [1]))
    forger.encoders["first"] = lambda data: data.replace(b"cabc", b"dabc")
    assert not paths.assert_all_agree(forger.write("ledger"))["ok"]


@pytest.mark.parametrize("count", [1, 2, 3, 31, 32, 1024, 1025, 8191, 8192])
def test_samples_on_either_side_of_a_longer_header(count):
    forger = Forger().seal(
        "only",
        s=series("s", range(count)),
        m=reduction("mean", (count - 1) / 2, "s"),
        c=claim("c", (count - 1) / 2, count, "m"),
    )
    assert left_to_the_plain_rules(forger.write("ledger")) == 0


@pytest.mark.parametrize("written", [pack(1), pack(1, 2, 3), pack(1, 2) + b"\0"], ids=len)
def test_samples_that_are_not_as_long_as_their_header_says(written):
    forger = Forger().seal("only", s=series("s", [1, 2]))
    forger.encoders["s"] = lambda data: data.replace(pack(1, 2), written)
    assert not paths.assert_all_agree(forger.write("ledger"))["ok"]


@pytest.mark.parametrize("size", [255, 256, 65535, 65536])
def test_a_node_on_either_side_of_a_longer_frame_is_read_again(size):
    forger = named("x").seal("second", "only", d=discard("s", "r" * (size - 100)))
    forger.write("trial")
    forger.nodes["d"]["reason"] += "r" * (size - len(forger.encoded("d")))
    folder = forger.write("ledger")
    assert len(forger.encoded("d")) == size
    assert left_to_the_plain_rules(folder) == 1
    assert paths.assert_all_agree(folder)["claims"]["x"]["standing"] == "withdrawn"


@pytest.mark.parametrize(
    ("samples", "mean"),
    [
        ([-(2.0**40), 1, 1, 2], 1 - 2.0**38),
        ([-1, -1, -2, 2.0**40], 2.0**38 - 1),
        ([-(2.0**70), 2.0**70, 1, 3], 1.0),
        ([2.0**-1074, 3 * 2.0**-1074], 2.0**-1073),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_row_is_scaled_by_its_largest_magnitude(samples, mean):
    forger = Forger().seal("only", s=series("s", samples), m=reduction("mean", mean, "s"))
    assert left_to_the_plain_rules(forger.write("ledger")) == 0


def test_more_series_of_one_length_than_are_sorted_at_once():
    nodes = {}
    for i in range(40):
        # Every seventh spans too many powers of two to be computed with the others.
        nodes[f"s{i}"] = series("s", [1e-30 if i % 7 == 0 else 0.5] + [i + 1] * 1023)
        nodes[f"m{i}"] = reduction("median", i + 1.0, f"s{i}")
    assert left_to_the_plain_rules(Forger().seal("only", **nodes).write("ledger")) == 0


@pytest.mark.parametrize("op", ["geomean", "ratio", "later"])
def test_an_op_that_needs_more_than_the_samples_is_left_to_the_plain_rules(op):
    forger = Forger().seal("only", s=series("s", [2, 2]), r=reduction(op, 2.0, "s"))
    assert paths.assert_all_agree(folder := forger.write("ledger"))["ok"] is (op == "geomean")
    assert op != "geomean" or left_to_the_plain_rules(folder) == 1


def test_a_name_that_recurs_within_a_seal_keeps_every_attempt():
    nodes = {}
    for value, name in enumerate("aba", 1):
        nodes[f"k{value}"] = constant("k", float(value))
        nodes[f"c{value}"] = claim(name, float(value), 0, f"k{value}", unit="", source="declared")
    reader = access.sound(Forger().seal("only", **nodes).write("ledger"))
    assert [[one.value for one in reader.attempts(name)] for name in "abc"] == [[1, 3], [2], []]


def test_a_seal_whose_nodes_were_changed_loses_the_claims_in_it():
    forger = named("x")
    folder = forger.write("ledger")
    file = forger.files["only"]
    file.write_bytes(file.read_bytes().replace(cbor2.dumps("k") + b"dunit", b"ajdunit"))
    report = paths.assert_all_agree(folder)
    assert [finding["code"] for finding in report["findings"]] == ["seal-hash", "claims-lost"]
