"""The whole audit: the core's, of the archive, and then of the files that cite it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import timedelta
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from evidence.checks import strictness
from evidence.ledger.read import access
from evidence.ledger.read.access import OpenLedger
from evidence.ledger.read.reader import Reader
from evidence.runs.refusals import refusal_of
from evidence.system import settings
from evidence.system.settings import StrPath
from evidence.text import refusals
from evidence_verify import Audit, Finding
from evidence_verify.api import allowed_signers, earlier_roots
from evidence_verify.format.errors import EvidenceError, InputError
from evidence_verify.format.store import Folder
from evidence_verify.format.text import counted

if TYPE_CHECKING:
    from evidence.citations.configs.here import Demands

_EXPLAINED = 100  # runs that are read again for their cause; any others just "failed a check"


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
    strict: bool | None = None,
    here: bool = False,
    max_age: timedelta | float | str | None = None,
    waive: Iterable[str] = (),
) -> Audit:
    """Audit the archive at `ledger` (a root.json, its folder, a .zip or a URL), and what cites it.

    `since` is an earlier root, or its root.json, that must be an ancestor. `trust` is an
    allowed_signers file, one of whose keys must have signed the head. `scheduler` is a Dask
    cluster's address. `effort` scales the limit on work; the default is $EVIDENCE_EFFORT, or 1.
    `plain` leaves out the fast path, and is several times slower. No cache is ever used. `strict`
    also fails on a citation that is stale or does not stand, and on a result typed in prose; the
    default is the project's setting. A bundle's own configs and documents are always checked.
    With `here`, the configs must also apply on this machine, as `load_config` demands.

    Whatever is wrong with the evidence is a finding. Only a failure to read the archive, `since`
    or `trust` raises, as does a mistake in the settings.
    """
    settings.refuse_mistakes()
    configs, demands = paths(configs), None
    if here or max_age is not None or waive:
        from evidence.citations.configs.here import Demands

        if not (here and configs):
            raise InputError("give --here and a --config together; --max-age and --waive need both")
        demands = Demands.of(max_age, waive)
    earlier, allowed = earlier_roots(since), allowed_signers(trust)
    where = access.location(ledger)
    reader = access.audited(where, cached=False, scheduler=scheduler, effort=effort, plain=plain)
    audit = reader.audit(earlier, allowed)
    try:
        strict = settings.find().strict if strict is None else strict
    except EvidenceError as error:  # a stranger's archive must not fail on an unreadable file here
        why = f"this audit is not strict, since the settings cannot be read: {error}"
        warning = Finding(severity="warning", code="bad-settings", message=why)
        audit = replace(audit, findings=(*audit.findings, warning))
    return with_files(reader, audit, configs, paths(docs), strict=bool(strict), demands=demands)


def paths(given: StrPath | Iterable[StrPath]) -> list[Path]:
    return [*map(Path, [given] if isinstance(given, str | os.PathLike) else given)]


def with_files(
    reader: Reader,
    audit: Audit,
    configs: Sequence[Path],
    docs: Sequence[Path],
    *,
    strict: bool = False,
    demands: "Demands | None" = None,
) -> Audit:
    """From the audit of the archive alone to the whole one, for `verify` and `check` alike."""
    if reader.head is None:
        return audit
    found = _Citing(reader, list(audit.findings), list(audit.checked), demands)
    if reader.sound and not isinstance(reader.store, Folder):
        found.check_bundle()
    found.check("config", configs)
    found.check("document", docs)
    gaps = [gap for gap in audit.gaps if gap != "bundled" or not found.is_bundle]
    failing = strictness.STRICT if strict else frozenset()
    audit = replace(
        audit,
        findings=tuple(strictness.applied(found.findings, failing)),
        checked=tuple(found.checked),
        gaps=(*dict.fromkeys(found.gaps()), *gaps),
    )
    return _with_causes(reader, audit)


def _with_causes(reader: Reader, audit: Audit) -> Audit:
    """So that it says why claims failed a check, and what to do, in the words of `show`."""
    runs = {claim.reason: claim for claim in audit.claims.values() if claim.standing == "refused"}
    found = [(claim, refusal_of(reader, claim)) for claim in islice(runs.values(), _EXPLAINED)]
    causes = {str(claim.reason): refusals.label(claim, refusal) for claim, refusal in found}
    examples = {causes[str(claim.reason)]: (claim, refusal) for claim, refusal in reversed(found)}
    advice = tuple(
        f"For example, {claim.name}: {refusals.explained(claim, refusal)}"
        for claim, refusal in examples.values()
    )
    return replace(audit, causes=causes, advice=advice)


def _without(prefix: str, finding: Finding) -> Finding:
    texts: dict[str, Any] = {k: v for k, v in asdict(finding).items() if isinstance(v, str)}
    return replace(finding, **{key: text.replace(prefix, "") for key, text in texts.items()})


@dataclass
class _Citing:
    """What has been found out about the files that cite an archive."""

    reader: Reader
    findings: list[Finding]
    checked: list[str]
    demands: "Demands | None"
    given: set[str] = field(default_factory=set)
    is_bundle: bool = False

    def check(self, noun: str, files: Sequence[Path], within: Path | None = None) -> None:
        """Files from a bundle are `within` a temporary folder, which no message names."""
        if files:
            self.given.add(noun)
        for file in files if self.reader.sound else ():
            if within and not file.exists():  # unpacking has reported it
                continue
            found, what = self._check_one(noun, file, within)
            if within:
                prefix = f"{within}{os.sep}"
                found = [
                    _without(prefix, f) for f in strictness.applied(found, strictness.OLD_FORMS)
                ]
                what = what and what.replace(prefix, "")
            self.findings += found
            if what:
                self.checked.append(what)

    def _check_one(
        self, noun: str, file: Path, within: Path | None
    ) -> tuple[list[Finding], str | None]:
        """The parsers load only if there is a file for them, so that a bare audit starts sooner."""
        if noun == "config":
            from evidence.citations.configs import check as configs

            return configs.check(self.reader, file, None if within else self.demands)
        from evidence.citations.documents import check as documents

        return documents.check(self.reader, file, within)

    def check_bundle(self) -> None:
        from evidence.checks import manifest
        from evidence.ledger.read.stores import Zipped

        if not isinstance(zipped := self.reader.store, Zipped):
            return
        self.findings += manifest.left_behind(self.reader)
        if not (listed := manifest.at_head(self.reader)):
            return
        self.is_bundle = True
        self.checked.append(
            f"that the bundle has its {counted(len(listed.files), 'file')}, and no other"
        )
        with TemporaryDirectory() as name:
            folder = Path(name)
            self.findings += manifest.unpack(listed, zipped, self.reader, folder)
            self.check("config", [folder / name for name in listed.configs], folder)
            self.check("document", [folder / name for name in listed.docs], folder)

    def gaps(self) -> Iterator[str]:
        for noun in ("config", "document"):
            if noun not in self.given:
                yield noun
            else:
                yield "unbound" if self.reader.sound else f"{noun}-skipped"
        if any(finding.code == "doc-own-figure" for finding in self.findings):
            yield "pictures"
