"""Another revision's dependency, or its Python."""

import re
from collections.abc import Iterator

from evidence.measurement.revisions import dependencies, requirements
from evidence.measurement.revisions.doubts.contrast import OWN_ENVIRONMENT, Contrast
from evidence.measurement.revisions.footprints import Footprint
from evidence.measurement.revisions.requirements import Need


def doubts(contrast: Contrast) -> Iterator[str]:
    yield from _of_python(contrast)
    yield from _of_dependencies(contrast.side, contrast.other)


def _of_python(contrast: Contrast) -> Iterator[str]:
    ran = contrast.side.markers.get("python_full_version")
    if not ran or contrast.side.markers != contrast.other.markers:
        return
    for file in (one for one in contrast.changed if one.endswith(".python-version")):
        asked = contrast.layout.text(file).strip()
        if re.fullmatch(r"[\d.]+", asked) and not f"{ran}.".startswith(f"{asked}."):
            yield f"{file} asks for Python {asked}, and both ran {ran}: {OWN_ENVIRONMENT}"


def _of_dependencies(side: Footprint, other: Footprint) -> Iterator[str]:
    needs = dependencies.differing(side.layout, [other.layout])
    asked_for = {*side.missing, *(name for name, one in side.modules if not side.is_own(one))}
    for file, need in needs:
        installed = side.installed.get(need.name)
        # A file can ask for one version on each platform.
        alike = (one for where, one in needs if where == file and _is_alternative(one, need))
        is_met = any(dependencies.is_met(one, installed) for one in alike)
        if is_met or not dependencies.applies(need, side.markers):
            continue
        wanted = f"{need.name}{need.requirement.specifier}"
        if need.requirement.url:
            wanted = f"another source of {need.name}"
        asks = f"{file} asks for {wanted} in {side.checkout.commit:.12}"
        remedy = f"make that available to pip or uv, or {OWN_ENVIRONMENT}"
        if installed and side.loaded(installed):
            yield f"{asks}, and {installed.version} ran: {remedy}"
        elif not installed and need.is_direct and need.name.replace("-", "_") in asked_for:
            yield f"{asks}, and that is not installed: {remedy}"


def _is_alternative(one: Need, need: Need) -> bool:
    """A range that is met does not excuse a pin or an address beside it."""
    return one.name == need.name and (one.is_exact or not need.is_exact)


def dropped(base: Footprint, candidate: Footprint) -> Iterator[str]:
    """Code that can do without a dependency goes on using it for as long as it is installed."""
    for file, need in dependencies.differing(base.layout, [candidate.layout]):
        if not need.is_direct:
            continue
        for name in (need.name, *_brought_by_extras(need, candidate)):
            installed = candidate.installed.get(name)
            loaded = candidate.loaded(installed) if installed else []
            if loaded and not any(map(candidate.is_own, loaded)) and name not in _wanted(candidate):
                yield (
                    f"{file} no longer asks for {name}, and the candidate still loaded it: "
                    f"{OWN_ENVIRONMENT}"
                )


def _wanted(side: Footprint) -> set[str]:
    """What its lists ask for, and what any other installed package does."""
    layout = side.layout
    lists = (file for file in layout.files if requirements.is_list(file, layout.here))
    needs = [need for file in lists for need in requirements.of(layout, file)]
    for name in side.installed.keys() - layout.names():
        further = dependencies.required_by(side.installed[name])
        needs += [need for need in further if dependencies.applies(need, side.markers)]
    return {name for need in needs for name in (need.name, *_brought_by_extras(need, side))}


def _brought_by_extras(need: Need, side: Footprint) -> list[str]:
    extras, installed = need.requirement.extras, side.installed.get(need.name)
    if not (extras and installed):
        return []
    further = dependencies.required_by(installed)
    return [one.name for one in further if dependencies.applies(one, side.markers, extras)]
