"""The whole audit: the core's, of the archive, and then of the files that cite it."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from evidence.settings import StrPath, ledger_path
from evidence_verify import Audit
from evidence_verify.audit import Archive
from evidence_verify.store import locate


def verify(path: StrPath | None = None, *, configs: Iterable[StrPath] = ()) -> Audit:
    """Audit the archive at `path` (a root.json or its folder), and configs frozen from it.

    Whatever is wrong with them is a finding. Only a failure to read the archive raises.
    """
    archive = Archive(*locate(ledger_path(path)))
    audit = archive.audit()
    if archive.head is None:
        return audit
    files = [configs] if isinstance(configs, str | os.PathLike) else list(configs)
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
