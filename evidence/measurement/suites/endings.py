"""How a benchmark's run in one checkout can end."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from evidence.measurement.rounds import COPIES
from evidence.text.display import duration

SHOWN_BYTES = 3000


class Ending(NamedTuple):
    """`why` is fit for the ledger, and `shown` for the terminal."""

    status: Literal["passed", "skipped", "failing", "hanging", "crashing"]
    why: str = ""
    shown: str = ""


TIMED = Ending("passed", "timed")


def hanging(seconds: float, shown: str) -> Ending:
    why = f"it did not end within {duration(seconds)}, which --timeout raises"
    return Ending("hanging", why, shown)


def by_side(by_place: Mapping[int, Ending]) -> dict[int, Ending]:
    """The worse of each side's two."""
    endings: dict[int, Ending] = {}
    for place, ending in by_place.items():
        earlier = endings.get(place // COPIES, TIMED)
        if earlier == TIMED or (earlier.status == "passed" and ending != TIMED):
            endings[place // COPIES] = ending
    return endings


class Ended(Exception):
    """The benchmark is over, or its process is, where a time was expected."""

    def __init__(self, ending: Ending) -> None:
        self.ending = ending


class OutOfTime(Exception):
    """The time limit of the whole run has been reached."""
