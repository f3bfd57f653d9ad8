"""Changing a config's text, with proof that nothing else in it changed."""

import json
import re
from collections.abc import Collection, Iterable, Mapping

from evidence.citations.configs import keys, syntax
from evidence.citations.configs.syntax.document import Document, KeyPath
from evidence.citations.splices import Splice
from evidence_verify.format.errors import InputError, UnreadableError

_BARE_KEY = re.compile(r"(?!(y|n|yes|no|on|off|true|false|null)$)[a-z_][\w-]*", re.ASCII | re.I)


def apply(
    document: Document, splices: Iterable[Splice], changed: Iterable[KeyPath] = ()
) -> Document:
    """The document after these edits, which may alter or add only the `changed` paths."""
    allowed = set(changed)

    def others(version: Document) -> Mapping[KeyPath, str]:
        return {p: repr(s.value) for p, s in version.scalars.items() if p not in allowed}

    try:
        result = syntax.parse(document.syntax, document.spliced(splices))
    except UnreadableError:
        result = None
    if result is None or others(result) != others(document) or allowed - result.scalars.keys():
        which = ", ".join(sorted(map(keys.dotted, allowed))) or "the comments"
        raise InputError(
            f"cannot write {which} without changing something else: give each bound key a line "
            "of its own with any number on it, and end the file with a line break"
        )
    return result


def add_keys(document: Document, paths: Collection[KeyPath], *, mappings: bool = False) -> Document:
    """Each new key at the end of its mapping. An absent mapping is a typo, unless asked for."""
    while waiting := [path for path in paths if path not in document.scalars]:
        ready: dict[KeyPath, KeyPath] = {}
        for path in waiting:
            ready.setdefault(_place_taken(document, path, mappings), path)
        # Mappings may end at one offset, where the inner one's keys come first.
        inner_first = sorted(ready.values(), key=lambda path: -_slot_depth(document, path))
        document = apply(document, [_new_key(document, path) for path in inner_first], inner_first)
    return document


def _place_taken(document: Document, path: KeyPath, mappings: bool) -> KeyPath:
    """Keys for which this is the same, as in a new or empty mapping, cannot be added at once."""
    known = max((n for n in range(len(path)) if path[:n] in document.containers), default=0)
    absent = known < len(path) - 1 and (not mappings or path[: known + 1] in document.scalars)
    if absent or not document.containers.get(path[:known]):
        raise keys.absent(document, path)
    holder = path[: _slot_depth(document, path)]
    return path[: known + 1] if document.slots[holder].lead else holder


def _slot_depth(document: Document, path: KeyPath) -> int:
    """A TOML table may have no text of its own; then the key is dotted from one that has."""
    return max(n for n in range(len(path)) if path[:n] in document.slots)


def _new_key(document: Document, path: KeyPath) -> Splice:
    depth = _slot_depth(document, path)
    slot = document.slots[path[:depth]]
    names = [
        part
        if document.has_comments and _BARE_KEY.fullmatch(part)
        else json.dumps(part, ensure_ascii=False)
        for part in path[depth:]
    ]
    if document.syntax == "toml":
        text = f"{slot.lead}{'.'.join(names)} = 0"
    elif document.syntax == "yaml" and slot.lead.startswith(document.newline):
        text = (
            "".join(f"{slot.lead}{'  ' * level}{name}:" for level, name in enumerate(names)) + " 0"
        )
    else:
        text = slot.lead + ": {".join(names) + ": 0" + "}" * (len(names) - 1)
    return Splice(slot.offset, slot.offset, text + slot.tail)
