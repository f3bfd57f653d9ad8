"""Work in a ledger's folder that is on its way: being written, or not yet given to git."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from evidence.checks.changes import finding
from evidence.ledger.read.reader import Reader
from evidence.ledger.write.folder import LedgerFolder
from evidence.system import git
from evidence.system.settings import has_unsealed
from evidence_verify import Finding
from evidence_verify.format.encoding import format_id
from evidence_verify.format.errors import EvidenceError, InputError
from evidence_verify.format.store import POINTER, seal_path
from evidence_verify.format.text import counted


def settle_strays(findings: Sequence[Finding], folder: Path) -> Iterator[Finding]:
    """In CI, a seal that was not joined is an error. One that is merely on its way is not."""
    any_stray = any(one.code == "seal-unreachable" for one in findings)
    joined, untracked = (_joined_since(folder), _untracked(folder)) if any_stray else (set(), set())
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
    if has_unsealed(folder):
        why = (
            "the ledger has unsealed work, which was not checked. If its writer has ended, "
            "`evidence merge` or the next recording seals it"
        )
        yield finding("unsealed-work", "warning", why, folder / ".work" / "journals")


def in_index(folder: Path, reader: Reader, *, has_base: bool) -> Iterator[Finding]:
    """`git commit -a` takes a new root.json without its seal. Later runs may stay unstaged.

    It is an error only in a check of the commit that is about to be made.
    """
    with suppress(InputError):
        others = set(git.files("--others", "--", POINTER, "seals", "blobs", folder=folder))
        if not others or POINTER in others:  # as is usual, so that git is asked only once
            return
        staged = git.ask("-C", folder, "cat-file", "blob", f":./{POINTER}")
        root = next((root for root in reader.roots if format_id(root) in staged), None)
        if not (lacking := others.intersection(reader.at(root or reader.root).files())):
            return
        if has_base and git.ask("-C", folder, "diff", "--cached", "--name-only", "--", POINTER):
            why = f"it is staged without its seals or blobs: `git add {folder}`"
            yield finding("not-added", "error", why, folder / POINTER)
        elif root:
            why = (
                f"git has this file, but not {counted(len(lacking), 'other file')} that it needs, "
                f"so the check will fail in every clone: run `git add {folder}`, and commit"
            )
            yield finding("not-added", "warning", why, folder / POINTER)


def _joined_since(path: Path) -> set[str]:
    """A writer stores its seals before it moves the head, and holds the lock for both."""
    folder = LedgerFolder(path)
    with suppress(EvidenceError):
        folder.wait_for_writer()
        if head := folder.head():
            return set(map(seal_path, folder.ancestors(head)))
    return set()


def _untracked(folder: Path) -> set[str]:
    """A pre-commit hook sees these, while the root.json that names them is stashed."""
    with suppress(InputError):
        if POINTER in git.files("--cached", folder=folder):
            return set(git.files("--others", "--exclude-standard", folder=folder))
    return set()
