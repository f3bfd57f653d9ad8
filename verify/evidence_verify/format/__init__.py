"""From bytes to nodes. This and `audit` are the core.

`store` opens files, `files` checks each against the hash that names it, `encoding` accepts only
deterministic CBOR, and `nodes` gives each decoded map its shape.
"""
