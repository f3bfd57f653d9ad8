"""Reading archives. `opening` audits one from any of the `sources`, and gives the one `reader`.

Nothing here writes to an archive.
"""
