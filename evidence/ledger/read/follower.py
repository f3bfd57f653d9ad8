"""A ledger's history as its writer reads it, while the head keeps moving."""

import logging
import math

from evidence.ledger.read import access
from evidence.ledger.read.reader import Reader, Unsealed
from evidence.ledger.read.roles import Listed
from evidence.ledger.read.salvage import salvage
from evidence_verify.audit.effort import Effort
from evidence_verify.audit.steps import Archive
from evidence_verify.fast.audit import Proved
from evidence_verify.format.encoding import format_id
from evidence_verify.format.store import Store
from evidence_verify.format.text import printable
from evidence_verify.report.results import faults, raise_faults

_log = logging.getLogger("evidence")


class Follower:
    """Audits again only when the head has moved. A writer's own ledger has no limit on work."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._archive: Archive | None = None
        self._salvaged: Archive | None = None
        self._warned = False
        self._listed: dict[bytes, Listed] = {}

    def reader(self, head: bytes | None, unsealed: Unsealed, *, whole: bool) -> Reader:
        """Of a damaged ledger it has what is still sound, so that measuring can go on.

        That will not do for an answer that must come from the `whole` history. Then a damaged seal
        is an error, since it could hide a discard. A fault of one node, such as a blob that was
        not fetched, stops only the questions that involve that node.
        """
        if head is None:
            return Reader(Archive(store=self._store, effort=Effort(math.inf)), unsealed=unsealed)
        archive = self._archive
        # Damage may have been repaired since it was seen.
        if archive is None or archive.head != head or (whole and not archive.sound):
            archive = self._audit()
        if whole:
            broken = set(map(format_id, archive.broken))
            raise_faults((f for f in archive.findings if f.node not in broken), but="unknown-op")
        elif not archive.sound:
            archive = self._salvaged = self._salvaged or salvage(self._store, archive.head or head)
        return Reader(archive, unsealed=unsealed, listed=self._listed if archive.sound else None)

    def blobs_written(self) -> None:
        """They may have mended the archive."""
        if self._archive and not self._archive.sound:
            self._archive = None

    def _audit(self) -> Archive:
        known = self._archive.seals if isinstance(self._archive, Proved) else None
        archive, _ = access.audit(self._store, cached=True, effort=math.inf, lazy=True, known=known)
        self._archive, self._salvaged = archive, None
        if (found := faults(archive.findings, but="unknown-op")) and not self._warned:
            self._warned = True
            _log.warning(
                "warning: the ledger does not pass its audit. New work is still recorded, but "
                "nothing can be shown or cited until `evidence repair` or `evidence extract` has "
                "mended that. %s",
                printable(": ".join(filter(None, [found[0].file, found[0].message]))),
            )
        return archive
