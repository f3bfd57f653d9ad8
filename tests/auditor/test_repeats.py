"""The notes on copied samples and on older attempts, from each side of each condition."""

import pytest

import evidence

EIGHT = [1, 2, 3, 4, 5, 5, 5, 5]
LONG = list(range(3000))


def notes(name):
    found = {evidence.verify(plain=plain).claims[name].note_codes for plain in (False, True)}
    with evidence.Ledger() as ledger:
        (codes,) = found | {ledger.lookup(name).note_codes}
    return codes


@pytest.mark.parametrize(
    ("first", "second", "is_noted"),
    [
        (EIGHT, EIGHT[::-1], True),
        (LONG, LONG[::-1], True),
        (EIGHT[:7], EIGHT[:7], False),
        ([1, *EIGHT[:4], 4, 4, 4], [1, *EIGHT[:4], 4, 4, 4], False),
        (EIGHT, [*EIGHT, 5], False),
        (LONG, [0, 1.5, *LONG[2:]], False),
    ],
)
@pytest.mark.parametrize("discard_last", [False, True])
def test_the_samples_of_a_discarded_series(ledger, first, second, is_noted, discard_last):
    steps = [
        lambda: ledger.discard("hot", reason="hot"),
        lambda: ledger.record("cool", second, unit="ms"),
    ]
    ledger.record("hot", first, unit="ms")
    for step in steps[:: -1 if discard_last else 1]:
        ledger.seal()
        step()
    ledger.seal()
    assert notes("cool/median") == ("copied-samples",) * is_noted


def test_the_samples_of_a_refused_series_and_of_one_that_stands(ledger):
    ledger.record("a", EIGHT, unit="ms"), ledger.record("b", EIGHT, unit="ms"), ledger.seal()
    assert notes("b/median") == ()
    ledger.record("c", EIGHT, unit="ms", checks=[evidence.Limit("max", at_most=1)])
    ledger.seal()
    assert "those of the refused series 'c'" in evidence.verify().claims["b/median"].notes[0]
    assert notes("c/median") == ()


def test_a_claim_on_an_older_attempt(ledger):
    runs = [ledger.record("run", [x], unit="ms") for x in (1, 2)]
    ledger.claim("best", runs[0].claims["median"])
    ledger.claim("last", runs[1].claims["median"])
    ledger.claim("pooled", ledger.reduce("median", [run.series for run in runs]))
    ledger.seal()
    assert [notes(name) for name in ("best", "last", "pooled")] == [("older-attempt",), (), ()]
    ledger.record("run", [3], unit="ms"), ledger.seal()
    assert notes("last") == notes("pooled") == ("older-attempt",) and notes("run/median") == ()
