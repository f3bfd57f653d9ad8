"""Whether the two sides of a comparison give the same output. It is taken from untimed calls."""

import copy
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from evidence.measurement.workload import Sample, Workload
from evidence_verify.format.errors import InputError

Same = Callable[[Any, Any], object]
_BUFFERS = (np.ndarray, bytearray, list, dict, set)  # safe to copy, also when nobody has asked


class Outputs:
    """The workloads come in pairs: the baseline's two runs, and then each candidate's."""

    def __init__(self, workloads: Sequence[Workload], wanted: bool | Same) -> None:
        self._workloads, self.required = workloads, wanted is not False
        self._same: Same = wanted if callable(wanted) else equal
        # For each workload, a text for each trial. Outputs that agree have the same text.
        self._texts: list[list[str]] = [[] for _ in workloads]
        self._is_steady = False  # the baseline gives the same output every time

    def try_all(self) -> list[Sample]:
        """Call each workload once. Only two outputs are held at any time."""
        sample, expected = self._workloads[0].trial()
        if self.required:  # the next call may write into the same buffer
            with suppress(Exception):
                expected = copy.deepcopy(expected)
        elif type(expected) in _BUFFERS:
            expected = copy.copy(expected)
        samples, printed = [sample], self._workloads[0].is_process
        self._texts[0].append(text := str(expected) if printed else "the baseline's result")
        for workload, texts in zip(self._workloads[1:], self._texts[1:], strict=True):
            sample, output = workload.trial()
            samples.append(sample)
            other = str(output) if printed else "another result"
            texts.append(text if self._agree(expected, output) else other)
        self._is_steady = self._texts[0] == self._texts[1]
        is_command = printed and not self._workloads[0].is_fresh
        if is_command and any(map(self.caveats, range(1, len(self._texts) // 2))):
            # Two runs in a row may print the same time of day.
            self._is_steady = self._agree(expected, self._workloads[0].trial().output)
        return samples

    def differ(self, side: int) -> bool:
        facts = self.facts(side)
        return facts["baseline"] != facts["candidate"]

    def facts(self, side: int) -> dict[str, list[str]]:
        """For the auditor. Both runs of the candidate are held to the baseline's first."""
        first, second = self._texts[2 * side : 2 * side + 2]
        return {"baseline": self._texts[0] * 2, "candidate": first + second}

    def warnings(self, side: int) -> list[str]:
        if self.required and self._texts[0] != self._texts[1]:
            return ["the baseline's own two runs differ in output: keep times and paths out of it"]
        return []

    def caveats(self, side: int) -> list[str]:
        if self.required or not (self._is_steady and self.differ(side)):
            return []
        first, words = self._workloads[0], "the two sides give different output"
        if first.is_fresh:  # a suite's tests make their own assertions
            return [words]
        option = "--same-output" if first.is_process else "same_output=True"
        return [f"{words}; {option} would refuse that"]

    def _agree(self, expected: object, output: object) -> bool:
        if self._workloads[0].is_fresh and None in (expected, output):
            return True  # a worker has no hash of such a result
        try:
            return bool(self._same(expected, output))
        except Exception as error:
            if not self.required:
                return True  # nobody asked, so there is nothing to say
            if self._same is not equal:
                raise
            raise InputError(
                f"the results cannot be compared with == ({type(error).__name__}): "
                "give same_output a function that takes two results"
            ) from error


def equal(a: Any, b: Any) -> bool:
    """As ==, but arrays are compared whole, also within containers, and NaN equals NaN."""
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return a.keys() == b.keys() and all(equal(a[key], b[key]) for key in a)
    if any(isinstance(a, kind) and isinstance(b, kind) for kind in (list, tuple)):
        return len(a) == len(b) and all(map(equal, a, b))
    if getattr(a, "shape", ()) != getattr(b, "shape", ()):
        return False
    same = a == b
    if same is True:
        return True
    same = same | ((a != a) & (b != b))
    for _ in getattr(same, "shape", ()):  # a table's `all` takes one axis at a time
        same = same.all()
    return bool(same)
