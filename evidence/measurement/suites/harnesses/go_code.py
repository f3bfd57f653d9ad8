"""Whether a Go benchmark's own code is the same in two revisions.

That code is its function, and whatever that names in the package's test files, with any `init` or
`TestMain` that uses a variable among those. Comments and formatting do not count.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from blake3 import blake3

_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|(`[^`]*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+|\n|\S)""", re.DOTALL
)
_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_KEYWORDS = ("func", "var", "const", "type")


class Package:
    def __init__(self, folder: Path) -> None:
        self._bindings: dict[str, list[list[str]]] = defaultdict(list)
        texts = (file.read_text("utf-8", "replace") for file in sorted(folder.glob("*_test.go")))
        declared = [tokens for text in texts for tokens in _declarations(text)]
        variables = {name for tokens in declared if tokens[0] == "var" for name in _names(tokens)}
        for tokens in declared:
            names = [*_names(tokens)]
            if names in (["init"], ["TestMain"]):
                names = [*variables.intersection(tokens)]
            for name in names:
                self._bindings[name].append([one for one in tokens if one not in "\n;"])

    def digest(self, function: str) -> str:
        waiting, seen, digest = [function], set[str](), blake3()
        while waiting:
            if (name := waiting.pop()) not in seen:
                seen.add(name)
                for tokens in self._bindings.get(name, ()):
                    digest.update("\0".join(tokens).encode())
                    waiting += tokens
        return digest.hexdigest()


def _declarations(text: str) -> list[list[str]]:
    found, depth, previous = list[list[str]](), 0, "\n"
    for token in filter(None, _TOKEN.findall(text)):
        if not depth and previous == "\n" and token in (*_KEYWORDS, "import"):
            found.append([])
        if found:
            found[-1].append(token)
        depth, previous = depth + _DEPTH.get(token, 0), token
    return [tokens for tokens in found if tokens[0] in _KEYWORDS and tokens[2:]]


def _names(tokens: list[str]) -> Iterator[str]:
    """A method goes by its own name, and each line of a group begins with the names it declares."""
    keyword, *rest = tokens
    if keyword == "func":
        yield rest[rest.index(")") + 1] if rest[0] == "(" and ")" in rest[:-1] else rest[0]
        return
    depth, is_open, level = 0, True, int(rest[0] == "(")
    for previous, token in zip(tokens, rest, strict=False):
        if depth == level and token == "\n":
            is_open = True
        elif depth == level and is_open and token != ",":
            is_open = previous in (keyword, "(", "\n", ",") and token.isidentifier()
            if is_open:
                yield token
        depth += _DEPTH.get(token, 0)
