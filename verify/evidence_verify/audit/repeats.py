"""Series that repeat others: later attempts under one name, and samples that were recorded again.

Either can hide a choice, so the claims that rest on them get a note. Neither changes a standing.
"""

from collections.abc import Callable, Iterable, Mapping, Set
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from evidence_verify.audit.catalog import Catalog, Kind, Place, unpack
from evidence_verify.format.encoding import digest
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.exact import Array
from evidence_verify.report.results import Standing

FEWEST_SAMPLES, FEWEST_DISTINCT = 8, 5  # below these, equal samples may well be chance
_SET_ASIDE = {"withdrawn": "discarded", "refused": "refused"}
_RANKS = np.arange(33)
_WEIGHTS = np.cumprod(np.full(len(_RANKS), 0x9E3779B97F4A7C15, np.uint64))

StandingOf = Callable[[Entry], tuple[Standing, str | None]]


def fingerprints(ordered: Array) -> list[int]:
    """One for each row of sorted samples. Equal rows have the same, and others rarely do.

    It is 0 for a row that is too short or too even to count as a copy.
    """
    length = ordered.shape[1]
    picked = ordered[:, _RANKS * (length - 1) // _RANKS[-1]].view(np.uint64)
    mixed = picked.byteswap() @ _WEIGHTS + np.uint64(length) | np.uint64(1)
    found: list[int] = (mixed * (picked[:, 0] != picked[:, -1])).tolist()
    return found if length >= FEWEST_SAMPLES else [0] * len(found)


def fingerprint(series: Entry) -> int:
    usable = series.load and not series.broken and series.samples >= FEWEST_SAMPLES
    return fingerprints(series.load().ordered[None])[0] if usable and series.load else 0


def column(numbers: Iterable[int]) -> bytes:
    return np.array(list(numbers), np.uint64).tobytes()


class Repeats:
    """`columns` has the fingerprints of each seal's series, in their order."""

    def __init__(
        self,
        catalog: Catalog,
        head: bytes,
        columns: Mapping[bytes, bytes],
        entry_at: Callable[[Place], Entry],
    ) -> None:
        self._catalog, self._head, self._entry_at = catalog, head, entry_at
        self._columns = {root: found for root, found in columns.items() if found}
        self._set_aside: dict[int, dict[bytes, tuple[str, Entry]]] = {}

    def newest(self, kind: Kind, name: str) -> Set[bytes]:
        """The ids of the claims or attempts of this name that nothing supersedes."""
        return set(map(self._catalog.id_at, self._catalog.rivals(kind, self._head, name)))

    def original(self, series: Entry, standing: StandingOf) -> tuple[str, Entry] | None:
        """A discarded or refused series that has this one's samples, and which of the two it is."""
        if not (key := self._key(series)) or standing(series)[0] in _SET_ASIDE:
            return None
        if key not in self._set_aside:
            found = self._set_aside[key] = {}
            for other in self._alike(key):
                if (how := _SET_ASIDE.get(standing(other)[0])) and (samples := telling(other)):
                    found.setdefault(samples, (how, other))
        return self._set_aside[key].get(telling(series)) if self._set_aside[key] else None

    def in_doubt(self, root: bytes) -> set[int]:
        """The positions of the series in a seal that may give a note."""
        catalog, only = self._catalog, (root,)
        latest, seal = catalog.latest("attempts", self._head), catalog.seals[root]
        attempts, last = unpack(seal.attempts.positions), catalog.names("attempts", root).last
        clear = {attempts[row] for name, row in last.items() if latest[name] == only}
        clear.difference_update(self._shared.get(root, ()))
        return set(unpack(seal.series.positions)) - clear

    def _key(self, series: Entry) -> int:
        """Its fingerprint, or 0 if no other series has the same."""
        return self._keys.get(series.id, 0)

    def _alike(self, key: int) -> Iterable[Entry]:
        order, ordered = self._sorted
        first, end = (ordered.searchsorted(np.uint64(key), side) for side in ("left", "right"))
        return map(self._entry_at, self._places(order[first:end]))

    @cached_property
    def _sorted(self) -> tuple[NDArray[np.intp], NDArray[np.uint64]]:
        every = np.frombuffer(b"".join(self._columns.values()), np.uint64)
        order = np.argsort(every)
        return order, every[order]

    @cached_property
    def _shared(self) -> dict[bytes, dict[int, int]]:
        """By root and position, each fingerprint that several series have."""
        order, ordered = self._sorted
        pairs = np.flatnonzero((ordered[1:] == ordered[:-1]) & (ordered[1:] != 0))
        rows, found = np.union1d(pairs, pairs + 1), dict[bytes, dict[int, int]]()
        keys = ordered[rows][np.argsort(order[rows])].tolist()
        for (root, position), key in zip(self._places(order[rows]), keys, strict=True):
            found.setdefault(root, {})[position] = key
        return found

    @cached_property
    def _keys(self) -> dict[bytes, int]:
        seals = self._catalog.seals
        return {
            seals[root].id_at(position): key
            for root, keys in self._shared.items()
            for position, key in keys.items()
        }

    @cached_property
    def _starts(self) -> tuple[list[bytes], NDArray[np.intp]]:
        sizes = (len(found) // 8 for found in self._columns.values())
        return list(self._columns), np.cumsum([0, *sizes])

    def _places(self, rows: NDArray[np.intp]) -> Iterable[Place]:
        """Oldest first."""
        (roots, starts), rows = self._starts, np.sort(rows)
        numbers = starts.searchsorted(rows, "right") - 1
        for number, row in zip(numbers.tolist(), (rows - starts[numbers]).tolist(), strict=True):
            positions = self._catalog.seals[roots[number]].series.positions
            yield Place(roots[number], unpack(positions)[row])


def telling(series: Entry) -> bytes:
    """A hash of its sorted samples; empty if too few of them are distinct."""
    ordered = series.load().ordered if series.load else np.empty(0)
    distinct = 1 + np.count_nonzero(ordered[1:] != ordered[:-1])
    return digest(ordered.tobytes()) if distinct >= FEWEST_DISTINCT else b""
