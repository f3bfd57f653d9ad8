"""`evidence init`, which writes the `files` that a project starts with.

For CI it finds the project's benchmarks (`suites`) and how to install them (`environments`), makes
a `trial` of both in a clean checkout, and fills in the `workflows`.
"""
