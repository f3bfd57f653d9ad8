"""`evidence qualify`: does this machine carry this load, and does that component help?

A `plan` becomes `tasks`. Each is one of the `trials`, which a `rig` of `servers` and `client`
processes measures. A `campaign` runs them all, and their `state` is in the ledger alone. The
`conclusion` judges the `contracts` and gives the `verdicts`, and a `summary` shows the figures.
"""
