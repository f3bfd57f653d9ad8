"""`evidence check`: everything that a project lists, against what its base had."""

from dataclasses import dataclass, replace
from pathlib import Path

from evidence.archive import opening
from evidence.output import diff
from evidence.publishing import changes, code
from evidence.publishing.base import Committed, Revision
from evidence.publishing.merging import roots_named
from evidence.publishing.verifying import with_files
from evidence.system import settings
from evidence_verify import Audit, Finding
from evidence_verify.api import allowed_signers
from evidence_verify.format.store import POINTER, locate


@dataclass(frozen=True)
class Checked:
    """`files` is what was audited, the ledger first. There are `changes` if there is a base."""

    audit: Audit
    files: list[Path]
    changes: diff.Diff | None = None
    seals: int = 0
    from_cache: int = 0  # seals that were only hashed


def check(ledger: Path | None, base: str | None, trust: Path | None, *, cached: bool) -> Checked:
    project, folder = settings.find(), settings.ledger_folder(ledger)
    configs, docs = settings.listed(project, "configs"), settings.listed(project, "docs")
    earlier, findings = list[bytes](), list[Finding]()
    if base is None:
        allowed = allowed_signers(trust or project.path("trust"))
    else:
        revision = Revision(base)
        then = settings.find(read=revision.read)
        # A change that moves the ledger does not leave its history behind.
        before = then.ledger if folder == project.ledger else folder
        earlier = roots_named(Committed(revision, before))
        findings += changes.in_settings(revision, then, project, [*configs, *docs])
        allowed = allowed_signers(trust) if trust else changes.signers(revision, then)
        if earlier and not (folder / POINTER).exists():
            why = f"{base} has a ledger, and this change has none"
            gone = (changes.finding("history-rewritten", "error", why, folder / POINTER),)
            return Checked(Audit(root=None, claims={}, findings=gone), [folder])

    store, reader = locate(folder)[0], opening.audited(folder, cached=cached)
    audit = reader.audit(earlier, allowed)
    if base is not None:
        findings += changes.in_archive(revision, before, reader, store)
        findings += changes.in_bindings(revision, reader, configs, docs)
        findings += changes.in_index(folder)
    findings += code.changed(reader, project)
    audit = replace(audit, findings=tuple(_in_ledger(f, folder) for f in audit.findings))
    audit = with_files(reader, replace(audit, findings=(*audit.findings, *findings)), configs, docs)

    claims = None
    if base is not None and reader.head and reader.sound and set(earlier) <= set(reader.roots):
        claims = diff.between(reader.at(earlier[0] if earlier else b""), reader)
    return Checked(audit, [folder, *configs, *docs], claims, len(reader.roots), reader.recalled)


def _in_ledger(finding: Finding, folder: Path) -> Finding:
    """The core names files within the archive. In CI, a seal that was not joined is an error."""
    finding = replace(finding, file=str(folder / (finding.file or POINTER)))
    if finding.code == "seal-unreachable":
        return replace(
            finding, severity="error", message=f"{finding.message}: run `evidence merge`"
        )
    if finding.code == "history-rewritten":
        return replace(finding, message=f"{finding.message}; merge the base, then `evidence merge`")
    return finding
