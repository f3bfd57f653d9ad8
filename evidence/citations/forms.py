"""The oldest form that a file may be in, by the release that wrote the root which it names.

A file tells its form only by its own caveats, so one that lost them would pass for an old one.
"""

from collections.abc import Mapping

from evidence.citations.marks import DOCUMENT_FORM
from evidence.ledger.read.reader import Reader
from evidence.runs.record import ROLE

_BY_RELEASE = {"0.1": 1, "0.2": 2}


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
        return DOCUMENT_FORM
    listed = (node.facts.get("libraries") for node in reader.facts_in(root, "environment"))
    versions = (one.get("evidence-ledger") for one in listed if isinstance(one, Mapping))
    releases = (".".join(str(version).split(".")[:2]) for version in versions if version)
    return max((_BY_RELEASE.get(release, DOCUMENT_FORM) for release in releases), default=None)
