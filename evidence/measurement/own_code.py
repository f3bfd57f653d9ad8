"""Makes a Python that runs in a checked-out revision import that revision's code.

`revisions` copies this file to a `sitecustomize.py` on the command's PYTHONPATH. Without it, an
editable install would have every revision import the main work tree. It runs in the user's Python,
3.8 or later, at every start, so it imports nothing that is not loaded already.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

VARIABLE = "EVIDENCE_CHECKOUT"  # the revision's tree, then the other trees of the same project
_INSTALLED = ("site-packages", "dist-packages")


def _within(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder + os.sep)


class OwnCode:
    """An import finder that asks the others, and takes from this revision what they find."""

    def __init__(self, tree: str, others: "Sequence[str]") -> None:
        self._tree, self._others = tree, others
        self._prefixes = [os.path.realpath(prefix) for prefix in (sys.prefix, sys.base_prefix)]
        self._real: dict[str, str] = {}

    def moved(self, path: str) -> "str | None":
        """Where a path in another tree of the project is in this one."""
        folder, name = os.path.split(path)
        if folder not in self._real:
            self._real[folder] = os.path.realpath(folder)
        path = os.path.join(self._real[folder], name)
        if _within(path, self._tree) or any(part in _INSTALLED for part in path.split(os.sep)):
            return None
        for other in self._others:
            pythons = (prefix for prefix in self._prefixes if _within(prefix, other))
            if _within(path, other) and not any(_within(path, python) for python in pythons):
                return self._tree + path[len(other) :]
        return None

    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                return self._own(spec, name)
        return None

    def _own(self, spec: "ModuleSpec", name: str) -> "ModuleSpec":
        if not spec.has_location or not spec.origin:  # built in, or a namespace package
            places = list(spec.submodule_search_locations or ())
            if any(self.moved(place) for place in places):
                spec.submodule_search_locations = [self.moved(one) or one for one in places]
            return spec
        file = self.moved(spec.origin) or self._source_of(name, spec.origin)
        if file is None:
            return spec
        if not os.path.exists(file):
            raise ModuleNotFoundError(
                f"{name} is in another work tree, but not in the revision that is being timed: "
                "commit it, or build it with --setup",
                name=name,
            )
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, file) or spec

    def _source_of(self, name: str, file: str) -> "str | None":
        """This revision's source of a package that was installed once, for all revisions."""
        installed = any(part in _INSTALLED for part in file.split(os.sep))
        if "." in name or not installed or _within(file, self._tree):
            return None
        ending = os.path.join(name, "__init__.py")
        found = (os.path.join(self._tree, root, ending) for root in ("src", ""))
        return next(filter(os.path.exists, found), None)


def _install() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    if trees := os.environ.get(VARIABLE):
        tree, *others = trees.split(os.pathsep)
        finder = OwnCode(tree, others)
        sys.path[:] = [finder.moved(os.path.join(entry, "")) or entry for entry in sys.path]
        sys.path[:] = [entry.rstrip(os.sep) or entry for entry in sys.path]
        sys.meta_path.insert(0, finder)
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)  # the sitecustomize that this one hides
    except ImportError as error:
        sys.modules[__name__] = ours
        if error.name != __name__:
            raise


if __name__ == "sitecustomize":
    _install()
