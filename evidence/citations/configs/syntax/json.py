"""JSON: the standard library judges the text, and a tokeniser finds the places."""

import json
import re
from decimal import Decimal

from evidence.citations.configs.syntax.document import Document, Frame, Nesting, Scalar, Slot

_TOKEN = re.compile(r'"(?:\\.|[^"\\])*+"|[{}\[\]]|[^\s{}\[\],:"]+')
_decode = json.JSONDecoder(
    parse_float=Decimal, parse_int=Decimal, parse_constant=lambda _: None
).decode


def read(document: Document) -> None:
    _decode(document.text)
    nesting, last_end = Nesting(document), 0
    for token in _TOKEN.finditer(document.text):
        if token[0] in "{[":
            nesting.open(token.start(), mapping=token[0] == "{")
        elif token[0] in "}]":
            if (frame := nesting.frames.pop()).mapping:
                document.slots[frame.path] = _slot(document.text, frame, last_end)
        elif nesting.expects_key:
            nesting.key(_decode(token[0]), *token.span())
        else:
            document.scalars[nesting.value()] = Scalar(*token.span(), _decode(token[0]))
        last_end = token.end()


def _slot(text: str, frame: Frame, end: int) -> Slot:
    """After the last member, spaced as that is."""
    if not frame.seen:
        return Slot(end, "")
    start = blank = frame.key_span[0]
    while text[blank - 1].isspace():
        blank -= 1
    return Slot(end, "," + (text[blank:start] or " "))
