"""The forms that a file may be in: the newest, or that of the release which wrote its root.

A file tells its form only by its own caveats, so one that lost them would pass for an old one.
"""

from collections.abc import Callable, Mapping, Sized
from typing import TypeVar

from evidence.citations.marks import DOCUMENT_FORM
from evidence.ledger.read.reader import Reader
from evidence.runs.record import ROLE

_BY_RELEASE = {"0.1": 1, "0.2": 2}
_SINCE = 4  # of every later root
Faults = TypeVar("Faults", bound=Sized)


def fewest_faults(oldest: int, faults_in: Callable[[int], Faults]) -> Faults:
    """The newest form leaves out signs, so nothing in a file tells it from an older one."""
    likely, other = (oldest, DOCUMENT_FORM) if oldest < _SINCE else (DOCUMENT_FORM, oldest)
    faults = faults_in(likely)
    return min(faults, faults_in(other), key=len) if len(faults) else faults


def oldest_allowed(pinned: Reader) -> int:
    """A seal that does not tell, such as a merge or a discard, goes by its parents."""
    forms, waiting, seen = [1], [pinned.root], {pinned.root}
    while waiting:
        if form := _written_with(pinned, root := waiting.pop()):
            forms.append(form)
        else:
            waiting += (parent for parent in pinned.parents(root) if parent not in seen)
            seen.update(pinned.parents(root))
    return max(forms)


def _written_with(reader: Reader, root: bytes) -> int | None:
    if reader.facts_in(root, ROLE):  # which neither of the older releases recorded
        return _SINCE
    listed = (node.facts.get("libraries") for node in reader.facts_in(root, "environment"))
    versions = (one.get("evidence-ledger") for one in listed if isinstance(one, Mapping))
    releases = (".".join(str(version).split(".")[:2]) for version in versions if version)
    return max((_BY_RELEASE.get(release, _SINCE) for release in releases), default=None)
