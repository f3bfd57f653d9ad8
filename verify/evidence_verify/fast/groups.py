"""Step 7 for a seal's templated reductions: each value is its op's, in the shortest form."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from evidence_verify.audit import repeats
from evidence_verify.fast import statistics
from evidence_verify.fast.templates import Reducer
from evidence_verify.format import nodes
from evidence_verify.format.encoding import dumps
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.samples import Samples

_CHUNK = 1 << 14  # samples that are worked on at once, so that they stay in the processor's cache
_ANY_SERIES = nodes.Series.model_construct(name="")


class CannotTellError(Exception):
    """Only the plain path can say what is the matter, if anything is."""


@dataclass(slots=True)
class Group:
    """The samples of a seal's series of one length, and what was recorded of them.

    For each op and params, `reductions` has the series' rows, and the values as they were encoded.
    """

    series: list[memoryview] = field(default_factory=list)
    reductions: dict[object, tuple[Reducer, list[int], list[bytes]]] = field(default_factory=dict)
    fingerprints: dict[int, int] = field(default_factory=dict)  # by row, once recomputed

    def recompute(self, length: int) -> None:
        columns, inexact = self._in_bulk(length)
        # Which values are still to come from the ops themselves, by row.
        waiting: dict[int, list[tuple[Reducer, list[Any], int]]] = defaultdict(list)
        results = []
        for reducer, rows, recorded in self.reductions.values():
            column = columns.get(reducer.name)
            values: list[Any] = [column[row] for row in rows] if column else [None] * len(rows)
            for index, row in enumerate(rows) if inexact or not column else ():
                if not column or row in inexact:
                    waiting[row].append((reducer, values, index))
            results.append((values, recorded))
        for row in inexact | waiting.keys():
            series = [_entry(Samples.from_bytes(self.series[row]))]
            if row not in self.fingerprints:
                self.fingerprints[row] = repeats.fingerprint(series[0])
            for reducer, values, index in waiting[row]:
                values[index] = reducer.op.compute(series, reducer.params).value
        for values, recorded in results:
            # Each recorded value is one whole item, so if the two rows of bytes agree, each does.
            encoded = dumps(values)
            if encoded[len(dumps(len(values))) :] != b"".join(recorded):
                raise CannotTellError

    def _in_bulk(self, length: int) -> tuple[dict[str, list[float]], set[int]]:
        """Each summary that is wanted for every row, and the rows for which that does not hold."""
        if length not in statistics.LENGTHS:
            return {}, set(range(len(self.series)))
        wanted = {reducer.name for reducer, _, _ in self.reductions.values()}
        columns = {name: list[float]() for name in wanted & statistics.SUMMARIES}
        inexact, step = set[int](), _CHUNK // length
        for first in range(0, len(self.series), step):
            rows = statistics.Rows(self.series[first : first + step])
            self.fingerprints.update(enumerate(repeats.fingerprints(rows.ordered), first))
            inexact.update(((~rows.exact).nonzero()[0] + first).tolist())
            for name, column in columns.items():
                column += rows.statistic(name)
        return columns, inexact


def _entry(samples: Samples) -> Entry:
    return Entry(b"", _ANY_SERIES, (), (), None, samples=len(samples), load=lambda: samples)
