"""A ledger on disk: `read` answers questions about one, and `write` adds to one."""
