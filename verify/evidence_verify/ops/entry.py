"""A node together with what was derived for it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from evidence_verify.format import nodes
from evidence_verify.format.errors import InputError
from evidence_verify.ops.exact import Array
from evidence_verify.ops.samples import Samples
from evidence_verify.report.notes import Note

Value = float | bool | str


@dataclass(slots=True, weakref_slot=True, eq=False, repr=False)
class Entry:
    """`value`, `unit`, `samples` and `source` are recomputed, never the producer's word."""

    id: bytes
    node: nodes.Node
    inputs: tuple["Entry", ...]
    operands: tuple["Entry", ...]  # the inputs that the value comes from
    role: str | None  # facts only
    value: Value | None = None
    unit: str = ""
    samples: int = 0
    source: nodes.Source | None = None  # None: only plain constants stand behind the value
    load: Callable[[], Samples] | None = None  # series only
    requirements: tuple[nodes.Requirement, ...] = ()  # policies only
    detail: Note | None = None  # checks only, as are the cautions
    cautions: tuple[Note, ...] = ()
    unknown: Note | None = None  # why this release cannot recompute it
    broken: bool = False  # it has a fault of integrity, or rests on one

    @staticmethod
    def linked(node_id: bytes, node: nodes.Node, inputs: tuple["Entry", ...]) -> "Entry":
        kind = type(node)
        operands = inputs if kind is nodes.Reduction else inputs[:1] if kind is nodes.Claim else ()
        return Entry(
            node_id, node, inputs, operands, node.role if type(node) is nodes.Facts else None
        )

    @property
    def values(self) -> Array:
        """A series' samples, in recorded order."""
        assert self.load
        return self.load().values

    @property
    def label(self) -> str:
        """How a message names it."""
        if isinstance(self.node, nodes.Reduction):
            return f"the {self.node.op!r} reduction"
        if isinstance(self.node, nodes.Discard | nodes.Root):
            return f"a {self.node.kind}"
        noun = "series" if isinstance(self.node, nodes.Series) else self.node.kind
        return f"{noun} {self.node.name!r}"

    def condition(self, name: str) -> "Entry":
        """The series of this name that was recorded as an input of this one."""
        found = [
            given
            for given in self.inputs
            if given.load and isinstance(given.node, nodes.Series) and given.node.name == name
        ]
        if len(found) != 1:
            raise InputError(f"{self.label} needs one series {name!r} as an input", "bad-inputs")
        return found[0]


def method_entry(observation: Entry) -> Entry | None:
    return next((given for given in observation.inputs if given.role == "method"), None)


def method(observation: Entry) -> Mapping[str, object]:
    """How a series says that it was measured."""
    source = method_entry(observation)
    return source.node.facts if source and isinstance(source.node, nodes.Facts) else {}


def batch_size(facts: Mapping[str, object]) -> int | None:
    """By a method's facts, the calls that a sample of time is the mean of, if there are several."""
    loops = facts.get("loops")
    return loops if type(loops) is int and loops > 1 and "by_process" in facts else None


def calls_averaged(series: Entry) -> int | None:
    """The memory of a call shares the method of its times, and is taken call by call."""
    return batch_size(method(series)) if series.load and series.unit == "s" else None


def behind(entries: Iterable[Entry], *, values_only: bool = False) -> Iterator[Entry]:
    """These entries and all that they rest on, or only what their values come from; each once."""
    stack, seen = list(entries)[::-1], set()
    while stack:
        entry = stack.pop()
        if entry.id not in seen:
            seen.add(entry.id)
            yield entry
            stack.extend(reversed(entry.operands if values_only else entry.inputs))


def inputs_first(entries: Iterable[Entry]) -> Iterator[Entry]:
    """These entries and all that they rest on; each once, and after its inputs."""
    stack, done = list(entries), set[Entry]()
    while stack:
        if waiting := [given for given in stack[-1].inputs if given not in done]:
            stack += waiting
        elif (entry := stack.pop()) not in done:
            done.add(entry)
            yield entry
