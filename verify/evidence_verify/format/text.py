"""Text from outside: reading JSON strictly, and showing users' words without obeying them."""

import io
import json
import os
import re
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from evidence_verify.format.errors import UnreadableError

if TYPE_CHECKING:  # so that the command line can print its help without loading pydantic
    from pydantic import ValidationError

_CONFLICT = re.compile(rb"^(<{7}|>{7})( |\r?$)", re.MULTILINE)


def refuse_lfs_pointer(data: bytes) -> None:
    if data.startswith(b"version https://git-lfs.github.com/spec/"):
        raise UnreadableError(
            "this is a Git LFS pointer, not the file itself: run `git lfs pull`", "lfs-pointer"
        )


def refuse_git_leftovers(data: bytes) -> None:
    """Name the cause when text failed to parse because of what git left in it."""
    refuse_lfs_pointer(data)
    if _CONFLICT.search(data):
        raise UnreadableError(
            "the file has conflict markers from an unfinished git merge", "conflict-markers"
        )


def read_json(data: bytes, code: str) -> Any:
    """Any spelling of JSON, except duplicate keys, on which readers disagree."""
    try:
        return json.loads(data, object_pairs_hook=unique_keys)
    except (ValueError, RecursionError) as error:
        refuse_git_leftovers(data)
        why = error if data.strip() else "the file is empty"
        raise UnreadableError(f"not valid JSON: {why}", code) from None


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"duplicate key {key!r}")
    return result


def first_problem(error: "ValidationError") -> str:
    """One of pydantic's complaints, as a clause."""
    problem = error.errors()[0]
    message = problem["msg"].removeprefix("Value error, ")
    path = problem["loc"]
    if path and path[-1] in ("int", "float"):  # one arm of a union of numbers
        path, message = path[:-1], "input should be a number"
    where = ".".join(str(part) for part in path if not str(part).startswith("_"))
    return f"{where}: {message[0].lower()}{message[1:]}" if where else message


def printable(text: str) -> str:
    """`text` on one line, with escape codes and other invisible characters spelled out."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def prepare_output(stream: object, *, is_data: bool = False) -> None:
    """Windows gives a pipe its legacy code page. Only data overrides $PYTHONIOENCODING."""
    if isinstance(stream, io.TextIOWrapper):
        is_ours = not stream.isatty() and (is_data or not os.environ.get("PYTHONIOENCODING"))
        stream.reconfigure(encoding="utf-8" if is_ours else None, errors="backslashreplace")


def percent(share: Fraction | float) -> str:
    return f"{float(min(share, 10**6)) * 100:.3g} %"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 or noun == "series" else f"{number} {noun}s"


def listed(names: Sequence[str], most: int = 6) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
