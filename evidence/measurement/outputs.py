"""Whether the work gives the right output: the baseline's, or one that the caller's check accepts.

Any work gives its output in untimed trials. A function gives it in some of its timed calls too.
"""

import copy
import dis
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from evidence.measurement.worker.preparation import arguments_needed
from evidence.measurement.workload import Sample, Workload
from evidence.runs.handles import Attachment
from evidence.runs.witness import CheckedOutput
from evidence.text.answers import Answer
from evidence_verify.format.errors import InputError
from evidence_verify.ops.timing.outputs import ACCEPTED, REJECTED

Same = Callable[[Any, Any], object]
Check = Callable[..., object]
_OTHER = "another result"
_BUFFERS = (np.ndarray, bytearray, list, dict, set)  # safe to copy, also when nobody has asked


class Outputs:
    """There is one workload, or they come in pairs: the baseline's, and then each candidate's."""

    def __init__(
        self, workloads: Sequence[Workload], same: bool | Same = False, check: Check | None = None
    ) -> None:
        self._workloads, self._check, self.must_agree = workloads, check, same is not False
        self.required = self.must_agree or check is not None
        self._same: Same = same if callable(same) else equal
        self._expected: object = None
        self.witnesses: list[Attachment] = []  # that the check has returned
        # For each workload, a text for each trial. Outputs that agree have the same text.
        self._texts: list[list[str]] = [[] for _ in workloads]
        self._is_steady = False  # the baseline gives the same output every time

    def try_all(self) -> list[Sample]:
        """Call each workload once. Only two outputs are held at any time."""
        sample, expected = self._workloads[0].trial()
        if self.must_agree:  # the next call may write into the same buffer
            with suppress(Exception):
                expected = copy.deepcopy(expected)
            self._expected = expected
        elif type(expected) in _BUFFERS:
            expected = copy.copy(expected)
        samples, printed = [sample], self._workloads[0].is_process
        self._texts[0].append(text := str(expected) if printed else "the baseline's result")
        for workload, texts in zip(self._workloads[1:], self._texts[1:], strict=True):
            sample, output = workload.trial()
            samples.append(sample)
            other = str(output) if printed else _OTHER
            texts.append(text if self._agree(expected, output) else other)
        self._is_steady = self._texts[0] == self._texts[1]
        is_command = printed and not self._workloads[0].is_fresh
        if is_command and any(map(self.caveats, range(1, len(self._texts) // 2))):
            # Two runs in a row may print the same time of day.
            self._is_steady = self._agree(expected, self._workloads[0].trial().output)
        return samples

    def watch(self) -> None:
        """From now on, test the outputs of timed calls."""
        for workload in self._workloads if self.required else ():
            workload.test_output = self._test

    def checked(self, side: int) -> dict[str, int]:
        """For its method: how many of a side's timed calls were tested."""
        count = len(self._verdicts(side))
        return {"checked": count} if count else {}

    def differ(self, side: int) -> bool:
        facts = self.facts(side)
        return facts["baseline"] != facts["candidate"]

    def facts(self, side: int) -> dict[str, list[str]]:
        """For the auditor: what was expected, and what was given. A wrong baseline fails all."""
        given = self._verdicts(0) + (self._verdicts(side) if side else [])
        expected = [ACCEPTED] * len(given)
        if self.must_agree and side:  # both runs of the candidate are held to the baseline's first
            first, second = self._texts[2 * side : 2 * side + 2]
            expected, given = self._texts[0] * 2 + expected, first + second + given
        return {"baseline": expected, "candidate": given}

    def warnings(self, side: int) -> list[str]:
        if REJECTED in self._verdicts(0):
            return ["the check rejected an output of the baseline"]
        if self.must_agree and (self._texts[0] != self._texts[1] or _OTHER in self._verdicts(0)):
            return ["the baseline's own two runs differ in output: keep times and paths out of it"]
        return []

    def caveats(self, side: int) -> list[str]:
        if self.required or not self._is_steady:
            return []
        if all(texts == self._texts[0] for texts in self._texts[2 * side : 2 * side + 2]):
            return []
        first, words = self._workloads[0], "the two sides give different output"
        if first.is_fresh:  # a suite's tests make their own assertions
            return [words]
        option = "--same-output" if first.is_process else "same_output=True"
        return [f"{words}; {option} would refuse that"]

    def _verdicts(self, side: int) -> list[str]:
        return [text for one in self._workloads[2 * side : 2 * side + 2] for text in one.verdicts]

    def _test(self, output: object, arguments: tuple[object, ...]) -> str:
        """On one thread: those of BLAS or OpenMP would spin on during the next timed calls."""
        with self._pools.limit(limits=1):
            return self._verdict(output, arguments)

    @cached_property
    def _pools(self) -> ThreadpoolController:
        return ThreadpoolController()

    def _verdict(self, output: object, arguments: tuple[object, ...]) -> str:
        if self.must_agree and not self._agree(self._expected, output):
            return _OTHER
        if self._check is None:
            return ACCEPTED
        found = _applied(self._check, output, arguments)
        if isinstance(found, Attachment) and isinstance(found, CheckedOutput):
            # The times will rest on it, so one that proves nothing refuses them for that reason.
            self.witnesses.append(found)
            return REJECTED if found.verdict == "wrong" else ACCEPTED
        return ACCEPTED if _holds(self._check, found) else REJECTED

    def _agree(self, expected: object, output: object) -> bool:
        if self._workloads[0].is_fresh and None in (expected, output):
            return True  # a worker has no hash of such a result
        try:
            return bool(self._same(expected, output))
        except Exception as error:
            if not self.must_agree:
                return True  # nobody asked, so there is nothing to say
            if self._same is not equal:
                raise
            raise InputError(
                f"the results cannot be compared with == ({type(error).__name__}): "
                "give same_output a function that takes two results"
            ) from error


def accepts(check: Check, output: object, arguments: tuple[object, ...]) -> bool:
    return _holds(check, _applied(check, output, arguments))


def _applied(check: Check, output: object, arguments: tuple[object, ...]) -> object:
    """A check that needs more than the output also gets the call's arguments."""
    needed = arguments_needed(check) - 1
    if len(arguments) == 1 and type(arguments[0]) is tuple and len(arguments[0]) == needed:
        arguments = arguments[0]
    try:
        return check(output, *arguments) if needed > 0 else check(output)
    except AssertionError:
        return False


def _holds(check: Check, found: Any) -> bool:
    """A number, a tuple or a forgotten `return` must not pass for approval."""
    if isinstance(found, bool | Answer):
        return bool(found)
    if "bool" in str(getattr(found, "dtype", "")) and 0 not in found.shape:
        return bool(found.all())
    if found is None and _asserts(check):
        return True
    raise InputError(
        f"check returned {type(found).__name__}: have it return True, False or a witness, or assert"
    )


def _asserts(check: Check) -> bool:
    while isinstance(check, partial):
        check = check.func
    steps = dis.get_instructions(check) if hasattr(check, "__code__") else ()
    words = (f"{step.opname} {step.argrepr}" for step in steps)
    name = getattr(check, "__name__", "")
    return any("assert" in one.lower() or "RAISE_" in one for one in (name, *words))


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
