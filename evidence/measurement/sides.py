"""The sides of a comparison of commands: several commands, or one in several revisions."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from evidence.measurement import revisions
from evidence.measurement.builds import Builds
from evidence.measurement.commands import Command, Recipe, fixture
from evidence.measurement.sampler import Fixture
from evidence.measurement.workload import Side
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
    built = [*map(Command, revisions.in_checkouts(builds.recipe, builds.checkouts(names)))]
    return Sides([*map(Side, built[::2], built[1::2])], builds.built(built), builds=True)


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
