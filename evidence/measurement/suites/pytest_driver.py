"""The driver of a pytest suite."""

import os
import re
from typing import Any

from evidence.measurement.revisions import working_tree
from evidence.measurement.revisions.checkouts import Checkout, written
from evidence.measurement.suites.benchmarks import Collected, gist
from evidence.measurement.suites.crew import Crew
from evidence.measurement.suites.workers import Worker
from evidence.system import git
from evidence.system.hosts import HOST
from evidence.text.names import did_you_mean, with_prefixes
from evidence_verify.format.errors import InputError


class Pytest(Crew):
    tool = "pytest"

    def setting(self, checkout: Checkout) -> dict[str, Any]:
        request, top, tree = self.site.request, written(git.top()), str(checkout.tree)
        arguments = [re.sub(top, lambda _: tree, one) for one in request.arguments]
        if request.show_output:
            arguments.append("--capture=no")
        return {"framework": "plugin", "arguments": arguments}

    def collect(self) -> list[Collected]:
        sides = super().collect()
        if sides[1:]:
            refuse_missing(*sides)
        return sides

    def refuse_neither(self, base: Collected, head: Collected) -> None:
        if not (failure := head.uncollected.get("")):
            raise InputError(
                "pytest found no benchmark in either revision: a benchmark is a committed test "
                "that uses the fixture `benchmark`, `codspeed_benchmark` or `evidence_bench`, or "
                "has the mark `benchmark`"
            )
        if failure.shown.rstrip().endswith("No module named 'pytest'"):
            raise InputError(_install(self.workers[-1]))
        remedy = working_tree.remedy(failure.shown or None)
        raise InputError(f"pytest starts in neither revision: {gist(failure.shown)}. {remedy}")


def refuse_missing(base: Collected, head: Collected) -> None:
    for argument in (one for one in head.missing if one in base.missing):
        if not (base.instead_of(argument) or head.instead_of(argument)):
            raise InputError(f"neither revision has {argument}{_on_missing(argument)}")


def _install(worker: Worker) -> str:
    if worker.python.is_relative_to(tree := worker.checkout.tree):
        own = worker.python.relative_to(tree)
        return f"pytest is not installed for each checkout's {own}: have --setup install it"
    return (
        f"pytest is not installed for {worker.python}: run `{HOST.quoted(str(worker.python))} -m "
        "pip install pytest`, or name another Python with --python"
    )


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
        here = HOST.quoted(os.path.relpath(from_top) + colons + test)
        return f" in this folder: paths start at the current folder, so write {here}"
    guess = did_you_mean(path, with_prefixes(git.files()), 1)
    return f", and it is not on disk either{guess or ': check the path'}"
