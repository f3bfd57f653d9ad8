"""Why two sides of a diff have no name in common."""

import re
from collections.abc import Collection

# Each part of a name that may differ, with its code and what to do about it.
_CAUSES = (
    (
        "different-procs",
        re.compile(r"-\d++(?=/|$| \[)"),
        "only in the suffix -N, which in Go is GOMAXPROCS. Run both with the same `go test -cpu N`",
    ),
    (
        "different-parameters",
        re.compile(r" \[[^\[\]]*+\]|\([^()]*+\)"),
        "only in their parameters. Run both with the same ones",
    ),
    (
        "different-figures",
        re.compile(r"/[^/]*+$"),
        "only in which figure they give. Have the tool write both in the same format",
    ),
    (
        "different-prefixes",
        re.compile(r"^.*/(?=[^/]*+/[^/]*+$)"),
        "only in how they start, such as a package, a path or a prefix. Give both the same",
    ),
)


def why(old: Collection[str], new: Collection[str]) -> tuple[str, str]:
    """A code, and its words."""
    lead = "The two sides have no name in common, so nothing was compared."
    for code, part, cause in _CAUSES:
        earlier = {part.sub("", name): name for name in sorted(old, reverse=True)}
        for name in sorted(new):
            if other := earlier.get(part.sub("", name)):
                return code, f"{lead} {other!r} and {name!r} differ {cause}."
    return "different-names", f"{lead} The old has {min(old)!r}, and the new {min(new)!r}."
