"""The one way in for names, texts and files. A ledger cannot forget, so no secret may pass.

A text has its secrets replaced. A file cannot be changed, and a name is looked up again by whoever
gave it, so these are refused: a name that we make goes through `redaction.public_names` first.
What is admitted here is what `stored_secrets` lets out.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from evidence.ledger.read.reader import BUNDLE, EXTRACT
from evidence.runs.record import ROLE
from evidence.text.redaction import EXCEPTIONS, MARK, Odds, find_secret, is_secret, public, redact
from evidence_verify.format import nodes
from evidence_verify.format.errors import InputError

CODE = "secret"
IF_MISTAKEN = f"If it is no secret, put its value in the environment variable {EXCEPTIONS}"
# Other facts hold names and paths that are looked up later, so their home folders stay.
_DESCRIPTIONS = frozenset({"method", "conditions", "environment"})
_PROSE = frozenset({"text", "why", "reason", "reasons", "remarks"})  # keys, in facts of any role
_BY_NAME = frozenset({BUNDLE, EXTRACT})  # their keys are names of files and claims, not of fields
_OVERLAP = 4096  # bytes, so that no secret is cut in two between the pieces of a file
_UTF_16 = re.compile(rb"(?:[ -~]\0){16}")


def admitted(fields: dict[str, Any]) -> dict[str, Any]:
    """A node's fields, with its reason or its facts as the ledger keeps them."""
    if isinstance(reason := fields.get("reason"), str):
        return fields | {"reason": public(reason, odds=Odds.SURE)}
    # The record of a run holds only the names of its claims.
    if fields.get("facts") and fields["role"] not in (ROLE, *_BY_NAME):
        return fields | {"facts": _cleaned(fields["facts"], "", fields["role"] in _DESCRIPTIONS)}
    return fields


def secret_names(names: Sequence[str]) -> list[str]:
    if find_secret("\n".join(names)) is None:  # one search for all is much quicker
        return []
    return [name for name in names if find_secret(name) is not None]


def refusal_of(name: str) -> InputError:
    said = f"the name {redact(name, odds=Odds.SURE)!r} holds a secret"
    return InputError(f"{said}, and a ledger cannot forget: choose another. {IF_MISTAKEN}", CODE)


def refuse_file(what: str, pieces: Iterable[bytes], remedy: str) -> None:
    if line := secret_line(pieces):
        raise InputError(f"{what} holds a secret in line {line}: {remedy}. {IF_MISTAKEN}", CODE)


def refuse_attachment(name: str, data: bytes) -> None:
    remedy = "a ledger cannot forget, so have the code read it from the environment"
    refuse_file(f"the file {name!r}", [data], remedy)


def secret_line(pieces: Iterable[bytes]) -> int | None:
    """The number of a file's first line that has a secret."""
    lines, before = 1, b""
    for piece in pieces:
        data = before + (piece.replace(b"\0", b"") if _UTF_16.search(piece, 0, 256) else piece)
        text = data.decode(errors="replace")
        if (position := find_secret(text)) is not None:
            return lines + text.count("\n", 0, position)
        start = max(0, len(data) - _OVERLAP)
        start = data.find(b"\n", start) + 1 or start  # half a name could pass for a secret's
        lines, before = lines + data.count(b"\n", 0, start), data[start:]
    return None


def holds_secret(node: nodes.Node) -> bool:
    """In its name, its reason or its facts. Its files are for `secret_line`."""
    texts = [getattr(node, "name", ""), getattr(node, "reason", "")]
    if isinstance(node, nodes.Facts) and node.role not in _BY_NAME:
        fields = list(_fields(node.facts, ""))
        if any(is_secret(key, text) for key, text in fields):
            return True
        texts += (text for _, text in fields)
    return any(find_secret(text) is not None for text in texts)


def _cleaned(value: Any, key: str, is_description: bool) -> Any:
    if isinstance(value, str):
        if is_secret(key, value):
            return MARK
        return (public if is_description or key in _PROSE else redact)(value, odds=Odds.SURE)
    if isinstance(value, list):
        return [_cleaned(item, key, is_description) for item in value]
    if isinstance(value, dict):
        return {
            _cleaned(name, "", is_description): _cleaned(item, str(name), is_description)
            for name, item in value.items()
        }
    return value


def _fields(value: object, key: str) -> Iterator[tuple[str, str]]:
    """Each text in some facts, with the key that it stands under."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, list):
        for item in value:
            yield from _fields(item, key)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield "", name
            yield from _fields(item, name)
