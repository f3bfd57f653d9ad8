"""Measuring that checks its own instrument.

A `workload` says how to start a side and run a turn. The `engine` has `rounds` of turns taken, as a
`schedule` says, until each question has its answer, while a `watch` reads the machine's sensors.
`sampler` and `comparer` put it all in the ledger, where the auditor's ops judge it.
"""
