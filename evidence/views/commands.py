"""One table for several timed commands, the fastest first: on a terminal, in Markdown or as CSV."""

import csv
import io
import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from rich.table import Column, Table

from evidence.text import escapes, refusals, remarks
from evidence.text.display import change, quantity
from evidence.text.remarks import Remark
from evidence.text.terminal import text
from evidence_verify import Claim
from evidence_verify.report.results import CITABLE

_STATISTICS = ("median", "mad", "mean", "stdev", "min", "max")
_PAIRED = ("ratio", "ratio/low", "ratio/high", "verdict", "gate")
UNPAIRED = "These ran one after another, so there is no verdict: see `evidence compare`."


class Row(NamedTuple):
    label: str
    parameters: Mapping[str, str]
    claims: Mapping[str, Claim]  # by statistic, and for a candidate by part too, such as "ratio"
    is_baseline: bool = False
    refusal: refusals.Refusal | None = None

    def number(self, part: str) -> float | None:
        if self.is_baseline and part == "ratio":
            return 1.0
        value = self.claims[part].value if part in self.claims else None
        return value if isinstance(value, float) else None

    def word(self, part: str) -> str:
        value = self.claims[part].value if part in self.claims else None
        return "baseline" if self.is_baseline and part == "verdict" else str(value or "")

    @property
    def lead(self) -> Claim | None:
        """The figure that it is ranked by. A paired baseline has none."""
        return None if self.is_baseline else self.claims.get("ratio", self.claims["median"])

    def remarks(self) -> Iterable[Remark]:
        return remarks.on(self.lead, self.refusal) if self.lead else ()

    def time(self, statistic: str) -> str:
        """Beside a ratio, a refused time is left out. Otherwise the row's standing speaks."""
        claim, paired = self.claims[statistic], self.is_baseline or "ratio" in self.claims
        hidden = paired and claim.standing not in CITABLE
        return quantity(None if hidden else claim.value, claim.unit)


class Ranking:
    def __init__(self, rows: Iterable[Row]) -> None:
        given = list(rows)
        self.paired = any(row.is_baseline for row in given)
        key = "ratio" if self.paired else "median"
        self._rows = sorted(given, key=lambda row: row.number(key) or math.inf)
        self._parameters = list(dict.fromkeys(name for row in given for name in row.parameters))
        self._gated = any("gate" in row.claims for row in given)

    def terminal(self) -> Table:
        first, *others = self._head()
        columns = (Column(text(title), justify="right") for title in others)
        table = Table(Column(first, overflow="fold"), *columns, box=None, pad_edge=False)
        for row in self._rows:
            table.add_row(*map(text, self._cells(row)))
        return table

    def markdown(self) -> str:
        lines = escapes.markdown_table(self._head(), [*map(self._cells, self._rows)])
        foot = remarks.once_each((row.label, row.remarks()) for row in self._rows)
        said = [f"- {escapes.markdown(remark)}" for remark in foot]
        said += [f"- {UNPAIRED}"] * (not self.paired and len(self._rows) > 1)
        return "\n".join([*lines, *[""] * bool(said), *said, ""])

    def csv(self) -> str:
        """Times are in seconds, and unrounded."""
        parts = _PAIRED if self.paired else ("relative",)
        head = ["command", *(f"parameter_{name}" for name in self._parameters), *_STATISTICS]
        writer = csv.writer(file := io.StringIO(), lineterminator="\n")
        titles = [*head, "samples", *(part.replace("/", "_") for part in parts), "standing"]
        writer.writerow(map(escapes.cell, titles))
        for row in self._rows:
            times = [None if row.time(one) == "-" else row.number(one) for one in _STATISTICS]
            samples = max(claim.samples for claim in row.claims.values())
            paired = [*map(row.number, _PAIRED[:3]), *map(row.word, _PAIRED[3:])]
            figures = paired if self.paired else [self._relative(row)]
            words = map(escapes.cell, self._names(row))
            standing = row.lead.standing if row.lead else ""
            writer.writerow([*words, *times, samples or None, *figures, standing])
        return file.getvalue()

    def _head(self) -> list[str]:
        if self.paired:
            figures = ["median", "change", "interval", "verdict", *["gate"] * self._gated]
        else:
            figures = ["median", "MAD", "min", "max", "runs", "relative"]
        return ["command", *self._parameters, *figures, "standing"]

    def _names(self, row: Row) -> list[str]:
        return [row.label, *(row.parameters.get(name, "") for name in self._parameters)]

    def _cells(self, row: Row) -> list[str]:
        if self.paired:
            ratio, low, high = (_change(row.number(part)) for part in _PAIRED[:3])
            verdict = row.word("verdict")
            if (verdict, row.word("gate")) == ("inconclusive", "passed"):
                verdict = "no clear change"
            figures = [row.time("median"), "" if row.is_baseline else ratio]
            figures += [low and f"{low} to {high}", verdict, *[row.word("gate")] * self._gated]
        else:
            relative, runs = self._relative(row), row.claims["median"].samples
            figures = [row.time(statistic) for statistic in ("median", "mad", "min", "max")]
            figures += [f"{runs:,}", f"{relative:.2f}"] if relative else ["-", "-"]
        standing = refusals.label(row.lead, row.refusal) if row.lead else ""
        if row.lead and row.lead.standing in CITABLE:
            standing = row.word("gate") or standing
        return [*self._names(row), *figures, standing]

    def _relative(self, row: Row) -> float | None:
        median, best = row.number("median"), self._rows[0].number("median")
        return median / best if median and best else None


def _change(ratio: float | None) -> str:
    return "" if ratio is None else change(ratio)
