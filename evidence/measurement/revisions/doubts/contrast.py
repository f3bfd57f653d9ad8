"""What one side loaded, beside the files in which its revision differs from the other's."""

from functools import cached_property
from importlib.metadata import Distribution
from pathlib import Path

from evidence.measurement.revisions import pythons
from evidence.measurement.revisions.footprints import Footprint
from evidence.measurement.revisions.layout import is_prose
from evidence.system import git

OWN_ENVIRONMENT = "have --setup install the project in a virtual environment in each checkout"


def differs(file: str, happened: str, remedy: str) -> str:
    return f"{file} differs between the revisions, and {happened}: {remedy}"


class Contrast:
    def __init__(self, side: Footprint, other: Footprint) -> None:
        self.side, self.other, self.layout = side, other, side.layout
        self.changed = [f for f in side.layout.differing(other.layout) if not is_prose(f)]
        self.top = git.top().resolve()

    @cached_property
    def installations(self) -> list[Distribution]:
        """Of the project itself."""

        def is_ours(name: str, installed: Distribution) -> bool:
            source = pythons.source_of(installed)
            return name in names or bool(source and source.is_relative_to(self.top))

        names = self.layout.names()
        return [one for name, one in self.side.installed.items() if is_ours(name, one)]

    @cached_property
    def installed_files(self) -> set[Path]:
        """What was loaded of the project as it is installed for all revisions."""
        loaded = (file for one in self.installations for file in self.side.loaded(one))
        return {file for file in loaded if not self.side.is_own(file)}
