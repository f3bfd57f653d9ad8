"""Recording: `api.Ledger` builds nodes in a `batch`; the `writer` journals and seals them."""
