"""The whole audit: the core's, of the archive, and then of the files that cite it."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from evidence.archive import opening
from evidence.archive.opening import OpenLedger
from evidence.archive.reader import Reader
from evidence.system.settings import StrPath
from evidence_verify import Audit, Finding
from evidence_verify.api import allowed_signers, earlier_roots


def verify(
    ledger: OpenLedger | StrPath | None = None,
    *,
    configs: Iterable[StrPath] = (),
    docs: Iterable[StrPath] = (),
    since: StrPath | None = None,
    trust: StrPath | None = None,
    scheduler: str | None = None,
    effort: float | None = None,
    plain: bool = False,
) -> Audit:
    """Audit the archive at `ledger` (a root.json, its folder, a .zip or a URL), and what cites it.

    `since` is an earlier root, or its root.json, that must be an ancestor. `trust` is an
    allowed_signers file, one of whose keys must have signed the head. `scheduler` is a Dask
    cluster's address. `effort` scales the limit on work; the default is $EVIDENCE_EFFORT, or 1.
    `plain` leaves out the fast path, and is several times slower. No cache is ever used.

    Whatever is wrong with the evidence is a finding. Only a failure to read the archive, `since`
    or `trust` raises.
    """
    earlier, allowed = earlier_roots(since), allowed_signers(trust)
    where = opening.location(ledger)
    reader = opening.audited(where, cached=False, scheduler=scheduler, effort=effort, plain=plain)
    return with_files(reader, reader.audit(earlier, allowed), paths(configs), paths(docs))


def paths(given: StrPath | Iterable[StrPath]) -> list[Path]:
    return [*map(Path, [given] if isinstance(given, str | os.PathLike) else given)]


def with_files(
    reader: Reader, audit: Audit, configs: Sequence[Path], docs: Sequence[Path]
) -> Audit:
    if reader.head is None:
        return audit
    gaps, findings, checked = [], list(audit.findings), list(audit.checked)
    for noun, files, checker in (
        ("config", configs, _check_config),
        ("document", docs, _check_doc),
    ):
        if not files or not reader.sound:
            gaps.append(f"any {noun}: {'mend the archive first' if files else 'none was given'}")
            continue
        gaps.append("numbers that nothing binds")
        for file in files:
            found, what = checker(reader, file)
            findings += found
            checked += [what] if what else []
    not_checked = (*dict.fromkeys(gaps), *audit.not_checked)
    return replace(audit, findings=tuple(findings), checked=tuple(checked), not_checked=not_checked)


# The parsers load only if there is a file for them, so that a bare audit starts sooner.


def _check_config(reader: Reader, file: Path) -> tuple[list[Finding], str | None]:
    from evidence.citing.configs.check import check

    return check(reader, file)


def _check_doc(reader: Reader, file: Path) -> tuple[list[Finding], str | None]:
    from evidence.citing.documents.check import check

    return check(reader, file)
