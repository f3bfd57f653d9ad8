"""The sides of a comparison of commands: several commands, or one in several revisions."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from evidence.measurement import revisions
from evidence.measurement.commands import Command, Recipe, fixture
from evidence.measurement.comparer import Side
from evidence.measurement.sampler import Fixture
from evidence_verify.format.errors import InputError


class Sides(NamedTuple):
    sides: list[Side]  # the baseline first
    fixture: Fixture
    builds: bool


@contextmanager
def of_commands(recipes: Iterable[Recipe]) -> Iterator[Sides]:
    pairs = [(Command(recipe), Command(recipe)) for recipe in _side_by_side(recipes)]
    firsts, twins = zip(*pairs, strict=True)
    yield Sides([Side(*pair) for pair in pairs], fixture(firsts, twins), builds=False)


@contextmanager
def of_revisions(recipe: Recipe, names: Sequence[str]) -> Iterator[Sides]:
    """Each revision is built twice.

    Two builds of one source can differ in speed, which the control must see. And a candidate that
    ran twice from one build would find its files in the caches more often than the baseline.
    """
    Command(recipe)  # refuse a wrong request before anything is checked out
    twice = [name for name in names for _ in Side._fields]
    with revisions.checked_out(twice, recipe.copy) as checkouts:
        built = [Command(one) for one in revisions.in_checkouts(recipe, checkouts)]
        yield Sides([*map(Side, built[::2], built[1::2])], fixture(built), builds=True)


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
