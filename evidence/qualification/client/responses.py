"""What every way of making a request gives back."""

from collections.abc import Callable
from typing import NamedTuple

BUSY = (429, 503)  # the statuses that mean a drop, unless the plan lists others


class Failed(Exception):
    """Its words are fit for the ledger. What the server `said` is for the terminal alone."""

    def __init__(self, what: str, said: str = "") -> None:
        super().__init__(what)
        self.said = said


class NoAnswer(Failed):
    """The server left this one request empty or unfinished, so it was not delivered."""


class Response(NamedTuple):
    ended: float  # by perf_counter, before any work of ours on the answer
    figures: dict[str, list[float]]
    unsaid: str = ""  # why there is no compute time, if the user can do something about it


# Given when its frame arrived, by perf_counter. None means that the frame was dropped.
Sender = Callable[[float], Response | None]
