"""The code that runs beside the function that is timed.

A suite's workers run a copy of this package under another name, in the project's own Python, where
evidence may not be installed. So it imports only itself, the standard library of Python 3.10, and
pytest or asv_runner. Measurements in our own process use the same `calls`.
"""
