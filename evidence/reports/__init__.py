"""A report, as a page or a receipt.

`content` gathers what it says of the runs: the `news`, the table's `rows`, and their `histories`.
`statement` is the same for the page's script, and `enclosures` is the evidence that the script
checks it against. `markup` sets it all. `built/` is made from the folder dashboard/.
"""
