"""Shortcuts that change no answer. Nothing here makes a finding.

`loader` makes the entries of an audited archive only when they are asked for.
"""
