"""What a side really loaded, as `own_code` has noted it in each of the side's Python processes."""

import os
import posixpath
import re
from functools import cached_property
from importlib.metadata import Distribution
from pathlib import Path

from evidence.measurement.commands import Recipe
from evidence.measurement.revisions import own_code, pythons
from evidence.measurement.revisions.checkouts import Checkout, with_slashes
from evidence.measurement.revisions.layout import is_library
from evidence.system.hosts.windows_commands import BATCH_FILES

_WORD, _PATH = re.compile(r"[\w.-]+"), re.compile(r"[\w./-]+")
_SCRIPT_CHARS = 100_000
_AT_EVERY_START = "_distutils_hack"  # of setuptools, whether or not anything uses that
_SCRIPTS_OF = {"make": "Makefile", "just": "justfile"}


def begin(checkout: Checkout) -> None:
    """Each Python that starts from now on notes what it loads."""
    checkout.tree.with_suffix(own_code.LOADED).write_bytes(b"")


def end(checkout: Checkout) -> None:
    checkout.tree.with_suffix(own_code.LOADED).unlink(missing_ok=True)


def size(checkout: Checkout) -> int:
    """It grows whenever more has been loaded."""
    return checkout.tree.with_suffix(own_code.LOADED).stat().st_size


class Footprint:
    """Since `begin`. `recipe` is the command that ran in the checkout, if it was not a suite."""

    def __init__(self, checkout: Checkout, recipe: Recipe | None = None) -> None:
        self.checkout, self.layout = checkout, checkout.layout
        self.command = recipe.command if recipe else ""
        program = recipe and recipe.find(recipe.program())
        self.program = Path(program) if program else None
        words = os.fsdecode(checkout.tree.with_suffix(own_code.LOADED).read_bytes()).split("\0")
        notes = [*dict.fromkeys(zip(words[::3], words[1::3], words[2::3], strict=False))]
        self.is_python = bool(notes)
        self.modules = [
            (name, Path(path)) for kind, name, path in notes if kind == "module" and path
        ]
        found = {name for kind, name, _ in notes if kind == "module"}
        self.missing = [name for kind, name, _ in notes if kind == "missing" and name not in found]
        self.files = {Path(path) for kind, _, path in notes if kind != "path" and path}
        self.read = [Path(path) for kind, _, path in notes if kind == "read" and path]
        self.unseen = [name for kind, name, _ in notes if kind == "unseen"]  # programs
        self._path = [path for kind, _, path in notes if kind == "path" and path]
        self.markers = {}  # where they are not those of our own Python
        for version in (name for kind, name, _ in notes if kind == "version"):
            self.markers = pythons.markers_of(version)

    def is_own(self, file: Path) -> bool:
        return file.is_relative_to(self.checkout.tree) or file.is_relative_to(self.checkout.added)

    @cached_property
    def sources(self) -> set[str]:
        """The revision's files that were loaded from its checkout."""
        tree, files = self.checkout.tree, filter(None, [*self.files, self.program])
        inside = (file.relative_to(tree).as_posix() for file in files if file.is_relative_to(tree))
        return {file for file in inside if file in self.layout.files}

    @cached_property
    def packages(self) -> set[str]:
        return set(filter(None, map(self.layout.package_of, self.sources)))

    @cached_property
    def libraries(self) -> list[Path]:
        return sorted(file for file in self.files if is_library(file.name))

    @cached_property
    def installed(self) -> dict[str, Distribution]:
        """A process that ends abruptly does not note its path, but its modules show it."""
        folders = (_installed_in(file) for _, file in self.modules)
        return pythons.installed_in(
            dict.fromkeys([self.checkout.added, *self._path, *filter(None, folders)])
        )

    def loaded(self, installed: Distribution) -> list[Path]:
        """Those of its files that were. An installer that lists none still names its packages."""
        if files := pythons.files_of(installed):
            found = self.files.intersection(files.values())
            return sorted(file for file in found if file.parent.name != _AT_EVERY_START)
        names = (installed.read_text("top_level.txt") or installed.name).split()
        return [file for name, file in self.modules if name in names]

    def mentions(self, *names: str) -> bool:
        """Whether the command, or the revision's code that was loaded, has one of these words."""
        return not self._words.isdisjoint(names)

    @cached_property
    def scripts(self) -> list[str]:
        """The command, and the text of each of the revision's scripts that it names."""
        named = (
            posixpath.normpath(posixpath.join(self.layout.here, _SCRIPTS_OF.get(word, word)))
            for word in _PATH.findall(with_slashes(self.command))
        )
        # A command may leave out a batch file's ending.
        files = [*named, *(file for file in self.sources if file.lower().endswith(BATCH_FILES))]
        texts = (self.layout.text(file) for file in files if file in self.layout.files)
        return [self.command, *(text for text in texts if len(text) < _SCRIPT_CHARS)]

    @cached_property
    def texts(self) -> list[str]:
        """Of all the revision's code that is known to have run."""
        return [*self.scripts, *(self.layout.text(f) for f in self.sources if f.endswith(".py"))]

    @cached_property
    def _words(self) -> set[str]:
        words = {word for text in self.texts for word in _WORD.findall(text)}
        return {part for word in words for part in (word, *word.split(".")) if part}


def _installed_in(file: Path) -> Path | None:
    return next((one for one in file.parents if one.name.endswith("-packages")), None)
