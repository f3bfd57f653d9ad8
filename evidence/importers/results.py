"""What a format is given, and what it gives back."""

import gzip
import io
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from evidence_verify.errors import InputError, UnreadableError
from evidence_verify.limits import MIB
from evidence_verify.store import storage_errors
from evidence_verify.text import first_problem, read_json

FILE_BYTES = 256 * MIB  # also after decompression
Number = int | float


class Schema(BaseModel):
    """The part of another tool's JSON that we read. It may hold more."""

    model_config = ConfigDict(strict=True, defer_build=True)


S = TypeVar("S", bound=Schema)


class ResultFile:
    def __init__(self, original: bytes) -> None:
        self.original = self.data = original
        if original.startswith(b"\x1f\x8b"):
            try:
                self.data = gzip.GzipFile(fileobj=io.BytesIO(original)).read(FILE_BYTES + 1)
            except (OSError, EOFError, zlib.error) as error:
                raise InputError(f"not a whole gzip file: {error}") from None
        if max(len(original), len(self.data)) > FILE_BYTES:
            raise InputError(f"a result file has at most {FILE_BYTES // MIB} MiB, also unpacked")

    @classmethod
    def load(cls, path: Path) -> Self:
        with storage_errors("read", path), path.open("rb") as stream:
            return cls(stream.read(FILE_BYTES + 1))

    @cached_property
    def json(self) -> Any:
        """The parsed content, or the UnreadableError that says why it is not JSON."""
        try:
            return read_json(self.data, "bad-input")
        except UnreadableError as error:
            return error

    def first(self, key: str) -> Mapping[str, Any]:
        """The first object in the top-level list `key`, if any: enough to tell formats apart."""
        items = self.json.get(key) if isinstance(self.json, dict) else None
        return items[0] if isinstance(items, list) and items and isinstance(items[0], dict) else {}

    def parse(self, schema: type[S]) -> S:
        if isinstance(self.json, UnreadableError):
            raise self.json
        try:
            return schema.model_validate(self.json)
        except ValidationError as error:
            raise InputError(first_problem(error)) from None


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    """One quantity: its samples, or else the tool's word for its statistics.

    With a `failure`, the samples are kept, as discarded.
    """

    name: str
    unit: str
    samples: Sequence[Number] = ()
    summary: Mapping[str, Number | None] = field(default_factory=dict)
    failure: str | None = None
    path: str | None = None  # what was timed: "end to end" or "in process"
    conditions: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Results:
    """A file's benchmarks, with distinct names. `environment` names no host, user or path."""

    benchmarks: Sequence[Benchmark]
    environment: Mapping[str, Any] = field(default_factory=dict)
