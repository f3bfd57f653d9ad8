"""What stands behind a claim's value, and the notes that follow from it.

A note must be said wherever the claim is shown, although it does not change the standing.
"""

from collections.abc import Iterable, Iterator, Set
from typing import Any, Literal, NamedTuple

from evidence_verify import ops
from evidence_verify.audit import instruments
from evidence_verify.audit.catalog import is_attempt
from evidence_verify.audit.judgements import Judgements
from evidence_verify.audit.repeats import Repeats, StandingOf
from evidence_verify.format import nodes
from evidence_verify.ops.entry import Entry, calls_averaged, method, method_entry
from evidence_verify.ops.witness.transcript import made_by
from evidence_verify.report.notes import Note, note
from evidence_verify.report.results import Constant

LEVELS = ("/median", "/mean", "/min", "/max")  # names of a middle or an end, not of a spread
TELLING_ROLES = frozenset({"method", "policy"})  # a series' other facts never give a note
EXTREMES = ("min", "max")
RESTORATION = "restoration"  # the role of the facts that support a claim which was made again
_GUARDS = {"quiet": "load", "steady": "throttling"}
_HIGHER = note("higher-is-better")
_WIDE = 8  # operands

Trait = Literal["paired", "timed", "witnessed", "checked", "unchecked"]


class Lineage(NamedTuple):
    """Each field is a set, in the order in which its members were met."""

    constants: dict[bytes, Constant]
    notes: dict[Note, None]
    paired_notes: dict[Note, None]  # those, and the readings that stand only beside a pair
    witness_notes: dict[Note, None]
    traits: dict[Trait, None]
    paths: dict[str, None]
    data: dict[str, None]
    older: dict[str, None]  # the names of series that a later attempt supersedes
    newest: dict[str, None]  # and of those that none does

    def say(self, notes: Iterable[Note]) -> None:
        for one in notes:
            self.notes[one] = self.paired_notes[one] = None

    def take(self, other: "Lineage") -> int:
        """Add all of another's members, and say how many it has."""
        fields: list[tuple[Any, Any]] = [*zip(self, other, strict=True)]
        for mine, theirs in fields:
            mine.update(theirs)
        return sum(len(theirs) for _, theirs in fields)

    def notes_of(self, claim: Entry, name: str) -> Iterator[Note]:
        for one in self.paired_notes if "paired" in self.traits else self.notes:
            if one != _HIGHER or name.endswith(LEVELS):
                yield one
        yield from self.witness_notes
        if {"witnessed", "timed"} <= self.traits.keys():
            yield note("witness-local")
        if any(given.role == "survey" for given in claim.inputs[1:]):
            yield note("witness-transferable")
        if any(given.role == RESTORATION for given in claim.inputs[1:]):
            yield note("restored")
        if {"checked", "unchecked"} <= self.traits.keys():
            yield note("partly-checked")
        for code, kinds in (("mixed-paths", self.paths), ("mixed-data", self.data)):
            if len(kinds) > 1:
                yield note(code, ", ".join(sorted(kinds)))


class Lineages:
    """Many claims may rest on one wide reduction, such as a total. Its lineage is remembered."""

    def __init__(
        self,
        judgements: Judgements,
        condemned: Set[str],
        repeats: Repeats | None,
        standing: StandingOf,
    ) -> None:
        self._judgements, self._condemned = judgements, condemned
        self._repeats, self._standing = repeats, standing
        self._wide: dict[bytes, Lineage] = {}
        self.steps = 0  # nodes and edges visited so far

    def forget(self) -> None:
        self._wide.clear()

    def of(self, top: Entry, *, may_remember: bool = True) -> Lineage:
        found = Lineage({}, {}, {}, {}, {}, {}, {}, {}, {})
        stack, seen, context = [top], set[bytes](), set[bytes]()
        while stack:
            if (entry := stack.pop()).id in seen:
                continue
            seen.add(entry.id)
            if may_remember and len(entry.operands) > _WIDE and entry.id not in self._wide:
                # One for each claim, so that no claim takes more than two walks.
                self._wide[entry.id], may_remember = self.of(entry, may_remember=False), False
            if known := self._wide.get(entry.id):
                self.steps += 1 + found.take(known) // 32
            else:
                self._visit(entry, found, context)
                stack += reversed(entry.operands)
        return found

    def notes_of(self, claim: Entry, name: str, lineage: Lineage) -> Iterator[Note]:
        """That a later attempt exists is news only of a claim that is still current."""
        yield from lineage.notes_of(claim, name)
        self.steps += len(lineage.older) // 32
        older = next((one for one in lineage.older if one not in lineage.newest), None)
        if older and self._repeats and claim.id in self._repeats.newest("claims", name):
            yield note("older-attempt", older)

    def _visit(self, entry: Entry, found: Lineage, context: set[bytes]) -> None:
        """`context` is the methods and witnesses that this walk has read already."""
        node, checks = entry.node, self._judgements(entry).checks
        self.steps += len(entry.inputs) + len(checks)
        for check in (check for check in checks if check.passed is not None):
            # Beside a paired result stand its control, and the load that was not held against it.
            is_control = check.op in instruments.CONTROLS
            if check.detail and (ops.OPS[check.op].guard or (check.passed and is_control)):
                found.paired_notes[check.detail] = None
            found.say(check.cautions)
            if is_control and check.params["instrument"] in self._condemned:
                found.say([instruments.condemnation(check.params["instrument"])])
        if type(node) is nodes.Reduction and node.op == "quantile" and not entry.unknown:
            found.say(_thin_percentile(entry.samples, *node.params["q"]))
        if type(node) is nodes.Reduction and not entry.unknown:
            found.say(_batch_means(node, entry.operands))
        if ops.is_paired(node):
            found.traits["paired"] = None
        if type(node) is nodes.Constant:
            found.constants[entry.id] = Constant(node.name, node.value, node.unit)
        if entry.load or type(node) is nodes.Constant:
            self._visit_observation(entry, found, context)
        # What is said of a witness is also said of the figures that it supports.
        for verdict in made_by("witnessed", entry.inputs):
            found.traits["witnessed"] = None
            for residuals in verdict.inputs if verdict.id not in context else ():
                for check in self._judgements(residuals).checks:
                    found.witness_notes.update(dict.fromkeys(check.cautions))
                    self.steps += 1
            context.add(verdict.id)

    def _visit_observation(self, entry: Entry, found: Lineage, context: set[bytes]) -> None:
        required = {wanted.op for given in entry.inputs for wanted in given.requirements}
        facts = method(entry)
        if facts.get("better") == "higher":
            found.say([_HIGHER])
        if "timer" in facts:
            unwatched = (what for op, what in _GUARDS.items() if op not in required)
            found.say(note("not-observable", what) for what in unwatched)
        if str(facts.get("path")).startswith("emulated"):
            found.say([note("emulated", str(facts["path"]))])
        if (source := method_entry(entry)) and source.id not in context:
            context.add(source.id)
            if isinstance(warnings := facts.get("warnings"), list):
                given = facts.get("caveats")
                caveats = {*map(str, given)} if isinstance(given, list) else set()
                for words in map(str, warnings):
                    found.say([note("caveat" if words in caveats else "recorded", words)])
                self.steps += len(warnings) + len(caveats)
        if entry.load:
            found.traits["checked" if required else "unchecked"] = None
            if "timer" in facts:
                found.traits["timed"] = None
            found.paths.update(dict.fromkeys(stated([entry], "path")))
            found.data.update(dict.fromkeys(stated([entry], "data")))
        if self._repeats and type(entry.node) is nodes.Series:
            newest = self._repeats.newest("attempts", name := entry.node.name)
            if is_attempt(entry.node):
                (found.newest if entry.id in newest else found.older)[name] = None
            if original := self._repeats.original(entry, self._standing):
                found.say([note("copied-samples", name, original[0], original[1].label)])


def _thin_percentile(samples: int, above: int, whole: int) -> Iterator[Note]:
    """With fewer samples, the chance is over about 5 % that none lies beyond the percentile."""
    tail = min(above, whole - above)
    if tail and samples * tail < 3 * whole:
        yield note("thin-percentile", samples, -(-3 * whole // tail))


def _batch_means(node: nodes.Reduction, operands: Iterable[Entry]) -> Iterator[Note]:
    """One slow call among many is lost in their mean, so the tails are not those of calls."""
    is_tail = node.op == "quantile" and 2 * node.params["q"][0] != node.params["q"][1]
    if (is_tail or node.op in EXTREMES) and any(map(calls_averaged, operands)):
        yield note("batch-means")


def stated(entries: Iterable[Entry], key: str) -> list[str]:
    """The distinct values that these series' methods give for one fact."""
    values = (method(entry).get(key) for entry in entries if entry.load)
    return sorted({str(value) for value in values if value is not None})
