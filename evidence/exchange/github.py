"""Asking GitHub from a job of GitHub Actions, and keeping one comment on a pull request up to date.

The pull request is found by the head commit that the job's event names. Nothing in a ledger has a
say in that, since a fork's own code may have written the ledger.
"""

import hashlib
import json
import math
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode

import urllib3

from evidence.system import web
from evidence_verify.format.errors import InputError, StorageError, VerificationError

_T = TypeVar("_T")
_PAGE = 100
_TIMEOUT_SECONDS = 30
_PAUSES = (1, 4, 16)  # seconds, between attempts
_LIMITED_SECONDS = 60  # what GitHub asks for after a rate limit that names no time
_LONGEST_PAUSE = 120
# No request is repeated on its own, since a comment whose answer was lost may have been posted.
_ONLY_REDIRECTS = urllib3.Retry(connect=0, read=0, other=0, respect_retry_after_header=False)


class Head(NamedTuple):
    commit: str
    repository: str  # OWNER/NAME, which may be a fork
    branch: str
    number: int | None  # of the pull request. A workflow_run event does not tell that of a fork's


class Posted(NamedTuple):
    number: int
    what: str


class _Refused(StorageError):
    pass


class _Passing(StorageError):
    """A fault that may be over after so many seconds."""

    def __init__(self, words: str, seconds: float = 0) -> None:
        when = f" in {math.ceil(seconds / 60)} min" if seconds else ""
        super().__init__(f"{words}: run the job again{when}")
        self.seconds = seconds


class Api:
    """For the running job's repository, with its token."""

    def __init__(self) -> None:
        self._url, self._token = _variable("GITHUB_API_URL"), _variable("GITHUB_TOKEN")
        self.repository = f"/repos/{_variable('GITHUB_REPOSITORY')}"

    def labels(self, number: int) -> list[str]:
        pull = self._get(f"pulls/{number}", "pull-requests: read")
        return [one["name"] for one in pull["labels"]]

    def parents(self, commit: str) -> list[str]:
        return [
            one["sha"] for one in self._get(f"git/commits/{commit}", "contents: read")["parents"]
        ]

    def _get(self, path: str, permission: str) -> Any:
        return _retried(partial(self.call, "GET", f"{self.repository}/{path}"), permission)

    def all(self, path: str, **query: str) -> Iterator[Any]:
        for page in count(1):
            asked = urlencode({**query, "per_page": _PAGE, "page": page})
            yield from (found := self.call("GET", f"{self.repository}/{path}?{asked}"))
            if len(found) < _PAGE:
                return

    def call(self, method: str, path: str, body: str | None = None) -> Any:
        headers = {
            "Accept": "application/vnd.github+json",
            "Authorization": f"Bearer {self._token}",  # which a redirect to another host drops
        }
        try:
            with web.connections(self._url) as pool:
                response = pool.request(
                    method,
                    self._url.rstrip("/") + path,
                    headers=headers,
                    json=None if body is None else {"body": body},
                    retries=_ONLY_REDIRECTS,
                    timeout=_TIMEOUT_SECONDS,
                )
            if response.status < 300:
                return response.json()
        except (urllib3.exceptions.HTTPError, json.JSONDecodeError, UnicodeDecodeError) as error:
            raise _Passing(f"no answer from GitHub ({getattr(error, 'reason', error)})") from None
        said = f"GitHub answered {response.status} to {method} {path.partition('?')[0]}"
        if (seconds := _limited_for(response)) is not None:
            raise _Passing(f"{said}, for its rate limit", seconds)
        if response.status in (401, 403, 404):
            raise _Refused(said)
        if response.status >= 500:
            raise _Passing(said)
        raise StorageError(f"{said}: {response.data[:200].decode(errors='replace')}")


class ActionsJob:
    """The running job of a pull request, as its environment describes it."""

    def __init__(self) -> None:
        self._api, self.head = Api(), _head_in(event())

    @property
    def is_apart(self) -> bool:
        """Whether it only follows the job that measured."""
        return self.head.number is None

    def require_measured(self, candidate: str, parents: Sequence[str] | None) -> None:
        """GitHub tests a merge with the base. It is asked for `parents` that are not known."""
        if candidate == self.head.commit:
            return
        if parents is None and re.fullmatch(r"[0-9a-f]{40,64}", candidate):
            parents = self._api.parents(candidate)
        if self.head.commit not in (parents or ()):
            raise VerificationError(
                f"the ledger's candidate is not the pull request's head {self.head.commit:.12}, "
                "or a merge of it: compare with --rev HEAD in the pull request's checkout"
            )

    def post(self, name: str, markdown: str, root: str) -> list[Posted]:
        """To each open pull request that still has this head.

        `name` tells suites apart, and `root` the runs of one. Each attempt looks for our comment
        anew, so none is posted twice.
        """
        mark = f"<!-- evidence-suite {hashlib.sha256(name.encode()).hexdigest()[:16]} -->"
        ending = f"<!-- {root} -->\n{mark}"

        def attempt() -> list[Posted]:
            return [self._keep(number, markdown, ending, mark) for number in self._pull_requests()]

        return _retried(attempt, "pull-requests: write")

    def _pull_requests(self) -> list[int]:
        head = self.head
        branch = f"{head.repository.partition('/')[0]}:{head.branch}"
        return [
            int(one["number"])
            for one in self._api.all("pulls", state="open", head=branch)
            if one["head"]["sha"] == head.commit
            and (one["head"].get("repo") or {}).get("full_name") == head.repository
            and head.number in (None, one["number"])
        ]

    def _keep(self, number: int, markdown: str, ending: str, mark: str) -> Posted:
        api, comments, body = self._api, f"issues/{number}/comments", f"{markdown}\n{ending}"
        marked = (one for one in api.all(comments) if (one["body"] or "").rstrip().endswith(mark))
        if not (ours := next((one for one in marked if self._is_us(one["user"] or {})), None)):
            api.call("POST", f"{api.repository}/{comments}", body)
            return Posted(number, "posted")
        if ours["body"].rstrip().endswith(ending):  # the job that measured may have posted it
            return Posted(number, "left as it was")
        api.call("PATCH", f"{api.repository}/issues/comments/{int(ours['id'])}", body)
        return Posted(number, "updated")

    def _is_us(self, user: dict[str, Any]) -> bool:
        """Anybody can copy our mark. A job's own token is a bot's, and cannot ask who it is."""
        try:
            return bool(self._api.call("GET", "/user")["login"] == user.get("login"))
        except _Refused:
            return user.get("type") == "Bot"


def in_words(posted: Sequence[Posted]) -> str:
    said = "\n".join(f"The comment on #{number} was {what}." for number, what in posted)
    return said or "Nothing was posted: no open pull request has this commit as its head any more."


def event() -> dict[str, Any]:
    """That which started the job."""
    try:
        return dict(json.loads(Path(_variable("GITHUB_EVENT_PATH")).read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot read the event in $GITHUB_EVENT_PATH: {error}") from None


def _variable(name: str) -> str:
    if not (value := os.environ.get(name, "").strip()):
        raise InputError(
            f"this needs ${name}: run it in GitHub Actions, with GITHUB_TOKEN in `env`"
        )
    return value


def _retried(attempt: Callable[[], _T], permission: str) -> _T:
    pauses = iter(_PAUSES)
    while True:
        try:
            return attempt()
        except _Passing as fault:
            if (pause := next(pauses, None)) is None or fault.seconds > _LONGEST_PAUSE:
                raise
            time.sleep(max(pause, fault.seconds))
        except _Refused as refusal:
            words = f"{refusal}: the job needs `permissions: {permission}`"
            if permission.endswith("write"):
                words += ", which a fork's pull request has only in a workflow_run job"
            raise StorageError(words) from None


def _limited_for(response: urllib3.BaseHTTPResponse) -> float | None:
    """The seconds to wait, if this is a rate limit. A missing permission has the same status."""
    if response.status not in (403, 429):
        return None
    after, reset = (response.headers.get(name, "") for name in ("retry-after", "x-ratelimit-reset"))
    if after.isdecimal():
        return int(after)
    if response.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 1)
    is_limit = response.status == 429 or b"rate limit" in response.data.lower()
    return _LIMITED_SECONDS if is_limit else None


def _head_in(event: dict[str, Any]) -> Head:
    match event:
        case {
            "pull_request": {
                "number": int(number),
                "head": {"sha": str(sha), "ref": str(ref), "repo": {"full_name": str(repository)}},
            }
        }:
            return Head(sha, repository, ref, number)
        case {
            "workflow_run": {
                "head_sha": str(sha),
                "head_branch": str(ref),
                "head_repository": {"full_name": str(repository)},
            }
        }:
            return Head(sha, repository, ref, None)
    raise InputError("--post needs the event pull_request or workflow_run, with a head commit")
