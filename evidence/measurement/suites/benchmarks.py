"""Which benchmarks two revisions have, and which of them can be compared."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from evidence.measurement.revisions import working_tree
from evidence.measurement.suites.remote import TIMED
from evidence.measurement.suites.workers import Ended, Ending, Worker
from evidence.runs.suite import TOO_LONG, WHOLE_SUITE
from evidence.system import git
from evidence.text.amounts import percentage
from evidence.text.names import did_you_mean, with_prefixes
from evidence.text.redaction import learn, public_names
from evidence_verify.format.errors import InputError
from evidence_verify.ops.timing.suites import FAILING, Status


@dataclass
class Collected:
    """What one revision's pytest found."""

    tests: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    uncollected: Mapping[str, Ending] = field(default_factory=dict)  # files and folders
    missing: Sequence[str] = ()  # of pytest's arguments
    python: str = ""
    lacks_pytest: str = ""  # words that say so, if its Python does

    @classmethod
    def by(cls, workers: Sequence[Worker]) -> "Collected":
        """From a side's workers, which have been started to describe their tests."""
        answers, failure = [], None
        for worker in workers:
            try:
                answers.append(worker.receive())
            except Ended as ended:
                failure = Ending(
                    "failing", f"pytest did not start: {ended.ending.why}", ended.ending.shown
                )
        if failure:
            lacks = failure.shown.rstrip().endswith("No module named 'pytest'")
            remedy = _install(workers[0]) if lacks else ""
            return cls(uncollected={"": failure}, lacks_pytest=remedy)
        first, *others = answers
        for name, test in first["tests"].items():
            learn(test["in_id"])
            if any(other["tests"].get(name, test) != test for other in others):
                test["parameters"] = None  # they are drawn at random, so they tell nothing
        uncollected = {name: Ending(**ending) for name, ending in first["uncollected"].items()}
        return cls(first["tests"], uncollected, first["missing"], first["python"])

    def instead_of(self, benchmark: str) -> Ending | None:
        """What became of the file that would have had this benchmark."""
        for name, ending in self.uncollected.items():
            if name in ("", ".", benchmark) or benchmark.startswith((f"{name}/", f"{name}::")):
                return ending
        return None


@dataclass
class Benchmark:
    name: str
    endings: list[Ending | None]  # by side; None where the revision has no such test
    arms: Sequence[int] = ()  # that run it in the first round
    changed: bool = False
    is_whole: bool = False  # both revisions time the test as a whole
    limit: Fraction | None = None  # its own, as the base has it
    status: Status = "unfinished"
    why: str = ""
    shown: str = ""
    label: str = ""  # its name in the ledger and in messages, since an id can hold a secret

    def __post_init__(self) -> None:
        self.label = self.label or self.name

    def settle(self, *, first: bool, compares_changed: bool) -> None:
        """Its status, from how it ended in the latest round."""
        base, head = self.endings
        if not first and head == TIMED and base and base != TIMED:
            head = Ending(
                "failing", f"in the base, {base.why or 'it is not always run'}", base.shown
            )
        if first and self.is_whole and base and head and base.status == head.status == "hanging":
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
        elif self.changed and not compares_changed:
            self.status = "changed"
        else:
            self.status = "compared"


def matched(base: Collected, head: Collected, *, compares_changed: bool) -> Iterator[Benchmark]:
    """In the candidate's order, and then those that only the base has."""
    if "" in base.uncollected and "" in head.uncollected:
        shown = head.uncollected[""].shown
        said = f"{_gist(shown)}. {working_tree.remedy(shown or None)}"
        raise InputError(head.lacks_pytest or f"pytest starts in neither revision: {said}")
    for argument in (one for one in head.missing if one in base.missing):
        if not (base.instead_of(argument) or head.instead_of(argument)):
            raise InputError(f"neither revision has {argument}{_on_missing(argument)}")
    names = dict.fromkeys([*head.tests, *base.tests])
    labels = public_names([*names, *head.uncollected])
    for name in names:
        old, new = base.tests.get(name), head.tests.get(name)
        one = Benchmark(name, [base.instead_of(name), head.instead_of(name)], label=labels[name])
        if old and new:
            parameters = {old["parameters"], new["parameters"]}
            one.changed = old["code"] != new["code"] or (
                len(parameters) > 1 and None not in parameters
            )
            one.is_whole = old["is_whole"] and new["is_whole"]
            one.arms = (0, 2) if one.changed and not compares_changed else range(4)
        elif new:
            one.arms = (2,)
        elif one.endings[1]:  # whether it ran in the base decides whether its skip is new
            one.arms = (0,)
        if old and old["limit"] is not None:
            one.limit = _limit(old["limit"], one.label)
        if new and new["limit"] is not None:
            _limit(new["limit"], one.label)  # now, before it is merged and stops every later run
        yield one
    for name, ending in head.uncollected.items():
        known = any(head.instead_of(one) is ending for one in names)
        if ending.status == "failing" and not known:
            yield Benchmark(
                name or WHOLE_SUITE, [base.instead_of(name), ending], label=labels[name]
            )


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


def _install(worker: Worker) -> str:
    if worker.python.is_relative_to(tree := worker.checkout.tree):
        own = worker.python.relative_to(tree)
        return f"pytest is not installed for each checkout's {own}: have --setup install it"
    return (
        f"pytest is not installed for {worker.python}: run `{shlex.quote(str(worker.python))} -m "
        "pip install pytest`, or name another Python with --python"
    )


def _gist(shown: str) -> str:
    """The exception that ends a traceback, or else pytest's last lines."""
    lines = shown.strip().splitlines()
    raised = [line[1:] for line in lines if line.startswith("E  ")]
    last = raised or lines[-1 if "Traceback (most recent call last)" in shown else -4 :]
    return " ".join(" ".join(last).split()) or "see above"


def _on_missing(argument: str) -> str:
    """The end of the message about a path, or a test's id, that neither revision has."""
    path, colons, test = argument.partition("::")
    if os.path.exists(path):
        if test:
            return ": check the test's name, and commit the test if it is new"
        committed = git.knows("HEAD") and git.ask("ls-tree", "HEAD", "--", path)
        return (
            ", though HEAD does: give a revision that has it" if committed else ": commit it first"
        )
    if os.path.exists(from_top := git.top() / path):
        here = shlex.quote(os.path.relpath(from_top) + colons + test)
        return f" in this folder: paths start at the current folder, so write {here}"
    guess = did_you_mean(path, with_prefixes(git.files()), 1)
    return f", and it is not on disk either{guess or ': check the path'}"


def _limit(text: str, name: str) -> Fraction:
    """A share as Python writes it, 0.1, or as the command line does, "10%"."""
    try:
        written = text if "%" in text else f"{float(text) * 100:.10g}%"
    except ValueError:
        written = text
    return percentage(written, f"fail_if_slower of {name}")
