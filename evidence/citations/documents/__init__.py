"""Numbers in documents.

`markdown` and `latex` find `markers` and `prose`. `citations` says what each marker must show, with
`cells` for numbers and `figures` for pictures, and `rendering` writes that. `check` works out the
same text at the pinned root, and compares.
"""
