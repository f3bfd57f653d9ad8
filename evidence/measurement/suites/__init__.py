"""Many comparisons as one: a suite in two revisions, or two functions over several `cases`.

The `runner` takes a suite from its checkouts into the ledger, in `sweeps` over its `benchmarks`. A
`driver` knows one kind of suite. pytest's and ASV's are timed by our own loop, in a `crew` of
`workers`, and the `harnesses` time themselves. `fixture` is for an ordinary run of pytest.
"""
