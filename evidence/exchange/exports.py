"""`evidence export`: an audited archive in formats that other tools read."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from evidence.ledger.read.reader import Reader
from evidence.runs import why
from evidence.runs.comparison import Comparison
from evidence.system import durable
from evidence.system.settings import read_if_present
from evidence.text import remarks
from evidence.text.answers import Answer
from evidence.text.names import no_such_name, under
from evidence.text.table import Table
from evidence_verify.format import files, nodes
from evidence_verify.format.encoding import digest, format_id
from evidence_verify.format.errors import InputError
from evidence_verify.format.store import seal_path, storage_errors
from evidence_verify.format.text import counted
from evidence_verify.ops.entry import behind

PREDICATE = "urn:evidence-ledger:root:1"
_UNSAFE = re.compile(r"^[.-]|[^\w .+-]")  # so also no .., .git or .bashrc
_NAME_BYTES = 200  # of the 255 that a file system allows; a hash may be added
_CLAIM = ("name", "value", "unit", "samples", "source", "standing", "id")
_SERIES = ("name", "unit", "source", "standing", "id")
_ROWS_AT_ONCE = 1000  # there may be more samples than fit in memory as rows


@dataclass(frozen=True)
class Written(Answer):
    """The result of a command that only writes files."""

    files: tuple[str, ...]
    next_step: str | None = None

    @property
    def answer(self) -> str:
        what = counted(len(self.files), "file") if self.files[1:] else self.files[0]
        return f"Wrote {what}. {self.next_step}" if self.next_step else f"Wrote {what}."

    def details(self) -> Iterable[str]:
        return self.files if self.files[1:] else ()


def export(reader: Reader, what: str, format: str, prefix: str | None) -> Iterator[str]:
    assert reader.head
    root = format_id(reader.head)
    claims = [claim for name, claim in reader.claims.items() if under(name, prefix)]
    by_name = {claim.name: asdict(claim) for claim in claims}
    series = list(_series(reader, prefix)) if what == "samples" else []
    if prefix and not (series if what == "samples" else claims):
        hint = no_such_name(prefix, reader.names)
        raise InputError(f"the ledger has nothing named {prefix!r}{hint}")
    match what, format:
        case "claims", "csv":
            rows = (
                [*(by_name[c.name][key] for key in _CLAIM), "; ".join(remarks.in_words(c))]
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
        case "profiles", "json":
            return _json(why.for_speedscope(_profiled(reader, prefix)))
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
    raise InputError(
        "export claims as csv, json or in-toto, samples as csv or json, profiles as json, or code"
    )


def _profiled(reader: Reader, prefix: str | None) -> dict[str, why.Why]:
    runs = (run for top in reader.runs() for run in top.with_members() if under(run.name, prefix))
    every = {run.name: run.explanation for run in runs if isinstance(run, Comparison)}
    if found := {name: one for name, one in every.items() if one.profiles}:
        return found
    raise InputError(
        "there is no profile: `evidence compare` keeps two for each benchmark in Python or Go that "
        "it calls slower, so give it a --name, and export that"
    )


def code(reader: Reader, prefix: str | None, folder: Path) -> Written:
    """Write out the files attached to the current claims. None that exists is changed.

    A name is anybody's text, so it becomes a path of plain characters within the folder. Where
    claims have different versions of a file, all but the newest get their hash in their name. So
    does a file that has the name of a folder.
    """
    claims = (reader.entry(c.id) for name, c in reader.claims.items() if under(name, prefix))
    kept = reader.in_order(entry for entry in behind(claims) if entry.role == "file")
    attached = []
    for node in (entry.node for entry in reversed(kept)):
        assert isinstance(node, nodes.Facts)
        if node.source != "imported":
            attached += [(folder / _plain_path(node.name), blob) for blob in node.blobs.values()]
    if not attached:
        raise InputError("no file is attached to these claims: ask their author for the code")
    contents = _without_clashes(attached)
    with storage_errors("write", folder):
        new = [file for file, blob in contents.items() if not _is_written(file, blob, folder)]
    copies = ((file, files.read_blob(reader.store, contents[file])) for file in new)
    durable.write_all(copies, scratch=folder)
    return Written(tuple(map(str, sorted(contents))))


def _plain_path(name: str) -> Path:
    parts = (_UNSAFE.sub("_", part)[:100] for part in re.split(r"[/\\]", name) if part)
    return Path(*[part.encode()[:_NAME_BYTES].decode(errors="ignore") for part in parts] or ["_"])


def _without_clashes(attached: Sequence[tuple[Path, nodes.Blob]]) -> dict[Path, nodes.Blob]:
    def key(path: Path) -> str:
        return str(path) if sys.platform == "linux" else str(path).casefold()

    folders = {key(folder) for file, _ in attached for folder in file.parents}
    taken: dict[str, nodes.Blob] = {}
    contents = {}
    for file, blob in attached:
        while key(file) in folders or taken.setdefault(key(file), blob) != blob:
            file = file.with_stem(f"{file.stem}-{blob.hash.hex()[:8]}")
        contents[file] = blob
    return contents


def _is_written(file: Path, blob: nodes.Blob, folder: Path) -> bool:
    """It is an error if something else is in the file's way."""
    nearest = next(path for path in (file, *file.parents) if os.path.lexists(path))
    if nearest == file:
        fits = (data := read_if_present(file)) is not None and digest(data) == blob.hash
    else:
        fits = nearest.is_dir()
    if not fits or not file.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{nearest} exists already, and is another file: name a new folder")
    return nearest == file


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


def _csv(head: Sequence[str], rows: Iterator[Sequence[Any]]) -> Iterator[str]:
    yield (titles := Table(head, []).csv())
    while some := list(islice(rows, _ROWS_AT_ONCE)):
        yield Table(head, some).csv().removeprefix(titles)
