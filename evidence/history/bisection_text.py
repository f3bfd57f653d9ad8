"""The result of a bisection, in words."""

from collections.abc import Iterator

from evidence.history.bisection import Bisection
from evidence.system import git
from evidence_verify.format.text import counted


def lines(found: Bisection) -> Iterator[str]:
    """The answer first."""
    change = "speed-up" if found.faster else "slowdown"
    turned = ", as the time before over the time after" * found.faster
    if found.commit is None:
        yield from _without_a_commit(found, change)
        return
    parents, title = git.ask("show", "-s", "--format=%P%n%s", found.commit, "--").split("\n", 1)
    named = f"{found.commit:.12} ({title})"
    if found.outcome == "spread":
        yield f"The {change} is spread over several commits. {named} makes part of it."
        yield "To find the rest, bisect again on each side of that commit."
    else:
        yield f"The {change} came with {named}."
    yield f"That step is {found.step}, and the ends differ by {found.ends}{turned}."
    if others := [f"{commit:.12}" for commit in found.suspects[:-1]]:
        yield f"It could also lie in {', '.join(others)}, which could not be measured."
    elif found.skipped:
        yield f"{counted(len(found.skipped), 'commit')} could not be measured, and did not matter."
    if len(parents.split()) > 1:
        base = git.ask("merge-base", *parents.split())
        inside = f"--good {base:.12} --bad {parents.split()[1]:.12}"
        yield f"It is a merge. To look inside it, give {inside}."


def _without_a_commit(found: Bisection, change: str) -> Iterator[str]:
    longer = "Raise --max-time, or try --together."
    if found.outcome == "no-difference":
        yield f"There is nothing to find: the ends differ by only {found.ends}."
        yield "If a trend showed a change here, that came from the machine, and not from the code."
    elif found.outcome == "undecided":
        yield f"It is not certain that the ends differ: {found.ends or 'there was no result'}."
        yield longer
    else:
        yield f"The ends differ by {found.ends}, but no single commit could be shown to differ."
        yield f"The {change} is probably spread over many commits. {longer}"
        yield f"Half of it is there by {found.suspects[-1]:.12}."
