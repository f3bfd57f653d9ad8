"""Ways back: `repairing` mends a ledger from a copy, and `extracting` makes a new one from it."""
