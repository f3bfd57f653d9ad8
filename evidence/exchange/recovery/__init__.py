"""Ways back: `repairs` mends a ledger from a copy, and `extracts` makes a new one from it."""
