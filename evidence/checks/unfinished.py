"""Work in a ledger's folder that is on its way: being written, or not yet given to git."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from evidence.checks.changes import finding
from evidence.checks.strays import joined_since
from evidence.ledger.read.reader import Reader
from evidence.ledger.write.folder import LedgerFolder
from evidence.system import git
from evidence.system.settings import has_unsealed
from evidence_verify import Finding
from evidence_verify.format.encoding import format_id
from evidence_verify.format.errors import InputError
from evidence_verify.format.store import POINTER
from evidence_verify.format.text import counted


def settle_strays(findings: Sequence[Finding], folder: Path) -> Iterator[Finding]:
    """In CI, a seal that was not joined is an error. One that is merely on its way is not."""
    any_stray = any(one.code == "seal-unreachable" for one in findings)
    joined, untracked = (joined_since(folder), _untracked(folder)) if any_stray else (set(), set())
    for one in findings:
        if one.code != "seal-unreachable":
            yield one
        elif one.file in joined:
            continue
        elif one.file in untracked:
            why = "git does not track it, so it is not part of this commit"
            yield replace(one, message=f"{one.message}; {why}")
        else:
            yield replace(one, severity="error", message=f"{one.message}: run `evidence merge`")


def unsealed(folder: Path) -> Iterator[Finding]:
    """The check seals nothing itself: a hook must not change what is about to be committed."""
    journals = folder / ".work" / "journals"
    if LedgerFolder(folder).has_orphans():
        why = (
            "a killed process left work that is in no seal, so no commit has it and `git clean -x` "
            "would destroy it: run `evidence merge`"
        )
        yield finding("unsealed-work", "error", why, journals)
    elif has_unsealed(folder):
        why = "a process is still recording, and its unsealed work was not checked"
        yield finding("unsealed-work", "warning", why, journals)


def in_index(folder: Path, reader: Reader) -> Iterator[Finding]:
    """`git commit -a` takes a new root.json without its seal. Later runs may stay unstaged."""
    with suppress(InputError):
        others = set(git.files("--others", "--", POINTER, "seals", "blobs", folder=folder))
        if not others or POINTER in others:  # as is usual, so that git is asked only once
            return
        staged = git.ask("-C", folder, "cat-file", "blob", f":./{POINTER}")
        root = next((root for root in reader.roots if format_id(root) in staged), None)
        if not (lacking := others.intersection(reader.at(root or reader.root).files())):
            return
        if not (root or git.ask("-C", folder, "diff", "--cached", "--name-only", "--", POINTER)):
            return
        remedy = f"run `git add {folder}`, and commit"
        if lacking.intersection(git.files("-oi", "--exclude-standard", folder=folder)):
            remedy = f"remove the rule by which git ignores some of them, {remedy}"
        why = (
            f"git has this file, but not {counted(len(lacking), 'other file')} that it needs, so "
            f"the ledger is broken in every clone, and here too after `git clean`: {remedy}"
        )
        yield finding("not-added", "error", why, folder / POINTER)


def _untracked(folder: Path) -> set[str]:
    """A pre-commit hook sees these, while the root.json that names them is stashed."""
    with suppress(InputError):
        if POINTER in git.files("--cached", folder=folder):
            return set(git.files("--others", "--exclude-standard", folder=folder))
    return set()
