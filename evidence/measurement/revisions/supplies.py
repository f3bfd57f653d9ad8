"""What a comparison's checkouts are given unasked: each revision's extensions and dependencies."""

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from evidence.measurement.revisions import dependencies, extensions, pythons
from evidence.measurement.revisions.checkouts import Checkout, checked_out
from evidence.measurement.revisions.extensions import Products
from evidence.measurement.revisions.layout import Layout, is_library, is_prose, is_within
from evidence.measurement.revisions.pythons import Python
from evidence.system import git
from evidence_verify.format.errors import InputError


class Supplies:
    """What is made once serves every later comparison, until `stack` is closed."""

    def __init__(self, stack: ExitStack, copy: Sequence[str]) -> None:
        self._stack, self._copy = stack, copy
        self._pythons: dict[str, Python] = {}
        self._built: dict[object, Products] = {}
        self._installed: dict[object, Path] = {}
        self.remarks: list[str] = []  # on what the latest comparison's sides were given
        self._placed = defaultdict[Path, list[Path]](list)  # by tree

    def give(self, checkouts: Sequence[Checkout], programs: Sequence[str | None]) -> None:
        """`programs` has each one's Python. What was given for another comparison is taken back."""
        layouts = [*dict.fromkeys(checkout.layout for checkout in checkouts)]
        found: dict[Layout, Products] = {}
        self.remarks.clear()
        for checkout, program in zip(checkouts, programs, strict=True):
            for file in self._placed.pop(checkout.tree, ()):
                file.unlink(missing_ok=True)
            shutil.rmtree(checkout.added, ignore_errors=True)
            if not (python := self._python(checkout, program)):
                continue
            layout, others = checkout.layout, [one for one in layouts if one is not checkout.layout]
            _adopt_installed(checkout, python)
            self._give_dependencies(checkout, others, python)
            if not _has_build(checkout, self._copy):
                if layout not in found:
                    found[layout] = self._products(checkout, others, python)
                places = checkout.tree, layout.roots(), checkout.added
                self._placed[checkout.tree] += extensions.place(found[layout], *places)

    def _python(self, checkout: Checkout, program: str | None) -> Python | None:
        """None also if the set-up has made an environment, since it has then seen to all this."""
        if not program or Path(program).is_relative_to(checkout.tree):
            return None
        if program not in self._pythons:
            with suppress(InputError):
                self._pythons[program] = Python(program)
        return self._pythons.get(program)

    def _give_dependencies(self, checkout: Checkout, others: list[Layout], python: Python) -> None:
        if not (needs := dependencies.differing(checkout.layout, others)):
            return
        if (key := tuple(need for _, need in needs)) not in self._installed:
            self._installed[key] = self._folder(checkout)
            dependencies.install(checkout.layout, needs, python, self._installed[key])
        pythons.merge(self._installed[key], checkout.added)
        added = pythons.installed_in([checkout.added]).items()
        names = ", ".join(f"{name} {one.version}" for name, one in added)
        if (
            names
            and (said := f"{checkout.commit:.12} was given its own {names}.") not in self.remarks
        ):
            self.remarks.append(said)

    def _products(self, checkout: Checkout, others: list[Layout], python: Python) -> Products:
        layout = checkout.layout
        inputs = extensions.inputs_of(layout)
        is_shared = all(extensions.inputs_of(other) == inputs for other in others)
        projects = [
            one for one in extensions.projects_of(layout) if _is_used(one, layout, others, python)
        ]
        # Where sides differ, all are built alike: the user's build may have had other settings.
        if is_shared and (ready := extensions.ready_made(layout, python)):
            return ready
        found: dict[str, Path] = {}
        for project in projects:
            if (key := (project, frozenset(inputs.items()))) not in self._built:
                self._built[key] = self._build(checkout, project, python)
            found |= self._built[key]
        return found

    def _build(self, checkout: Checkout, project: str, python: Python) -> Products:
        """In a checkout of its own, so that the timed ones stay alike."""
        what = f"the extensions of {project or 'the project'} in {checkout.commit:.12}"
        pythons.tell(f"Building {what}")
        with checked_out(checkout.commit, 1, self._copy) as (spare,):
            try:
                return extensions.build(spare.layout, project, python, self._folder(checkout))
            except InputError as error:
                pythons.tell(f"Building {what} failed", error)
                return {}

    def _folder(self, checkout: Checkout) -> Path:
        """Beside a checkout, so that it goes with that if we are killed."""
        made = tempfile.TemporaryDirectory(dir=checkout.tree.parent, ignore_cleanup_errors=True)
        return Path(self._stack.enter_context(made))


def _adopt_installed(checkout: Checkout, python: Python) -> None:
    top = git.top().resolve()
    for source in filter(None, map(pythons.source_of, python.installed.values())):
        if source.is_relative_to(top):
            checkout.layout.adopt("/".join(source.relative_to(top).parts))
    checkout.write_roots()


def _has_build(checkout: Checkout, copied: Sequence[str]) -> bool:
    """Whether the set-up has made one, or the user has brought one in."""
    made = git.ask(*git.apart(checkout.tree), "ls-files", "-z", "--others", "--directory")
    return any(map(is_library, [*made.split("\0"), *copied]))


def _is_used(project: str, layout: Layout, others: Sequence[Layout], python: Python) -> bool:
    """A repository can have many projects, and building one can take minutes."""
    if is_within(layout.here, project) or not layout.names(project).isdisjoint(python.installed):
        return True
    changed = (file for other in others for file in layout.differing(other))
    return any(is_within(file, project) and not is_prose(file) for file in changed)
