port: 80
slots: 2  # evidence: measured, 10 samples, loosened limit
models:
  pose:
    p50_us: 2071  # evidence: measured, 10 samples, in us, loosened limit
qualification: open
# evidence root: blake3:b32bb541e68d40628f1f795fcf50580eae625043f2f7aa811d6e3c1544f8b951
