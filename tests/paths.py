"""One archive through every path of the audit, which must all say the same."""

from pathlib import Path

import evidence
from evidence.ledger.read import access
from tests.forger import Forger


def report(folder, **options):
    try:
        return access.audited(folder, **options).audit().to_json()
    except evidence.EvidenceError as error:
        return type(error), error.code


def assert_all_agree(folder):
    plain = report(folder, cached=False, plain=True)
    for path in ("fast", "cold cache", "warm cache"):
        # As text, since False equals 0.0.
        assert repr(report(folder, cached=path != "fast")) == repr(plain), (path, folder)
    return plain


def varied(folder="varied"):
    """A small forger with every template, and nodes beside them that fit none."""
    Path("code.py").write_text("pass\n")
    with evidence.Ledger(folder) as ledger:
        limit = evidence.Limit("max", at_most=9)
        first = ledger.record("a", [1.5, 0.1, 7, 2], unit="ms", checks=[limit], path="kernel")
        ledger.claim("a/p90", ledger.reduce("quantile", first.series, q=0.9))
        ledger.seal()
        code = ledger.attach("code.py")
        for name in ("größe/" + "x" * 20, "b"):
            second = ledger.observe(name, [3, -1e-3], unit="MB/s", attachments=[code])
            for op in ("median", "count", "stdev"):
                ledger.claim(f"{name}/{op}", ledger.reduce(op, second))
        ledger.claim("a/sum", ledger.reduce("sum", first.series))
        ledger.claim("limit", ledger.declare("limit", 0.1, unit="s"))
        ledger.discard(second, reason="hot")
    return Forger.load(Path(folder))


def with_a_byte_changed(forger, folder, node, position, byte, how):
    """Every id that depends on the node is made right again."""
    label = list(forger.nodes)[node % len(forger.nodes)]

    def spoil(data):
        at = position % len(data)
        new = (bytes([byte]), bytes([data[at] ^ 1 << byte % 8]), bytes([byte, data[at]]), b"")
        return data[:at] + new[how % 4] + data[at + 1 :]

    forger.encoders = {label: spoil}
    return forger.write(folder)
