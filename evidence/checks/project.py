"""`evidence check`: a ledger and all that cites it, against what its base had."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from evidence.checks import changes, citing, code, unfinished
from evidence.checks.base import Revision
from evidence.checks.verification import with_files
from evidence.checks.workflows import audit as workflows
from evidence.ledger.read import access
from evidence.ledger.read.access import OpenLedger
from evidence.ledger.read.reader import Extract
from evidence.ledger.write.branch import Branch
from evidence.system import git, settings
from evidence.system.project import Project
from evidence.system.settings import StrPath
from evidence.text.answers import Answer
from evidence.views.diff import Diff, between
from evidence_verify import Audit, Finding
from evidence_verify.api import allowed_signers, earlier_roots
from evidence_verify.format.encoding import format_id
from evidence_verify.format.errors import InputError
from evidence_verify.format.store import POINTER, locate
from evidence_verify.format.text import counted


@dataclass(frozen=True, kw_only=True)
class Checked(Audit, Answer):
    """`files` is what was audited, the ledger first. There is a `diff` if there is a base."""

    files: tuple[Path, ...]
    diff: Diff | None = None
    seals: int = 0
    from_cache: int = 0  # seals that were only hashed

    def _tally(self) -> str:
        if self.diff is None:
            return super()._tally()
        changed = counted(len(self.diff.changes), "claim")
        return f"{super()._tally()}. Since the base: {changed} changed."

    def _scope(self) -> Iterator[str]:
        yield from super()._scope()
        if self.from_cache:
            yield (
                f"Cache: {self.from_cache} of {self.seals} seals in the ledger were recomputed "
                "earlier, and only hashed now; --no-cache recomputes all."
            )

    def to_json(self) -> dict[str, Any]:
        changed = None if self.diff is None else self.diff.to_json()
        cache = {"seals": self.seals, "from_cache": self.from_cache}
        return super().to_json() | {"diff": changed, "cache": cache}


class _Base(NamedTuple):
    revision: Revision
    ledger: Path  # where the base has it
    roots: list[bytes]  # that history must have grown from
    project: Project | None  # None for a ledger's own branch, which holds nothing else


def check(
    *,
    base: str | None = None,
    trust: StrPath | None = None,
    signed_by: str | None = None,
    sigstore_root: StrPath | None = None,
    strict: bool | None = None,
    cached: bool = True,
    extracted_from: str | None = None,
    ledger: OpenLedger | StrPath | None = None,
) -> Checked:
    """`verify` the ledger with the configs and docs that cite it, and ask git for more.

    History must have grown from the git revision `base`, whose signers count unless `trust` is
    given, as does its workflow unless `signed_by` is. `extracted_from` is the root of a ledger that
    an extract of it may replace. If `cached`, seals that were recomputed earlier are only hashed.
    """
    project, folder = settings.find(), settings.ledger_folder(access.sealed_path(ledger))
    configs, docs = citing.files(project, folder)
    then = None if base is None else _base(Revision(base), project, folder)
    earlier, findings = then.roots if then else [], list[Finding]()
    if then and then.project:
        findings += changes.in_settings(then.revision, then.project, project, [*configs, *docs])
    if then and then.project and not trust:
        allowed = changes.signers(then.revision, then.project)
    else:
        allowed = allowed_signers(trust or project.trust_path)
    if signed_by is None:
        signed_by = (then.project if then and then.project else project).signed_by
    signer = workflows.demand(signed_by, sigstore_root)
    if earlier and not (folder / POINTER).exists():
        why = f"{base} has a ledger, and this change has none"
        if project.branch:
            why += ": run `evidence pull`"
        gone = (changes.finding("history-rewritten", "error", why, folder / POINTER),)
        return Checked(root=None, claims={}, findings=gone, files=(folder,))

    reader = access.audited(folder, cached=cached)
    left = [root for root in earlier if root not in reader.roots]
    extract, named = changes.extract_of(reader, left), earlier_roots(extracted_from)
    is_replaced = bool(extract and {extract.facts.source, *left}.intersection(named))
    audit = reader.audit([root for root in earlier if not (is_replaced and root in left)], allowed)
    audit = workflows.judged(reader, audit, signer)
    if then:
        if extract and is_replaced:
            findings.append(changes.replaced(extract, folder))
            if POINTER in (tree := then.revision.tree(then.ledger)).files:
                findings += changes.revived(tree, reader, folder)
        elif not extract:  # else every file is gone, and one finding says why
            findings += changes.in_archive(then.revision, then.ledger, reader, locate(folder)[0])
        findings += changes.in_bindings(then.revision, reader, configs, docs)
    findings += unfinished.in_index(folder, reader)
    findings += [*changes.rejoined(reader, folder), *unfinished.unsealed(folder)]
    findings += code.changed(reader, project)
    own = (_in_ledger(f, folder, extract) for f in unfinished.settle_strays(audit.findings, folder))
    audit = replace(audit, findings=(*own, *findings))
    strict = project.strict if strict is None else strict
    has_grown = then and reader.head and reader.sound and not left
    return Checked(
        **vars(with_files(reader, audit, configs, docs, strict=strict)),
        files=(folder, *configs, *docs),
        diff=between(reader.at(earlier[0] if earlier else b""), reader) if has_grown else None,
        seals=len(reader.roots),
        from_cache=reader.recalled,
    )


def _base(revision: Revision, project: Project, folder: Path) -> _Base:
    then = Project.of_base(*settings.nearest(read=revision.read))
    # A change that moves the ledger does not leave its history behind.
    is_usual = os.path.realpath(folder) == os.path.realpath(project.ledger_path)
    before = revision.spelling(then.ledger_path if is_usual else folder)
    roots = revision.roots(before) + _on_its_branch(then, project)
    if revision.is_a_ledger:
        own = revision.roots(git.top())
        return _Base(revision, before, list(dict.fromkeys(own + roots)), None)
    if not roots and before != folder:
        roots = revision.roots(before := revision.spelling(folder))
    if not (roots or revision.could_hold(folder) or project.branch):
        raise InputError(
            f"{folder} is not in this git repository, so it cannot be compared with "
            f"{revision.name}: run the check in the ledger's own repository, or use `evidence "
            "verify --since ROOT`"
        )
    return _Base(revision, before, roots, then)


def _on_its_branch(then: Project, now: Project) -> list[bytes]:
    """A change cannot escape the branch that its base names by naming another."""
    branches = {Branch.of(one, None, None) for one in (then, now) if one.branch}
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
