"""A result file, as a format sees it."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from evidence.system.limits import RESULT_FILE_BYTES
from evidence.text.names import distinct
from evidence_verify.format.errors import InputError, UnreadableError
from evidence_verify.format.limits import MIB
from evidence_verify.format.store import storage_errors
from evidence_verify.format.text import first_problem, refuse_git_leftovers, unique_keys

_JSON_START = re.compile(r'^[ \t]*(?=\{\s*"|\[\s*\{)', re.MULTILINE)
_C_NON_FINITE = re.compile(r'(?<=": )-?(nan|inf)(?=\s*[,}])')
_SPELLINGS = {"nan": "NaN", "-nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
T = TypeVar("T")


class Schema(BaseModel):
    """The part of another tool's JSON that we read. It may hold more."""

    model_config = ConfigDict(strict=True, defer_build=True)


@dataclass(frozen=True, kw_only=True)
class Options:
    """What the user said about the files. All but the encoding is for tables."""

    encoding: str | None = None
    value: str | None = None
    by: Sequence[str] = ()
    unit: str | None = None
    decimal: str | None = None


class ResultFile:
    def __init__(self, stream: BinaryIO, path: Path | None, options: Options) -> None:
        self.path, self.options = path, options
        self.original = self.data = stream.read(RESULT_FILE_BYTES + 1)
        self.companions: dict[str, ResultFile] = {}
        if self.original.startswith(b"\x1f\x8b"):
            try:
                self.data = gzip.GzipFile(fileobj=io.BytesIO(self.original)).read(
                    RESULT_FILE_BYTES + 1
                )
            except (OSError, EOFError, zlib.error) as error:
                raise InputError(f"not a whole gzip file: {error}") from None
        if max(len(self.original), len(self.data)) > RESULT_FILE_BYTES:
            raise InputError(
                f"a result file has at most {RESULT_FILE_BYTES // MIB} MiB, also unpacked"
            )

    @staticmethod
    def load(path: Path, options: Options) -> "ResultFile":
        with storage_errors("read", path), path.open("rb") as stream:
            return ResultFile(stream, path, options)

    def beside(self, name: str) -> "ResultFile | None":
        """Another file that the tool wrote with this one. It is kept with it."""
        if self.path is None or not (path := self.path.parent / name).is_file():
            return None
        return self.companions.setdefault(path.name, self.load(path, self.options))

    @cached_property
    def text(self) -> str:
        try:
            text = io.TextIOWrapper(io.BytesIO(self.data), self.options.encoding or "utf-8")
            return text.read().removeprefix("\ufeff")
        except (UnicodeError, LookupError) as error:
            raise InputError(
                f"{error}: name its encoding with --encoding", "bad-encoding"
            ) from None

    @cached_property
    def documents(self) -> list[Any] | UnreadableError:
        """The JSON in it, without log lines before, between or after; or why it is broken."""
        try:
            try:
                found, self._main = _documents(self.text)
            except json.JSONDecodeError:  # old tools print these as C does
                found, self._main = _documents(
                    _C_NON_FINITE.sub(lambda m: _SPELLINGS[m[0]], self.text)
                )
            return found
        except InputError:
            raise
        except (ValueError, RecursionError) as error:
            refuse_git_leftovers(self.data)
            return UnreadableError(f"not valid JSON: {error}", "bad-input")

    @property
    def json(self) -> Any:
        """The main document, if there is one."""
        return (
            self.documents[self._main]
            if isinstance(self.documents, list) and self.documents
            else None
        )

    def first(self, key: str | None = None) -> Mapping[str, Any]:
        """The first object in the top list, or in that under `key`, which tells formats apart."""
        items = self.json
        if key:
            items = items.get(key) if isinstance(items, dict) else None
        return items[0] if isinstance(items, list) and items and isinstance(items[0], dict) else {}

    def parse(self, schema: type[T]) -> T:
        if isinstance(self.documents, UnreadableError):
            raise self.documents
        alike = [one for one in self.documents if _shape(one) == _shape(self.json)]
        if len(alike) != 1:
            raise InputError(f"it holds {len(alike)} JSON results, not one")
        return validated(schema, self.json)


def _documents(text: str) -> tuple[list[Any], int]:
    decoder, found, position = json.JSONDecoder(object_pairs_hook=_object), [], 0
    while "{" in text and (start := _JSON_START.search(text, position)):
        document, position = decoder.raw_decode(text, start.end())
        found.append((position - start.end(), document))
    # The result is the longest, and any others may be logs in JSON.
    longest = max(range(len(found)), key=lambda i: found[i][0], default=0)
    return [document for _, document in found], longest


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) == len(pairs):
        return found
    if "real_time" in found:
        # Google Benchmark writes a counter named `threads` beside its own field of that name.
        pairs = list(zip(distinct(key for key, _ in pairs), (x for _, x in pairs), strict=True))
    return unique_keys(pairs)


def _shape(document: Any) -> object:
    return document.keys() if isinstance(document, dict) else list


def validated(schema: type[T], content: object) -> T:
    try:
        return TypeAdapter(schema).validate_python(content)
    except ValidationError as error:
        raise InputError(first_problem(error)) from None
