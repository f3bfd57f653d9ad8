"""GitHub numbers a workflow's runs and their attempts, so one that was kept out leaves a hole."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from evidence.system.workflows import WorkflowRun
from evidence_verify import Finding
from evidence_verify.format.text import counted, listed

_SHOWN = 20


def findings(runs: Iterable[WorkflowRun]) -> Iterator[Finding]:
    """These are notes, because an ordinary run can fail or be cancelled before it records."""
    workflows = defaultdict[tuple[str, int], dict[int, set[int]]](dict)
    for run in runs:
        workflows[run.workflow, run.repository].setdefault(run.number, set()).add(run.attempt)
    for (workflow, _), attempts in sorted(workflows.items()):
        if holes := _holes(attempts):
            lacking = counted(sum(last - first + 1 for first, last in holes), "run")
            why = (
                f"between runs {min(attempts)} and {max(attempts)} of {workflow}, the ledger lacks "
                f"{lacking}: {_in_words(holes)}. The workflow's page on GitHub says how each ended"
            )
            yield Finding(code="workflow-gap", severity="note", message=why)
        again = [_rerun(number, made) for number, made in sorted(attempts.items()) if made != {1}]
        if again:
            why = f"{workflow} was run again: {listed(again, _SHOWN)}"
            yield Finding(code="workflow-rerun", severity="note", message=why)


def _rerun(number: int, attempts: set[int]) -> str:
    holes = _holes({0, *attempts})
    kept = f"the ledger lacks attempt {_in_words(holes)}" if holes else "each is in the ledger"
    return f"run {number} ({max(attempts)} attempts; {kept})"


def _holes(numbers: Iterable[int]) -> list[tuple[int, int]]:
    return [(low + 1, high - 1) for low, high in pairwise(sorted(numbers)) if high - low > 1]


def _in_words(holes: list[tuple[int, int]]) -> str:
    return listed([str(a) if a == b else f"{a} to {b}" for a, b in holes], _SHOWN)
