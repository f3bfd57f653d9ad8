"""Streamed completions from a server with OpenAI's API, timed token by token."""

import time
from functools import partial
from itertools import cycle, pairwise
from typing import Any

from urllib3 import BaseHTTPResponse

from evidence.qualification.client import answers, caches
from evidence.qualification.client.responses import Failed, NoAnswer, Response, Sender
from evidence.qualification.client.web import Body, Endpoint, header_timings, llama_timings

_OURS = ("path", "headers", "busy", "expect", "prompts")
_CHUNK_BYTES = 1 << 16


def openai(spec: dict[str, Any], endpoint: str) -> Sender:
    fields = spec["openai"]
    path = fields["path"] or "/v1/chat/completions"
    if endpoint.rstrip("/").endswith("/v1"):
        path = path.removeprefix("/v1")
    is_chat = "chat/completions" in path or "completions" not in path
    request = {"stream": True, "stream_options": {"include_usage": True}} | fields
    request = {k: v for k, v in request.items() if k not in _OURS and v is not None}

    def body(prompt: object) -> Body:
        if not (is_chat or isinstance(prompt, str)):
            raise Failed("a list of messages needs the path of chat completions")
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        whole = request | ({"messages": messages} if is_chat else {"prompt": prompt})
        return Body.of_a_prompt(spec, whole)

    def send(arrival: float) -> Response | None:
        turn = next(turns)
        return server.request("POST", turn, partial(_read, spec, turn, arrival))

    server, turns = Endpoint(fields, endpoint, path), cycle([*map(body, fields["prompts"])])
    return send


def _read(spec: dict[str, Any], body: Body, arrival: float, response: BaseHTTPResponse) -> Response:
    """Chunks are only stamped as they come, and parsed once the answer is whole."""
    chunks = []
    while data := response.read1(_CHUNK_BYTES):
        chunks.append((time.perf_counter(), data))
    ended = time.perf_counter()
    if not (events := list(answers.events(chunks))):
        said = b"".join(data for _, data in chunks).decode(errors="replace")
        kind = Failed if said.strip() else NoAnswer
        raise kind("the server's answer is no stream of events", said)
    found = [event for _, event in events]
    answers.require_whole(found)
    answer = answers.Completion(found, body.prompt, spec["name"])
    answers.require_expected(spec["openai"].get("expect"), answer.said.encode(errors="replace"))
    figures, _ = header_timings(response, None)
    for event in found:
        figures |= llama_timings(event)
    stamps = [when for (when, _), text in zip(events, answer.texts, strict=True) if text]
    tokens = answer.tokens or len(stamps)
    figures |= {
        "first_token": [stamps[0] - arrival],
        "between_tokens": [after - before for before, after in pairwise(stamps)],
        # Over the whole answer, so that a proxy which holds a stream back cannot look fast.
        "tokens_per_second": [tokens / (stamps[-1] - arrival)],
        "tokens": [tokens],
        "cached_tokens": caches.cached_tokens(found, allowed=body.may_be_cached),
    }
    return Response(ended, figures)
