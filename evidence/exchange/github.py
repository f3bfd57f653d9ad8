"""Keeping one comment on a pull request up to date, from a job of GitHub Actions.

The pull request is found by the head commit that the job's event names. Nothing in a ledger has a
say in that, since a fork's own code may have written the ledger.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import urllib3

from evidence.system import web
from evidence_verify.format.errors import InputError, StorageError, VerificationError

_PAGE = 100
_TIMEOUT_SECONDS = 30
# Nothing is sent twice, since a comment whose answer was lost may have been posted all the same.
_ONLY_REDIRECTS = urllib3.Retry(connect=0, read=0, other=0, respect_retry_after_header=False)
_VARIABLES = ("GITHUB_API_URL", "GITHUB_REPOSITORY", "GITHUB_EVENT_PATH", "GITHUB_TOKEN")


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


class ActionsJob:
    """The running job, as its environment describes it."""

    def __init__(self) -> None:
        if missing := [name for name in _VARIABLES if not os.environ.get(name)]:
            raise InputError(
                f"--post needs ${missing[0]}: run it in GitHub Actions, with GITHUB_TOKEN in `env`"
            )
        self._api, repository, event, self._token = (
            os.environ[name].strip() for name in _VARIABLES
        )
        self._repository = f"/repos/{repository}"
        self.head = _head_in(Path(event))

    def require_measured(self, commits: Sequence[str]) -> None:
        """`commits` are the candidate and its parents, as GitHub tests a merge with the base."""
        if self.head.commit not in commits:
            raise VerificationError(
                f"the ledger's candidate is not the pull request's head {self.head.commit:.12}, "
                "or a merge of it: compare with --rev HEAD in the pull request's checkout"
            )

    def post(self, name: str, markdown: str) -> list[Posted]:
        """To each open pull request that still has this head. `name` tells suites apart."""
        mark = f"<!-- evidence-suite {hashlib.sha256(name.encode()).hexdigest()[:16]} -->"
        return [self._keep(number, f"{markdown}\n{mark}", mark) for number in self._pull_requests()]

    def _pull_requests(self) -> list[int]:
        head = self.head
        branch = f"{head.repository.partition('/')[0]}:{head.branch}"
        return [
            int(one["number"])
            for one in self._all("pulls", state="open", head=branch)
            if one["head"]["sha"] == head.commit
            and (one["head"].get("repo") or {}).get("full_name") == head.repository
            and head.number in (None, one["number"])
        ]

    def _keep(self, number: int, body: str, mark: str) -> Posted:
        comments = f"issues/{number}/comments"
        marked = (one for one in self._all(comments) if (one["body"] or "").rstrip().endswith(mark))
        if not (ours := next((one for one in marked if self._is_us(one["user"] or {})), None)):
            self._call("POST", f"{self._repository}/{comments}", body)
            return Posted(number, "posted")
        if ours["body"] == body:
            return Posted(number, "left as it was")
        self._call("PATCH", f"{self._repository}/issues/comments/{int(ours['id'])}", body)
        return Posted(number, "updated")

    def _is_us(self, user: dict[str, Any]) -> bool:
        """Anybody can copy our mark. A job's own token is a bot's, and cannot ask who it is."""
        try:
            return bool(self._call("GET", "/user")["login"] == user.get("login"))
        except _Refused:
            return user.get("type") == "Bot"

    def _all(self, path: str, **query: str) -> Iterator[Any]:
        for page in count(1):
            asked = urlencode({**query, "per_page": _PAGE, "page": page})
            yield from (found := self._call("GET", f"{self._repository}/{path}?{asked}"))
            if len(found) < _PAGE:
                return

    def _call(self, method: str, path: str, body: str | None = None) -> Any:
        headers = {
            "Accept": "application/vnd.github+json",
            "Authorization": f"Bearer {self._token}",  # which a redirect to another host drops
        }
        try:
            with web.connections(self._api) as pool:
                response = pool.request(
                    method,
                    self._api.rstrip("/") + path,
                    headers=headers,
                    json=None if body is None else {"body": body},
                    retries=_ONLY_REDIRECTS,
                    timeout=_TIMEOUT_SECONDS,
                )
            if response.status < 300:
                return response.json()
        except (urllib3.exceptions.HTTPError, json.JSONDecodeError, UnicodeDecodeError) as error:
            why = getattr(error, "reason", error)
            raise StorageError(f"no answer from GitHub ({why}): run the job again") from None
        said = f"GitHub answered {response.status} to {method} {path.partition('?')[0]}"
        if response.status in (401, 403, 404):
            raise _Refused(
                f"{said}: the job needs `permissions: pull-requests: write`, which a fork's "
                "pull request has only in a workflow_run job"
            )
        raise StorageError(f"{said}: run the job again")


def _head_in(file: Path) -> Head:
    try:
        event = json.loads(file.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the event in $GITHUB_EVENT_PATH: {error}") from None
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
