"""Whether the code that was attached to a claim is still the project's."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from evidence.checks.changes import finding
from evidence.ledger.read.reader import Reader
from evidence.system import git
from evidence.system.project import Project
from evidence_verify import Finding
from evidence_verify.format import nodes
from evidence_verify.format.encoding import digest
from evidence_verify.format.store import storage_errors
from evidence_verify.ops.entry import Entry, inputs_first
from evidence_verify.report.results import CITABLE


def changed(reader: Reader, project: Project) -> Iterator[Finding]:
    if not reader.has_facts("file"):
        return
    top = git.top_or(project.file.parent.resolve())
    citable = [claim for claim in reader.claims.values() if claim.standing in CITABLE]
    stale: dict[Entry, frozenset[str]] = {}
    for entry in inputs_first(reader.entry(claim.id) for claim in citable):
        stale[entry] = frozenset[str]().union(*(stale[given] for given in entry.inputs))
        node = entry.node
        if isinstance(node, nodes.Facts) and (node.role, node.source) == ("file", "declared"):
            stale[entry] |= {node.name} if _differs(top, node) else set()
    claims = defaultdict(list)
    for claim in citable:
        for name in stale[reader.entry(claim.id)]:
            claims[name].append(claim.name)
    for name, (first, *more) in sorted(claims.items()):
        others = f" and {len(more)} more" if more else ""
        why = f"it has changed since it measured {first!r}{others}"
        yield finding("code-changed", "warning", why, Path(os.path.relpath(top / name)))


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
