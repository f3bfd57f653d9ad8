"""Two roots, claim by claim. Their runs were not paired, so a change never gets a verdict."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any

from evidence.ledger.read import access, likeness
from evidence.ledger.read.intervals import of_median
from evidence.ledger.read.reader import LEVELS, Reader, method
from evidence.ledger.read.subjects import machine_name
from evidence.system import git
from evidence.system.settings import StrPath
from evidence.text.direction import Direction, better, direction
from evidence.text.units import is_throughput
from evidence.views import unmatched, unpaired
from evidence.views.benchmarks import foremost
from evidence.views.revisions import figures_at
from evidence_verify import Claim
from evidence_verify.format import nodes, units
from evidence_verify.format.encoding import format_id
from evidence_verify.format.errors import InputError
from evidence_verify.ops.entry import Entry, behind
from evidence_verify.report.results import CITABLE

# Other tools' names for a level, and not a spread.
_IMPORTED_LEVEL = re.compile(r"/(?:value|score|estimate|p\d[\d.]*+)$")
_UNLIKE = {"versions": "versions of the benchmark"}

Interval = tuple[float, float] | None


@dataclass(frozen=True, kw_only=True)
class Change:
    name: str
    old: Claim | None
    new: Claim | None
    change: float | None  # new over old, less 1
    direction: Direction | None
    # For two medians of series, as benchstat gives them. The intervals are in each claim's unit.
    intervals: tuple[Interval, Interval] | None
    p_value: float | None
    warnings: list[str]
    warning_codes: list[str]


@dataclass(frozen=True, kw_only=True)
class Diff:
    old: str | None
    new: str
    changes: list[Change]
    unchanged: int
    # About the two sides as a whole.
    warnings: list[str] = field(default_factory=list)
    warning_codes: list[str] = field(default_factory=list)


def sides(old: str | None, new: str | None, ledger: StrPath | None) -> tuple[Reader, Reader]:
    """Each is a ledger's path, a root in the default ledger, or a git revision."""
    default = cache(lambda: access.sound(ledger))

    def side(given: str | None) -> Reader:
        if given is None or Path(given).exists():
            return access.sound(given) if given else default()
        if root := default().root_named(given):
            return default().at(root)
        if not git.knows(given):
            raise InputError(
                f"{given!r} is no file, folder or git revision, nor 8 or more digits of a root "
                "that `evidence log` lists"
            )
        return figures_at(default(), given)

    after = side(new)
    if old is not None:
        return side(old), after
    if len(parents := after.parents(after.root)) != 1:
        raise InputError(
            "the last change to the ledger was a merge: name the root to compare with, from "
            "`evidence log`"
            if parents
            else "the ledger has only one entry, so there is nothing to compare it with: measure "
            "again, or name two result files"
        )
    return after.at(parents[0]), after


def between(before: Reader, after: Reader, *, brief: bool = False) -> Diff:
    """A `brief` one has only the foremost claim of each quantity."""
    # In one history, both are judged at its head: an older root hides no discard.
    if before.root in after.roots and not (before.is_view or after.is_view):
        before = after.at(before.root)
    old, new, changes, unchanged = before.claims, after.claims, [], 0
    names = sorted({*old, *new})
    if brief:
        names = foremost({name: new.get(name) or old[name] for name in names})
    for name in names:
        first, second = old.get(name), new.get(name)
        if first and first == second and first.standing not in CITABLE and not before.is_view:
            # Did it stand then?
            then = before.as_it_stood(name)
            first = then if then and then.standing != first.standing else first
        if first == second or all(c and c.standing == "unmeasured" for c in (first, second)):
            unchanged += 1
            continue
        warnings, series = {}, _series(after, second) if second else []
        if first and second:
            warnings = dict(_unlike(_series(before, first), series))
        change = intervals = p_value = way = None
        if first and second and (rise := _rise(first, second)) is not None:
            change, way = _change(first, rise), _direction(name, second, series, rise)
            x, y = before.samples_behind(first), after.samples_behind(second)
            if name.endswith("/median") and x is not None and y is not None:
                intervals = of_median(x), of_median(y)
                p_value = unpaired.p_value(x, y * float(units.factor(second.unit, first.unit)))
        changes.append(
            Change(
                name=name,
                old=first,
                new=second,
                change=change,
                direction=way,
                intervals=intervals,
                p_value=p_value,
                warnings=list(warnings.values()),
                warning_codes=list(warnings),
            )
        )
    apart = (
        [unmatched.why(foremost(old), foremost(new))]
        if old and new and old.keys().isdisjoint(new)
        else []
    )
    return Diff(
        old=format_id(before.root) if before.root else None,
        new=format_id(after.root),
        changes=changes,
        unchanged=unchanged,
        warnings=[words for _, words in apart],
        warning_codes=[code for code, _ in apart],
    )


def _rise(old: Claim, new: Claim) -> Fraction | None:
    """New less old, in the old unit, where both stand."""
    if not (isinstance(old.value, float) and isinstance(new.value, float)):
        return None
    if not {old.standing, new.standing} <= CITABLE or not units.convertible(new.unit, old.unit):
        return None
    return Fraction(new.value) * units.factor(new.unit, old.unit) - Fraction(old.value)


def _change(old: Claim, rise: Fraction) -> float | None:
    if not old.value:
        return None
    change = rise / abs(Fraction(old.value))
    return None if abs(change) > 10**300 else float(change)


def _direction(name: str, claim: Claim, series: list[Entry], rise: Fraction) -> Direction | None:
    """Only a level has one, and not a rate that somebody merely declared."""
    said, imported = _stated(series, "better"), any(map(_is_imported, series))
    is_level = name.endswith(LEVELS) or (imported and _IMPORTED_LEVEL.search(name))
    declared_rate = is_throughput(claim.unit) and claim.source == "declared" and not imported
    if not is_level or (declared_rate and not said):
        return None
    return direction(better(claim.unit, said[0] if len(said) == 1 else None), rise)


def _series(reader: Reader, claim: Claim) -> list[Entry]:
    """Those behind it, and any figures that were imported without their samples."""
    every = behind([reader.entry(claim.id)], values_only=True)
    return [given for given in every if given.load or _is_imported(given)]


def _is_imported(entry: Entry) -> bool:
    return entry.node.kind == "observation" and any(one.role == "file" for one in entry.inputs)


def _stated(series: list[Entry], key: str) -> list[str]:
    return sorted({str(said) for entry in series if (said := method(entry).get(key)) is not None})


def _unlike(old: list[Entry], new: list[Entry]) -> Iterator[tuple[str, str]]:
    """Warnings, each as its code and its words. Of two with one code, the later is kept."""
    if not (old and new):
        return
    for kind, words in likeness.differences(_setting(old), _setting(new)):
        yield f"different-{kind}", f"different {_UNLIKE.get(kind, kind)}: {words}"
    facts = {
        "machines": (_machines(old), _machines(new)),
        "paths": (_stated(old, "path"), _stated(new, "path")),
        "input data": (_stated(old, "data"), _stated(new, "data")),
    }
    for what, (before, after) in facts.items():
        if before != after:
            then, now = (" and ".join(kinds) or "not recorded" for kinds in (before, after))
            yield f"different-{what.split()[-1]}", f"different {what}: {then}, then {now}"


def _facts(series: list[Entry], *roles: str) -> Iterator[Mapping[str, Any]]:
    inputs = (given for entry in series for given in entry.inputs if given.role in roles)
    return (given.node.facts for given in inputs if isinstance(given.node, nodes.Facts))


def _setting(series: list[Entry]) -> dict[str, Any]:
    imported = [*filter(_is_imported, series)]
    return {
        k: x for facts in _facts(imported, "environment", "conditions") for k, x in facts.items()
    }


def _machines(series: list[Entry]) -> list[str]:
    return sorted(set(filter(None, map(machine_name, _facts(series, "environment")))))
