"""Writing: a `recorder` builds nodes in a `batch`, and its `writer` journals and seals them."""
