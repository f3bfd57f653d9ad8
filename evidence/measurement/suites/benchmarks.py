"""Which benchmarks two revisions have, and which of them can be compared."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from evidence.measurement.revisions import working_tree
from evidence.measurement.rounds import COPIES
from evidence.measurement.suites.endings import TIMED, Ending
from evidence.measurement.workload import Workload
from evidence.runs.suite import TOO_LONG
from evidence.text.amounts import percentage
from evidence.text.redaction import public_names
from evidence_verify.ops.timing.suites import FAILING, Status

PLACES = range(2 * COPIES)


@dataclass(frozen=True, kw_only=True)
class Test:
    """A benchmark, as one revision has it."""

    code: str = ""  # a hash of its own code, as far as that is known
    parameters: str | None = None  # likewise
    is_whole: bool = False  # a test of pytest's that is timed as a whole
    limit: str | None = None
    unit: str | None = None  # of its figure, if that is no time
    work: tuple[float, str] | None = None  # that its time is for, if it reports a rate
    timeout: float | None = None
    setup_timeout: float | None = None  # of ASV's `setup_cache`
    may_repeat: bool = False  # several calls of it might share a set-up
    order: Mapping[str, Any] = field(default_factory=dict)  # what its driver needs to run it


@dataclass
class Collected:
    """What one revision has."""

    tests: Mapping[str, Test] = field(default_factory=dict)
    # Files, packages and groups that gave no benchmarks. "" is the whole suite.
    uncollected: Mapping[str, Ending] = field(default_factory=dict)
    missing: Sequence[str] = ()  # of pytest's arguments
    facts: Mapping[str, object] = field(default_factory=dict)  # for the method of each

    def instead_of(self, benchmark: str) -> Ending | None:
        """What became of the file that would have had this benchmark."""
        for name, ending in self.uncollected.items():
            starts = (f"{name}/", f"{name}::", f"{name}.")
            if name in ("", ".", benchmark) or benchmark.startswith(starts):
                return ending
        return None


@dataclass
class Benchmark:
    name: str
    endings: list[Ending | None]  # by side; None where the revision has no such test
    tests: Sequence[Test | None] = (None, None)  # by side
    places: Sequence[int] = ()  # that run it in the first round
    workloads: dict[int, Workload] = field(default_factory=dict)  # by place
    changed: bool = False
    limit: Fraction | None = None  # its own, as the base has it
    status: Status = "unfinished"
    why: str = ""
    shown: str = ""
    label: str = ""  # its name in the ledger and in messages, since an id can hold a secret

    def __post_init__(self) -> None:
        self.label = self.label or self.name

    @property
    def is_in_both(self) -> bool:
        """So that it is compared, unless it ends early."""
        return len(self.places) == len(PLACES)

    def settle(self, *, first: bool, compares_changed: bool) -> None:
        """Its status, from how it ended in the latest round."""
        base, head = self.endings
        if not first and head == TIMED and base and base != TIMED:
            head = Ending(
                "failing", f"in the base, {base.why or 'it is not always run'}", base.shown
            )
        is_whole = all(test and test.is_whole for test in self.tests)
        if first and is_whole and base and head and base.status == head.status == "hanging":
            # It may be written to run once under CodSpeed's simulation, where a sleep is free.
            self.status, self.why = "skipped", f"{TOO_LONG}: {head.why}"
        elif head and head.status not in ("passed", "skipped"):
            self.status, self.why, self.shown = head.status, head.why, head.shown
        elif head and head.status == "skipped":
            self.status, self.why = "newly skipped" if base == TIMED else "skipped", head.why
        elif head != TIMED:
            self.why = "it does not call the fixture" if head else ""
            self.status = "removed" if base == TIMED or not head else "skipped"
        elif base is None or (base.status in ("passed", "skipped") and base != TIMED):
            self.status = "new"
        elif base != TIMED:
            self.status, self.why, self.shown = "fixed", f"in the base, {base.why}", base.shown
        elif self.changed and not (compares_changed and self.is_in_both):
            self.status = "changed"
        else:
            self.status = "compared"


def matched(
    base: Collected, head: Collected, whole: str, *, compares_changed: bool
) -> Iterator[Benchmark]:
    """In the candidate's order, and then the base's own. `whole` is the label of all together."""
    names = dict.fromkeys([*head.tests, *base.tests])
    labels = public_names([*names, *head.uncollected])
    for name in names:
        old, new = base.tests.get(name), head.tests.get(name)
        endings = [None if old else base.instead_of(name), None if new else head.instead_of(name)]
        one = Benchmark(name, endings, (old, new), label=labels[name])
        if old and new:
            parameters = {old.parameters, new.parameters}
            is_other_kind = (old.unit, old.work) != (new.unit, new.work)
            one.changed = old.code != new.code or (len(parameters) > 1 and None not in parameters)
            one.changed |= is_other_kind
            is_compared = not one.changed or (compares_changed and not is_other_kind)
            one.places = PLACES if is_compared else PLACES[::COPIES]
        elif new:
            one.places = (COPIES,)
        elif endings[1]:  # whether it ran in the base decides whether its skip is new
            one.places = (0,)
        if old and old.limit is not None:
            one.limit = _limit(old.limit, one.label)
        if new and new.limit is not None:
            _limit(new.limit, one.label)  # now, before it is merged and stops every later run
        yield one
    lost = [head.instead_of(name) for name in names if name not in head.tests]
    for name, ending in head.uncollected.items():
        if ending.status in FAILING and not any(one is ending for one in lost):
            yield Benchmark(name or whole, [base.instead_of(name), ending], label=labels[name])


def on_the_base(listed: Sequence[Benchmark]) -> list[str]:
    """Words for the failures that the candidate is not to blame for, if there are any."""
    failing = [one for one in listed if one.status in FAILING]
    shown = [
        base.shown
        for base, head in (one.endings for one in failing)
        if base and head and base.status in FAILING and head.status in FAILING
    ]
    if not shown:
        return []
    which = f"{len(shown)} of them {'fails' if len(shown) == 1 else 'fail'}"
    if len(shown) == len(failing):
        which = "It fails" if len(shown) == 1 else "They fail"
    return [f"{which} in the base too. {working_tree.remedy(' '.join(shown))}"]


def gist(shown: str) -> str:
    """The exception that ends a traceback, or else the last lines."""
    lines = shown.strip().splitlines()
    raised = [line[1:] for line in lines if line.startswith("E  ")]
    last = raised or lines[-1 if "Traceback (most recent call last)" in shown else -4 :]
    return " ".join(" ".join(last).split()) or "see above"


def _limit(text: str, name: str) -> Fraction:
    """A share as Python writes it, 0.1, or as the command line does, "10%"."""
    try:
        written = text if "%" in text else f"{float(text) * 100:.10g}%"
    except ValueError:
        written = text
    return percentage(written, f"fail_if_slower of {name}")
