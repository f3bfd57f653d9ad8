"""A suite's worker for ASV's benchmarks. asv_runner finds them, sets them up and tears them down.

As in ASV, each runs in a process of its own, since it may leave anything behind.
"""
