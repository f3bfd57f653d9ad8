"""Two roots, claim by claim. Their runs were not paired, so a change never gets a verdict."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from evidence.ledger.read import likeness, processes
from evidence.ledger.read.reader import LEVELS, Reader, method
from evidence.ledger.read.subjects import machine_name
from evidence.runs import inference
from evidence.runs.refusals import refusal_of
from evidence.text import escapes, remarks
from evidence.text.answers import Answer
from evidence.text.direction import Direction, better, direction
from evidence.text.table import Table
from evidence.text.units import is_throughput
from evidence.views import unmatched, unpaired
from evidence.views.changes import Change
from evidence_verify import Claim
from evidence_verify.format import nodes, units
from evidence_verify.format.encoding import format_id
from evidence_verify.format.text import counted
from evidence_verify.ops.entry import Entry, behind
from evidence_verify.report.results import CITABLE

# Other tools' names for a level, and not a spread.
_IMPORTED_LEVEL = re.compile(r"/(?:value|score|estimate|p\d[\d.]*+)$")
_UNLIKE = {"versions": "versions of the benchmark"}
_CAVEAT = (
    "These runs were not paired, so a change cannot be told from drift: `evidence compare` can."
)


@dataclass(frozen=True, kw_only=True)
class Diff(Answer):
    """The `warnings` are about the two sides as a whole."""

    old: str | None
    new: str
    changes: list[Change]
    unchanged: int
    warnings: list[str] = field(default_factory=list)
    warning_codes: list[str] = field(default_factory=list)
    minor: frozenset[str] = frozenset()  # the usual figures beside a median that changed too
    has_roots: bool = True  # those of result files last no longer than the diff

    @property
    def answer(self) -> str:
        counts = f"{len(self.changes)} changed and {self.unchanged} unchanged"
        if not self.has_roots:
            return f"{counts}."
        return f"{counts}, from {self.old or 'nothing':.19} to {self.new:.19}."

    def details(self) -> list[str]:
        return [*self.warnings, *(self.table().lines() if self.changes else ())]

    def table(self, *, every: bool = False) -> Table:
        """Without the `minor` figures, unless `every` one is asked for."""
        table = self._table([one for one in self.changes if every or one.name not in self.minor])
        if hidden := len(self.changes) - len(table.rows):
            more = f"--all has {counted(hidden, 'more figure')}, such as means and spreads."
            return replace(table, foot=[*table.foot, more])
        return table

    def markdown(self, limit: int | None = None) -> str:
        """With a limit, what lost its standing comes first, and then the largest changes."""
        shown, said = self.changes, [self.answer, *self.warnings]
        if limit and len(shown) > limit:
            shown = sorted(shown, key=_worst_first)[:limit]
            said.append(f"Only {limit} of them are shown.")
        if not shown:
            return "\n".join(f"- {escapes.markdown(line)}" for line in said)
        table = self._table(shown)
        return "\n".join(replace(table, foot=[*said, *table.foot]).markdown())

    def to_json(self) -> dict[str, Any]:
        keys = ("old", "new", "unchanged", "warnings", "warning_codes", "answer", "exit_code")
        changes = [change.to_json() for change in self.changes]
        return {key: getattr(self, key) for key in keys} | {"changes": changes}

    def _table(self, shown: Sequence[Change]) -> Table:
        numbers = ["old", "new", "change"]
        foot = remarks.once_each((change.name, change.remarks()) for change in shown)
        if any(change.change is not None for change in self.changes):
            foot.append(_CAVEAT)
        return Table(["claim", *numbers], [change.cells() for change in shown], numbers, foot)


def between(before: Reader, after: Reader, *, brief: bool = False) -> Diff:
    """A `brief` one has only the foremost claim of each quantity."""
    # In one history, both are judged at its head: an older root hides no discard.
    if before.root in after.roots and not (before.is_view or after.is_view):
        before = after.at(before.root)
    old, new, changes, unchanged = before.claims, after.claims, [], 0
    names = sorted({*old, *new})
    if brief:
        names = _foremost({name: new.get(name) or old[name] for name in names})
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
        change = intervals = spreads = p_value = counts = way = None
        if first and second and (rise := _rise(first, second)) is not None:
            change, way = _change(first, rise), _direction(name, second, series, rise)
            x, y = before.series_behind(first), after.series_behind(second)
            if name.endswith("/median") and x and y:
                intervals = before.interval(first), after.interval(second)
                spreads = before.spread(first), after.spread(second)
                p_value, counts = _rank_test(x, y)
        changes.append(
            Change(
                name=name,
                old=first,
                new=second,
                change=change,
                direction=way,
                intervals=intervals,
                p_value=p_value,
                processes=counts,
                spreads=spreads or (None, None),
                warnings=list(warnings.values()),
                warning_codes=list(warnings),
                refusals=(
                    refusal_of(before, first) if first else None,
                    refusal_of(after, second) if second else None,
                ),
            )
        )
    apart = []
    if old and new and old.keys().isdisjoint(new):
        apart.append(unmatched.why(_foremost(old), _foremost(new)))
    return Diff(
        old=format_id(before.root) if before.root else None,
        new=format_id(after.root),
        changes=changes,
        unchanged=unchanged,
        warnings=[words for _, words in apart],
        warning_codes=[code for code, _ in apart],
        minor=frozenset(_minor(changes, before, after)),
    )


def _foremost(claims: Mapping[str, Claim]) -> list[str]:
    """One name for each quantity, so also for those beside a benchmark, such as its CPU time."""
    ranked: dict[str, list[tuple[bool, bool, int, str]]] = {}
    for name, claim in claims.items():
        quantity, statistic = inference.statistic_of(name)
        rank = [*inference.MIDDLES, statistic].index(statistic)
        is_tools_score = statistic == "score" and claim.source == "declared"
        ranked.setdefault(quantity, []).append(
            (claim.value is None, not is_tools_score, rank, name)
        )
    return [min(found)[-1] for found in ranked.values()]


def _minor(changes: Sequence[Change], before: Reader, after: Reader) -> Iterator[str]:
    """One that stands otherwise than its median is news, and so is not among them."""
    claims = {one.name: claim for one in changes if (claim := one.new or one.old)}
    for name, claim in claims.items():
        quantity, statistic = inference.statistic_of(name)
        if main := inference.main_name(quantity):  # its CPU time, unless that is a run of its own
            role = after.role_of(name) or before.role_of(name)
            main = None if role and role.name == quantity else main
        median = claims.get(f"{main or quantity}/median")
        is_usual = main or statistic in inference.SUMMARY[1:]
        if is_usual and median and claim.standing in (median.standing, "unmeasured"):
            yield name


def _rank_test(old: Entry, new: Entry) -> tuple[float, tuple[int, int] | None]:
    """Its p-value, and the processes on each side. Without several, it is of the mere samples."""
    x, y = old.values, new.values * float(units.factor(new.unit, old.unit))
    before, after = processes.counts(old), processes.counts(new)
    if min(len(before), len(after)) < 2:
        return unpaired.p_value(x, y), None
    x, y = processes.medians(x, before), processes.medians(y, after)
    return unpaired.p_value(x, y), (len(before), len(after))


def _worst_first(change: Change) -> tuple[bool, float]:
    return bool(change.new and change.new.standing in CITABLE), -abs(change.change or 0)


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
