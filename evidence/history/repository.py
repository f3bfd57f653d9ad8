"""What the current folder's repository says of commits, for a page that shows them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import urlsplit

from evidence.system import git
from evidence_verify.format.errors import InputError

_PUBLIC_HOSTS = ("github.com", "gitlab.com", "codeberg.org")
_REMOTE = re.compile(r"(?:\w+://)?(?:[^/]*@)?([\w.-]+)(?::\d+)?[:/]([\w./-]+?)(?:\.git)?/?")


class Repository:
    def __init__(self, address: str | None = None) -> None:
        """`address` is that of its web page, under which commits are at /commit/ID."""
        if address is not None and not _is_web_page(address):
            raise InputError(
                "the repository is a web address without a password, "
                "such as https://github.com/OWNER/REPOSITORY"
            )
        self._address = address and address.rstrip("/").removesuffix(".git")

    def address(self, *, is_known: bool) -> str | None:
        """The one given; or else origin's, if the commits are `is_known` here and its host public.

        A page gets published, and the name of a private server must not.
        """
        if is_known and not self._address:
            remote = _REMOTE.fullmatch(git.attempt("config", "--get", "remote.origin.url") or "")
            if remote and remote[1] in _PUBLIC_HOSTS:
                return f"https://{remote[1]}/{remote[2]}"
        return self._address

    def titles(self, commits: Iterable[str]) -> dict[str, str]:
        """The first line of each message, for the commits that it has."""
        with suppress(InputError):
            if wanted := "".join(f"{commit}\n" for commit in set(commits) if commit):
                options = "--no-walk", "--ignore-missing", "--no-show-signature", "--stdin"
                found = git.output("log", *options, "--format=%H %s", given=wanted.encode())
                lines = found.decode(errors="replace").split("\n")
                return dict(line.partition(" ")[::2] for line in lines if line)
        return {}


def _is_web_page(address: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(address)
        return parts.scheme in ("http", "https") and bool(parts.netloc) and "@" not in parts.netloc
    return False
