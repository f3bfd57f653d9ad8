"""How a paired point was measured, through all its anchors back to the one that gives the scale."""

from typing import NamedTuple

import numpy as np

from evidence.ledger.read.subjects import subject_in
from evidence.runs.points import anchor_of, reach_of, series_of
from evidence_verify.ops import exact
from evidence_verify.ops.entry import Entry, method


class Pairing(NamedTuple):
    """Reaches are half a 95 % interval, in logarithms.

    `joins` is the sum of the squared reaches of the anchors between the point and its `scale`.
    That is the commit whose time on `machine` all the points are multiples of.
    """

    anchor: str
    reach: float
    joins: float
    scale: str
    machine: str
    origin: bytes  # the id of the scale's series, since a commit can give a second one
    is_anchor: bool  # it was paired with itself
    doubt: str
    suite: str


def read(series: Entry) -> tuple[float, str, Pairing]:
    """A point's value and unit, which are those of its reductions, and how it was paired."""
    value, unit = exact.geometric_mean(np.sort(series.values)), series.unit
    if anchor := anchor_of(series):
        value, unit = value * float(anchor.value or 0), anchor.unit
    chain = [series]
    while (given := anchor_of(chain[-1])) and (earlier := series_of(given)):
        chain.append(earlier)
    origin, said = subject_in(chain[-1].inputs), method(series)
    pairing = Pairing(
        anchor=str(said["anchor"]),
        reach=reach_of(series.values),
        joins=sum(reach_of(one.values) ** 2 for one in chain[1:-1]),
        scale=origin.commit or "",
        machine=origin.machine,
        origin=chain[-1].id,
        is_anchor=subject_in(series.inputs).commit == said["anchor"],
        doubt=str(said.get("doubt", "")),
        suite=str(said.get("suite", "")),
    )
    return value, unit, pairing
