"""How a command is written on Windows. It is all text, so it can be tested on any system."""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

_BUILT_IN = "call|cd|copy|del|dir|echo|erase|exit|for|if|md|mkdir|move|rd|ren|rmdir|set|start|type"
SHELL_SYNTAX = re.compile(rf"(?i)[|&<>\n]|%[a-z_]\w+%|^\s*(?:{_BUILT_IN})(?=\s|$)")
_SHELL_FLAGS = ["/d", "/s", "/c"]
_PROGRAMS, BATCH_FILES = (".com", ".exe"), (".bat", ".cmd")
_PARTS = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\+"?""", re.DOTALL)
_BEFORE_NO_QUOTE = re.compile(r'\\+(?![\\"])')
_PLAIN = re.compile(r"[\w@+=:,./\\-]+")


def as_posix(command: str) -> str:
    """A backslash stands for itself, unless a double quote follows. Both kinds of quote group."""

    def doubled(part: re.Match[str]) -> str:
        return part[0] if part[0][0] == "'" else _BEFORE_NO_QUOTE.sub(r"\g<0>\g<0>", part[0])

    return _PARTS.sub(doubled, command)


def quoted(word: str) -> str:
    """For cmd, for `as_posix`, and for a program that splits its own command line."""
    if _PLAIN.fullmatch(word):
        return word
    return '"' + subprocess.list2cmdline([f" {word}"])[2:]  # the space makes it quote


def in_shell(command: str) -> list[str]:
    return [os.environ.get("COMSPEC", "cmd.exe"), *_SHELL_FLAGS, command]


def line_of(words: Sequence[str]) -> str:
    """A process gets one line, and cmd takes all between the outer quotes as it stands."""
    if words[1:-1] == _SHELL_FLAGS:
        return f'{line_of(words[:-1])} "{words[-1]}"'
    return " ".join(map(quoted, words))


def find(program: str, folder: Path, path: str | None) -> str | None:
    """As cmd would in that folder. `shutil.which` would look in our own current folder first."""
    places = [""] if os.path.dirname(program) else ["", *_entries(path)]
    is_whole = program.lower().endswith(_PROGRAMS + BATCH_FILES)
    endings = ("",) if is_whole else _PROGRAMS + BATCH_FILES
    files = (os.path.join(folder, place, program + end) for place in places for end in endings)
    found = next(filter(os.path.isfile, files), None)
    return found and os.path.abspath(found)


def _entries(path: str | None) -> list[str]:
    listed = os.environ.get("PATH", "") if path is None else path
    return [entry.strip('"') for entry in listed.split(os.pathsep)]
