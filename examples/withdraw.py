"""A discarded series stays in the record, and all that rested on it is withdrawn."""

import evidence

with evidence.Ledger("ledger") as ledger:
    # Made-up numbers, so they are recorded as declared.
    steady = evidence.Limit("spread", at_most=0.2)
    for samples in ([10.1, 10.3, 19.8], [10.2, 10.1, 10.4]):
        run = ledger.record("load", samples, unit="ms", source="declared", checks=[steady])
    ledger.discard(run.series, reason="the cache was still warm from the first run")

    for attempt in ledger.attempts("load/median"):
        print(f"{attempt.value} {attempt.unit}: {attempt.standing}, {attempt.reason}")
