"""What a Ledger's methods take and return."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from fractions import Fraction
from typing import cast

from evidence.text import refusals, remarks
from evidence.text.display import quantity, spread
from evidence_verify import Claim
from evidence_verify.format import nodes
from evidence_verify.format.encoding import format_id
from evidence_verify.format.text import counted, printable
from evidence_verify.ops.entry import Entry, Value
from evidence_verify.ops.exact import Array
from evidence_verify.report.results import Standing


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


@dataclass(frozen=True, kw_only=True)
class Recording:
    """A series and the usual claims about it, by statistic: `claims["median"]`."""

    series: Series
    claims: Mapping[str, Claim]
    _refusal: refusals.Refusal | None = field(default=None, repr=False, compare=False)

    @property
    def standing(self) -> Standing:
        return self.claims["median"].standing

    def __str__(self) -> str:
        said = remarks.in_words(self.claims["median"], self._refusal, refusals.PYTHON)
        return "\n  ".join(map(printable, [*figures_of(self), *said]))


def refusal_in(recording: Recording) -> refusals.Refusal | None:
    """Of its median."""
    return recording._refusal


def figures_of(recording: Recording) -> Iterator[str]:
    """The lines that come before its remarks."""
    claims, median = recording.claims, recording.claims["median"]
    shown = {op: quantity(claim.value, claim.unit) for op, claim in claims.items()}
    if median.value is None:
        return
    yield (
        f"median {shown['median']}, spread {spread(claims['mad'], median)}, "
        f"from {shown['min']} to {shown['max']}; {counted(median.samples, 'sample')}, "
        f"{refusals.label(median, refusal_in(recording))}"
    )
    if shown.get("rate", "-") != "-":
        yield f"rate {shown['rate']}"
    if "user/mean" in shown:
        memory = claims["memory/max"].reason if shown["memory/max"] == "-" else None
        usage = f"mean user {shown['user/mean']}, system {shown['system/mean']}"
        yield f"{usage}; {memory or 'peak memory ' + shown['memory/max']}"
    elif shown.get("memory/max", "-") != "-":
        yield f"peak memory {shown['memory/max']}"
