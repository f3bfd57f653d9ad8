"""One project from each release, made by record.py. 0.1.0 was made at commit b892ec7.

Each has a ledger, configs with their sidecars, rendered documents and a plan. Its `printed/` folder
holds what the reading commands printed then. These files are never changed or made again.

0.2.0-runs was made by record_runs.py at commit 41bace5, and has every kind of run and outcome.
"""
