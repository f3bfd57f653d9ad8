"""Each row of schemas/vectors.jsonl goes through an archive and the public audit."""

import json
import math
import struct

import pytest

import evidence_verify
from tests.conformance import vectors
from tests.conftest import REPOSITORY, codes

TABLE = vectors.stored()
VALUED = [name for name, row in TABLE.items() if "value" in row["expected"]]
WORDS = {
    "verdict": {"faster", "slower", "equivalent", "inconclusive"},
    "gate": {"passed", "failed", "undecided"},
    "agreement": {"agrees", "disagrees", "unresolved"},
    "separation": {"apart", "together"},
    "shift": {"better", "same", "worse"},
    "benefit": {"helps", "harms", "mixed", "no gain"},
    "size_verdict": {"higher", "lower", "the same", "no clear change"},
}
WORDS |= dict.fromkeys(("size_gate", "size_suite_gate"), WORDS["gate"])
WORDS |= dict.fromkeys(("bounded_gate", "bounded_suite_gate"), WORDS["gate"])
for rule, suite in (("comparison", "suite"), ("totals", "totals_suite")):
    WORDS |= {f"{rule}_{op}": WORDS[op] for op in ("verdict", "gate", "agreement")}
    WORDS |= {f"{suite}_{op}": WORDS[op] for op in ("verdict", "gate")}


def near_misses(op, value):
    if isinstance(value, bool):
        return [not value, float(value)]
    if isinstance(value, str):
        return sorted(WORDS[op] - {value})
    neighbours = (math.nextafter(value, towards) + 0.0 for towards in (-math.inf, math.inf))
    return [*filter(math.isfinite, neighbours)]


def test_the_table_is_stored_as_it_is_described():
    # Compared as text, because in Python 1.0 equals True.
    stored, described = ({*map(vectors.line, rows.values())} for rows in (TABLE, vectors.VECTORS))
    assert stored == described, "run `python -m tests.conformance`"


@pytest.mark.parametrize("name", VALUED)
def test_a_vector_gives_its_value_and_no_other(name):
    wanted, forger = TABLE[name]["expected"], vectors.forge(TABLE[name])
    audit = evidence_verify.verify(forger.write("right"))
    assert audit.findings == ()
    claim = audit.claims["result"]
    assert (claim.value, claim.unit, claim.samples) == (
        wanted["value"],
        wanted["unit"],
        wanted["samples"],
    )
    assert type(claim.value) is type(wanted["value"])
    if isinstance(claim.value, float):
        assert struct.pack(">d", claim.value).hex() == wanted["bits"]

    misses = near_misses(TABLE[name]["op"], wanted["value"])
    lies = {f"lie {i}": forger.nodes["result"] | {"value": x} for i, x in enumerate(misses)}
    audit = evidence_verify.verify(forger.seal("lies", "only", **lies).write("right"))
    found = [(finding.code, finding.node) for finding in audit.findings]
    assert found == [("reduction-value", forger.id(label)) for label in lies] != []


@pytest.mark.parametrize("name", [name for name in TABLE if name not in VALUED])
def test_a_vector_gives_its_finding(name):
    forger = vectors.forge(TABLE[name])
    audit = evidence_verify.verify(forger.write("ledger"))
    assert (audit.exit_code, codes(audit)) == (1, [TABLE[name]["expected"]["finding"]])
    assert [finding.node for finding in audit.findings] == [forger.id("result")]


@pytest.mark.parametrize("name", vectors.PLAIN)
def test_float_arithmetic_fails_the_vectors_that_are_there_to_catch_it(name):
    assert TABLE[name]["expected"]["value"] not in vectors.PLAIN[name]


@pytest.mark.parametrize("op", WORDS)
def test_every_word_of_an_op_has_a_vector(op):
    assert {
        TABLE[name]["expected"]["value"] for name in VALUED if TABLE[name]["op"] == op
    } == WORDS[op]


def test_every_op_of_the_page_on_reductions_has_a_vector():
    today = (REPOSITORY / "docs/reductions.md").read_text().partition("\n## Units")[0]
    retired = (REPOSITORY / "docs/format.md").read_text().partition("\n## Appendix")[2]
    ops = json.loads((REPOSITORY / "schemas/params.schema.json").read_text())["$defs"]
    assert {TABLE[name]["op"] for name in VALUED} == {
        op for op in ops if f"`{op}`" in today + retired
    }
