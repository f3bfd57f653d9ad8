"""Running each git revision's own code.

`choice` says which commits are meant. `builds` checks them out, and gives each its extensions and
dependencies. `proof` sets what differs between them beside what each side really loaded,
and `doubts` has what it looks for.
"""
