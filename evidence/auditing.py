"""The whole audit: the core's, of the archive, and then of the files that cite it."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from evidence.archives import examined
from evidence.reading import source
from evidence.settings import StrPath
from evidence_verify import Audit
from evidence_verify.audit import Archive, brought

if TYPE_CHECKING:
    from evidence import Ledger


def verify(
    ledger: "Ledger | StrPath | None" = None,
    *,
    configs: Iterable[StrPath] = (),
    docs: Iterable[StrPath] = (),
    since: StrPath | None = None,
    trust: StrPath | None = None,
    scheduler: str | None = None,
    effort: float | None = None,
) -> Audit:
    """Audit the archive at `ledger` (a root.json, its folder, a .zip or a URL), and what cites it.

    `since` is an earlier root, or its root.json, that must be an ancestor. `trust` is an
    allowed_signers file, one of whose keys must have signed the head. `scheduler` is a Dask
    cluster's address. `effort` scales the limit on work; the default is $EVIDENCE_EFFORT, or 1.

    Whatever is wrong with the evidence is a finding. Only a failure to read the archive, or what
    the auditor brings, raises.
    """
    earlier, allowed = brought(since, trust)
    archive = examined(source(ledger), scheduler, effort)
    return with_files(archive, archive.audit(earlier, allowed), paths(configs), paths(docs))


def paths(given: StrPath | Iterable[StrPath]) -> list[Path]:
    return [*map(Path, [given] if isinstance(given, str | os.PathLike) else given)]


def with_files(
    archive: Archive, audit: Audit, configs: Sequence[Path], docs: Sequence[Path]
) -> Audit:
    if archive.head is None:
        return audit
    gaps, findings, checked = [], list(audit.findings), list(audit.checked)
    for noun, files, checker in (("config", configs, "config"), ("document", docs, "documents")):
        if not files or not archive.sound:
            gaps.append(f"any {noun}: {'mend the archive first' if files else 'none was given'}")
            continue
        gaps.append("numbers that nothing binds")
        for file in files:
            found, what = import_module(f"evidence.{checker}.check").check(archive, file)
            findings += found
            checked += [what] * bool(what)
    not_checked = (*dict.fromkeys(gaps), *audit.not_checked)
    return replace(audit, findings=tuple(findings), checked=tuple(checked), not_checked=not_checked)
