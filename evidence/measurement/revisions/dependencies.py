"""The dependencies that differ between revisions, and giving each revision its own.

All others stay as the user has installed them, and are the same for every side.
"""

import posixpath
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.metadata import Distribution
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from evidence.measurement.revisions import pythons, requirements
from evidence.measurement.revisions.layout import MANIFESTS, Layout, is_within, joined
from evidence.measurement.revisions.pythons import Python
from evidence.measurement.revisions.requirements import Need
from evidence_verify.format.errors import InputError

# These run the benchmarks, and are no part of what is timed.
_HARNESS = re.compile(r"pytest(-.*)?|pluggy|iniconfig|coverage|pip|evidence-ledger")


def differing(layout: Layout, others: Iterable[Layout]) -> list[tuple[str, Need]]:
    """What this revision asks for and another does not, each with the file that asks."""
    found: dict[tuple[str, str], tuple[str, Need]] = {}
    for other in others:
        for file in layout.differing(other):
            if not requirements.is_list(file, layout.here):
                continue
            ours, theirs = requirements.of(layout, file), requirements.of(other, file)
            unlike = {str(n.requirement): n.name for n in ours}.items() ^ {
                str(n.requirement): n.name for n in theirs
            }.items()
            names = {name for _, name in unlike} - layout.names()
            for need in ours:
                if need.name in names and not _HARNESS.fullmatch(need.name):
                    found[file, str(need.requirement)] = file, need
    return [(file, need) for file, need in found.values() if not _is_overruled(layout, file, need)]


def _is_overruled(layout: Layout, file: str, need: Need) -> bool:
    """A tool in a folder of its own can pin a version that the project itself cannot run on."""
    if is_within(layout.here, posixpath.dirname(file)):
        return False
    lists = (joined(layout.here, name) for name in (*MANIFESTS, "requirements.txt"))
    own = (one for name in lists for one in requirements.of(layout, name) if one.is_direct)
    ranges = [one.requirement.specifier for one in own if one.name == need.name]
    pins = [one.version for one in need.requirement.specifier if one.operator == "=="]
    with suppress(ValueError):
        return any(
            not one.contains(pin, prereleases=True)
            for one in ranges
            for pin in pins
            if "*" not in pin
        )
    return False


def applies(need: Need, markers: Mapping[str, str], extras: Iterable[str] = ()) -> bool:
    marker = need.requirement.marker
    with suppress(ValueError, KeyError):  # a lock file's condition can be its own tool's alone
        return not marker or any(marker.evaluate({**markers, "extra": e}) for e in ("", *extras))
    return True


def is_met(need: Need, installed: Distribution | None) -> bool:
    if installed is None:
        return False
    if address := need.requirement.url:
        origin = pythons.origin_of(installed)
        versions, address = origin.get("vcs_info", {}), address.partition("#")[0]
        endings = (f"@{versions.get(key)}" for key in ("commit_id", "requested_revision"))
        return address == origin.get("url") or address.endswith(tuple(endings))
    with suppress(ValueError, TypeError):
        return need.requirement.specifier.contains(installed.version, prereleases=True)
    return False


def required_by(installed: Distribution) -> Iterator[Need]:
    for text in installed.requires or ():
        with suppress(InvalidRequirement):
            yield Need(Requirement(text), is_direct=True)


def install(
    layout: Layout, needs: Sequence[tuple[str, Need]], python: Python, target: Path
) -> None:
    """Those that the Python lacks, and what they need in turn. `proof` sees to any that fail."""
    waiting = [pair for pair in needs if applies(pair[1], python.markers)]
    # An exact version meets a range as well, and a lock file has one.
    waiting.sort(key=lambda pair: not pair[1].is_exact)
    exact = {need.name: (file, need) for file, need in reversed(waiting)}
    tried = {*layout.names()}
    while waiting:
        file, need = waiting.pop(0)
        present = python.installed.get(need.name)
        if need.name in tried or is_met(need, present) or not (present or need.is_direct):
            continue
        tried.add(need.name)
        if not present:
            file, need = exact.get(need.name, (file, need))
        if made := _install(need, python, target, (layout.tree / file).parent):
            waiting += [
                (file, one._replace(options=need.options))
                for one in required_by(made)
                if applies(one, python.markers, need.requirement.extras)
            ]


def _install(need: Need, python: Python, target: Path, folder: Path) -> Distribution | None:
    requirement = need.requirement
    version = f" @ {requirement.url}" if requirement.url else str(requirement.specifier)
    label = f"{need.name}{requirement.specifier}"
    pythons.tell(f"Installing {label} for one revision")
    with tempfile.TemporaryDirectory(dir=target.parent) as made:
        try:
            python.install([*need.options, need.wheel or need.name + version], Path(made), folder)
        except InputError as error:
            pythons.tell(f"{label} could not be installed", error)
            return None
        pythons.merge(Path(made), target)
    return pythons.installed_in([target]).get(need.name)
