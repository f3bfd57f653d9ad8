"""`evidence export`: an audited archive in formats that other tools read."""

import csv
import hashlib
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from evidence.archive.reader import Reader, under
from evidence.text import escaping
from evidence.text.display import remarks_on
from evidence_verify.format import nodes
from evidence_verify.format.encoding import format_id
from evidence_verify.format.errors import InputError
from evidence_verify.format.store import seal_path

PREDICATE = "urn:evidence-ledger:root:1"
_CLAIM = ("name", "value", "unit", "samples", "source", "standing", "id")
_SERIES = ("name", "unit", "source", "standing", "id")


def export(reader: Reader, what: str, format: str, prefix: str | None) -> Iterator[str]:
    assert reader.head
    root = format_id(reader.head)
    claims = [claim for name, claim in reader.claims.items() if under(name, prefix)]
    by_name = {claim.name: asdict(claim) for claim in claims}
    series = list(_series(reader, prefix)) if what == "samples" else []
    if prefix and not (series if what == "samples" else claims):
        raise InputError(f"the ledger has nothing named {prefix!r}")
    match what, format:
        case "claims", "csv":
            rows = (
                [*(by_name[c.name][key] for key in _CLAIM), "; ".join(remarks_on(c))]
                for c in claims
            )
            return _csv([*_CLAIM, "remarks"], rows)
        case "samples", "csv":
            samples = (
                [one["name"], i, value, *(one[key] for key in _SERIES[1:])]
                for one in series
                for i, value in enumerate(one["values"].tolist())
            )
            return _csv(["name", "index", "value", *_SERIES[1:]], samples)
        case "claims", "json":
            return _json({"root": root, "claims": by_name})
        case "samples", "json":
            return _json({"root": root, "series": series})
        case "claims", "in-toto":
            # The head's seal never changes, and holds the root. root.json may be respelled.
            with reader.store.open(name := seal_path(reader.head)) as stream:
                assert stream
                sha256 = hashlib.sha256(stream.read()).hexdigest()
            statement = {
                "_type": "https://in-toto.io/Statement/v1",
                "subject": [{"name": name, "digest": {"sha256": sha256}}],
                "predicateType": PREDICATE,
                "predicate": {"format": nodes.FORMAT, "root": root, "claims": by_name},
            }
            return _json(statement)
    raise InputError("export claims as csv, json or in-toto, or samples as csv or json")


def _series(reader: Reader, prefix: str | None) -> Iterator[dict[str, Any]]:
    for entry in reader.every_series(prefix):
        if isinstance(node := entry.node, nodes.Series):
            standing, reason = reader.standing(entry)
            yield {
                "name": node.name,
                "unit": node.unit,
                "source": node.source,
                "standing": standing,
                "reason": reason,
                "id": format_id(entry.id),
                "values": entry.values,
            }


def _json(content: object) -> Iterator[str]:
    yield from json.JSONEncoder(indent=2, default=lambda array: array.tolist()).iterencode(content)
    yield "\n"


def _csv(head: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(head)
    for row in rows:
        writer.writerow(escaping.cell(x) if isinstance(x, str) else x for x in row)
        if text.tell() > 1 << 16:
            yield text.getvalue()
            text.truncate(text.seek(0))
    yield text.getvalue()
