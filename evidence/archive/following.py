"""A ledger's history as its writer reads it, while the head keeps moving."""

import math

from evidence.archive import opening
from evidence.archive.reader import Reader, Unsealed
from evidence_verify.audit.effort import Effort
from evidence_verify.audit.steps import Archive
from evidence_verify.fast.audit import Proved
from evidence_verify.format.encoding import format_id
from evidence_verify.format.store import Store
from evidence_verify.report.results import raise_faults


class Follower:
    """Audits again only when the head has moved. A writer's own ledger has no limit on work."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._archive: Archive | None = None

    def reader(self, head: bytes | None, unsealed: Unsealed) -> Reader:
        """A damaged seal is an error, since it could hide a discard.

        A fault of one node, such as a blob that was not fetched, stops only the questions that
        involve that node. So measuring can go on.
        """
        if head is None:
            self._archive = Archive(store=self._store, effort=Effort(math.inf))
        elif self._archive is None or self._archive.head != head:
            known = self._archive.seals if isinstance(self._archive, Proved) else None
            archive, _ = opening.audit(
                self._store, cached=True, effort=math.inf, lazy=True, known=known
            )
            broken = set(map(format_id, archive.broken))
            raise_faults((f for f in archive.findings if f.node not in broken), but="unknown-op")
            self._archive = archive
        return Reader(self._archive, unsealed=unsealed)

    def blobs_written(self) -> None:
        """They may have mended the archive."""
        if self._archive and not self._archive.sound:
            self._archive = None
