# A service's settings. Until it is frozen, every number here is a guess.
port: 8080
compress:
  p50_us: 1000
  p95_us: 2000
  samples: 0
  source: guess
  deadline_ms: 50  # promised to clients
