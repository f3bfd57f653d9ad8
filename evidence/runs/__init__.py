"""Runs as typed values. Each says its own answer, outcome, exit code and table."""
