"""`evidence check`: everything that a project lists, against what its base had."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from evidence.checks import changes, code, pending, replacement, strictness
from evidence.checks.base import Committed, Revision
from evidence.checks.verification import with_files
from evidence.ledger.read import access
from evidence.ledger.read.reader import Extract
from evidence.ledger.write.branch import Branch
from evidence.ledger.write.merges import roots_named
from evidence.system import git, settings
from evidence.views import diff
from evidence_verify import Audit, Finding
from evidence_verify.api import allowed_signers, earlier_roots
from evidence_verify.format.encoding import format_id
from evidence_verify.format.errors import InputError
from evidence_verify.format.store import POINTER, locate


@dataclass(frozen=True)
class Checked:
    """`files` is what was audited, the ledger first. There are `changes` if there is a base."""

    audit: Audit
    files: list[Path]
    changes: diff.Diff | None = None
    seals: int = 0
    from_cache: int = 0  # seals that were only hashed


class _Base(NamedTuple):
    revision: Revision
    ledger: Path  # where the base has it
    roots: list[bytes]  # that history must have grown from
    project: settings.Settings | None  # None for a ledger's own branch, which holds nothing else


def check(
    ledger: Path | None,
    base: str | None,
    trust: Path | None,
    *,
    cached: bool,
    extracted_from: str | None = None,
    strict: bool | None = None,
) -> Checked:
    """`extracted_from` is the root of a ledger that an extract of it may replace."""
    project, folder = settings.find(), settings.ledger_folder(ledger)
    configs, docs = settings.listed(project, "configs"), settings.listed(project, "docs")
    then = None if base is None else _base(Revision(base), project, folder)
    earlier, findings = then.roots if then else [], list[Finding]()
    if then and then.project:
        findings += changes.in_settings(then.revision, then.project, project, [*configs, *docs])
    if then and then.project and not trust:
        allowed = changes.signers(then.revision, then.project)
    else:
        allowed = allowed_signers(trust or project.path("trust"))
    if earlier and not (folder / POINTER).exists():
        why = f"{base} has a ledger, and this change has none"
        why += ": run `evidence pull`" * bool(project.text("branch"))
        gone = (changes.finding("history-rewritten", "error", why, folder / POINTER),)
        return Checked(Audit(root=None, claims={}, findings=gone), [folder])

    store, reader = locate(folder)[0], access.audited(folder, cached=cached)
    left = [root for root in earlier if root not in reader.roots]
    extract, named = replacement.extract_of(reader, left), earlier_roots(extracted_from)
    is_replaced = bool(extract and {extract.facts.source, *left}.intersection(named))
    audit = reader.audit([root for root in earlier if not (is_replaced and root in left)], allowed)
    if then:
        if extract and is_replaced:
            findings.append(replacement.accepted(extract, folder))
            if POINTER in (tree := then.revision.tree(then.ledger)).files:
                findings += replacement.revived(tree, reader, folder)
        elif not extract:  # else every file is gone, and one finding says why
            findings += changes.in_archive(then.revision, then.ledger, reader, store)
        findings += changes.in_bindings(then.revision, reader, configs, docs)
    findings += pending.in_index(folder, reader, has_base=bool(then))
    findings += [*replacement.rejoined(reader, folder), *pending.unsealed(folder)]
    findings += code.changed(reader, project)
    own = (_in_ledger(f, folder, extract) for f in pending.settle_strays(audit.findings, folder))
    failing = strictness.STRICT if strictness.wanted(strict) else frozenset()
    audit = with_files(reader, replace(audit, findings=(*own, *findings)), configs, docs, failing)

    claims = None
    if then and reader.head and reader.sound and not left:
        claims = diff.between(reader.at(earlier[0] if earlier else b""), reader)
    return Checked(audit, [folder, *configs, *docs], claims, len(reader.roots), reader.recalled)


def _base(revision: Revision, project: settings.Settings, folder: Path) -> _Base:
    then = settings.find(read=revision.read)
    # A change that moves the ledger does not leave its history behind.
    is_usual = os.path.realpath(folder) == os.path.realpath(project.ledger)
    before = revision.spelling(then.ledger if is_usual else folder)
    roots = roots_named(Committed(revision, before)) + _on_its_branch(then, project)
    if revision.is_a_ledger:
        own = roots_named(Committed(revision, git.top()))
        return _Base(revision, before, list(dict.fromkeys(own + roots)), None)
    if not roots and before != folder:
        roots = roots_named(Committed(revision, before := revision.spelling(folder)))
    if not (roots or revision.could_hold(folder) or project.text("branch")):
        raise InputError(
            f"{folder} is not in this git repository, so it cannot be compared with "
            f"{revision.name}: run the check in the ledger's own repository, or use `evidence "
            "verify --since ROOT`"
        )
    return _Base(revision, before, roots, then)


def _on_its_branch(then: settings.Settings, now: settings.Settings) -> list[bytes]:
    """A change cannot escape the branch that its base names by naming another."""
    branches = {Branch.of(one, None, None) for one in (then, now) if one.text("branch")}
    roots = (branch.root_in(commit) for branch in branches for commit in branch.known_commits())
    return list(dict.fromkeys(filter(None, roots)))


def _in_ledger(finding: Finding, folder: Path, extract: Extract | None) -> Finding:
    """The core names files within the archive, and knows nothing of git."""
    finding = replace(finding, file=str(folder / (finding.file or POINTER)))
    if finding.code != "history-rewritten":
        return finding
    remedy = "merge the base and run `evidence merge`, or `evidence pull` a ledger's own branch"
    if extract:
        flag = f"--extracted-from {format_id(extract.facts.source)}"
        remedy = f"if this extract is meant to replace the base's ledger, give {flag}"
    return replace(finding, message=f"{finding.message}; {remedy}")
