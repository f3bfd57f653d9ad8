"""Frozen configs: `freezing` binds a file's values to claims, and `check` audits the bindings."""
