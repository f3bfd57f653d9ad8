"""A report, as a page or a receipt.

`content` gathers what it says of the runs: the `news`, the table's `rows`, and their `histories`.
The page's script builds all that again from the evidence in `enclosures`, to which `statement`
adds what evidence cannot give. `markup` sets it all. `built/` is made from the folder dashboard/.
"""
