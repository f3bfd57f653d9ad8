"""HTTP requests over connections that are kept open, and what servers say of their own time."""

import json
import math
import mimetypes
import os
import re
import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import quote, urlsplit

import urllib3
from urllib3 import BaseHTTPResponse, HTTPConnectionPool

from evidence.qualification.client import answers, caches
from evidence.qualification.client.responses import Failed, Response, Sender
from evidence.text.redaction import MARK, redact

JSON = "application/json"
_QUOTED_CHARS, _QUOTED_BYTES = 300, 1 << 16
_COMPUTE_METRICS = ("compute", "inference", "infer", "total")
_VARIABLE = re.compile(r"\$\{(\w+)\}")
# Connections that are not in use, by endpoint. Each is a pool of one, so that a request knows
# whether its connection has served before.
_IDLE: dict[str, deque[HTTPConnectionPool]] = defaultdict(deque)
_TAKES_SWITCHES: dict[str, bool] = {}  # by endpoint: some refuse fields that they do not know
_EXPECT = ": if both are answers, say in expect what one must have"
_TAKES_PROMPTS = re.compile(r"(completions?|generate(_stream)?|chat|messages|responses)/?(\?|$)")
_OF_MODELS = {"model", "max_tokens", "parameters", "sampling_params"}  # vLLM, TGI, SGLang


class Body(NamedTuple):
    """`data` is told whether the server may be sent the switches of other servers' caches."""

    data: Callable[[bool], bytes | None]
    kind: str | None
    may_be_cached: bool
    prompt: Mapping[str, Any] = {}  # the request, if it is one to a language model

    @classmethod
    def of_a_prompt(cls, spec: Mapping[str, Any], request: Mapping[str, Any]) -> Self:
        if spec["allow_cache"]:
            data = json.dumps(request).encode()
            return cls(lambda _: data, JSON, True, request)
        return cls(caches.fresh(request), JSON, False, request)


class _RefusedError(Failed):
    """The server found fault with the request itself."""


class Endpoint:
    """One workload's way to its endpoint."""

    def __init__(self, fields: dict[str, Any], endpoint: str, path: str) -> None:
        self._endpoint, self._busy, self._secrets = endpoint, fields["busy"], set[str]()
        self._statuses = (fields.get("expect") or {}).get("status")
        self._path = urlsplit(endpoint).path
        if path:
            own = self._filled(path, lambda value: quote(value, safe=""))
            self._path = f"{self._path.rstrip('/')}/{own.lstrip('/')}"
        self._headers = urllib3.HTTPHeaderDict()
        for name, template in fields["headers"].items():
            value = self._headers[name] = self._filled(template, str)
            if not (value.isascii() and value.isprintable()):
                raise Failed(f"the header {name} can hold only printable ASCII")
            if redact(f"{name}: {value}") != f"{name}: {value}":  # typed into the plan after all
                self._secrets.update(value.split()[-1:])

    def request(
        self, method: str, body: Body, read: Callable[[BaseHTTPResponse], Response]
    ) -> Response | None:
        try:
            # Behind /generate the switches are unknown, and some servers fail on them.
            has_switches = body.prompt and not body.may_be_cached and "generate" not in self._path
            if has_switches and self._endpoint not in _TAKES_SWITCHES:
                with suppress(_RefusedError):
                    if answer := self._send(method, body, body.data(True), read):
                        _TAKES_SWITCHES[self._endpoint] = True
                    return answer
                _TAKES_SWITCHES[self._endpoint] = False
            data = body.data(bool(has_switches) and _TAKES_SWITCHES[self._endpoint])
            return self._send(method, body, data, read)
        except Failed as error:
            raise type(error)(str(error), self._redacted(error.said)) from None

    def _send(
        self,
        method: str,
        body: Body,
        data: bytes | None,
        read: Callable[[BaseHTTPResponse], Response],
    ) -> Response | None:
        headers = self._headers.copy()
        if body.kind:
            headers.setdefault("Content-Type", body.kind)
        if not body.may_be_cached:
            headers.setdefault("Cache-Control", "no-cache")
        try:
            pool, is_used = _IDLE[self._endpoint].pop(), True
        except IndexError:
            pool, is_used = urllib3.connection_from_url(self._endpoint, timeout=None), False
        # A server may close a kept connection just as a request leaves, as llama.cpp does after
        # each stream. Only then is it sent again, on a new one, and the time of both counts.
        retries = urllib3.Retry(
            int(is_used), connect=0, allowed_methods=None, respect_retry_after_header=False
        )
        try:
            response = pool.urlopen(
                method,
                self._path or "/",
                data,
                headers,
                retries,
                redirect=False,
                preload_content=False,
            )
            answer = None
            if response.status not in self._busy:
                self._require_status(response)
                if not body.may_be_cached:
                    caches.refuse_a_stored_response(response.headers)
                answer = read(response)
            response.drain_conn()
            response.release_conn()
        except urllib3.exceptions.HTTPError as error:
            raise Failed(*_cause(error)) from None
        _IDLE[self._endpoint].append(pool)
        return answer

    def _require_status(self, response: BaseHTTPResponse) -> None:
        status = response.status
        if status in (self._statuses or range(200, 300)) and (self._statuses or status != 202):
            return
        what = f"the server answered {status}"
        if status == 202:
            what += ", so the work is not done yet: if that is enough, set expect.status to 202"
        said = response.read(_QUOTED_BYTES).decode(errors="replace") or response.reason or ""
        raise (_RefusedError if status in (400, 422) else Failed)(what, said)

    def _redacted(self, said: str) -> str:
        """A server may echo what it was sent, and a terminal may be a public log."""
        forms = {x for s in self._secrets for x in (s, quote(s, safe=""), json.dumps(s)[1:-1])}
        for secret in sorted(forms, key=len, reverse=True):
            said = said.replace(secret, MARK)
        said = " ".join(redact(said).split())
        if len(said) > _QUOTED_CHARS:
            said = f"{said[:_QUOTED_CHARS]}…"
        return said

    def _filled(self, template: str, spell: Callable[[str], str]) -> str:
        def value(match: re.Match[str]) -> str:
            if not (found := os.environ.get(match[1], "").strip()):
                raise Failed(f"set {match[1]} in the environment")
            self._secrets.add(found)
            return spell(found)

        return _VARIABLE.sub(value, template)


def http(spec: dict[str, Any], endpoint: str) -> Sender:
    fields, expect = spec["http"], spec["http"].get("expect")
    server = Endpoint(fields, endpoint, fields["path"])
    given = [*map(_file, spec["files"]), *map(_body, fields["bodies"])]
    method = (fields["method"] or ("POST" if given else "GET")).upper()
    path = fields["path"] or urlsplit(endpoint).path
    bodies = [_recognised(spec, path, data, kind) for data, kind in given]
    turns = cycle(enumerate(bodies or [Body(lambda _: None, None, spec["allow_cache"])]))
    wanted = expect["json"] if expect and isinstance(expect["json"], dict) else ()

    def read(turn: int, body: Body, response: BaseHTTPResponse) -> Response:
        data, ended = response.read(), time.perf_counter()
        kind = response.headers.get("Content-Type", "").lower()
        found = answers.messages(data, kind, at_any_size=bool(body.prompt))
        answers.require_whole(found, but=wanted)
        if any(map(answers.is_completion, found)) or (body.prompt and "completions" in path):
            answers.Completion(found, body.prompt, spec["name"])
        if expect:
            answers.require_expected(expect, data)
        else:
            answers.require_alike((spec["name"], turn), _form(data, kind, found), _EXPECT)
        caches.cached_tokens(found, allowed=body.may_be_cached)
        figures, unsaid = header_timings(response, fields["compute"])
        for timings in () if figures else filter(None, map(llama_timings, found)):
            figures = {"compute": timings["compute"]}
        return Response(ended, figures, unsaid)

    def send(_: float) -> Response | None:
        turn, body = next(turns)
        return server.request(method, body, partial(read, turn, body))

    return send


def _recognised(spec: Mapping[str, Any], path: str, data: bytes, kind: str) -> Body:
    """Only a request that is plainly a language model's is changed."""
    if kind == JSON and _TAKES_PROMPTS.search(path):
        with suppress(ValueError):
            request = json.loads(data)
            keys = {*request} if isinstance(request, dict) else set()
            if keys & caches.PROMPTS and (keys & _OF_MODELS or "completion" in path):
                return Body.of_a_prompt(spec, request)
    return Body(lambda _: data, kind, spec["allow_cache"])


def _form(data: bytes, kind: str, found: list[Any]) -> str:
    if not data:
        return "an empty body"
    if found and answers.is_a_notice(found[0]):
        return "a bare message"
    if found:
        return "empty JSON" if data.strip() == b"{}" else "JSON"
    return "a web page" if "html" in kind else "data"


def header_timings(
    response: BaseHTTPResponse, wanted: str | None
) -> tuple[dict[str, list[float]], str]:
    """From Server-Timing. Its metrics may overlap or be waits, so they are never added up."""
    header = re.sub(
        r'"(?![\d.]+")(?:\\.|[^"\\])*"|"([\d.]+)"', r"\1", response.headers.get("Server-Timing", "")
    )
    metrics = {}
    for metric in header.split(","):
        if match := re.match(r"(?i)\s*([\w.-]{1,64})\s*;(?:.*;)?\s*dur\s*=([^;]+)", metric):
            with suppress(ValueError):
                metrics[match[1].lower()] = _seconds(float(match[2]))
    names = [wanted.lower()] if wanted else [*_COMPUTE_METRICS]
    if not wanted and len(metrics) == 1 and not re.search("queue|wait", min(metrics)):
        names += metrics
    if found := [metrics[name] for name in names if name in metrics]:
        return {"compute": found[:1]}, ""
    # This is recorded, and a name with digits or dots may be a host's.
    named = ", ".join([name for name in metrics if re.fullmatch("[a-z_-]+", name)][:9])
    advice = f"Server-Timing has {named or 'other metrics'}: name the one to take in http.compute"
    return {}, advice if metrics else ""


def llama_timings(message: Any) -> dict[str, list[float]]:
    try:
        prompt, rest = (_seconds(message["timings"][x]) for x in ("prompt_ms", "predicted_ms"))
    except (KeyError, TypeError, ValueError):
        return {}
    return {"compute": [prompt + rest], "server_first_token": [prompt]}


def _seconds(milliseconds: float) -> float:
    if not 0 <= milliseconds < math.inf:
        raise ValueError
    return milliseconds / 1000


def _cause(error: BaseException) -> tuple[str, str]:
    """For the ledger and for the terminal. Only the system's own words are sure to name no host."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    number = getattr(error, "errno", None)
    if number and (words := os.strerror(number)) == getattr(error, "strerror", None):
        return f"the connection failed: {words}", ""
    return f"the connection failed with {type(error).__name__}", str(error)


@cache
def _file(path: str) -> tuple[bytes, str]:
    return Path(path).read_bytes(), mimetypes.guess_type(path)[0] or "application/octet-stream"


def _body(given: object) -> tuple[bytes, str]:
    if isinstance(given, str):
        is_json = given.lstrip().startswith(("{", "["))
        return given.encode(), JSON if is_json else "text/plain; charset=utf-8"
    return json.dumps(given).encode(), JSON
