"""`benchmark.stats`, with pytest-benchmark's fields and its definitions of them."""

import math
import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from .calls import name_of

_FIELDS = (
    "min", "max", "mean", "stddev", "rounds", "median", "iqr", "q1", "q3", "iqr_outliers",
    "stddev_outliers", "outliers", "ld15iqr", "hd15iqr", "ops", "total",
)  # fmt: skip


class Statistics:
    """Of the seconds for one call in each round."""

    fields = _FIELDS

    def __init__(self, seconds: Sequence[float]) -> None:
        self.data, self.sorted_data, self.rounds = list(seconds), sorted(seconds), len(seconds)
        self.min, self.max, self.total = min(seconds), max(seconds), sum(seconds)
        self.mean = min(max(statistics.fmean(seconds), self.min), self.max)
        self.median = statistics.median(seconds)
        squares = math.fsum((one - self.mean) ** 2 for one in seconds)
        self.stddev = math.sqrt(squares / max(self.rounds - 1, 1))
        self.ops = self.rounds / self.total if self.total else 0.0
        self.q1, self.q3 = _quartile(self.sorted_data), _quartile(self.sorted_data[::-1])
        self.iqr = self.q3 - self.q1
        fenced = self._between(self.q1 - 1.5 * self.iqr, self.q3 + 1.5 * self.iqr)
        self.ld15iqr, self.hd15iqr = min(fenced, default=self.q1), max(fenced, default=self.q3)
        self.iqr_outliers = self.rounds - len(fenced)
        usual = self._between(self.mean - self.stddev, self.mean + self.stddev)
        self.stddev_outliers = self.rounds - len(usual)
        self.outliers = f"{self.stddev_outliers};{self.iqr_outliers}"

    def as_dict(self) -> dict[str, Any]:
        return {field: getattr(self, field) for field in _FIELDS}

    def __getitem__(self, key: str) -> Any:
        return getattr(self, key)

    def get(self, key: str, default: object = None) -> Any:
        return getattr(self, key, default)

    def _between(self, low: float, high: float) -> list[float]:
        return [one for one in self.data if low <= one <= high]


def _quartile(ordered: Sequence[float]) -> float:
    """The one that is nearer to the start."""
    quarter, rest = divmod(len(ordered), 4)
    if len(ordered) == 1:
        return ordered[0]
    if rest == 1:
        return 0.25 * ordered[quarter - 1] + 0.75 * ordered[quarter]
    if rest == 3:
        return 0.75 * ordered[quarter] + 0.25 * ordered[quarter + 1]
    return statistics.median(ordered[: len(ordered) // 2])


class Metadata:
    """A test may read `stats.stats.mean`, `stats["mean"]` or `stats.mean`."""

    cprofile_stats, has_error = None, False

    def __init__(
        self, fixture: Any, seconds: Sequence[float], iterations: int, options: Mapping[str, object]
    ) -> None:
        self.fixture, self.iterations, self.options = fixture, iterations, dict(options)
        self.name, self.fullname, self.group = fixture.name, fixture.fullname, fixture.group
        self.param, self.params, self.extra_info = fixture.param, fixture.params, fixture.extra_info
        self.stats = Statistics(seconds)
        vars(self).update(vars(self.stats))

    def __getitem__(self, key: str) -> Any:
        return getattr(self, key)

    def get(self, key: str, default: object = None) -> Any:
        return getattr(self, key, default)

    def as_dict(
        self,
        include_data: bool = True,
        flat: bool = False,
        stats: bool = True,
        cprofile: object = None,
    ) -> dict[str, Any]:
        about = ("group", "name", "fullname", "params", "param", "extra_info")
        found = {key: getattr(self, key) for key in about}
        found["options"] = {k: name_of(x) if callable(x) else x for k, x in self.options.items()}
        if not stats:
            return found
        figures = self.stats.as_dict() | {"iterations": self.iterations}
        if include_data:
            figures["data"] = self.stats.data
        return found | (figures if flat else {"stats": figures})
