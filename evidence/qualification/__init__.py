"""`evidence qualify`: does this machine carry this load, and does that component help?

A `plan` becomes `tasks`. Each is one of the `trials`, which a `rig` of `servers` and `client`
processes measures. The `record` of them is the only state. `concluding` judges the `contracts` and
gives the `verdicts`, and `qualification` runs it all and publishes it, led by a `summary`.
"""
