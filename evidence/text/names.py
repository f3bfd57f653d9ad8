"""Names: making them distinct, and suggesting one for a name that was mistyped."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Iterable


def distinct(names: Iterable[str]) -> list[str]:
    """The same names, with a count on each repeat: `make`, `make #2`."""
    taken: dict[str, None] = {}
    counts = Counter[str]()
    for name in names:
        unique = name
        while unique in taken:
            counts[name] += 1
            unique = f"{name} #{counts[name] + 1}"
        taken[unique] = None
    return list(taken)


def with_prefixes(names: Iterable[str]) -> list[str]:
    """`io/read/median` gives `io` and `io/read` too."""
    split = (name.split("/") for name in names)
    return sorted({"/".join(parts[: n + 1]) for parts in split for n in range(len(parts))})


def did_you_mean(given: str, known: Iterable[str], count: int = 3) -> str:
    """The end of an error's message; empty if nothing is close."""
    names = list(known)
    close = [name for name in names if name.startswith(f"{given}/")][: 2 * count]
    close = close or difflib.get_close_matches(given, names, count)
    return f"; did you mean {' or '.join(map(repr, close))}?" if close else ""


def stems(names: Iterable[str]) -> list[str]:
    """Fewer words for many claims: `sort/median` and `sort/user/max` are told as `sort`."""
    groups = defaultdict[str, list[str]](list)
    for name in names:
        groups[name.rpartition("/")[0] or name].append(name)
    whole = {stem for stem, own in groups.items() if len(own) > 1}
    told = (
        stem if stem in whole else own[0]
        for stem, own in groups.items()
        if whole.isdisjoint(with_prefixes([stem])[:-1])
    )
    return list(told)


def no_such_name(given: str, names: Iterable[str]) -> str:
    """The end of an error's message, where a prefix would have done too."""
    known = (name for name in with_prefixes(names) if name != given)
    return did_you_mean(given, known) or "; `evidence show` lists the names"
