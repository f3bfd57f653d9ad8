"""Many comparisons as one: a pytest suite in two revisions, or two functions over several cases.

`workers` are pytest processes, in which `benchmarks` are timed in turns. `running` takes the
rounds, `recording` puts them in the ledger, and `results` reads them from there, for the terminal
and for a pull request's comment alike. `recorded` is for an ordinary run of pytest.
"""
