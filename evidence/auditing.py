"""The whole audit: the core's, of the archive, and then of the files that cite it."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from evidence.reading import sealed_path
from evidence.settings import StrPath
from evidence_verify import Audit
from evidence_verify.audit import Archive
from evidence_verify.store import locate

if TYPE_CHECKING:
    from evidence import Ledger


def verify(path: "Ledger | StrPath | None" = None, *, configs: Iterable[StrPath] = ()) -> Audit:
    """Audit the archive at `path` (a root.json or its folder), and configs frozen from it.

    Whatever is wrong with them is a finding. Only a failure to read the archive raises.
    """
    archive = Archive(*locate(sealed_path(path)))
    audit = archive.audit()
    if archive.head is None:
        return audit
    files = [configs] if isinstance(configs, str | os.PathLike) else list(configs)
    if files and not archive.sound:
        return replace(
            audit, not_checked=("any config: mend the archive first", *audit.not_checked)
        )
    for config in files:
        from evidence.config.check import check

        findings, checked = check(archive, Path(config))
        audit = replace(
            audit,
            findings=(*audit.findings, *findings),
            checked=(*audit.checked, checked) if checked else audit.checked,
        )
    gap = "numbers that nothing binds" if files else "any config: none was given"
    return replace(audit, not_checked=(gap, *audit.not_checked))
