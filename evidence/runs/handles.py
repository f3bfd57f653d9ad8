"""The nodes that a Ledger hands out, to be used as inputs of further ones; and a check's limits."""

from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from typing import cast

from evidence_verify.format import nodes
from evidence_verify.format.encoding import format_id
from evidence_verify.ops.entry import Entry, Value
from evidence_verify.ops.exact import Array


class Handle:
    """A node that was recorded, for use as an input of further ones."""

    def __init__(self, entry: Entry, origin: object) -> None:
        self._entry = entry
        self._origin = origin  # the writer whose next seal is sure to reach this node

    @property
    def id(self) -> str:
        return format_id(self._entry.id)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Handle) and self.id == other.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"<{self._entry.label} {self.id[:19]}>"


def entry_of(handle: Handle) -> Entry:
    """For features that have just recorded it."""
    return handle._entry


class _Quantity(Handle):
    @property
    def unit(self) -> str:
        return self._entry.unit

    @property
    def samples(self) -> int:
        """How many samples stand behind it."""
        return self._entry.samples

    @property
    def source(self) -> nodes.Source:
        return self._entry.source or "declared"


class Series(_Quantity):
    """Raw samples."""

    @property
    def name(self) -> str:
        return cast(nodes.Series, self._entry.node).name

    @property
    def values(self) -> Array:
        """The samples in recorded order, as a read-only array."""
        return self._entry.values


class Result(_Quantity):
    """The value of a reduction, or a declared constant."""

    @property
    def value(self) -> Value:
        return cast(Value, self._entry.value)

    def __repr__(self) -> str:
        quantity = f"{self.value!r} {self.unit}".rstrip()
        return f"<Result {quantity}, {self.source}, samples={self.samples}>"


class Attachment(Handle):
    """A file kept in the ledger."""


@dataclass(frozen=True)
class Limit:
    """A check on a series: one of its statistics must lie within bounds, in its own unit."""

    statistic: str
    _: KW_ONLY
    at_least: float | None = None
    at_most: float | None = None
    q: float | Fraction | None = None
