"""When each note stands beside a claim. Every path must give the same notes."""

import json

import pytest

from tests import paths
from tests.conformance.cases import FOLDER, LIMIT
from tests.conformance.condemnation import controls
from tests.conformance.valid import policy
from tests.forger import Forger, claim, constant, facts, reduction, series


def claims_of(**nodes):
    report = paths.assert_all_agree(Forger().seal("only", **nodes).write("ledger"))
    assert report["ok"], report["findings"]
    return json.loads(json.dumps(report["claims"]))


def measured(label, method=None):
    """A series of one sample, and its median as `label`."""
    context = {f"{label} method": facts("method", method)} if method else {}
    return context | {
        f"{label} series": series(label, [1], *context),
        label: reduction("median", 1.0, f"{label} series"),
    }


@pytest.mark.parametrize(
    ("q", "samples", "thin"),
    [
        ([9, 10], 29, True),
        ([9, 10], 30, False),
        ([1, 10], 29, True),
        ([1, 10], 30, False),
        ([5, 7], 10, True),
        ([5, 7], 11, False),
        ([0, 1], 2, False),
        ([1, 1], 2, False),
    ],
)
def test_a_percentile_is_thin_until_three_samples_are_expected_beyond_it(q, samples, thin):
    found = claims_of(
        s=series("s", [1] * samples),
        q=reduction("quantile", 1.0, "s", q=q, method="linear"),
        c=claim("c", 1.0, samples, "q"),
    )["c"]
    assert found["note_codes"] == ["thin-percentile"] * thin
    assert all(str(samples + 1) in words for words in found["notes"])  # how many it takes


@pytest.mark.parametrize(
    ("first", "second", "wanted"),
    [
        ({"path": "a"}, {"path": "a"}, []),
        ({"path": "a"}, None, []),
        ({"path": "a"}, {"path": "b"}, ["mixed-paths"]),
        ({"data": "a"}, {"data": "a"}, []),
        ({"data": "a"}, {"data": "b"}, ["mixed-data"]),
        (None, {"path": "emulated on a CPU"}, ["emulated"]),
        (None, {"timer": "wall"}, ["not-observable"] * 2),
        ({"warnings": ["hot", "busy"]}, {"warnings": ["hot"]}, ["recorded"] * 2),
        ({"warnings": "not a list"}, None, []),
    ],
)
def test_the_methods_of_all_operands_give_notes(first, second, wanted):
    found = claims_of(
        **measured("a", first) | measured("b", second),
        d=reduction("difference", 0.0, "a", "b"),
        c=claim("c", 0.0, 1, "d"),
    )
    assert found["c"]["note_codes"] == wanted


@pytest.mark.parametrize("better", ["higher", "lower", "greater"])
def test_only_a_level_is_said_to_be_better_when_higher(better):
    names = ("x/median", "x/mad", "y/max", "y/stdev")
    found = claims_of(
        **measured("a", {"better": better}), **{name: claim(name, 1.0, 1, "a") for name in names}
    )
    noted = [name for name in names if found[name]["note_codes"] == ["higher-is-better"]]
    assert noted == (["x/median", "y/max"] if better == "higher" else [])


@pytest.mark.parametrize(
    ("method", "unit", "is_noted"),
    [
        ({"loops": 2, "by_process": [1]}, "s", True),
        ({"loops": 2, "by_process": [1]}, "B", False),
        ({"loops": 1, "by_process": [1]}, "s", False),
        ({"loops": 2}, "s", False),
    ],
)
def test_an_extreme_of_batch_means_says_so(method, unit, is_noted):
    nodes = {"m": facts("method", method), "s": series("s", [1], "m", unit=unit)}
    for op in ("median", "max", "mean", "min"):
        nodes[op] = reduction(op, 1.0, "s")
        nodes[f"{op} claim"] = claim(f"s/{op}", 1.0, 1, op, unit=unit)
    noted = [name for name, one in claims_of(**nodes).items() if "batch-means" in one["note_codes"]]
    assert noted == (["s/max", "s/min"] if is_noted else [])


def test_a_value_of_checked_and_unchecked_series_is_partly_checked():
    found = claims_of(
        **measured("a"),
        policy=policy(limit=LIMIT),
        s=series("s", [1], "policy"),
        check=reduction("limit", True, "s", **LIMIT),
        b=reduction("median", 1.0, "s"),
        d=reduction("difference", 0.0, "a", "b"),
        both=claim("both", 0.0, 1, "d"),
        checked=claim("checked", 1.0, 1, "b"),
        unchecked=claim("unchecked", 1.0, 1, "a"),
    )
    assert {name: one["note_codes"] for name, one in found.items()} == {
        "both": ["partly-checked"],
        "checked": [],
        "unchecked": [],
    }


@pytest.mark.parametrize("width", [2, 12])
def test_every_claim_on_a_total_has_the_notes_and_constants_of_all_its_parts(width):
    parts = {}
    for i in range(width):
        parts |= measured(f"m{i}", {"warnings": [f"warning {i}"]})
    found = claims_of(
        **parts,
        k=constant("k", 1.0, "ms"),
        total=reduction("sum", width + 1.0, *(f"m{i}" for i in range(width)), "k"),
        # The first part is met twice, and the walk must go on after it.
        rest=reduction("difference", -float(width), "m0", "total"),
        first=claim("first", width + 1.0, width, "total"),
        second=claim("second", -float(width), 1, "rest"),
    )
    for one in found.values():
        assert one["note_codes"] == ["recorded"] * width
        assert [given["name"] for given in one["constants"]] == ["k"]


def test_a_survey_gives_a_note_only_to_the_claim_that_it_supports():
    found = claims_of(
        **measured("a"),
        survey=facts("survey", {}),
        other=facts("note", {}),
        supported=claim("supported", 1.0, 1, "a", "survey"),
        unsupported=claim("unsupported", 1.0, 1, "a", "other"),
    )
    assert found["supported"]["note_codes"] == ["witness-transferable"]
    assert found["unsupported"]["note_codes"] == []


@pytest.mark.parametrize(("runs", "condemned"), [("a+ b- c-", False), ("a+ b- c- d-", True)])
def test_a_condemned_instrument_is_named_beside_what_it_measured_earlier(runs, condemned):
    found = claims_of(
        **controls(runs), m=reduction("median", 1.0, "b 0"), c=claim("c", 1.0, 8, "m")
    )
    assert ("instrument-condemned" in found["c"]["note_codes"]) is condemned


def test_a_witness_is_local_only_beside_a_timing():
    forger = Forger.load(FOLDER / "witness-consistent")
    verdict = next(label for label, node in forger.nodes.items() if node.get("op") == "witnessed")
    nodes = measured("a", {"timer": "wall"}) | measured("b")
    nodes |= {"timed": claim("timed", 1.0, 1, "a", verdict)}
    nodes |= {"untimed": claim("untimed", 1.0, 1, "b", verdict)}
    forger.seal("later", [*forger.seals][-1], **nodes)
    found = paths.assert_all_agree(forger.write("ledger"))["claims"]
    assert "witness-local" in found["timed"]["note_codes"]
    assert "witness-local" not in found["untimed"]["note_codes"]
