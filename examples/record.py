"""Time real work with your own loop, and record the samples with the code that took them."""

import json
import time
import zlib

import evidence

payload = json.dumps([{"id": i, "pose": [i / 7, i / 11]} for i in range(2000)]).encode()
samples = []
for _ in range(200):
    start = time.perf_counter_ns()
    zlib.compress(payload)
    samples.append(time.perf_counter_ns() - start)

with evidence.Ledger("ledger") as ledger:
    series = ledger.observe("compress", samples, unit="ns", attachments=[ledger.attach(__file__)])
    p50 = ledger.reduce("median", series)
    ledger.claim("compress/p50", p50)
    ledger.claim("compress/p95", ledger.reduce("quantile", series, q=0.95))

    size = ledger.declare("compress/payload", len(payload), unit="B")
    rate = ledger.reduce("convert", ledger.reduce("ratio", size, p50), unit="MB/s")
    ledger.claim("compress/throughput", rate)

    # A promise is not a measurement, and a quantity that nobody obtained is not zero.
    ledger.claim("compress/deadline", ledger.declare("compress/deadline", 50, unit="ms"))
    ledger.claim("compress/energy", reason="this example reads no power meter")

print(f"Recorded {len(samples)} samples under {ledger.root}")
