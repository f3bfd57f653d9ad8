"""Checks that a kernel's output is right. docs/witness-format.md specifies them.

A `transcript` commits to `tensors`, and a challenge follows from that. A kernel's module turns both
into residuals. Those come from BLAS and libm, so they are observations: the verdict is a reduction
of the recorded ones, and `replay` holds them against the operands where those were kept.
"""
