"""YAML: ruamel.yaml's events give the places. No alias is expanded and no tag is run."""

import re
from decimal import Decimal
from typing import Any

from ruamel.yaml import events

from evidence.citations.configs.syntax.document import Document, Frame, Nesting, Scalar, Slot
from evidence.system.structured import Unsupported, yaml_events

# What YAML 1.1 and 1.2 both read as this decimal number, and what either reads as some number.
_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]*|[0-9]+\.[0-9]*([eE][-+][0-9]+)?)")
_NUMBER_TO_SOME = re.compile(r"[-+]?(\.?[0-9][0-9_.:]*([eE][-+]?[0-9]+)?|0[xob][0-9a-fA-F_]+)")
_BOOLEANS = {"true": True, "false": False}
_COLON = re.compile(r"[ \t]*:")


def read(document: Document) -> None:
    found = list(yaml_events(document.text))
    aliased = {event.anchor for event in found if isinstance(event, events.AliasEvent)}
    nesting, last_end = Nesting(document), 0
    for event in found:
        if isinstance(event, events.CollectionEndEvent):
            frame = nesting.frames.pop()
            if frame.mapping:
                document.slots[frame.path] = _slot(document, frame, last_end)
            last_end = event.end_mark.index if frame.flow else last_end
        elif isinstance(event, events.NodeEvent):
            last_end = _node(nesting, event, aliased) or last_end


def _node(nesting: Nesting, event: Any, aliased: set[str]) -> int:
    """Take in a node, and return where its own text ends."""
    document = nesting.document
    start, end = event.start_mark.index, event.end_mark.index
    line = document.line(start)
    if nesting.expects_key:
        if not isinstance(event, events.ScalarEvent):
            if isinstance(event, events.CollectionStartEvent):
                raise Unsupported(f"the key at line {line} is not plain text")
            document.hazards[nesting.frames[-1].path] = f"an alias is a key at line {line}"
        key = getattr(event, "value", "*")
        if key == "<<":
            document.merging.add(nesting.frames[-1].path)
        nesting.key(key, start, end)
        document.spans.append((start, end))
        return int(end)
    if isinstance(event, events.CollectionStartEvent):
        mapping = isinstance(event, events.MappingStartEvent)
        path = nesting.open(start, mapping=mapping, flow=bool(event.flow_style))
    elif isinstance(event, events.AliasEvent):
        document.hazards[path := nesting.value()] = f"it is reached by an alias at line {line}"
    else:
        scalar = _scalar(nesting, event)
        document.scalars[path := nesting.value()] = scalar
        document.spans.append((start, end := scalar.end))
        if event.anchor or event.tag or event.style in ("|", ">"):
            document.hazards[path] = f"it has an anchor, tag or block text at line {line}"
    if event.anchor in aliased:
        document.hazards.setdefault(path, f"an alias shares what is anchored at line {line}")
    return int(end)


def _scalar(nesting: Nesting, event: Any) -> Scalar:
    start, end, text = event.start_mark.index, event.end_mark.index, event.value
    if event.style:
        return Scalar(start, end, text)
    if start == end:  # nothing after the colon
        frame = nesting.frames[-1] if nesting.frames else None
        if (
            frame
            and frame.mapping
            and (colon := _COLON.match(nesting.document.text, frame.key_span[1]))
        ):
            start = end = colon.end()
        return Scalar(start, end, None, " ")
    if _NUMBER.fullmatch(text):
        return Scalar(start, end, Decimal(text))
    if _NUMBER_TO_SOME.fullmatch(text):
        return Scalar(start, end, Decimal("NaN"))
    return Scalar(start, end, _BOOLEANS.get(text.lower(), text))


def _slot(document: Document, frame: Frame, end: int) -> Slot:
    if frame.flow:
        return Slot(end, ", " if frame.seen else "")
    text, key = document.text, frame.key_span[0]
    column = key - max(text.rfind("\n", 0, key), text.rfind("\r", 0, key)) - 1
    while text[end - 1] in "\r\n":  # block text takes its line ends with it
        end -= 1
    return Slot(document.line_end(end), document.newline + " " * column)
