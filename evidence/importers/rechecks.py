"""A file's own summary, held against what its samples give."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from evidence_verify.ops.exact import Array


class Stated(NamedTuple):
    """A figure in the file's own summary, and what its samples give by that tool's definition."""

    field: str
    stated: float
    recomputed: float
    slack: float = 0.0  # what the tool's printing or arithmetic explains

    @property
    def holds(self) -> bool:
        return math.isclose(self.stated, self.recomputed, rel_tol=1e-9, abs_tol=self.slack)


def basics(x: Array) -> dict[str, float]:
    """The statistics that all tools define alike, where they are defined."""
    if not len(x) or not np.isfinite(x).all():
        return {}
    with np.errstate(all="ignore"):
        found = {"mean": x.mean(), "median": np.median(x), "min": x.min(), "max": x.max()}
        found |= {"stddev": x.std(ddof=1)} if len(x) > 1 else {}
    return {name: float(value) for name, value in found.items()}


def compared(
    stated: Mapping[str, Any], recomputed: Mapping[str, float], slack: float = 0
) -> list[Stated]:
    """The fields that both have. A little noise, as a share of the mean, is always allowed."""
    slack = max(slack, 1e-12 * abs(recomputed.get("mean", 0)))
    return [
        Stated(name, said, value, slack)
        for name, value in recomputed.items()
        if isinstance(said := stated.get(name), int | float) and abs(said) < 1e308
    ]


def all_or_none(x: Array, field: str, count: int | None) -> tuple[Array, list[Stated]]:
    """The samples, unless the file counts more or fewer. Then they are not those of the run."""
    if not len(x) or count is None:
        return x, []
    stated = Stated(field, count, len(x))
    return x if stated.holds else x[:0], [stated]
