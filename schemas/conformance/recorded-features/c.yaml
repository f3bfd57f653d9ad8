port: 1
models:
  a:
    p50_ms: 20.45  # evidence: measured, 15 samples, in ms
  b:
    p50_ms: 20.49  # evidence: measured, 15 samples, in ms
slots: 2  # evidence: measured, 50 samples
table:
  a:
    b:
      added_us: 136.3  # evidence: measured, 5 samples, in us
  b:
    a:
      added_us: 61.60  # evidence: measured, 5 samples, in us
# evidence root: blake3:50d6cc53c30b76f17b5806bc54348ca0fe34498cb56a70df5357ef614bdfade3
