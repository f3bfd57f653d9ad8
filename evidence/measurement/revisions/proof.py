"""Whether each side ran its own revision: what differs between two, beside what each side loaded.

A file that differs is accounted for if each side loaded its own version, or a build of that, or if
no side had any use for it. Anything else is a doubt: a caveat that keeps a gate from passing.
"""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from itertools import filterfalse
from typing import Any

from evidence.measurement.commands import Recipe
from evidence.measurement.revisions.doubts import binaries, copies, edits, versions
from evidence.measurement.revisions.doubts.contrast import Contrast
from evidence.measurement.revisions.footprints import Footprint
from evidence.measurement.revisions.layout import is_prose


def doubt(base: Footprint, candidate: Footprint, recipe: Recipe, left_out: Sequence[str]) -> str:
    """The first doubt, or "". `left_out` has the uncommitted files, if HEAD is a candidate."""
    return next(_doubts(base, candidate, recipe, left_out), "")


def facts(doubt: str, method: Mapping[str, Any]) -> dict[str, Any]:
    """A workload's method, with its doubt."""
    if not doubt:
        return dict(method)
    return {**method, "doubt": doubt, "caveats": [doubt, *method.get("caveats", ())]}


def _doubts(
    base: Footprint, candidate: Footprint, recipe: Recipe, left_out: Sequence[str]
) -> Iterator[str]:
    yield from edits.doubts(base, candidate, left_out)
    for side, other in ((candidate, base), (base, candidate)):
        if (contrast := Contrast(side, other)).changed:
            yield from _empty_submodules(contrast)
            yield from copies.doubts(contrast)
            yield from versions.doubts(contrast)
            yield from binaries.doubts(contrast, recipe)
    yield from versions.dropped(base, candidate)


def _empty_submodules(contrast: Contrast) -> Iterator[str]:
    side = contrast.side
    for path in filterfalse(is_prose, side.layout.empty):
        if path in contrast.changed or side.mentions(posixpath.basename(path)):
            yield (
                f"the submodule {path} could not be checked out for {side.checkout.commit:.12}: "
                "run `git submodule update --init --recursive`, and fetch its commits"
            )
