"""Makes a Python that runs in a checked-out revision import that revision's code.

It also writes down what was loaded, for as long as the checkout has a file for that.

`checkouts` copies this file to a `sitecustomize.py` on the command's PYTHONPATH. Without it, an
editable install would have every revision import the main work tree. It runs in the user's Python,
3.8 or later, at every start, so it imports nothing that is not loaded already.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

VARIABLE = "EVIDENCE_CHECKOUT"  # the revision's tree, then the other trees of the same project
# Endings of what lies beside a tree:
ROOTS = ".roots"  # a file with the folders that its packages lie in, one on each line
ADDED = ".added"  # a folder with what was installed for this revision alone
WATCHED = ".watched"  # a file with the names of data files that matter, between zero bytes
LOADED = ".loaded"  # a file of notes, each a kind, a name and a path, all ended by a zero byte
_INSTALLED = ("site-packages", "dist-packages")


def _within(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder + os.sep)


class _Watched:
    """A built-in function whose calls are seen. Like that, it does not become a method."""

    def __init__(self, function: "Callable[..., object]", see: "Callable[..., None]") -> None:
        self.__wrapped__, self._see = function, see

    def __call__(self, /, *arguments: object, **options: object) -> object:
        self._see(*arguments, **options)
        return self.__wrapped__(*arguments, **options)

    def __getattr__(self, name: str) -> object:
        return getattr(object.__getattribute__(self, "__wrapped__"), name)


class OwnCode:
    """An import finder that asks the others, and takes from this revision what they find."""

    def __init__(self, tree: str, others: "Sequence[str]") -> None:
        self._tree, self._others = tree, others
        self._prefixes = [os.path.realpath(prefix) for prefix in (sys.prefix, sys.base_prefix)]
        self._real: dict[str, str] = {}
        with open(tree + ROOTS, "rb") as file:
            self._roots = [os.path.join(tree, one) for one in os.fsdecode(file.read()).splitlines()]
        self._noted: set[tuple[str, str, str]] = set()
        self.is_noting = os.path.exists(tree + LOADED)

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
                spec = self._own(spec, name, path)
                self._note("module", name, spec.origin or "")
                return spec
        spec = self._found_in(name, self._homes_of(name))
        self._note("module" if spec else "missing", name, (spec and spec.origin) or "")
        return spec

    def watch(self, site: str) -> None:
        """Note data that is read, and children that escape us.

        An audit hook would see more, but it cannot be removed, and slows down even `id`.
        """

        def on_open(file: object = None, *_: object, **__: object) -> None:
            if isinstance(file, (str, bytes, os.PathLike)):
                path = os.fsdecode(file)
                if os.path.basename(path) in names:
                    self._note("read", "", path)

        def on_audit(event: str, *about: "Any") -> None:
            if event != "subprocess.Popen":
                return
            program, words, _, given = about
            if isinstance(words, str):  # on Windows, where only the line names the program
                first, _, rest = words.lstrip('"').partition('"' if words[:1] == '"' else " ")
                program, words = program or first, [first, *rest.split()]
            variables = os.environ if given is None else given
            is_kept = VARIABLE in variables and site in str(variables.get("PYTHONPATH"))
            if not is_kept or any(word in ("-I", "-E") for word in words[1:3]):
                self._note("unseen", os.fsdecode(program), "")

        with open(self._tree + WATCHED, "rb") as file:
            names = set(os.fsdecode(file.read()).split("\0")) - {""}
        vars(sys)["audit"] = _Watched(sys.audit, on_audit)
        if names:
            watched = _Watched(open, on_open)
            for module in ("builtins", "io"):
                vars(__import__(module))["open"] = watched

    def note_all_loaded(self) -> None:
        """Also what came before this finder, or past it."""
        if not self.is_noting:
            return
        for name, module in list(sys.modules.items()):
            # Asking a lazy module for an attribute would load it.
            if issubclass(type(module), type(sys)):
                file = object.__getattribute__(module, "__dict__").get("__file__")
                self._note("module", name, file if isinstance(file, str) else "")
        self._note("version", ".".join(map(str, sys.version_info[:3])), "")
        for entry in sys.path:
            self._note("path", "", str(entry))
        if os.path.exists("/proc/self/maps"):
            with open("/proc/self/maps", "rb") as maps:
                for line in os.fsdecode(maps.read()).splitlines():
                    if "x" in line.split()[1] and "/" in line:
                        self._note("mapped", "", line[line.index("/") :])

    def _note(self, kind: str, name: str, path: str) -> None:
        """At once, since a process may end without running its exit handlers."""
        if not self.is_noting or (kind, name, path) in self._noted:
            return
        self._noted.add((kind, name, path))
        try:
            file = os.open(self._tree + LOADED, os.O_WRONLY | os.O_APPEND)
        except OSError:
            self.is_noting = False
            return
        whole = os.path.abspath(path) if os.path.exists(path) else ""
        os.write(file, os.fsencode(f"{kind}\0{name}\0{whole}\0"))
        os.close(file)

    def _own(self, spec: "ModuleSpec", name: str, path: "Sequence[str] | None") -> "ModuleSpec":
        if not spec.has_location or not spec.origin:  # built in, or a namespace package
            places = list(spec.submodule_search_locations or ())
            if any(self.moved(place) for place in places):
                spec.submodule_search_locations = [self.moved(one) or one for one in places]
            return spec
        file = self.moved(spec.origin) or self._source_of(name, spec.origin)
        if file is None:
            return spec
        from importlib.util import spec_from_file_location

        if os.path.exists(file):
            return spec_from_file_location(name, file) or spec
        # An editable install can keep its extensions in a folder of their own.
        ours = [one for one in path or sys.path if one.startswith(self._tree)]
        if built := self._found_in(name, ours):
            return built
        self._note("missing", name, "")
        raise ModuleNotFoundError(
            f"{name} is in another work tree, but not in the revision that is being timed: "
            "commit it, or build it with --setup",
            name=name,
        )

    def _homes_of(self, name: str) -> "list[str]":
        """For a module that is not installed. A package has its own, unless it is a namespace."""
        package = name.rpartition(".")[0]
        if getattr(sys.modules.get(package), "__file__", None):
            return []
        return [os.path.join(root, *filter(None, package.split("."))) for root in self._roots]

    def _found_in(self, name: str, folders: "Sequence[str]") -> "ModuleSpec | None":
        """Not a mere folder of that name, which Python would take for a namespace package."""
        spec = sys.modules["_frozen_importlib_external"].PathFinder.find_spec(name, folders)
        return spec if spec and spec.origin else None

    def _source_of(self, name: str, file: str) -> "str | None":
        """This revision's source of a module that was installed once, for all revisions."""
        installed = any(part in _INSTALLED for part in file.split(os.sep))
        if not installed or _within(file, self._tree):
            return None
        parent = sys.modules.get(name.rpartition(".")[0])
        if getattr(parent, "__file__", None):
            return None  # it goes with its package, unless that is only a namespace
        path = name.replace(".", os.sep)
        ending = path + ".py"
        if os.path.basename(file).startswith("__init__."):
            ending = os.path.join(path, "__init__.py")
        found = (os.path.join(root, ending) for root in self._roots)
        return next(filter(os.path.exists, found), None)


def _install() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    if trees := os.environ.get(VARIABLE):
        tree, *others = trees.split(os.pathsep)
        finder = OwnCode(tree, others)
        sys.path[:] = [finder.moved(os.path.join(entry, "")) or entry for entry in sys.path]
        sys.path[:] = [entry.rstrip(os.sep) or entry for entry in sys.path]
        if os.path.isdir(tree + ADDED):
            sys.path.insert(0, tree + ADDED)
        sys.meta_path.insert(0, finder)
        if finder.is_noting:
            import atexit

            atexit.register(finder.note_all_loaded)
            finder.watch(here)
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)  # the sitecustomize that this one hides
    except ImportError as error:
        sys.modules[__name__] = ours
        if error.name != __name__:
            raise


if __name__ == "sitecustomize":
    _install()
