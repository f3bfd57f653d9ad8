"""`load_config`: a config's values for a service that is starting, if they still hold."""

import json
import logging
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path
from typing import Any

from evidence.checks import strays
from evidence.citations.configs import syntax
from evidence.citations.configs.check import check
from evidence.citations.configs.here import Demands
from evidence.citations.configs.syntax.document import Document
from evidence.ledger.read import access
from evidence.ledger.read.access import OpenLedger
from evidence.system import structured
from evidence.system.limits import CONFIG_BYTES
from evidence.system.settings import StrPath
from evidence.text.places import about
from evidence_verify.api import allowed_signers, earlier_roots
from evidence_verify.format.errors import UnreadableError
from evidence_verify.report.results import raise_faults

_log = logging.getLogger("evidence")


def load_config(
    path: StrPath,
    *,
    ledger: OpenLedger | StrPath | None = None,
    trust: StrPath | None = None,
    since: StrPath | None = None,
    max_age: timedelta | float | str | None = None,
    waive: Iterable[str] = (),
) -> Any:
    """The content of a frozen config, if it verifies and applies to this machine.

    A value that newer evidence refutes does not verify.

    It also raises VerificationError if the qualification behind a value was `refused`, if it ran
    on another kind of `machine`, if a file that it `depends_on` has changed, or if it is older than
    `max_age`: a timedelta, seconds, or text such as "30d". `waive` takes any of these four names.
    `ledger`, `trust` and `since` are as for `verify`.

    The file is read once, so what was checked is what is returned. Keys that nothing binds are
    returned too, unchecked.
    """
    config, demands = Path(path), Demands.of(max_age, waive)
    earlier, allowed = earlier_roots(since), allowed_signers(trust)
    with about(config):
        document = syntax.load(config)
    reader = access.audited(access.location(ledger), cached=False)
    raise_faults(strays.judged(reader, reader.audit(earlier, allowed)).findings)
    findings, _ = check(reader, config, demands, document)
    raise_faults(findings)
    for finding in findings:
        if finding.severity == "warning":
            _log.warning("%s", finding)
    try:
        return _content(document)
    except ValueError as error:
        raise UnreadableError(f"{config}: {' '.join(str(error).split())}", "bad-config") from None


def _content(document: Document) -> Any:
    if document.syntax == "yaml":
        return structured.load_yaml(document.text.encode(), CONFIG_BYTES)
    return (structured.load_toml if document.syntax == "toml" else json.loads)(document.text)
