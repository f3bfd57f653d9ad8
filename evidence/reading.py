"""Content is had only by verifying it: what shows or freezes claims gets its archive here."""

import difflib
import logging
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

from evidence import archives
from evidence.settings import StrPath, has_unsealed, ledger_path, refuse_scratch
from evidence_verify import Claim, nodes
from evidence_verify.audit import Archive
from evidence_verify.encoding import parse_id
from evidence_verify.errors import InputError
from evidence_verify.exact import Array
from evidence_verify.report import CITABLE, raise_faults
from evidence_verify.standing import Standings
from evidence_verify.store import Folder

if TYPE_CHECKING:
    from evidence import Ledger

_GAVE_NONE = frozenset({"unmeasured", "withdrawn", "refused"})
_LOCATIONS = frozenset({"median", "mean", "quantile", "min", "max"})
_log = logging.getLogger("evidence")


def sealed_path(ledger: "Ledger | StrPath | None") -> Path:
    """Where a ledger is. One that is open is sealed first, so that all of it is read."""
    if session := getattr(ledger, "_session", None):
        if not session.closed:
            session.seal({})
        return Path(session.folder.path)
    return ledger_path(cast("StrPath | None", ledger))


def source(ledger: "Ledger | StrPath | None") -> StrPath:
    """As `sealed_path`, for those that can read from a URL too."""
    return ledger if isinstance(ledger, str) and archives.is_url(ledger) else sealed_path(ledger)


def sound_archive(ledger: StrPath | None) -> Archive:
    """The audited archive, or an error if its integrity is in doubt."""
    archive = archives.examined(source(ledger))
    if isinstance(archive.store, Folder) and has_unsealed(archive.store.path):
        _log.warning("note: %s also has unsealed work, which is not shown", archive.store.path)
    findings = archive.audit().findings
    raise_faults(finding for finding in findings if finding.code != "unknown-op")
    for finding in findings:
        _log.warning("%s", finding)
    return archive


def publishable_archive(folder: Path) -> Archive:
    """A sound archive that is fit to be cited or signed."""
    refuse_scratch(folder)
    if has_unsealed(folder):  # a killed writer's journal may hold a discard
        from evidence.ledger.session import Session

        Session(folder).close({})
    return sound_archive(folder)


def under(name: str, prefix: str | None) -> bool:
    return not prefix or f"{name}/".startswith(f"{prefix.rstrip('/')}/")


def unknown_claim(name: str, names: Iterable[str]) -> InputError:
    names = list(names)
    close = [n for n in names if n.startswith(f"{name}/")][:6]
    close = close or difflib.get_close_matches(name, names)
    hint = f"; did you mean {' or '.join(map(repr, close))}?" if close else ""
    return InputError(f"the ledger has no claim {name!r}{hint}")


class Snapshot:
    """The claims as of one root. Their standing is always judged at the head."""

    def __init__(self, archive: Archive, root: bytes) -> None:
        self._archive, self._root = archive, root

    @property
    def names(self) -> list[str]:
        return list(self._current)

    def has(self, name: str) -> bool:
        return name in self._current

    def as_it_stood(self, name: str) -> Claim | None:
        """The current claim, judged without what was recorded after this root."""
        rivals = [self._archive.graph.entries[node_id] for node_id in self._current.get(name, [])]
        return self._standings_then.current(rivals) if rivals else None

    def samples_behind(self, claim: Claim) -> Array | None:
        """In ascending order, if the claim is a middle or an end of one series."""
        given = self._archive.graph.entries[parse_id(claim.id)].inputs[0]
        located = isinstance(given.node, nodes.Reduction) and given.node.op in _LOCATIONS
        return (
            load().ordered
            if located and len(given.inputs) == 1 and (load := given.inputs[0].load)
            else None
        )

    def current(self, name: str) -> Claim | None:
        return self._judged(self._current.get(name, []))

    def to_carry(self, name: str) -> Claim | None:
        """The last measurement of a name that still stands, if the newest attempt gave none."""
        current = self.current(name)
        if current is None or current.standing not in _GAVE_NONE:
            return None
        standing = {
            root: [(name, i) for n, i in claims if n == name and self._is_measurement(i)]
            for root, claims in self._archive.named.items()
        }
        last = self._archive.history.latest(self._root, standing).get(name, [])
        return self._judged(last) if len(last) == 1 else None

    def by_id(self, name: str, node_id: bytes) -> Claim | None:
        return self._judged([node_id]) if (name, node_id) in self._claims else None

    @cached_property
    def _current(self) -> dict[str, list[bytes]]:
        return self._archive.history.latest(self._root, self._archive.named)

    @cached_property
    def _standings_then(self) -> Standings:
        standings, archive = Standings(), self._archive
        for root in archive.history.order(self._root):
            for node_id in archive.contents[root]:
                standings.hear(archive.graph.entries[node_id])
        return standings

    @cached_property
    def _claims(self) -> set[tuple[str, bytes]]:
        roots = self._archive.history.order(self._root)
        return {claim for root in roots for claim in self._archive.named[root]}

    def _is_measurement(self, node_id: bytes) -> bool:
        claim = self._judged([node_id])
        return claim is not None and claim.standing in CITABLE and claim.source != "declared"

    def _judged(self, ids: list[bytes]) -> Claim | None:
        rivals = [self._archive.graph.entries[node_id] for node_id in ids]
        if not rivals or any(rival.broken for rival in rivals):
            return None
        return self._archive.graph.standings.current(rivals)
