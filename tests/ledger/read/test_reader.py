"""What the Reader hands out of a forged archive, and what it refuses to."""

import pytest

import evidence
from evidence.ledger.read import access
from tests.forger import Forger, claim, reduction, series


def two_claims(second_value):
    nodes = {}
    for name, value in (("first", 2.0), ("second", second_value)):
        nodes[f"{name} series"] = series(name, [1, 2])
        nodes[f"{name} max"] = reduction("max", value, f"{name} series")
        nodes[name] = claim(f"{name}/max", value, 2, f"{name} max")
    return Forger().seal("only", **nodes)


def test_a_node_that_lies_stops_only_the_questions_that_involve_it():
    with evidence.Ledger(two_claims(3.0).write("ledger")) as ledger:
        assert ledger.lookup("first/max").value == 2.0
        with pytest.raises(evidence.VerificationError):
            ledger.lookup("second/max")


@pytest.mark.parametrize("digits", [8, 9, 16, 17, 64])
def test_a_node_is_found_by_the_start_of_its_id(digits):
    forger = two_claims(2.0)
    reader = access.sound(forger.write("ledger"))
    for label in forger.nodes:
        whole = forger.id(label).removeprefix("blake3:")
        assert reader.find(whole[:digits]).id.hex() == whole
        with pytest.raises(evidence.InputError):
            reader.find(whole[: digits - 1] + ("1" if whole[digits - 1] == "0" else "0"))
