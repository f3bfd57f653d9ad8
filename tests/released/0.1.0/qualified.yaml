port: 80
slots: 2  # evidence: measured, 10 samples
models:
  pose:
    p50_us: 2065  # evidence: measured, 10 samples, in us
qualification: open
# evidence root: blake3:44b324e79a41c260ea982eed6ecf206e616049b8e5fd11a8120b89e1e64306b7
