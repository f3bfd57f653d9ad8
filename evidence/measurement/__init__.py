"""Measuring that checks its own instrument.

A `workload` gives samples. `rounds` takes them as a `schedule` says, until `stopping` has its
answer, while a `watch` reads the machine's `sensors`. `runs` and `comparing` put it all in the
ledger, where the core's ops judge it.
"""
