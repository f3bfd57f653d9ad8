"""The sides of a comparison of commands: several commands, or one in several revisions."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from evidence.measurement.commands import Command, Recipe, fixture
from evidence.measurement.revisions import checkouts, footprints, proof
from evidence.measurement.revisions.builds import Builds
from evidence.measurement.revisions.checkouts import Checkout
from evidence.measurement.revisions.footprints import Footprint
from evidence.measurement.rounds import COPIES
from evidence.measurement.sampler import Fixture
from evidence.measurement.workload import Side, Trial
from evidence_verify.format.errors import InputError


class Sides(NamedTuple):
    sides: list[Side]  # the baseline first
    fixture: Fixture
    builds: bool


def of_commands(recipes: Iterable[Recipe]) -> Sides:
    pairs = [(Command(recipe), Command(recipe)) for recipe in _side_by_side(recipes)]
    firsts, twins = zip(*pairs, strict=True)
    return Sides([Side(*pair) for pair in pairs], fixture(firsts, twins), builds=False)


def of_revisions(builds: Builds, names: Sequence[str]) -> Sides:
    places, made = builds.checkouts(names), list[_InCheckout]()
    for recipe, place in zip(checkouts.in_checkouts(builds.recipe, places), places, strict=True):
        is_candidate = len(made) >= COPIES and len(made) % COPIES == 0
        made.append(_InCheckout(recipe, place, made[0] if is_candidate else None, builds.left_out))
    return Sides([*map(Side, made[::2], made[1::2])], builds.built(places, made), builds=True)


class _InCheckout(Command):
    """Its first trial shows what it loads. A candidate's first copy is given the `baseline`."""

    def __init__(
        self,
        recipe: Recipe,
        checkout: Checkout,
        baseline: "_InCheckout | None",
        left_out: Sequence[str],
    ) -> None:
        super().__init__(recipe)
        self._checkout, self._baseline, self._left_out = checkout, baseline, left_out
        self._footprint: Footprint | None = None

    def trial(self) -> Trial:
        if self._footprint:
            return super().trial()
        footprints.begin(self._checkout)
        try:
            found = super().trial()
            self._footprint = Footprint(self._checkout, self.recipe)
        finally:
            footprints.end(self._checkout)
        if self._baseline and (base := self._baseline._footprint):
            self.doubt = proof.doubt(base, self._footprint, self.recipe, self._left_out)
        return found

    def method(self) -> dict[str, Any]:
        return proof.facts(self.doubt, super().method())


def _side_by_side(recipes: Iterable[Recipe]) -> list[Recipe]:
    """In a comparison all set-ups run first, so a later one may undo an earlier."""
    given, setups = list(recipes), dict[tuple[str | None, ...], str | None]()
    for recipe in given:
        if (
            setups.setdefault((recipe.prepare, *recipe.command.split()), recipe.setup)
            != recipe.setup
        ):
            raise InputError(
                f"{recipe.command!r} has two set-ups, and would be timed twice after the last: "
                "build into separate files, or use --prepare or --rev"
            )
    if len(set(setups.values())) == 1:
        return given
    warning = "the set-ups differ, and all ran before any timing: none may undo another"
    return [replace(recipe, warnings=(warning,)) for recipe in given]
