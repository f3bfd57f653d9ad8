"""Whether the code that was attached to a claim is still the project's."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from evidence import git, settings
from evidence_verify import Finding, nodes
from evidence_verify.audit import Archive
from evidence_verify.encoding import digest, parse_id
from evidence_verify.errors import InputError
from evidence_verify.report import CITABLE
from evidence_verify.store import storage_errors


def changed(archive: Archive, project: settings.Settings) -> Iterator[Finding]:
    try:
        top = git.top()
    except InputError:
        top = project.file.parent.resolve()
    stale: dict[bytes, frozenset[str]] = {}
    for entry in archive.graph.entries.values():  # each stands after its inputs
        names = frozenset[str]().union(*(stale.get(given.id, ()) for given in entry.inputs))
        node = entry.node
        if isinstance(node, nodes.Facts) and (node.role, node.source) == ("file", "declared"):
            names |= {node.name} if _differs(top, node) else set()
        if names:
            stale[entry.id] = names
    claims = defaultdict(list)
    for claim in (claim for claim in archive.claims.values() if claim.standing in CITABLE):
        for name in stale.get(parse_id(claim.id), ()):
            claims[name].append(claim.name)
    for name, (first, *more) in sorted(claims.items()):
        why = f"it has changed since it measured {first!r}" + f" and {len(more)} more" * bool(more)
        yield Finding(
            code="code-changed", severity="warning", message=why, file=os.path.relpath(top / name)
        )


def _differs(top: Path, attached: nodes.Facts) -> bool:
    """An attachment's name is anybody's text, so it is read only as a file within the project."""
    try:
        file = (top / attached.name).resolve()
        if not file.is_relative_to(top) or not file.is_file():
            return False
    except (OSError, ValueError, RuntimeError):
        return False
    with storage_errors("read", file):
        data = file.read_bytes()
    unix = data.replace(b"\r\n", b"\n")
    spellings = {digest(text) for text in (data, unix, unix.replace(b"\n", b"\r\n"))}
    return not any(blob.hash in spellings for blob in attached.blobs.values())
