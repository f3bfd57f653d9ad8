"""Checks: reductions whose value says whether their first input, the subject, passed."""

from collections.abc import Sequence
from typing import Any, Self

from pydantic import model_validator

from evidence_verify.format import nodes
from evidence_verify.format.errors import InputError
from evidence_verify.ops.base import Op, Outcome, one_series, read_params
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.statistics import STATISTICS


class LimitParams(nodes.Model):
    statistic: str
    params: dict[str, Any]
    at_least: nodes.Float | None
    at_most: nodes.Float | None

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if self.statistic not in STATISTICS:
            raise ValueError(f"{self.statistic!r} is not one of {', '.join(STATISTICS)}")
        read_params(STATISTICS[self.statistic], self.params)
        if self.at_least is None and self.at_most is None:
            raise ValueError("a limit needs at_least or at_most")
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise ValueError("at_least is above at_most, so nothing could pass")
        return self


def _limit(operands: Sequence[Entry], limit: LimitParams) -> Outcome:
    one_series(operands)
    statistic = STATISTICS[limit.statistic]
    try:
        value = float(statistic.compute(operands, read_params(statistic, limit.params)).value)
    except InputError:  # undefined, so not shown to be within the limit
        return Outcome(False, "", operands[0].samples)
    low = limit.at_least is not None and value < limit.at_least
    high = limit.at_most is not None and value > limit.at_most
    return Outcome(not low and not high, "", operands[0].samples)


def _limit_demand(limit: LimitParams) -> str:
    q = " {}/{}".format(*limit.params["q"]) if "q" in limit.params else ""
    bounds = (("at least", limit.at_least), ("at most", limit.at_most))
    wanted = " and ".join(f"{word} {bound:.15g}" for word, bound in bounds if bound is not None)
    return f"{limit.statistic}{q} {wanted}"


CHECKS = {"limit": Op(_limit, LimitParams, _limit_demand, cached=True)}
