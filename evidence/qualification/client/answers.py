"""Whether what came back is an answer. A quick error, or half an answer, is no fast request."""

import json
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any

from evidence.qualification.client.responses import Failed, NoAnswer

DONE = "[DONE]"
Chunks = Sequence[tuple[float, bytes]]  # each with the time when it came
# Servers invent words for giving up (vLLM has abort, error and repetition), so we list the rest.
_OUT_OF_TOKENS = ("length", "max_tokens", "model_length")
_COMPLETE = (
    *_OUT_OF_TOKENS,
    *("stop", "stop_sequence", "eos", "eos_token", "end_turn", "complete", "completed"),
    *("tool_calls", "tool_call", "tool_use", "function_call"),
)
_SAID, _THOUGHT = ("content", "refusal"), ("reasoning_content", "reasoning")
_FAILED = ("error", "failed", "failure", "fail", "aborted", "cancelled", "response.failed")
_BROKE_OFF = "the server reported an error and broke off"
_UNFINISHED, _NO_TEXT = "the stream ended before the answer did", "the server's answer has no text"
_NO_ERROR = ("", "0", "false", "no error", "none", "null", "ok", "success")
_CODES, _WORDS = ("code", "status", "status_code", "statusCode"), ("detail", "message", "msg")
# The first event of Anthropic's streams and of OpenAI's responses, and those that may end them.
_ENDS = {
    "message_start": ("message_stop",),
    "response.created": ("response.completed", "response.incomplete"),
}
_PARSED_BYTES = 1 << 18  # parsing more would hold up the other requests of this process
_EVENTS = re.compile(rb"(\xef\xbb\xbf)?(:.*\n|\s)*(data|event):")
_FORMS: dict[object, str] = {}


def require_alike(request: object, form: str, remedy: str = "") -> None:
    """A path that answers a request with less than another did has not done the same work."""
    if (before := _FORMS.setdefault(request, form)) != form:
        raise Failed(f"the same request was answered with {before}, and then with {form}{remedy}")


def events(chunks: Chunks) -> Iterator[tuple[float, Any]]:
    """Server-sent events, each with the time when it was whole. JSON is parsed."""
    pending, is_error, lines = b"", False, []
    for when, data in [*chunks, *((when, b"\n\n") for when, _ in chunks[-1:])]:
        *whole, pending = (pending + data).split(b"\n")
        for line in (one.decode("utf-8-sig", "replace").rstrip("\r") for one in whole):
            name, _, text = line.partition(":")
            is_error |= name == "error" or (name, text.strip()) == ("event", "error")
            if name in ("data", "error"):
                lines.append(text.strip())
            elif not line:
                if is_error:
                    raise Failed(_BROKE_OFF, "\n".join(lines))
                if any(lines):
                    yield when, _parsed("\n".join(lines))
                lines = []


def messages(data: bytes, kind: str, *, at_any_size: bool = False) -> list[Any]:
    """The JSON in a body: one value, one on each line, or one in each event."""
    if "event-stream" in kind or _EVENTS.match(data[:1000]):
        found = [event for _, event in events([(0, data)])]
        if all(event == DONE for event in found):
            raise NoAnswer("the stream was empty")
        if isinstance(found[-1], str) and found[-1].startswith("{") and found[1:]:
            raise NoAnswer(_UNFINISHED, found[-1])
        return found
    body = data.removeprefix(b"\xef\xbb\xbf").strip()
    if not body.startswith((b"{", b"[")):
        return []
    is_large = len(body) > _PARSED_BYTES
    if "json" in kind and body.endswith((b"}", b"]")) and is_large and not at_any_size:
        return [{}]
    for parts in ([body], body.splitlines()):
        try:
            return [json.loads(part) for part in parts if part.strip()]
        except ValueError:
            continue
    if "json" in kind:
        raise NoAnswer("its JSON is cut short or broken", _quoted(body))
    return []


def reports_an_error(message: object, but: Container[str] = ()) -> bool:
    """The keys in `but` are the plan's to judge."""
    if not isinstance(message, Mapping):
        return False

    def under(*keys: str) -> list[Any]:
        return [message.get(key) for key in keys if key not in but]

    return (
        any(map(_describes_an_error, under("error", "errors")))
        or any(
            isinstance(x, str) and x.lower() in _FAILED for x in under("object", "type", "status")
        )
        or any(x is False for x in under("ok", "success"))
        or (is_a_notice(message) and any(x in range(400, 600) for x in under(*_CODES)))
    )


def is_a_notice(message: object) -> bool:
    """Words and a code but no result, which is how web frameworks turn a request down."""
    keys = {*message} if isinstance(message, Mapping) else set()
    return not keys.isdisjoint(_WORDS) and keys <= {*_WORDS, *_CODES}


def _describes_an_error(value: object) -> bool:
    """Numbers are a measure of error, unless they are a code. Some APIs always send the key."""
    if isinstance(value, list):
        return any(map(_describes_an_error, value))
    if isinstance(value, dict):
        has_code = any(value.get(key) not in (None, 0, 200, *_NO_ERROR) for key in _CODES)
        return has_code or _describes_an_error([*value.values()])
    return value is True or (isinstance(value, str) and value.lower() not in _NO_ERROR)


def require_whole(found: Sequence[Any], but: Container[str] = ()) -> None:
    """Of the messages of one answer. llama.cpp's own API ends with `stop`, Ollama's with `done`."""
    for message in found:
        if reports_an_error(message, but):
            raise Failed(_BROKE_OFF, _quoted(message))
    if not (parts := [one for one in found if isinstance(one, dict)]):
        return
    last, ends = parts[-1], _ENDS.get(str(parts[0].get("type")))
    if ends and not any(one.get("type") in ends for one in parts):
        raise NoAnswer(_UNFINISHED, _quoted(last))
    is_done = last.get("done", last.get("stop"))
    if last.keys() & {"model", "tokens_predicted"} and isinstance(is_done, bool):
        if not is_done:
            raise NoAnswer(_UNFINISHED, _quoted(last))
        has_a_place = last.keys() & {"response", "content", "message"}
        if has_a_place and not any(map(_has_text, parts)):
            raise NoAnswer(_NO_TEXT, _quoted(last))


def _has_text(part: object) -> bool:
    keys = ("response", "content", "thinking", "tool_calls")
    return isinstance(part, dict) and (any(map(part.get, keys)) or _has_text(part.get("message")))


def is_completion(message: object) -> bool:
    choices = message.get("choices") if isinstance(message, dict) else None
    first = choices[0] if isinstance(choices, list) and choices else None
    return isinstance(first, dict) and bool(first.keys() & {"finish_reason", "delta"})


class Completion:
    """A whole answer in OpenAI's form, streamed or not.

    `texts` has the text of each message, and `said` all of it but the model's reasoning.
    """

    def __init__(self, found: Sequence[Any], request: Mapping[str, Any], workload: str) -> None:
        self.texts, self.said, self.tokens = list[str](), "", 0
        reasons: list[object] = []
        for one in found:
            message: Any = {} if one == DONE else one
            try:
                choices = message.get("choices") or []
                self.texts.append("".join(_text(one, _SAID + _THOUGHT) for one in choices))
                self.said += "".join(_text(one, _SAID) for one in choices)
                reasons += (one["finish_reason"] for one in choices if "finish_reason" in one)
                self.tokens = int(
                    (message.get("usage") or {}).get("completion_tokens") or self.tokens
                )
            except (ValueError, TypeError, AttributeError, OverflowError):
                raise Failed("the server sent what is no completion", _quoted(message)) from None
        said = _quoted(found[-1]) if found else ""
        given = [str(reason).lower() for reason in reasons if reason]
        for reason in given:
            if reason not in _COMPLETE:  # only a plain word is fit for the ledger
                word = reason if re.fullmatch("[a-z_]{1,32}", reason) else "an unknown one"
                raise NoAnswer(
                    f"the server gave up an answer: its finish_reason was {word}", reason
                )
        is_out_of_tokens = any(reason in _OUT_OF_TOKENS for reason in given)
        text = "".join(self.texts)
        if not (text if is_out_of_tokens else text.strip()):
            raise NoAnswer(_NO_TEXT, said)
        # A proxy may add [DONE] to a stream that was cut, so it is enough only without any reasons.
        if not given and (reasons or (request.get("stream") and DONE not in found)):
            raise NoAnswer(_UNFINISHED, said)
        require_alike(workload, "a finish_reason" if given else "no finish_reason")
        wanted = request.get("max_completion_tokens") or request.get("max_tokens")
        if is_out_of_tokens and isinstance(wanted, int) and 0 < self.tokens < 0.9 * wanted - 1:
            raise NoAnswer(
                f"the server cut an answer off after {self.tokens} of {wanted} tokens: give it a "
                "longer context, or lower max_tokens"
            )


def require_expected(expect: Mapping[str, Any] | None, text: bytes) -> None:
    """The plan's own words may be secret, so a failure names only the key."""
    if not expect:
        return
    value = _parsed(text.decode("utf-8-sig", "replace")) if expect["json"] is not None else None
    if not all(part.encode() in text for part in expect["contains"]):
        raise Failed("an answer lacks the text of expect.contains", _quoted(text))
    if expect["json"] is not None and not _has(value, expect["json"]):
        raise Failed("an answer differs from expect.json", _quoted(text))


def _has(found: object, wanted: object) -> bool:
    """Further keys and items do no harm."""
    if isinstance(wanted, dict):
        return isinstance(found, dict) and all(
            key in found and _has(found[key], value) for key, value in wanted.items()
        )
    if isinstance(wanted, list):
        return isinstance(found, list) and all(any(_has(x, one) for x in found) for one in wanted)
    return found == wanted and isinstance(found, bool) == isinstance(wanted, bool)


def _text(choice: dict[str, Any], keys: Sequence[str]) -> str:
    """The first chunk often holds only the role, and the last only why the answer ended."""
    delta = choice.get("delta") or choice.get("message") or {}
    calls = [call.get("function") for call in delta.get("tool_calls") or ()]
    called = (
        x.get(key)
        for x in [*calls, delta.get("function_call")]
        if x
        for key in ("name", "arguments")
    )
    return "".join(map(str, filter(None, [choice.get("text"), *map(delta.get, keys), *called])))


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def _quoted(message: object) -> str:
    if isinstance(message, bytes):
        return message[:_PARSED_BYTES].decode(errors="replace")
    return (
        message
        if isinstance(message, str)
        else json.dumps(message, ensure_ascii=False, default=repr)
    )
