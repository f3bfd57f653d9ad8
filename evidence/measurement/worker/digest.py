"""A hash of what a benchmark returns, by which the outputs of two processes are compared."""

import hashlib
from typing import Any

_MOST_VALUES, _MOST_CHARACTERS = 5_000, 1 << 20  # the rest of a large output is not looked at


class _Opaque(Exception):
    """It is no plain data. The project's own classes may well differ between revisions."""


def of(value: object) -> str | None:
    """The same for values that are equal. None if that cannot be told."""
    try:
        return _hashed(value, _MOST_VALUES).hex()
    except (_Opaque, RecursionError):
        return None


def _hashed(value: Any, room: int) -> bytes:
    """`room` is how many of the values within it are looked at."""
    return hashlib.blake2b(_encoded(value, room), digest_size=16).digest()


def _encoded(value: Any, room: int) -> bytes:
    kind = type(value)
    if kind in (int, bool) or (kind is float and value.is_integer()):
        return hex(int(value)).encode()
    if value is None or kind in (float, complex):
        return repr(value).encode()
    if kind is str:
        return b"'" + str.encode(value[:_MOST_CHARACTERS], errors="surrogatepass")
    if kind in (bytes, bytearray):
        return b"b" + bytes(value[:_MOST_CHARACTERS])
    if kind.__module__ == "numpy" and kind.__name__ == "ndarray" and value.shape:
        return _sequence(value.flat[:room].tolist(), value.size, room)
    if kind.__module__ == "numpy" and hasattr(value, "item"):
        return _encoded(value.item(), room)
    if kind in (list, tuple):
        return _sequence(value[:room], len(value), room)
    if kind in (dict, set, frozenset):
        items = value.items() if kind is dict else value
        fitting = items if len(value) <= room else ()  # they have no order to take the first by
        hashes = sorted(_hashed(item, 2 * (room // len(value))) for item in fitting)
        return b"{%d" % len(value) + b"".join(hashes)
    raise _Opaque


def _sequence(first: Any, length: int, room: int) -> bytes:
    return b"[%d" % length + b"".join(_hashed(item, room // len(first)) for item in first)
