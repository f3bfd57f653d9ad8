"""Streamed completions from a server with OpenAI's API, timed token by token."""

import json
import time
from collections.abc import Iterator
from functools import partial
from itertools import cycle, pairwise
from typing import Any

from urllib3 import BaseHTTPResponse

from evidence.qualification.client.responses import Failed, Response, Sender
from evidence.qualification.client.web import JSON, Endpoint, header_timings, llama_timings

_OURS = ("path", "headers", "busy", "prompts")
_TEXTS = ("content", "reasoning_content", "reasoning", "refusal")
_CHUNK_BYTES = 1 << 16


def openai(spec: dict[str, Any], endpoint: str) -> Sender:
    fields = spec["openai"]
    path = fields["path"] or "/v1/chat/completions"
    if endpoint.rstrip("/").endswith("/v1"):
        path = path.removeprefix("/v1")
    is_chat = "chat/completions" in path or "completions" not in path
    request = {"stream": True, "stream_options": {"include_usage": True}} | fields
    request = {k: v for k, v in request.items() if k not in _OURS and v is not None}

    def body(prompt: object) -> bytes:
        if not (is_chat or isinstance(prompt, str)):
            raise Failed("a list of messages needs the path of chat completions")
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        return json.dumps(
            request | ({"messages": messages} if is_chat else {"prompt": prompt})
        ).encode()

    server, turns = Endpoint(fields, endpoint, path), cycle([*map(body, fields["prompts"])])
    return lambda arrival: server.request(
        "POST", next(turns), JSON, partial(_read, server, arrival)
    )


def _read(server: Endpoint, arrival: float, response: BaseHTTPResponse) -> Response:
    """Chunks are only stamped as they come, and parsed once the answer is whole."""
    chunks = []
    while data := response.read1(_CHUNK_BYTES):
        chunks.append((time.perf_counter(), data))
    ended, stamps, tokens, finished = time.perf_counter(), [], 0, False
    figures, _ = header_timings(response, None)
    events = list(_events(chunks))
    if not events:
        said = b"".join(data for _, data in chunks).decode(errors="replace")
        raise server.failure("the server's answer is no stream of events", said)
    for when, field, text in events:
        if text == "[DONE]":
            finished = True
            continue
        try:
            event = json.loads(text)
            if field == "error" or event.get("error") or event.get("object") == "error":
                raise server.failure("the server broke off", text)
            choices = event.get("choices") or []
            if any(map(_has_text, choices)):
                stamps.append(when)
            finished |= any(choice.get("finish_reason") for choice in choices)
            tokens = int((event.get("usage") or {}).get("completion_tokens") or tokens)
        except (ValueError, TypeError, AttributeError):
            raise server.failure("the server sent what is no completion", text) from None
        figures |= llama_timings(event)
    if not finished:
        raise server.failure("the stream ended before the answer did", events[-1][2])
    if stamps:
        figures["first_token"] = [stamps[0] - arrival]
        figures["between_tokens"] = [after - before for before, after in pairwise(stamps)]
        # Over the whole answer, so that a proxy which holds a stream back cannot look fast.
        figures["tokens_per_second"] = [(tokens or len(stamps)) / (stamps[-1] - arrival)]
    return Response(ended, figures)


def _events(chunks: list[tuple[float, bytes]]) -> Iterator[tuple[float, str, str]]:
    """Server-sent events: when each was whole, its field, and its text."""
    pending, field, lines = b"", "", []
    for when, data in [*chunks, *((when, b"\n\n") for when, _ in chunks[-1:])]:
        *whole, pending = (pending + data).split(b"\n")
        for line in (one.decode("utf-8-sig", "replace").rstrip("\r") for one in whole):
            name, _, text = line.partition(":")
            if name in ("data", "error"):
                field = name
                lines.append(text.strip())
            elif not line:
                if any(lines):
                    yield when, field, "\n".join(lines)
                lines = []


def _has_text(choice: dict[str, Any]) -> bool:
    """The first chunk often holds only the role, and the last only why the answer ended."""
    delta = choice.get("delta") or {}
    calls = (call.get("function") or {} for call in delta.get("tool_calls") or ())
    called = any(call.get("name") or call.get("arguments") for call in calls)
    return bool(choice.get("text") or any(map(delta.get, _TEXTS)) or called)
