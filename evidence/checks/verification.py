"""The whole audit: the core's, of the archive, and then of the files that cite it."""

import os
from collections.abc import Iterable, Sequence, Set
from dataclasses import asdict, replace
from datetime import timedelta
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from evidence.checks import strays
from evidence.checks.workflows import audit as workflows
from evidence.ledger.read import access
from evidence.ledger.read.access import OpenLedger
from evidence.ledger.read.reader import Reader
from evidence.ledger.read.stores import Zipped
from evidence.runs.refusals import refusal_of
from evidence.system import settings
from evidence.system.settings import StrPath
from evidence.text import refusals
from evidence_verify import Audit, Finding
from evidence_verify.api import allowed_signers, earlier_roots
from evidence_verify.format.encoding import parse_id
from evidence_verify.format.errors import EvidenceError, InputError
from evidence_verify.format.store import Folder
from evidence_verify.format.text import counted
from evidence_verify.report.layout import Aside

if TYPE_CHECKING:
    from evidence.citations.configs.here import Demands

# The codes of warnings that are errors in a bundle, and of those that are errors under --strict.
OLD_FORMS = frozenset({"doc-old-form", "config-old-form"})
# As notes, these tell of an ordinary rerun. Only a strict check asks for the very newest run.
_STALE = frozenset({"doc-stale", "config-stale"})
_STRICT = OLD_FORMS | _STALE | {"doc-cites", "doc-result", "config-comment", "config-qualification"}
_STRICT |= {"self-hosted-signer"}
_EXPLAINED = 100  # runs that are read again for their cause; any others just "failed a check"


def verify(
    ledger: OpenLedger | StrPath | None = None,
    *,
    configs: Iterable[StrPath] = (),
    docs: Iterable[StrPath] = (),
    since: StrPath | None = None,
    trust: StrPath | None = None,
    signed_by: str | None = None,
    sigstore_root: StrPath | None = None,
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
    allowed_signers file, one of whose keys must have signed the head. `signed_by` names a workflow
    that must have, as OWNER/REPO[/WORKFLOW][@BRANCH], and `sigstore_root` is a trusted_root.json to
    use in place of the one that comes with sigstore-python.

    `scheduler` is a Dask cluster's address. `effort` scales the limit on work; the default is
    $EVIDENCE_EFFORT, or 1. `plain` leaves out the fast path, and is several times slower. No cache
    is ever used. `strict` also fails on a citation that is stale or does not stand, and on a result
    typed in prose; the default is the project's setting. A bundle's own configs and documents are
    always checked. With `here`, the configs must also apply on this machine, as `load_config`
    demands.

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
    signer = workflows.demand(signed_by, sigstore_root)
    where = access.location(ledger)
    reader = access.audited(where, cached=False, scheduler=scheduler, effort=effort, plain=plain)
    audit = strays.judged(reader, reader.audit(earlier, allowed))
    audit = workflows.judged(reader, audit, signer)
    try:
        strict = settings.find().strict if strict is None else strict
    except EvidenceError as error:  # a stranger's archive must not fail on an unreadable file here
        why = f"this audit is not strict, since the settings cannot be read: {error}"
        warning = Finding(severity="warning", code="bad-settings", message=why)
        audit = _with(audit, [warning])
    audit = with_files(reader, audit, configs, paths(docs), strict=bool(strict), demands=demands)
    if isinstance(reader.store, Zipped):
        reader.store.close()
    return audit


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
    given = {"config": configs, "document": docs}
    if reader.sound and not isinstance(reader.store, Folder):
        audit, bundled = _with_bundle(reader, audit)
        given = {noun: [*files, *bundled.get(noun, ())] for noun, files in given.items()}
    if reader.sound:
        audit = _with(audit, *_cited(reader, audit, configs, docs, demands=demands))
    gaps = []
    for noun, files in given.items():
        gap_if_given = "unbound" if reader.sound else f"{noun}-skipped"
        gaps.append(gap_if_given if files else noun)
    if any(finding.code == "doc-own-figure" for finding in audit.findings):
        gaps.append("pictures")
    if strict:
        findings = as_errors(audit.findings, _STRICT)
    else:
        findings = tuple(f for f in audit.findings if f.code not in _STALE or f.severity != "note")
    audit = replace(audit, findings=findings, gaps=(*dict.fromkeys(gaps), *audit.gaps))
    return _with_causes(reader, audit)


def as_errors(findings: Iterable[Finding], codes: Set[str]) -> tuple[Finding, ...]:
    return tuple(replace(f, severity="error") if f.code in codes else f for f in findings)


def _with(audit: Audit, findings: Iterable[Finding], checked: Iterable[str] = ()) -> Audit:
    return replace(audit, findings=(*audit.findings, *findings), checked=(*audit.checked, *checked))


def _cited(
    reader: Reader,
    audit: Audit,
    configs: Sequence[Path],
    docs: Sequence[Path],
    *,
    demands: "Demands | None" = None,
    within: Path | None = None,
) -> tuple[list[Finding], list[str]]:
    """What is wrong in the files, and what was checked.

    The parsers load only if there is a file for them, so that a bare audit starts sooner.
    """
    results, signed = [], {*map(parse_id, audit.attestation.seals)} if audit.attestation else None
    if configs:
        from evidence.citations.configs.check import check as check_config

        results += [check_config(reader, file, demands, signed=signed) for file in configs]
    if docs:
        from evidence.citations.documents.check import check as check_document

        results += [check_document(reader, file, within, signed) for file in docs]
    return [f for findings, _ in results for f in findings], [what for _, what in results if what]


def _with_bundle(reader: Reader, audit: Audit) -> tuple[Audit, dict[str, list[Path]]]:
    """If the archive is a bundle, the audit of its own files too, and which it has of each kind."""
    from evidence.checks import manifest

    if not isinstance(zipped := reader.store, Zipped):
        return audit, {}
    audit = _with(audit, manifest.left_behind(reader))
    if not (listed := manifest.at_head(reader)):
        return audit, {}
    with TemporaryDirectory() as scratch:
        folder, prefix = Path(scratch), f"{scratch}{os.sep}"  # which no message names
        whole = f"that the bundle has exactly its {counted(len(listed.files), 'file')}"
        audit = _with(audit, manifest.unpack(listed, zipped, reader, folder), [whole])
        given = {
            "config": [folder / name for name in listed.configs],
            "document": [folder / name for name in listed.docs],
        }
        # Unpacking has reported those that are missing.
        configs, docs = ([*filter(Path.exists, files)] for files in given.values())
        findings, checked = _cited(reader, audit, configs, docs, within=folder)
    found = (_without(prefix, finding) for finding in as_errors(findings, OLD_FORMS))
    audit = _with(audit, found, (what.replace(prefix, "") for what in checked))
    return replace(audit, gaps=tuple(gap for gap in audit.gaps if gap != "bundled")), given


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
    # A shared machine is too noisy for absolute times day after day, and each run has said so.
    if all(finding.code != "doc-cites" for finding in audit.findings):
        causes = {why: Aside(x) if x == refusals.NOISY else x for why, x in causes.items()}
    return replace(audit, causes=causes, advice=advice)


def _without(prefix: str, finding: Finding) -> Finding:
    texts: dict[str, Any] = {k: v for k, v in asdict(finding).items() if isinstance(v, str)}
    return replace(finding, **{k: x.replace(prefix, "") for k, x in texts.items() if prefix in x})
