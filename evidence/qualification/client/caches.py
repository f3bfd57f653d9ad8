"""A plan repeats a few requests, and real ones are new. So by default no cache may answer."""

import json
import re
import secrets
from collections.abc import Callable, Mapping, Sequence
from string import ascii_lowercase
from typing import Any

from evidence.qualification.client.responses import Failed

REMEDY = "turn that cache off, or set allow_cache: true if real requests repeat like this"
_MARK = secrets.token_hex(16)  # stands for what is new in each request
_LETTERS = 8
PROMPTS = {"system", "instructions", "messages", "prompt", "input", "inputs", "text"}
# A server that ignores the switches still shares its chat template's opening between all prompts.
_TEMPLATE_TOKENS, _TEMPLATE_SHARE = 100, 0.9
_HIT = re.compile(r"(?i)(?<![a-z])(hit|stale|updating)(?![a-z])")


def fresh(request: Mapping[str, Any]) -> Callable[[bool], bytes]:
    """Makes bodies whose prompts start with new letters, so that no two share a prefix.

    Given true, they also have llama.cpp's and vLLM's switches, which reach what comes before the
    prompt, such as tools. Strict servers refuse those.
    """
    plain = {key: _marked(x) if key in PROMPTS else x for key, x in request.items()}
    switched = {"cache_prompt": False, "cache_salt": _MARK} | plain
    bodies = {False: json.dumps(plain).encode(), True: json.dumps(switched).encode()}

    def body(with_switches: bool) -> bytes:
        letters = "".join(secrets.choice(ascii_lowercase) for _ in range(_LETTERS))
        return bodies[with_switches].replace(_MARK.encode(), letters.encode())

    return body


def _marked(prompt: Any) -> Any:
    """A text, a list of messages, or the parts of a message. Token ids stay as they are."""
    if isinstance(prompt, str):
        return f"{_MARK}\n{prompt}"
    if not (isinstance(prompt, list) and prompt):
        return prompt
    first, *rest = prompt
    if isinstance(first, str):
        return [*map(_marked, prompt)]
    if not isinstance(first, dict):
        return prompt
    if "role" in first:
        ends = (0, len(rest))  # some gateways look up the last message alone
        return [
            one | {"content": _marked(one.get("content") or "")} if i in ends else one
            for i, one in enumerate(prompt)
        ]
    if "text" in first:
        return [first | {"text": _marked(first["text"])}, *rest]
    return [{"type": "text", "text": _MARK}, *prompt]


def cached_tokens(messages: Sequence[Any], *, allowed: bool) -> list[float]:
    """The server's own count, if it gives one."""
    for message in reversed(messages):
        if counts := _counts(message):
            cached, prompt = counts
            if not allowed and cached > min(_TEMPLATE_TOKENS, _TEMPLATE_SHARE * prompt):
                raise Failed(
                    f"the server took {cached} tokens of a prompt from its cache: {REMEDY}"
                )
            return [float(cached)]
    return []


def _counts(message: Any) -> tuple[int, int] | None:
    """Of the prompt's tokens, the cached ones and all."""
    match message:
        case {"usage": {"prompt_tokens_details": {"cached_tokens": int(n)}} as usage}:
            return n, int(usage.get("prompt_tokens") or _TEMPLATE_TOKENS)
        case {
            "usage": {"input_tokens_details": {"cached_tokens": int(n)}, "input_tokens": int(of)}
        }:
            return n, of
        case {"usage": {"cache_read_input_tokens": int(n), "input_tokens": int(new)}}:
            return n, n + new
        case {"timings": {"cache_n": int(n), "prompt_n": int(new)}}:
            return n, n + new
        case {"meta_info": {"cached_tokens": int(n), "prompt_tokens": int(of)}}:
            return n, of
    return None


def refuse_a_stored_response(headers: Mapping[str, str]) -> None:
    """As proxies say it: Age, Cache-Status, X-Cache, X-Cache-Status and the like."""
    for name, value in ((name.lower(), value) for name, value in headers.items()):
        is_status = "cache" in name and "control" not in name
        if (is_status and _HIT.search(value)) or (name == "age" and value.strip().strip("0")):
            raise Failed(f"the answer came from a cache: {REMEDY}", f"{name}: {value}")
