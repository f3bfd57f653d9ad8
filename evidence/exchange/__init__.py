"""A ledger among other people: bundles, exports, remotes, comments, repairs and reproductions."""
