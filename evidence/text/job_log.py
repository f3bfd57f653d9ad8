"""A CI runner obeys commands that it finds in a job's output. No user's text may become one."""

import re
from collections.abc import Callable
from typing import Any, TextIO

# GitHub's runner obeys `##[` anywhere and `::` at the start of a line, and Azure's `##vso[`.
_ANYWHERE = re.compile(r"##(?=(?:vso)?\[)")
_AT_THE_START = re.compile(r"(?:^|(?<=\r))([^\S\r\n]*+):(?=:)", re.MULTILINE)


def inert(text: str) -> str:
    return _AT_THE_START.sub(r"\1: ", _ANYWHERE.sub("## ", text))


def inert_json(text: str) -> str:
    """It still parses to the same value."""
    return _ANYWHERE.sub(r"#\\u0023", text)


class Inert:
    """Stands in for standard output or standard error. `make_way` comes before each write."""

    def __init__(self, stream: TextIO, make_way: Callable[[], None] = lambda: None) -> None:
        self.stream, self.make_way = stream, make_way

    def write(self, text: str) -> int:
        self.make_way()
        self.stream.write(inert(text))
        return len(text)

    def flush(self) -> None:
        self.stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


def verbatim(stream: TextIO | Inert) -> TextIO:
    """For data that must not change, and for the commands that we do mean."""
    if not isinstance(stream, Inert):
        return stream
    stream.make_way()
    return stream.stream
