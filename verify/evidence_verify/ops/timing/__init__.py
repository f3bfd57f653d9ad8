"""Ops on timings: the guards on the machine, paired comparisons, and an outside judge."""
