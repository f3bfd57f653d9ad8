- id: evidence-check
  name: evidence check
  description: Every bound number follows from raw samples, and the ledger's history only grew.
  entry: evidence check
  args: [--base, HEAD]
  language: python
  pass_filenames: false
  always_run: true
