"""The order of commits: git's where the repository is at hand, or else that of their dates."""

from bisect import bisect
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Literal

from evidence.ledger.read.subjects import utc
from evidence.system import git

Order = Literal["git", "date"]
_SHORTEST = 7  # digits of a commit


class Line:
    """The first-parent history of a revision, oldest first. It is empty outside a repository."""

    def __init__(self, tip: str | None = None) -> None:
        start = git.commit(tip) if tip else "HEAD"
        listed = git.attempt("rev-list", "--first-parent", "--timestamp", start, "--") or ""
        self._seconds = {commit: at for at, commit in map(str.split, reversed(listed.splitlines()))}
        self.commits = list(self._seconds)
        self.rank = {commit: rank for rank, commit in enumerate(self.commits)}
        self._dates: dict[str, str | None] = {}

    def full(self, commit: str) -> str:
        """Some tools record only the start of an id."""
        if len(commit) >= 40:
            return commit
        found = [
            one for one in self._by_start.get(commit[:_SHORTEST], ()) if one.startswith(commit)
        ]
        return found[0] if len(found) == 1 else commit

    def date(self, commit: str) -> str | None:
        if commit not in self._dates:
            self._dates[commit] = utc(int(self._seconds[commit])) if commit in self.rank else None
        return self._dates[commit]

    def arranged(self, dates: Mapping[str, str]) -> tuple[list[str], Order]:
        """`dates` has the measured commits in the order in which they were recorded.

        Commits that are not on the line keep their place, by date, only before the first that is.
        So a shallow clone loses no past, and other branches add no noise.
        """
        by_date = sorted(dates, key=dates.__getitem__)
        known = sorted(filter(self.rank.__contains__, dates), key=self.rank.__getitem__)
        if not known:
            return by_date, "date"
        first = next(i for i, commit in enumerate(by_date) if commit in self.rank)
        return by_date[:first] + known, "git"

    def after(self, commit: str) -> str | None:
        """Its child on the line."""
        rank = self.rank.get(commit, len(self.commits)) + 1
        return self.commits[rank] if rank < len(self.commits) else None

    def place(self, commit: str, measured: Sequence[str]) -> tuple[int, int] | None:
        """The numbers of the measured commits on each side of it, or twice its own.

        None if it is unknown, or older than all.
        """
        for number, one in enumerate(measured):
            if one.startswith(commit):
                return number, number
        if (rank := self.rank.get(self.full(commit))) is None:
            return None
        ranks = [self.rank.get(one, -1) for one in measured]
        after = bisect(ranks, rank)
        return (after - 1, after) if after else None

    @cached_property
    def _by_start(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for commit in self.commits:
            found.setdefault(commit[:_SHORTEST], []).append(commit)
        return found
