"""Compares the JSON that a release printed with today's. Only the wording may have changed."""

PROSE = {
    *("answer", "attempts", "caution", "cautions", "checked", "headlines", "message"),
    *("not_checked", "notes", "reason", "remark", "markdown", "utilisation", "warnings"),
}


def is_prose(key, value, stored):
    """Whether the value is the product's own sentences. A stored reason is somebody else's."""
    if key == "reason" and isinstance(value, str) and value.encode() in stored:
        return False
    parts = value if isinstance(value, list) else [value]
    return key in PROSE and all(isinstance(part, str) for part in parts)


def differences(then, now, stored=b"", place="output"):
    """Where `now` has lost or changed something. It may add keys, but no items to a list.

    `stored` is the bytes of the ledger's seals. Prose keeps its key and its type, and nothing more.
    """
    if type(then) is not type(now):
        yield f"{place}: {then!r} became {now!r}"
    elif isinstance(then, dict):
        for key, value in then.items():
            if key not in now:
                yield f"{place}.{key} is gone"
            elif type(value) is not type(now[key]) or not is_prose(key, value, stored):
                yield from differences(value, now[key], stored, f"{place}.{key}")
    elif isinstance(then, list) and len(then) == len(now):
        for i, pair in enumerate(zip(then, now, strict=True)):
            yield from differences(*pair, stored, f"{place}[{i}]")
    elif then != now:
        yield f"{place}: {then!r} became {now!r}"


def seals(folder):
    """The bytes of every seal under a folder."""
    return b"".join(file.read_bytes() for file in folder.rglob("*.cbor"))
