"""Revisions that have been checked out and set up. They are kept for as long as a search may ask.

Each revision is set up twice. Two builds of one source can differ in speed, which the control must
see, and two processes that run at once must not share a folder.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from evidence.measurement import commands
from evidence.measurement.commands import Command, Launchers, Recipe
from evidence.measurement.revisions.checkouts import Checkout, checked_out, python_of
from evidence.measurement.revisions.supplies import Supplies
from evidence.measurement.rounds import COPIES
from evidence.system import git, sensors


class Builds:
    """Of the recipe, its set-up, clean-up and copied files count here. Close it to clean up."""

    def __init__(
        self, recipe: Recipe, left_out: Sequence[str] = (), *, copies: int = COPIES
    ) -> None:
        """`left_out` has the uncommitted files that the user may mean to be measured."""
        Command(recipe)  # refuse a wrong request before anything is checked out
        self.recipe, self._copies, self._stack = recipe, copies, ExitStack()
        self.left_out, self._supplies = left_out, Supplies(self._stack, recipe.copy)
        self._launchers = self._stack.enter_context(closing(Launchers()))
        self._checkouts: dict[tuple[str, int], list[Checkout]] = {}  # a commit can be both sides
        self._is_built: dict[Path | None, bool] = {}  # by tree, once its set-up has begun

    @property
    def remarks(self) -> list[str]:
        return [*self._supplies.remarks]

    def checkouts(self, names: Sequence[str]) -> list[Checkout]:
        """Both copies of the first revision, then those of the second, and so on."""
        seen, found = Counter[str](), list[Checkout]()
        for name in names:
            key = (commit := git.commit(name)), seen[commit]
            seen[commit] += 1
            if key not in self._checkouts:
                made = checked_out(name, self._copies, self.recipe.copy)
                self._checkouts[key] = self._stack.enter_context(made)
            found += self._checkouts[key]
        changed = {file for one in found for file in one.layout.differing(found[0].layout)}
        for checkout in found:
            checkout.watch([*changed, *self.left_out])
        trees = [one.tree for copies in self._checkouts.values() for one in copies]
        return [one.beside(trees) for one in found]

    @contextmanager
    def built(
        self,
        checkouts: Sequence[Checkout],
        given: Sequence[Command],
        python: Callable[[Checkout], str] | None = None,
    ) -> Iterator[None]:
        """Set up those that are not yet, as many at once as there are cores, and supply the rest.

        `python` gives a checkout's Python, once it is set up. By default that is its command's.
        """
        for command in given:
            command.launchers = self._launchers
        missing = [one for one in given if not self._is_built.get(one.recipe.tree)]
        while missing:
            now, missing = missing[: (count := len(sensors.usable_cores()))], missing[count:]
            for command in (one for one in now if one.recipe.tree not in self._is_built):
                self._is_built[command.recipe.tree] = False
                self._stack.callback(commands.clean_up, command)
            commands.set_up(now)
            self._is_built |= {command.recipe.tree: True for command in now}
        if python:
            self._supplies.give(checkouts, [*map(python, checkouts)])
        else:
            self._supplies.give(checkouts, [python_of(command.recipe) for command in given])
        yield

    def close(self) -> None:
        self._stack.close()
