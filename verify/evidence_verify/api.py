"""`verify`, and the parsing of what its caller trusts."""

import os
import re

from evidence_verify.audit import steps
from evidence_verify.audit.effort import Effort
from evidence_verify.audit.repeats import Repeats
from evidence_verify.fast import claims
from evidence_verify.fast.audit import Shortcuts, prove_archive, unless_in_doubt
from evidence_verify.fast.loader import Loader
from evidence_verify.format import files, limits
from evidence_verify.format.encoding import parse_id
from evidence_verify.format.errors import InputError, UnreadableError, located
from evidence_verify.format.store import Store, locate, read_file
from evidence_verify.report.results import Audit, Claim
from evidence_verify.signatures.trust import check_signers

StrPath = str | os.PathLike[str]


def verify(
    ledger: StrPath,
    *,
    since: StrPath | None = None,
    trust: StrPath | None = None,
    effort: float = 1,
    plain: bool = False,
) -> Audit:
    """Audit only the ledger, given as its root.json or its folder.

    `since` is an earlier root, or its root.json, that must be an ancestor. `trust` is an
    allowed_signers file, one of whose keys must have signed the head. `effort` scales the limit on
    work. `plain` leaves out the fast path, and is several times slower.

    Whatever is wrong with the archive is a finding. A failure to read raises.
    """
    earlier, allowed = earlier_roots(since), allowed_signers(trust)
    if os.fspath(ledger).lower().endswith(".zip") and not os.path.isdir(ledger):
        raise InputError(
            f"{ledger} is a zip: unpack it and give its ledger/root.json here, or run `evidence "
            "verify` on the zip (from the package evidence-ledger), which checks its documents too"
        )
    shortcuts = None if plain else Shortcuts()
    archive, found = audit(*locate(ledger), effort, lambda share: None, shortcuts)
    return steps.conclude(archive, found, earlier, allowed)


def audit(
    store: Store,
    pointer: str,
    effort: float,
    progress: steps.Progress,
    shortcuts: Shortcuts | None,
    *,
    lazy: bool = False,
) -> tuple[steps.Archive, dict[str, Claim]]:
    """Steps 1 to 8, by the fast path if it can tell. If `lazy`, that leaves the claims out."""
    if shortcuts:
        with unless_in_doubt():
            archive = prove_archive(store, pointer, Effort(effort), progress, shortcuts)
            if lazy:
                return archive, {}
            assert archive.head
            loader = Loader(archive, archive.effort)
            repeats = Repeats(archive.catalog, archive.head, archive.fingerprints, loader.at)
            standings = loader.standings(archive.condemned, repeats)
            return archive, claims.current(archive, loader, standings, archive.head)
    return steps.audit(store, pointer, Effort(effort), progress)


def earlier_roots(since: StrPath | None) -> list[bytes]:
    """Parse `--since`: a root's id, or the path of a root.json."""
    if since is None:
        return []
    if isinstance(since, str) and re.fullmatch(r"blake3:.*|[0-9a-fA-F]{8,}", since.strip()):
        return [parse_id(f"blake3:{since.strip().removeprefix('blake3:').lower()}")]
    try:
        head = files.read_pointer(*locate(since))
    except UnreadableError as error:
        raise InputError(f"{since} is no root's id, and no root.json: {error}") from None
    return [head] if head else []


def allowed_signers(trust: StrPath | None) -> bytes | None:
    """Read the file that `--trust` names."""
    return None if trust is None else understood(trust, read_file(trust, limits.SIGNERS_BYTES))


def understood(file: StrPath, allowed: bytes) -> bytes:
    """The text of allowed signers, or an error that names their file."""
    try:
        check_signers(allowed)
    except UnreadableError as error:
        raise located(file, error) from None
    return allowed
