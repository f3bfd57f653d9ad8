"""Filling a checkout's submodules. Git's own command would write to the user's configuration."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from evidence.measurement.revisions.layout import is_prose, joined
from evidence.system import git
from evidence_verify.format.errors import InputError

_FETCH_SECONDS = 600


class Contents(NamedTuple):
    files: dict[str, str]  # their ids in git, by path
    empty: list[str]  # the submodules that no clone could give


def fill(tree: Path, clones: Sequence[Path], *, may_fetch: bool) -> Contents:
    """`clones` are other work trees of the same repository, which are asked before any server."""
    found = Contents({}, [])
    for line in git.ask(*git.apart(tree), "ls-tree", "-rz", "HEAD").split("\0")[:-1]:
        about, _, path = line.partition("\t")
        _, kind, identity = about.split()
        if kind != "commit":
            found.files[path] = identity
        elif nearby := _check_out(tree, path, identity, clones, may_fetch=may_fetch):
            files, empty = fill(tree / path, nearby, may_fetch=may_fetch)
            found.files.update({joined(path, file): one for file, one in files.items()})
            found.empty.extend(joined(path, one) for one in empty)
        else:
            found.files[path] = identity
            found.empty.append(path)
    return found


def _check_out(
    tree: Path, path: str, commit: str, clones: Sequence[Path], *, may_fetch: bool
) -> list[Path]:
    """Returns the submodule's own clones, with the new one last, or nothing if it stays empty."""
    name, target = _name(tree, path), tree / path
    nearby = [*_clones_of(name, path, clones)]
    source = next((one for one in nearby if git.has_object(commit, one)), None)
    is_wanted = not is_prose(f"{path}/") and _setting(tree, name, "update") != "none"
    address = _address(tree, name, clones)
    inside = git.apart(target)
    with suppress(InputError):
        if source:
            git.ask(*inside, "clone", "--quiet", "--shared", "--no-checkout", source, ".")
        elif may_fetch and is_wanted and address:
            _fetch(target, address, commit)
        else:
            return []
        git.ask(*inside, "checkout", "--quiet", "--detach", commit)
        if address:  # for the relative addresses of its own submodules
            git.ask(*git.apart(target), "config", "remote.origin.url", address)
        return [*nearby, target]
    return []


def _clones_of(name: str, path: str, clones: Sequence[Path]) -> Iterator[Path]:
    """Git keeps a submodule's objects also where the current branch no longer has it."""
    for clone in clones:
        if (clone / path / ".git").exists():
            yield clone / path
        common = git.attempt(*git.apart(clone), "rev-parse", "--git-common-dir")
        if common and (kept := clone / common / "modules" / name).is_dir():
            yield kept


def _fetch(target: Path, address: str, commit: str) -> None:
    git.ask(*git.apart(target), "init", "--quiet")
    fetch = *git.apart(target), "fetch", "--quiet", "--no-tags"
    if git.attempt(*fetch, "--depth=1", "--", address, commit, timeout=_FETCH_SECONDS) is None:
        git.ask(*fetch, "--", address, "+refs/heads/*:refs/fetched/*", timeout=_FETCH_SECONDS)


def _name(tree: Path, path: str) -> str:
    listed = git.attempt("config", "--file", tree / ".gitmodules", "--list") or ""
    found = re.search(rf"^submodule\.(.*)\.path={re.escape(path)}$", listed, re.MULTILINE)
    return found[1] if found else path


def _setting(tree: Path, name: str, key: str) -> str | None:
    return git.attempt("config", "--file", tree / ".gitmodules", f"submodule.{name}.{key}")


def _address(tree: Path, name: str, clones: Sequence[Path]) -> str | None:
    own = git.attempt(*git.apart(clones[0]), "config", f"submodule.{name}.url")
    if not (address := own or _setting(tree, name, "url")) or not address.startswith("."):
        return address
    base = git.attempt(*git.apart(tree), "config", "remote.origin.url") or os.fspath(clones[0])
    path = re.sub(r"^(\w+://[^/]*|[^/]*:)", "", base)
    return base.removesuffix(path) + posixpath.normpath(f"{path}/{address}")
