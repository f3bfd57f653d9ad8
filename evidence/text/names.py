"""Names: making them distinct, matching patterns, and suggesting one for a mistyped name."""

import difflib
import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from functools import cached_property

from evidence_verify.format.errors import InputError, advised

_SHORTEST_PART = 3  # characters; fewer are a part of too many names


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


def under(name: str, prefix: str | None) -> bool:
    return not prefix or f"{name}/".startswith(f"{prefix.rstrip('/')}/")


def with_prefixes(names: Iterable[str]) -> list[str]:
    """`io/read/median` gives `io` and `io/read` too."""
    split = (name.split("/") for name in names)
    return sorted({"/".join(parts[: n + 1]) for parts in split for n in range(len(parts))})


def matching(pattern: str, names: Collection[str]) -> list[str]:
    """Only `*` is special. In natural order, so that 256 stands before 1024."""
    if pattern in names:
        return [pattern]
    stars = re.sub(r"[\[?]", r"[\g<0>]", pattern)

    def natural(name: str) -> list[tuple[int, str]]:
        parts = re.split(r"([0-9]+)", name)  # every second one is a number
        return [(len(part) if i % 2 else 0, part) for i, part in enumerate(parts)]

    return sorted((name for name in names if fnmatchcase(name, stars)), key=natural)


class NameIndex:
    """For many patterns. Each is tried only on the names that start, or that end, as it does."""

    def __init__(self, names: Collection[str]) -> None:
        self._names = names

    def matching(self, pattern: str) -> list[str]:
        if pattern in self._names:
            return [pattern]
        forwards, backwards = self._sorted
        starting = _starting_with(pattern.partition("*")[0], forwards)
        ending = _starting_with(pattern.rpartition("*")[2][::-1], backwards)
        if len(starting) <= len(ending):
            return matching(pattern, [forwards[i] for i in starting])
        return matching(pattern, [backwards[i][::-1] for i in ending])

    @cached_property
    def _sorted(self) -> tuple[list[str], list[str]]:
        return sorted(self._names), sorted(name[::-1] for name in self._names)


def _starting_with(start: str, ordered: list[str]) -> range:
    end = bisect_right(ordered, start, key=lambda name: name[: len(start)])
    return range(bisect_left(ordered, start), end)


def did_you_mean(given: str, known: Iterable[str], count: int = 3) -> str:
    """The end of an error's message; empty if nothing is close."""
    names = list(known)
    close = [name for name in names if name.startswith(f"{given}/")][: 2 * count]
    part = given.strip("*")
    close = close or _containing(part, names)[:count]
    close = close or difflib.get_close_matches(given, names, count)
    close = close or _ending_like(part, names)[:count]
    return f"; did you mean {' or '.join(map(repr, close))}?" if close else ""


def _containing(part: str, names: list[str]) -> list[str]:
    """The likeliest first. A benchmark stands for the claims under it."""
    found = set(matching(f"*{part}*", names) if len(part) >= _SHORTEST_PART else ())
    tops = [name for name in found if found.isdisjoint(with_prefixes([name])[:-1])]
    tops = [name for name in tops if name.endswith(part)] or tops
    return sorted(tops, key=lambda name: (not name.endswith("/median"), len(name), name))


def _ending_like(short: str, names: list[str]) -> list[str]:
    """`test_srot/median` is close to the end of `tests/test_all.py::test_sort/median`."""
    by_ending, separators = defaultdict[str, list[str]](list), re.compile("/|::")
    length = len(separators.split(short))
    for name in names:
        by_ending["/".join(separators.split(name)[-length:])].append(name)
    return [
        name for end in difflib.get_close_matches(short, by_ending, 1) for name in by_ending[end]
    ]


def no_such_name(given: str, names: Iterable[str]) -> str:
    """The end of an error's message, where a prefix would have done too."""
    known = (name for name in with_prefixes(names) if name != given)
    return did_you_mean(given, known) or "; `evidence show` lists the names"


def unknown_claim(name: str, names: Iterable[str]) -> InputError:
    names = list(names)
    hint = did_you_mean(name, names)
    error = InputError(f"the ledger has no claim {name!r}{hint}")
    return advised(error, None if hint else no_such_name(name, names).removeprefix("; "))
