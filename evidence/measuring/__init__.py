"""Measuring that checks its own instrument.

A `workload` gives samples; `rounds` decides how many and in what order, while a `watch` reads the
machine's `sensors`; `runs` puts it all in the ledger, where the core's ops judge it.
"""
