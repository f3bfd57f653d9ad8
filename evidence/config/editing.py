"""Changing a config's text, with proof that nothing else in it changed."""

import json
import re
from collections.abc import Iterable, Mapping

from evidence.config import keys, syntax
from evidence.config.syntax.document import Document, KeyPath, Splice
from evidence_verify.errors import InputError, UnreadableError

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


def add_key(document: Document, path: KeyPath) -> Document:
    """A new key at the end of its mapping. A mapping that is absent is more likely a typo."""
    if not document.containers.get(path[:-1]):
        raise keys.absent(document, path)
    # A TOML table may have no text of its own; then the key is dotted from one that has.
    depth = max(n for n in range(len(path)) if path[:n] in document.slots)
    slot = document.slots[path[:depth]]
    name = ".".join(
        part
        if document.has_comments and _BARE_KEY.fullmatch(part)
        else json.dumps(part, ensure_ascii=False)
        for part in path[depth:]
    )
    text = f"{slot.lead}{name}{slot.separator}0{slot.tail}"
    return apply(document, [Splice(slot.offset, slot.offset, text)], [path])
