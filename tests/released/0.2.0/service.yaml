# Ours.
pose: {port: 80, p50_us: 801.0, p99_us: 843.7, deadline_ms: 120.0, samples: 5}  # evidence: measured, 5 samples, in us; measured, 5 samples, in us, too few for this percentile; declared, in ms
read:
  retries: 3
  p50_ms: 2.1  # evidence: carried, 3 samples, in ms, never checked, one of 3 attempts
  raw_ms: 250.0  # evidence: imported, 3 samples, in ms
  source: carried
# evidence root: blake3:aa40cc6db4eaf2127f56a11da443791d014c42e31001cfc6d59efb6c9e6a5d43
