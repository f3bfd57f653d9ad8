"""Numbers in documents.

`markdown` and `latex` find `markers`, `citations` says what each must show, and `rendering` writes
that. `check` works out the same text at the pinned root, and compares.
"""
