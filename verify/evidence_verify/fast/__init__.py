"""Shortcuts that change no answer. Nothing here makes a finding.

The fast path says only "this is sound" or "I cannot tell", and then the plain path in `audit` runs.
`audit` here drives it: `proofs` matches each seal against the `templates`, `claims` reports from
columns, and `loader` makes entries only when they are asked for.
"""
