"""The paper's one experiment: find the middle item of a sorted list, by scanning or by halving."""

from bisect import bisect_left

import evidence


def scan(items, wanted):
    return items.index(wanted)


def halve(items, wanted):
    return bisect_left(items, wanted)


cases = {f"n={n}": (list(range(n)), n // 2) for n in (64, 256, 1024, 4096)}

with evidence.Ledger() as ledger:
    code = ledger.attach(__file__, name="measure.py")
    print(ledger.compare_cases("search", scan, halve, cases, attachments=[code], max_time=2))
