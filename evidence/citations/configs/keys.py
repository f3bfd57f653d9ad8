"""Keys as people type them, and as the sidecar stores them (JSON Pointer, RFC 6901)."""

import difflib
import re

from evidence.citations.configs.syntax.document import Document, KeyPath, Scalar
from evidence_verify.format import units
from evidence_verify.format.errors import InputError

# Endings that can only mean a unit. `min` and `h` could mean something else.
_ENDINGS = {
    "ns": "ns", "nanos": "ns", "nanoseconds": "ns",
    "us": "us", "usec": "us", "micros": "us", "microseconds": "us",
    "ms": "ms", "msec": "ms", "millis": "ms", "milliseconds": "ms",
    "s": "s", "sec": "s", "secs": "s", "seconds": "s", "minutes": "min", "hours": "h",
    "bytes": "B", "kib": "KiB", "mib": "MiB", "gib": "GiB", "percent": "%", "pct": "%",
}  # fmt: skip
UNCLEAR = "?"  # the name hints at a unit, but does not settle it
_ENDINGS |= dict.fromkeys(("kb", "mb", "gb", "tb"), UNCLEAR)
_HINTED_CHARS = 200  # the search for a similar key takes quadratic time
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])(?!(?<=[KMG]i)B)")


def pointer(path: KeyPath) -> str:
    return "".join("/" + part.replace("~", "~0").replace("/", "~1") for part in path)


def from_pointer(text: str) -> KeyPath:
    return tuple(part.replace("~1", "/").replace("~0", "~") for part in text.split("/")[1:])


def dotted(path: KeyPath) -> str:
    """A path for people: dotted, unless that would be unclear."""
    return pointer(path) if any("." in part or not part for part in path) else ".".join(path)


def resolve(document: Document, key: str) -> KeyPath:
    """The path that a typed key means. It need not exist yet."""
    if key.startswith("/"):
        return from_pointer(key)
    for typed in (key, re.sub(r"\[(\d+)\]", r".\1", key).removeprefix(".")):
        parent, _, leaf = typed.rpartition(".")
        matches = document.by_dotted.get(typed, [])
        if len(matches) > 1:
            raise InputError(f"{key!r} is ambiguous: write {' or '.join(map(pointer, matches))}")
        if matches:
            return matches[0]
    parents = [path for path in document.by_dotted.get(parent, []) if path in document.containers]
    return (*parents[0], leaf) if len(parents) == 1 else tuple(typed.split("."))


def scalar_at(document: Document, path: KeyPath) -> Scalar | None:
    """The single value at a path, or None if the key is absent."""
    if why := document.hazard(path):
        raise InputError(f"{dotted(path)} cannot be bound: {why}", "config-ambiguous")
    if path in document.containers:
        raise InputError(f"{dotted(path)} holds a table or list, not one value", "config-key")
    return document.scalars.get(path)


def absent(document: Document, path: KeyPath) -> InputError:
    known = map(dotted, document.scalars) if len(dotted(path)) < _HINTED_CHARS else ()
    close = difflib.get_close_matches(dotted(path), [*known], 1)
    hint = f"; did you mean {close[0]}?" if close else ""
    return InputError(f"there is no key {dotted(path)}{hint}", "config-key")


def unit_in_name(path: KeyPath, unit: str) -> str | None:
    """The unit that a key such as `p50_us` or `timeoutMs` promises, for a value now in `unit`.

    A unit anywhere else, as in `latency_ms.p50`, `ns_per_op` or `load_5s`, is UNCLEAR.
    """
    names = [_WORD_START.sub("_", part).lower() for part in path if not part.isdigit()]
    *before, ending = re.findall("[a-z]+", "_".join(names)) or [""]
    is_rate = "per" in before[-1:] or any(power < 0 for _, power in units.terms(unit))
    is_duration = re.search(r"\d(s|sec|secs)$", names[-1]) if names else None
    if ending in _ENDINGS and not is_rate and not is_duration and names[-1].endswith(ending):
        return _ENDINGS[ending]
    return UNCLEAR if unit and _ENDINGS.keys() & {*before, ending} else None
