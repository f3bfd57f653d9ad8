"""`evidence check`: everything that a project lists, against what its base had."""

from dataclasses import dataclass, replace
from pathlib import Path

from evidence.archive import opening
from evidence.output import diff
from evidence.publishing import changes, code
from evidence.publishing.base import Committed, Revision
from evidence.publishing.branch import Branch
from evidence.publishing.merging import roots_named
from evidence.publishing.verifying import with_files
from evidence.system import git, settings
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
        earlier = roots_named(Committed(revision, before)) + _on_its_branch(then, project)
        if revision.is_a_ledger:  # the ledger's own branch, which holds nothing else
            earlier, then = roots_named(Committed(revision, git.top())), project
        findings += (
            changes.in_settings(revision, then, project, [*configs, *docs])
            if then is not project
            else []
        )
        if trust or then is project:
            allowed = allowed_signers(trust or project.path("trust"))
        else:
            allowed = changes.signers(revision, then)
        if earlier and not (folder / POINTER).exists():
            why = f"{base} has a ledger, and this change has none"
            why += ": run `evidence pull`" * bool(project.text("branch"))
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


def _on_its_branch(then: settings.Settings, now: settings.Settings) -> list[bytes]:
    """A change cannot escape the branch that its base names by naming another."""
    branches = {Branch.of(one, None, None) for one in (then, now) if one.text("branch")}
    roots = (branch.root_in(commit) for branch in branches for commit in branch.known_commits())
    return list(dict.fromkeys(filter(None, roots)))


def _in_ledger(finding: Finding, folder: Path) -> Finding:
    """The core names files within the archive. In CI, a seal that was not joined is an error."""
    finding = replace(finding, file=str(folder / (finding.file or POINTER)))
    if finding.code == "seal-unreachable":
        return replace(
            finding, severity="error", message=f"{finding.message}: run `evidence merge`"
        )
    if finding.code == "history-rewritten":
        remedy = "merge the base and run `evidence merge`, or `evidence pull` a ledger's own branch"
        return replace(finding, message=f"{finding.message}; {remedy}")
    return finding
