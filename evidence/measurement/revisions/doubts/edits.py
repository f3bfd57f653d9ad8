"""A change that is in the working tree, and so in neither revision."""

import posixpath
from collections.abc import Iterator, Sequence

from evidence.measurement.revisions import dependencies, extensions, requirements
from evidence.measurement.revisions import layout as kinds
from evidence.measurement.revisions.footprints import Footprint
from evidence.system import git


def doubts(base: Footprint, candidate: Footprint, left_out: Sequence[str]) -> Iterator[str]:
    if not left_out or candidate.checkout.commit != git.known("HEAD"):
        return
    is_same = base.checkout.commit == candidate.checkout.commit
    for file in left_out:
        if not kinds.is_prose(file) and (is_same or _uses(candidate, file)):
            yield (
                f"{file} has uncommitted changes, which were not measured: commit them, or "
                "give a single --rev to compare the working tree with it"
            )


def _uses(side: Footprint, file: str) -> bool:
    """Of a program that is no Python, nothing is known, so it may use any file."""
    if file in side.sources or not side.is_python:
        return True
    if kinds.is_compiled_source(file):
        return bool(
            side.layout.package_of(file) in side.packages or extensions.projects_of(side.layout)
        )
    if file.endswith("setup.py") and extensions.projects_of(side.layout):
        return True
    if requirements.is_list(file, side.layout.here):
        working = kinds.Layout(git.top(), side.layout.here, {file: "edited"})
        needs = (
            need for one, need in dependencies.differing(working, [side.layout]) if one == file
        )
        installed = filter(None, (side.installed.get(need.name) for need in needs))
        return any(map(side.loaded, installed))
    if file.endswith((".py", ".pyi")):
        return False
    is_inner = any(kinds.is_within(one, file) for one in side.sources)  # it is a submodule
    names = posixpath.basename(file), posixpath.basename(posixpath.dirname(file))
    return is_inner or side.layout.package_of(file) in side.packages or side.mentions(*names)
