"""The reasons to doubt that a side ran its own revision, one kind in each module.

Each is a sentence that names the file and the remedy. It is recorded, so it has no path outside
the repository.
"""
