"""TOML: the standard library judges the text and works out the paths.

To learn where each value stands, a copy of the text has every value replaced by its serial number,
and every table marked with one. Parsing that copy tells which path each serial number has.
"""

import re
from decimal import Decimal
from typing import Any

from evidence.citations.configs.syntax.document import Document, KeyPath, Scalar, Slot
from evidence.citations.splices import Splice, spliced
from evidence.system.structured import load_toml

_TOKEN = re.compile(
    r"""
    \#[^\r\n]*
    | "{3} (?:\\.|[^\\])*? "{3,5} | '{3} .*? '{3,5} | " (?:\\.|[^"\\])*+ " | '[^']*'
    | [\[\]{},=\n]
    | (?:\d{4}-\d\d-\d\d\ (?=\d))? [^\s\[\]{},=\#"']+
    """,
    re.VERBOSE | re.DOTALL,
)
_BITS = 1 << 14  # of an integer; a longer one in hex would take quadratic time to convert
_MARK = "\0table"
_MARK_KEY = '"\\u0000table" = '


def read(document: Document) -> None:
    values = load_toml(document.text, Decimal)
    spans, slots, splices = _scan(document)
    serials = load_toml(spliced(document.text, splices))
    waiting: list[tuple[KeyPath, Any, Any]] = [((), values, serials)]
    while waiting:
        path, value, serial = waiting.pop()
        if isinstance(value, dict | list):
            document.add_container(path, mapping=isinstance(value, dict))
            keys = value if isinstance(value, dict) else range(len(value))
            waiting += [((*path, str(key)), value[key], serial[key]) for key in keys]
            if isinstance(value, dict) and _MARK in serial:
                document.slots[path] = slots[serial[_MARK]]
        else:
            number = Decimal(value) if type(value) is int and value.bit_length() < _BITS else value
            known = isinstance(number, bool | str) or (
                isinstance(number, Decimal) and number.is_finite()
            )
            start, end = spans[serial]
            document.scalars[path] = Scalar(start, end, number if known else None)


def _scan(document: Document) -> tuple[list[tuple[int, int]], list[Slot], list[Splice]]:
    """The values' places, the tables' slots, and the edits that number both."""
    spans: list[tuple[int, int]] = []
    # The top table's first key would go below the file's opening comments.
    opening = re.match(r"(#.*\n)*", document.text)
    slots = [Slot(opening.end() if opening else 0, "", document.newline)]
    splices = [Splice(0, 0, f"{_MARK_KEY}0\n")]
    brackets: list[tuple[int, int] | None] = []  # an inline table's (slot, start), or an array
    section, header, assigning, last_end, indent = 0, False, False, 0, None
    for token in [*_TOKEN.finditer(document.text), None]:
        text = token[0] if token else "\n"
        if token is None or (text == "\n" and not brackets):
            if indent is not None:  # a statement ends here
                end = document.line_end(last_end)
                if header:
                    section = len(slots)
                    slots.append(slots[0])
                    splices.append(Splice(end, end, f"\n{_MARK_KEY}{section}"))
                slots[section] = Slot(end, document.newline + indent)
            header, indent = False, None
            continue
        if text[0] in "#\n":
            continue
        start, end = token.span()
        if indent is None:
            indent = document.text[document.text.rfind("\n", 0, start) + 1 : start]
            header = text == "["
        in_value = not header and (assigning or (bool(brackets) and brackets[-1] is None))
        if text[0] in "\"'":
            document.spans.append((start, end))
        if header or text in ",=":
            pass
        elif text in "[{":
            brackets.append((len(slots), end) if text == "{" else None)
            slots.append(slots[0])
        elif text in "]}":
            if table := brackets.pop():
                slot, opened = table
                comma = ", " if last_end > opened else ""
                slots[slot] = Slot(last_end, comma)
                splices.append(Splice(opened, opened, f"{_MARK_KEY}{slot}{comma}"))
        elif in_value:
            splices.append(Splice(start, end, str(len(spans))))
            spans.append((start, end))
        assigning, last_end = text == "=", end
    return spans, slots, splices
