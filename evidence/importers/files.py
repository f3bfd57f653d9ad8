"""A result file, as a format sees it."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from evidence.system.limits import RESULT_FILE_BYTES
from evidence.text.names import distinct
from evidence_verify.format.errors import InputError, UnreadableError
from evidence_verify.format.limits import MIB
from evidence_verify.format.store import storage_errors
from evidence_verify.format.text import first_problem, refuse_git_leftovers, unique_keys

_JSON_START = re.compile(r'^[ \t]*+(?=\{\s*+(?:"|\Z)|\[\s*+(?:\{|\Z))', re.MULTILINE)
_GOES_ON = re.compile(r"\s*+[,\]}]")
_HALF_A_VALUE = re.compile(r"[\w.+\\-]{0,9}[\s\0]*+")
_COLOURS = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_C_NON_FINITE = re.compile(r'(?<=": )-?(nan|inf)(?=\s*+[,}])')
_SPELLINGS = {"nan": "NaN", "-nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
_PIECE = 1 << 16  # characters
T = TypeVar("T")
CUT_SHORT = (
    "Usually the tool was killed or is still running, the disk was full, or a copy is incomplete. "
    "Run the tool again, or copy the file again"
)


class Schema(BaseModel):
    """The part of another tool's JSON that we read. It may hold more."""

    model_config = ConfigDict(strict=True, defer_build=True)


@dataclass(frozen=True, kw_only=True)
class Options:
    """What the user said about the files. Most of it is for tables."""

    encoding: str | None = None
    value: str | None = None
    by: Sequence[str] = ()
    unit: str | None = None
    decimal: str | None = None
    companions: dict[Path, "ResultFile"] = field(default_factory=dict)  # read once in an import


class ResultFile:
    def __init__(self, source: Path | BinaryIO, options: Options) -> None:
        self.path = source if isinstance(source, Path) else None
        self.options, self.companions = options, dict[str, ResultFile]()
        if isinstance(source, Path):
            with storage_errors("read", source), source.open("rb") as stream:
                self.original = _limited(stream)
        else:
            self.original = _limited(source)

    def beside(self, name: str) -> "ResultFile | None":
        """Another file that the tool wrote with this one. It is kept with it."""
        if self.path is None or not (path := self.path.parent / name).is_file():
            return None
        if path not in (known := self.options.companions):
            known[path] = ResultFile(path, self.options)
        return self.companions.setdefault(path.name, known[path])

    @cached_property
    def data(self) -> bytes:
        if not self.original.startswith(b"\x1f\x8b"):
            return self.original
        try:
            return _limited(gzip.GzipFile(fileobj=io.BytesIO(self.original)))
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"it is not a whole gzip file ({error}). {CUT_SHORT}") from None

    @cached_property
    def text(self) -> str:
        encoding = self.options.encoding or "utf-8"
        try:
            return io.TextIOWrapper(io.BytesIO(self.data), encoding).read().removeprefix("\ufeff")
        except LookupError:
            raise InputError(f"{encoding!r} is no text encoding: try --encoding cp1252") from None
        except UnicodeError as error:
            raise _not_text(self.data, encoding, error) from None

    @cached_property
    def shown(self) -> str:
        """The text as a terminal shows it."""
        return _COLOURS.sub("", self.text)

    @cached_property
    def lines(self) -> list[str]:
        """Those that are shown. The last is empty, unless the file ends within a line."""
        return self.shown.split("\n")

    @cached_property
    def documents(self) -> list[Any] | UnreadableError:
        """The JSON in it, without log lines before, between or after; or why it is broken."""
        try:
            try:
                found, self._main = _documents(self.text)
            except json.JSONDecodeError:  # old versions of Google Benchmark print these as C does
                respelled = _C_NON_FINITE.sub(lambda m: _SPELLINGS[m[0]], self.text)
                found, self._main = _documents(respelled)
            return found
        except InputError:
            raise
        except (ValueError, RecursionError) as error:
            return UnreadableError(f"not valid JSON: {_why_broken(error)}", "bad-input")

    @property
    def json(self) -> Any:
        """The main document, if there is one."""
        found = self.documents
        return found[self._main] if isinstance(found, list) and found else None

    @property
    def top(self) -> Mapping[str, Any]:
        """The main document if it is an object, and otherwise an empty one."""
        return self.json if isinstance(self.json, dict) else {}

    def first(self, key: str | None = None) -> Mapping[str, Any]:
        """The first object in the top list, or in that under `key`, which tells formats apart."""
        items = self.top.get(key) if key else self.json
        return items[0] if isinstance(items, list) and items and isinstance(items[0], dict) else {}

    def parse(self, schema: type[T]) -> T:
        alike = [one for one in self._sound() if _shape(one) == _shape(self.json)]
        if not alike:
            raise InputError("it holds no JSON, so it is not of this format: leave out --format")
        if len(alike) > 1:
            raise InputError(
                f"it holds {len(alike)} JSON results, not one. Usually several runs were appended "
                "to one file. Give each a file of its own"
            )
        vars(self).pop("text", None)  # as large as the file, and made again if it is needed
        return validated(schema, self.json)

    def records(self, *keys: str) -> list[Any]:
        """The objects that have one of these keys, from a list or from one line each."""
        every = (row for one in self._sound() for row in (one if isinstance(one, list) else [one]))
        found = [row for row in every if not isinstance(row, dict) or row.keys() & keys]
        if found and self.text.count(f'"{keys[0]}":') > len(found):
            raise InputError(
                "some of its results do not start on a line of their own. Usually a log was "
                "written to the same file. Keep the tool's standard error apart"
            )
        return found

    def _sound(self) -> list[Any]:
        if isinstance(self.documents, UnreadableError):
            refuse_git_leftovers(self.data)
            raise self.documents
        return self.documents


def each_line(text: str) -> Iterator[str]:
    """With its line break. A list of them all would take several times the text's memory."""
    return chain.from_iterable(io.StringIO(piece) for piece in _pieces(text))


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = text.find("\n", start + _PIECE) + 1 or len(text)
        yield text[start:end]
        start = end


def _limited(stream: BinaryIO | gzip.GzipFile) -> bytes:
    if len(data := stream.read(RESULT_FILE_BYTES + 1)) > RESULT_FILE_BYTES:
        raise InputError(f"a result file has at most {RESULT_FILE_BYTES // MIB} MiB, also unpacked")
    return data


def _not_text(data: bytes, encoding: str, error: UnicodeError) -> InputError:
    if getattr(error, "reason", "") in ("unexpected end of data", "truncated data"):
        why = f"it ends within a character, so it was cut short. {CUT_SHORT}"
    elif data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        why = "it is in UTF-16, as PowerShell's > writes: give --encoding utf-16"
    elif b"\0" in data:
        why = "it is not text. Unpack it if it is an archive, or save it as CSV if it is a workbook"
    else:
        why = f"it is not in {encoding}: name its encoding, such as --encoding cp1252"
    return InputError(why, "bad-encoding")


def _why_broken(error: Exception) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
    open_string = error.msg.startswith("Unterminated") or error.doc[error.pos :].isspace()
    if open_string or _HALF_A_VALUE.fullmatch(error.doc, error.pos):
        return f"it was cut short at line {error.lineno}. {CUT_SHORT}"
    return (
        f"it is broken at line {error.lineno}, column {error.colno} ({error.msg}). Usually a "
        "benchmark printed into it, a part is missing, or it was edited. Have the tool write to a "
        "file of its own, and not to standard output"
    )


def _documents(text: str) -> tuple[list[Any], int]:
    decoder, found, position = json.JSONDecoder(object_pairs_hook=_object), [], 0
    is_json = "{" in text or text.strip() == "["
    while is_json and (start := _JSON_START.search(text, position)):
        document, position = decoder.raw_decode(text, start.end())
        if _GOES_ON.match(text, position):
            raise json.JSONDecodeError("What encloses this has no start", text, start.end())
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


_adapter = cache(TypeAdapter)


def validated(schema: type[T], content: object) -> T:
    try:
        adapter: TypeAdapter[T] = _adapter(schema)  # type: ignore[arg-type]
        return adapter.validate_python(content)
    except ValidationError as error:
        raise InputError(first_problem(error)) from None
