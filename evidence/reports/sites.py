"""A folder for a web server: a page, and beside it the whole archive that the page audits."""

from collections.abc import Iterable, Set
from itertools import zip_longest
from pathlib import Path

from evidence.ledger.read.reader import EXTRACT, Reader
from evidence.ledger.read.stores import IN_TRANSIT, SITE_LISTING, SITE_PAGE, pieces
from evidence.reports.enclosures import pointer
from evidence.system import durable, git
from evidence_verify.format import files
from evidence_verify.format.errors import (
    EvidenceError,
    InputError,
    UnreadableError,
    VerificationError,
    located,
)
from evidence_verify.format.store import POINTER, Folder, Store, seal_path, storage_errors
from evidence_verify.report.results import raise_faults

# Git must not convert line ends, and GitHub Pages must serve the files as they are.
_SETTINGS = {".gitattributes": b"* -text\n", ".nojekyll": b""}


def write(site: Path, reader: Reader, page: str) -> Path:
    """Returns the page's path. What an earlier site had, and this archive has not, is removed.

    The earlier site stays as it is until all that is new is on disk. The listing has each file
    before it comes and until it is gone, so that the next update can finish one that was killed.
    """
    with storage_errors("write", site):
        earlier = _earlier_files(site, reader)
        if earlier and not reader.sound:
            _refuse_damage(site, reader)
        _refuse_rewind(site, reader, earlier)
        paths = [path for path in reader.every_file() if _has(reader.store, path)]
        now, new = set(paths), [path for path in paths if _differs(reader, path, site)]
        contents: list[tuple[str, Iterable[bytes]]] = [
            (SITE_LISTING, _listing(earlier, now - earlier)),
            *((name, [text]) for name, text in _SETTINGS.items() if not (site / name).exists()),
            *((path, pieces(reader.store, path)) for path in new),
        ]
        if reader.head:
            contents.append((POINTER, [pointer(reader.head)]))
        contents += [(SITE_LISTING, _listing(now, earlier - now)), (SITE_PAGE, [page.encode()])]
        durable.write_all(((site / path, content) for path, content in contents), scratch=site)
        if stale := earlier - now:
            for path in stale:
                (site / path).unlink()
            durable.write(site / SITE_LISTING, _listing(now, set()))
    return site / SITE_PAGE


def _refuse_damage(site: Path, reader: Reader) -> None:
    """The site may have the last good copy of what is damaged."""
    try:
        raise_faults(reader.findings, but="unknown-op")
    except EvidenceError as error:
        remedy = f"`evidence repair --from {site}` may mend the ledger"
        raise located(f"{site} is left as it was, and {remedy}", error) from None


def _refuse_rewind(site: Path, reader: Reader, earlier: Set[str]) -> None:
    """The site may have the last copy of a run. Another ledger, or an extract, may replace it."""
    if not (earlier and isinstance(reader.store, Folder)):
        return
    try:
        published = files.read_pointer(Folder(site), POINTER)
    except EvidenceError:  # the update mends it
        return
    if not published or published in reader.store.seals() or seal_path(published) not in earlier:
        return
    shared = (root for root in reader.roots if seal_path(root) in earlier)
    # Every ledger that starts empty starts with the same seal.
    if not any(files.read_root(reader.store, root).size for root in shared):
        return
    in_git = "-C", reader.store.path, "rev-list", "--all", "-1", "--", seal_path(published)
    if not (any(reader.facts(EXTRACT)) or git.attempt(*in_git)):
        raise VerificationError(
            f"{site} has runs that this ledger has lost, so it is left as it was: take them back "
            f"with `evidence merge {site}`, or give them up by deleting {site / POINTER}",
            "history-rewritten",
        )


def _earlier_files(site: Path, reader: Reader) -> set[str]:
    remedy = "give --site another folder"
    if isinstance(reader.store, Folder) and site.resolve().is_relative_to(
        reader.store.path.resolve()
    ):
        raise InputError(f"{site} is in the ledger itself: {remedy}")
    if (site / ".work").exists():
        raise InputError(f"{site} has been recorded in, so it is a ledger: {remedy}")
    if not (site / SITE_LISTING).is_file():
        taken = (site / SITE_PAGE, site / POINTER, *site.glob("seals/**/*"))
        if file := next((path for path in taken if path.exists() and not path.is_dir()), None):
            raise InputError(f"{file} is not from an earlier site: {remedy}")
        return set()
    folders = ("seals", "blobs", "signatures")
    present = {f.relative_to(site).as_posix() for x in folders for f in site.glob(f"{x}/*/*")}
    lines = (site / SITE_LISTING).read_text("utf-8", "replace").splitlines()
    return present.intersection(line.removeprefix(IN_TRANSIT) for line in lines)


def _has(store: Store, path: str) -> bool:
    """False for a file that is absent or a link. The audit has reported it."""
    try:
        with store.open(path) as stream:
            return bool(stream)
    except UnreadableError as error:
        if error.code != "not-a-file":
            raise
        return False


def _differs(reader: Reader, path: str, site: Path) -> bool:
    if not _has(copy := Folder(site), path):
        return True
    return any(a != b for a, b in zip_longest(pieces(reader.store, path), pieces(copy, path)))


def _listing(present: Set[str], in_transit: Set[str]) -> list[bytes]:
    lines = [*sorted(present), *(IN_TRANSIT + path for path in sorted(in_transit))]
    return [f"{line}\n".encode() for line in lines]
