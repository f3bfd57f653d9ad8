"""What a run measured: a commit, on a kind of machine."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from evidence.system import git
from evidence_verify.format import nodes
from evidence_verify.ops.entry import Entry

_COMMIT = re.compile(r"[0-9a-f]{7,64}")
_OTHER_SPELLINGS = ("commit", "commit_id", "build_commit")  # as imports once recorded it


class Subject(NamedTuple):
    commit: str | None = None
    dirty: bool = False
    date: str | None = None  # of the commit, in UTC
    machine: str = ""

    @property
    def short(self) -> str:
        return f"{self.commit or '':.8}{'+dirty' if self.dirty else ''}"

    def __str__(self) -> str:
        """The commit, for people."""
        return f"{self.short} of {self.date:.10}" if self.commit and self.date else self.short


def subject_in(context: Iterable[Entry]) -> Subject:
    """From the inputs of a series. Older runs of a revision name it only in their method."""
    facts = {e.role: e.node.facts for e in context if isinstance(e.node, nodes.Facts)}
    environment = facts.get("environment", {})
    state = found if isinstance(found := environment.get("git"), dict) else {}
    spellings = (state.get("commit"), *map(environment.get, _OTHER_SPELLINGS))
    commit = next(filter(None, map(_commit, spellings)), None)
    if (revision := _commit(facts.get("method", {}).get("revision"))) and revision != commit:
        return Subject(revision, False, None, machine_name(environment))
    return Subject(
        commit, state.get("dirty") is True, utc(state.get("date")), machine_name(environment)
    )


def machine_name(facts: Mapping[str, Any]) -> str:
    """The kind of machine in an environment's facts. Like machines cannot be told apart."""

    def fact(group: str, key: str) -> object:
        return facts[group].get(key) if isinstance(facts.get(group), Mapping) else None

    cores = fact("cpu", "cores")
    parts = (
        fact("device", "model"),
        fact("cpu", "model"),
        cores and f"{cores} cores",
        fact("os", "system"),
        facts.get("runner"),
    )
    return ", ".join(map(str, filter(None, parts)))


def utc(moment: object) -> str | None:
    """ISO 8601 text or seconds since 1970, as text that sorts by time. None if it is neither."""
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(moment, str):
            parsed = datetime.fromisoformat(moment)
            moment = parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
        if isinstance(moment, int | float):
            return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return None


def _commit(text: object) -> str | None:
    return text.lower() if isinstance(text, str) and _COMMIT.fullmatch(text.lower()) else None


def compare_commits(one: Subject, other: Subject) -> int:
    """Above zero if the first is newer: by git where one descends from the other, else by date.

    Zero if they are the same commit, or if nothing tells.
    """
    if not (one.commit and other.commit) or one.commit == other.commit:
        return 0
    if descent := git.descent(one.commit, other.commit):
        return descent
    first, second = (s.date or utc(git.seconds_of(s.commit or "")) for s in (one, other))
    return (first > second) - (first < second) if first and second else 0


def may_replace(new: Subject, current: Iterable[Subject]) -> bool:
    """Whether a result from the past is known to be no older than the runs behind a figure."""
    return all(
        old.commit and (old.commit == new.commit or compare_commits(new, old) > 0)
        for old in current
    )
