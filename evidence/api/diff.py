"""`evidence diff`: two roots, revisions, ledgers or result files, claim by claim."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from evidence.ledger.read import access
from evidence.ledger.read.access import OpenLedger
from evidence.ledger.read.reader import Reader
from evidence.system import git
from evidence.system.settings import StrPath, is_zip
from evidence.views.diff import Diff, between
from evidence.views.revisions import figures_at
from evidence_verify.format.errors import InputError


def diff(
    old: StrPath | None = None,
    new: StrPath | None = None,
    *,
    ledger: OpenLedger | StrPath | None = None,
    format: str | None = None,
    encoding: str | None = None,
    value: str | None = None,
    by: Iterable[str] = (),
    unit: str | None = None,
    decimal: str | None = None,
) -> Diff:
    """List what changed between two roots, git revisions, ledgers or result files.

    `new` is the head unless it is given, and `old` its parent. The other options are those of
    `import_results`. Nothing is recorded.
    """
    default = cache(lambda: access.sound(access.location(ledger)))
    columns = [by] if isinstance(by, str) else list(by)
    with ExitStack() as stack:

        def side(given: StrPath | None) -> Reader:
            if not (given and _is_results(given)):
                return _archived(given, default)
            from evidence.importers.files import Options
            from evidence.importers.imports import import_for_diff

            options = Options(
                encoding=encoding, value=value, by=columns, unit=unit, decimal=decimal
            )
            scratch = stack.enter_context(TemporaryDirectory())
            import_for_diff(scratch, Path(given), format, options)
            return access.sound(scratch)

        before, after = None if old is None else side(old), side(new)
        is_of_files = any(_is_results(given) for given in (old, new) if given)
        found = between(before or _parent_of(after), after, brief=is_of_files)
        return replace(found, has_roots=not is_of_files)


def _is_results(given: StrPath) -> bool:
    path = Path(given)
    if not path.exists() or is_zip(path):
        return False
    return not ((path / "root.json").exists() or (path.parent / "seals").is_dir())


def _archived(given: StrPath | None, default: Callable[[], Reader]) -> Reader:
    if not given:
        return default()
    if Path(given).exists():
        return access.sound(given)
    if root := default().root_named(name := str(given)):
        return default().at(root)
    if not git.knows(name):
        raise InputError(
            f"{name!r} is no file, folder or git revision, nor 8 or more digits of a root "
            "that `evidence log` lists"
        )
    return figures_at(default(), name)


def _parent_of(reader: Reader) -> Reader:
    match reader.parents(reader.root):
        case [parent]:
            return reader.at(parent)
        case []:
            raise InputError(
                "the ledger has only one seal, so there is nothing to compare it with: measure "
                "again, or name two result files"
            )
    raise InputError(
        "the last change to the ledger was a merge: name the root to compare with, from "
        "`evidence log`"
    )
