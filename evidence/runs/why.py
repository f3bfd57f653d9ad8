"""What a run says of why its candidate is slower. It is an explanation, which no audit checks."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from evidence.text import escapes
from evidence.text.display import number, quantity, shortened
from evidence.text.table import Cell, Content, Table
from evidence_verify.format import nodes
from evidence_verify.ops.entry import Entry

ROLE = "why"
UNAUDITED = "an explanation, not an audited figure"
USAGE = {
    "user": ("user time", "s"),
    "system": ("system time", "s"),
    "faults": ("page faults", ""),
    "switches": ("context switches", ""),
}
_SHOWN = 3  # causes; JSON has all
_Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Cause(BaseModel, frozen=True):
    """Its calls are those in one call of the benchmark, and its `share` is of the added time."""

    function: str
    file: str | None
    line: int | None
    calls_before: _Amount | None
    calls_after: _Amount | None
    share: Annotated[float, Field(ge=0, le=1)]
    touched: bool | None  # by the diff; None where there is none
    new: bool
    was: str | None  # before it was moved or renamed
    library: str | None  # the function of a library in which it spends most of that time

    def row(self) -> list[Content]:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        counts = (x for x in (self.calls_before, self.calls_after) if x is not None)
        notes = [
            {True: "new" if self.new else "edited", False: "not edited", None: ""}[self.touched],
            f"was {self.was}" if self.was else "",
            f"mostly in {self.library}" if self.library else "",
        ]
        return [
            Cell(shortened(self.function), code=True),
            Cell(shortened(place), code=True),
            " → ".join(map(number, counts)),
            f"{round(self.share * 100)} %",
            shortened("; ".join(filter(None, notes))),
        ]


class Stacks(BaseModel, frozen=True):
    """Each stack has the numbers of its frames, and the seconds that it takes in one call."""

    stacks: list[list[Annotated[int, Field(ge=0)]]]
    seconds: list[_Amount]


class Why(BaseModel, frozen=True):
    """`usage` has what the system counted for a process, before and after."""

    causes: list[Cause] = []
    usage: dict[str, tuple[_Amount, _Amount]] = {}
    frames: list[tuple[str, str, int]] = []  # a name, a file and a line
    profiles: list[Stacks] = []  # the baseline's and the candidate's

    def heading(self, label: str = "") -> str:
        """The words before its table, or all that it has to say. Empty if there is nothing."""
        start = f"Why {shortened(label)} is slower" if label else "Why it is slower"
        if self.causes:
            return f"{start}, by a profile of each side ({UNAUDITED}):"
        figures = [
            f"{words} {' → '.join(quantity(x, unit) for x in self.usage[name])}"
            for name, (words, unit) in USAGE.items()
            if name in self.usage
        ]
        if figures:
            return f"{start}, by the median process ({UNAUDITED}): {'; '.join(figures)}."
        return f"{start} does not show in its profiles." if self.profiles else ""

    def table(self) -> Table:
        head = ["function", "where", "calls", "added time", "notes"]
        return Table(head, [one.row() for one in self.causes[:_SHOWN]], ["calls", "added time"])

    def lines(self, label: str = "") -> Iterator[str]:
        if heading := self.heading(label):
            yield heading
        if self.causes:
            yield from (f"  {line}" for line in self.table().lines(indent=4))

    def markdown(self, label: str = "") -> list[str]:
        heading = [escapes.markdown(self.heading(label)), ""] if self.heading() else []
        return [*heading, *self.table().markdown(), ""] if self.causes else heading

    def to_json(self) -> dict[str, Any]:
        return {"why": [one.model_dump() for one in self.causes], "usage": self.usage}


def behind(verdict: Entry) -> Why:
    """Facts of another shape explain nothing."""
    for given in verdict.inputs:
        if given.role == ROLE and isinstance(given.node, nodes.Facts):
            try:
                return Why.model_validate(given.node.facts)
            except ValidationError:
                break
    return Why()


def for_speedscope(explained: Mapping[str, Why]) -> dict[str, Any]:
    """In the format of speedscope.app, with the two profiles of each, by its name."""
    frames, profiles = list[dict[str, object]](), []
    for name, why in explained.items():
        for side, one in zip(("baseline", "candidate"), why.profiles, strict=False):
            profiles.append(
                {
                    "type": "sampled",
                    "name": f"{name}: {side} ({UNAUDITED})",
                    "unit": "seconds",
                    "startValue": 0,
                    "endValue": sum(one.seconds),
                    "samples": [[len(frames) + frame for frame in stack] for stack in one.stacks],
                    "weights": one.seconds,
                }
            )
        frames += (
            {"name": function, "file": file, "line": line} if file else {"name": function}
            for function, file, line in why.frames
        )
    return {
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "exporter": "evidence",
        "shared": {"frames": frames},
        "profiles": profiles,
    }
