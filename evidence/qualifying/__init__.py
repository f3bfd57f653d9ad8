"""`evidence qualify`: does this machine carry this load, and does that component help?

A `plan` becomes `tasks`, which a `rig` measures through a `client` process. The `record` of them is
the only state. `concluding` checks the contracts, and `qualification` runs it all and publishes.
"""
