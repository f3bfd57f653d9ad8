"""Content is had only by verifying it: what shows or freezes claims gets its archive here."""

import difflib
import logging
from collections.abc import Iterable

from evidence.settings import StrPath, ledger_path
from evidence_verify.audit import Archive
from evidence_verify.errors import InputError
from evidence_verify.report import raise_faults
from evidence_verify.store import locate

_log = logging.getLogger("evidence")


def sound_archive(ledger: StrPath | None) -> Archive:
    """The audited archive, or an error if its integrity is in doubt."""
    archive = Archive(*locate(ledger_path(ledger)))
    findings = archive.audit().findings
    raise_faults(finding for finding in findings if finding.code != "unknown-op")
    for finding in findings:
        _log.warning("%s", finding)
    return archive


def unknown_claim(name: str, names: Iterable[str]) -> InputError:
    names = list(names)
    close = [n for n in names if n.startswith(f"{name}/")][:6]
    close = close or difflib.get_close_matches(name, names)
    hint = f"; did you mean {' or '.join(map(repr, close))}?" if close else ""
    return InputError(f"the ledger has no claim {name!r}{hint}")
