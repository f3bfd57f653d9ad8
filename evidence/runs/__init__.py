"""Runs as typed values. Each says its own answer, outcome, exit code and table.

A `record` in the ledger says which claims make a run. `inference` works that out where there is no
record, and is the only code that takes a claim's name apart. `assembly` makes the typed values.
"""
