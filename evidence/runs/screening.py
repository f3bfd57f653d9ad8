"""Many checks of arithmetic as one run: a survey or a replay of kernels, or a soak of devices."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Self

from evidence.runs import inference
from evidence.runs.record import Record
from evidence.runs.run import Evidence, Outcome, Run
from evidence.runs.witness import WitnessRun, read_one
from evidence.text import refusals, remarks
from evidence.text.display import quantity, share
from evidence.text.table import Content, Table
from evidence_verify import Claim
from evidence_verify.format.text import counted
from evidence_verify.report.results import CITABLE

TRANSFERABLE = ("floor", "class")  # should come out alike on another device
_ENDS = {"failed": "wrong", "void": "without a result", "undecided": "uninformative"}
_NAMED = 5  # members in a sentence

Grid = dict[str, dict[str, Claim]]


@dataclass(frozen=True, kw_only=True, repr=False)
class Screening(WitnessRun):
    """Kernels or devices, which are its members. However many are wrong, it is one failure."""

    NOUN: ClassVar[str]
    COLUMNS: ClassVar[Sequence[str]]

    members: Mapping[str, WitnessRun]

    @classmethod
    def of(
        cls, name: str, claims: Mapping[str, Claim], members: Mapping[str, WitnessRun], **more: Any
    ) -> Self:
        fallen = [one for end in _ENDS for one in members.values() if one.outcome == end]
        leads = [(one.lead, one.refusal) for one in fallen]
        leads += [(claims[part], None) for part in ("recovered", "cases") if part in claims]
        lead, refusal = leads[0] if leads else (next(iter(members.values())).lead, None)
        causes = {key: x for one in members.values() for key, x in one.causes.items()}
        common = {"name": name, "claims": claims, "members": members, "causes": causes, **more}
        return cls(kind="witness", lead=lead, refusal=refusal, **common)

    @property
    def is_finished(self) -> bool:
        return True

    @property
    def outcome(self) -> Outcome:
        if self._labels("failed"):
            return "failed"
        if self._labels("void") or self._labels("undecided") or not self.is_finished:
            return "undecided"
        return "passed" if self.standing in (*CITABLE, "unmeasured") else "void"

    @property
    def result(self) -> str:
        count = counted(len(self.members), self.NOUN)
        for outcome, words in _ENDS.items():
            if labels := self._labels(outcome):
                return f"{len(labels)} of {count} {words}"
        if self.outcome == "void":
            return super().result
        return f"none of {count} wrong" if self.is_finished else "unfinished"

    @property
    def answer(self) -> str:
        if wrong := self._labels("failed"):
            return f"Failed: {self._some(wrong)} gave wrong results: {_listed(wrong)}."
        if void := self._labels("void"):
            return f"Undecided: {self._some(void)} gave no result: {_listed(void)}."
        if unclear := self._labels("undecided"):
            return f"Undecided: the check of {_listed(unclear)} could not have shown an error."
        if self.outcome == "void":
            return self.why_void
        return self._finding() if self.is_finished else "Undecided: it has not finished."

    def remarks(self) -> list[remarks.Remark]:
        """Its lead may be a member's, whose notes are true only of that member."""
        return []

    def details(self) -> Iterator[str]:
        if self._labels("failed") and (void := self._labels("void")):
            yield f"Also, {self._some(void)} gave no result: {_listed(void)}."
        if self._labels("failed") and (unclear := self._labels("undecided")):
            yield f"The check of {_listed(unclear)} was uninformative."
        if held := [name for one in self.members.values() for name in one.held_names]:
            yield (
                f"An earlier wrong result still stands against {_listed(held)}. Mend the cause, "
                "run `evidence discard NAME --reason TEXT` for each, and check again."
            )
        yield from self.table().lines()

    def table(self) -> Table:
        grid = self._grid(self.COLUMNS)
        parts = [part for part in self.COLUMNS if any(part in own for own in grid.values())]
        rows: list[list[Content]] = [
            [label, *(self._cell(own.get(part)) for part in parts), self.members[label].result_cell]
            for label, own in grid.items()
        ]
        # The amount of work behind each rate would take a line of its own.
        plain = (replace(claim, constants=()) for own in grid.values() for claim in own.values())
        said = ((x.name, remarks.on(x, self.causes.get(x.id), with_options=False)) for x in plain)
        head = [part.replace("/", " ") for part in parts]
        return Table([self.NOUN, *head, "result"], rows, head, remarks.once_each(said))

    def _cell(self, claim: Claim | None) -> str:
        if claim is None:
            return "-"
        value = quantity(claim.value, claim.unit)
        if claim.standing in CITABLE:
            return value
        label = refusals.label(claim, self.causes.get(claim.id))
        return label if claim.value is None else f"{value} ({label})"

    def _labels(self, outcome: str) -> list[str]:
        return [label for label, one in self.members.items() if one.outcome == outcome]

    def _some(self, labels: Sequence[str]) -> str:
        return f"{len(labels)} of {counted(len(self.members), self.NOUN)}"

    def _grid(self, parts: Sequence[str]) -> Grid:
        return {
            label: {part: one.claims[part] for part in parts if part in one.claims}
            for label, one in self.members.items()
        }


@dataclass(frozen=True, kw_only=True, repr=False)
class Survey(Screening):
    """`cases` has each kernel's claims, by the `COLUMNS`."""

    NOUN = "kernel"
    COLUMNS = ("verdict", "floor", "class", "divergence", "throughput")

    device: str

    @property
    def is_finished(self) -> bool:
        return "cases" in self.claims

    @property
    def wrong(self) -> list[str]:
        return self._labels("failed")

    @property
    def cases(self) -> Grid:
        return self._grid(self.COLUMNS)

    def _finding(self) -> str:
        kernels = counted(len(self.members), self.NOUN)
        return f"No wrong result was seen in {kernels} on {self.device}."

    def to_json(self) -> dict[str, Any]:
        found = {"device": self.device, "wrong": self.wrong, "cases": _as_json(self.cases)}
        return super().to_json() | found


@dataclass(frozen=True, kw_only=True, repr=False)
class Replay(Screening):
    """`cases` has each kernel's claims on how the second device differs from the first."""

    NOUN = "kernel"
    COLUMNS = (
        "floor/recovered",
        "floor/differential",
        "class/recovered",
        "bits",
        "throughput/differential",
    )

    survey: Survey

    @property
    def outcome(self) -> Outcome:
        outcome = super().outcome
        return "undecided" if outcome == "passed" and self.share != 1 else outcome

    @property
    def exit_code(self) -> int:
        """A device may differ from the first, and still be right."""
        return self.survey.exit_code

    @property
    def share(self) -> float | None:
        return self._number("recovered")

    @property
    def missed(self) -> list[str]:
        return [what for what, claim in self._transfers() if claim and not claim.value]

    @property
    def skipped(self) -> list[str]:
        return [what for what, claim in self._transfers() if claim is None]

    @property
    def cases(self) -> Grid:
        return self._grid(self.COLUMNS)

    @property
    def result(self) -> str:
        if not self.survey or self.outcome == "void":
            return super().result
        return "nothing to recover" if self.share is None else f"{share(self.share)} recovered"

    def _finding(self) -> str:
        if self.share is None:
            return f"Undecided: {self.claims['recovered'].reason}."
        return (
            f"Recovered {share(self.share)} of the transferable claims on {self.survey.device}, "
            "and no wrong result was seen."
        )

    def details(self) -> Iterator[str]:
        if self.missed:
            yield f"These were not recovered: {', '.join(self.missed)}."
        if self.skipped:
            yield f"These did not stand in the survey, and are left out: {', '.join(self.skipped)}."
        yield from super().details()

    def to_json(self) -> dict[str, Any]:
        found = {key: getattr(self, key) for key in ("share", "missed", "skipped")}
        found |= {"survey": self.survey.to_json(), "cases": _as_json(self.cases)}
        return super().to_json() | found

    def _transfers(self) -> Iterator[tuple[str, Claim | None]]:
        for label, one in self.members.items():
            for part in TRANSFERABLE:
                yield f"{label}/{part}", one.claims.get(f"{part}/recovered")


@dataclass(frozen=True, kw_only=True, repr=False)
class Soak(Screening):
    """`devices` has each one's claims, by the `COLUMNS`. The `lost` workers gave no result."""

    NOUN = "device"
    COLUMNS = ("checks", "errors", "bound", "floor", "temperature")

    @property
    def is_finished(self) -> bool:
        return all("errors" in one.claims for one in self.members.values())

    @property
    def faulty(self) -> list[str]:
        return self._labels("failed")

    @property
    def lost(self) -> list[str]:
        return self._labels("void")

    @property
    def devices(self) -> Grid:
        return {label: own for label, own in self._grid(self.COLUMNS).items() if "checks" in own}

    def _finding(self) -> str:
        checks = counted(sum(one.lead.samples for one in self.members.values()), "check")
        return f"No error was seen in {checks} on {counted(len(self.members), self.NOUN)}."

    def details(self) -> Iterator[str]:
        yield from super().details()
        if self:
            yield "At 95 % confidence, the share of a device's checks that fail is under its bound."

    def to_json(self) -> dict[str, Any]:
        found = {"faulty": self.faulty, "lost": self.lost, "devices": _as_json(self.devices)}
        return super().to_json() | found


def read(
    record: Record,
    claims: Mapping[str, Claim],
    found: Mapping[tuple[str, str], Run],
    evidence: Evidence,
) -> WitnessRun:
    """A survey's kernel takes its timing as a member, from the runs `found` by kind and name."""
    grid: Grid = defaultdict(dict)
    for whole, claim in claims.items():
        label, part = inference.witness_member(whole)
        grid[label][part] = claim
    own = grid.pop("", {})
    if not grid:
        return read_one(record.name, own, evidence)
    members = {label: read_one(record.name_of(label), x, evidence) for label, x in grid.items()}
    if not any(map(inference.is_kernel, members)):
        return Soak.of(record.name, own, members)
    for label, kernel in members.items():
        if (timing := found.get(("measurement", f"{kernel.name}/time"))) is not None:
            members[label] = replace(kernel, members={"time": timing})
    inputs = evidence.entry(own["cases"].id).inputs if "cases" in own else ()
    facts = (getattr(one.node, "facts", {}) for one in inputs if one.role == "conditions")
    survey = Survey.of(record.name, own, members, device=str(next(facts, {}).get("device", "")))
    return Replay.of(record.name, own, members, survey=survey) if "recovered" in own else survey


def _listed(labels: Sequence[str]) -> str:
    named = ", ".join(labels[:_NAMED])
    return f"{named} and {len(labels) - _NAMED} more" if labels[_NAMED:] else named


def _as_json(grid: Grid) -> dict[str, Any]:
    return {label: {part: asdict(x) for part, x in own.items()} for label, own in grid.items()}
