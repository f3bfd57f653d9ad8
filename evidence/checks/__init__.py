"""Holding a ledger, and the files that cite it, to what the ledger says."""
