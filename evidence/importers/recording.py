"""From result files to nodes. The same file always gives the same ids."""

import logging
import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from evidence.importers import formats, tables
from evidence.importers.files import Options, ResultFile
from evidence.importers.results import Benchmark, Results, floats
from evidence.ledger.batch import SUMMARY, Batch
from evidence.ledger.recorder import Recorder, session_of
from evidence.system.settings import StrPath
from evidence_verify import Claim
from evidence_verify.format.encoding import digest
from evidence_verify.format.errors import (
    EvidenceError,
    InputError,
    StorageError,
    UnreadableError,
    located,
)
from evidence_verify.format.store import storage_errors
from evidence_verify.format.text import printable, refuse_git_leftovers
from evidence_verify.ops.entry import Entry

_log = logging.getLogger("evidence")


@dataclass(frozen=True, kw_only=True)
class Disagreement:
    """A figure in a file's own summary that its samples contradict. Both are in the file's unit."""

    benchmark: str
    field: str
    stated: float
    recomputed: float

    def __str__(self) -> str:
        said = f"{self.field} {self.stated:,.12g}"
        return f"the file says {said}, and its data gives {self.recomputed:,.12g}"


@dataclass(frozen=True, kw_only=True)
class Imported:
    """One file's claims, by name. `new` is False if the ledger had them all already."""

    file: str
    format: str
    new: bool
    claims: dict[str, Claim]
    rechecked: int
    disagreements: tuple[Disagreement, ...]
    notes: tuple[str, ...]


class _Prepared(NamedTuple):
    file: str
    format: str
    batch: Batch
    rechecked: int
    disagreements: list[Disagreement]
    notes: list[str]
    order: float
    scope: str


class _Unrecognised(InputError):
    pass


def import_results(
    ledger: Recorder | StrPath | None,
    *files: StrPath | BinaryIO,
    format: str | None = None,
    prefix: str | None = None,
    keep_original: bool = True,
    encoding: str | None = None,
    value: str | None = None,
    by: Iterable[str] = (),
    unit: str | None = None,
    decimal: str | None = None,
) -> list[Imported]:
    """Record other tools' results, from files, folders or binary streams.

    One bad file stops them all. `value`, `by`, `unit` and `decimal` are for plain tables.
    """
    if not files or not all(isinstance(f, str | os.PathLike) or hasattr(f, "read") for f in files):
        raise InputError("give each result file's path as an argument of its own")
    known = formats.KNOWN
    if format is not None and format not in known:
        raise InputError(f"there is no format {format!r}; the formats are {', '.join(known)}")
    columns = [by] if isinstance(by, str) else list(by)
    if decimal not in (None, ".", ",") or (value is None and (columns or unit is not None)):
        raise InputError("--by and --unit go with --value, and --decimal is . or ,")
    options = Options(encoding=encoding, value=value, by=columns, unit=unit, decimal=decimal)
    format = "csv" if value is not None and format is None else format
    preparer = _Preparer(known, format, prefix, keep_original, options)
    prepared = [one for given in files for one in preparer.all_in(given)]
    if isinstance(ledger, Recorder):
        return [_commit(ledger, one) for one in prepared]
    with Recorder(ledger) as opened:
        return [_commit(opened, one) for one in prepared]


@dataclass(frozen=True)
class _Preparer:
    """Reads files into nodes, without touching any ledger."""

    known: dict[str, formats.Format]
    format: str | None
    prefix: str | None
    keep_original: bool
    options: Options

    def all_in(self, given: StrPath | BinaryIO) -> list[_Prepared]:
        if not isinstance(given, str | os.PathLike):
            return [self._one(str(getattr(given, "name", "a stream")), given)]
        if not Path(given).is_dir():
            return [self._one(str(given), Path(given))]
        found, strangers = [], []
        for path in _files_under(Path(given), self.known.values()):
            try:
                found.append(self._one(str(path), path, guess=True))
            except _Unrecognised:
                strangers.append(printable(str(path)))
        if not found:
            raise InputError(f"{given}: found no results in this folder")
        if strangers:
            more = f" and {len(strangers) - 5} more" * (len(strangers) > 5)
            _log.warning("note: passed over, as no results: %s%s", ", ".join(strangers[:5]), more)
        scopes: dict[str, _Prepared] = {}
        for one in found:
            for name in _claimed(one.batch):
                if (other := scopes.setdefault(name, one)).scope != one.scope:
                    raise InputError(
                        f"{other.file} and {one.file} are of different machines or environments, "
                        "and share names: import each with a --prefix of its own"
                    )
        return sorted(found, key=lambda one: one.order)

    def _one(self, label: str, source: Path | BinaryIO, *, guess: bool = False) -> _Prepared:
        try:
            file = (
                ResultFile.load(source, self.options)
                if isinstance(source, Path)
                else ResultFile(source, None, self.options)
            )
            format = self._format(file, guess)
            with np.errstate(all="ignore"):
                return self._nodes(label, format, file, self.known[format].read(file))
        except StorageError:
            raise
        except OverflowError as error:
            raise InputError(f"{label}: a number is out of range: {error}") from None
        except EvidenceError as error:
            raise located(label, error) from None

    def _format(self, file: ResultFile, guess: bool) -> str:
        """In a folder, a file that is not even of the named format is passed over."""
        if self.format and not guess:
            return self.format
        try:
            for name, module in self.known.items():
                if self.format in (None, name) and module.recognises(file):
                    return name
        except InputError as error:
            raise (_Unrecognised if error.code == "bad-encoding" else InputError)(
                str(error)
            ) from None
        refuse_git_leftovers(file.data)
        if isinstance(file.documents, UnreadableError):
            if guess and file.path and not {".json", ".jsonl"} & set(file.path.suffixes):
                raise _Unrecognised("")
            raise file.documents
        why = (
            "the file is empty"
            if not file.text.strip()
            else "found no results of a known tool in it"
        )
        if file.text.strip() and file.json is None:
            why += f"; for a table, name the samples' column with --value{tables.columns_in(file)}"
        raise _Unrecognised(why)

    def _nodes(self, label: str, format: str, file: ResultFile, results: Results) -> _Prepared:
        if not results.benchmarks:
            raise InputError("it holds no benchmarks")
        batch = Batch()
        originals = {"content": file.original} | {k: f.original for k, f in file.companions.items()}
        hashes = {} if self.keep_original else {k: digest(data) for k, data in originals.items()}
        kept = originals if self.keep_original else None
        context = [batch.facts("file", hashes, source="imported", name=format, blobs=kept)]
        if results.environment:
            context.append(batch.facts("environment", results.environment, source="imported"))
        scope, disagreements = f"{self.prefix.rstrip('/')}/" if self.prefix else "", []
        for benchmark in results.benchmarks:
            wrong = [
                Disagreement(
                    benchmark=scope + benchmark.name,
                    field=s.field,
                    stated=s.stated,
                    recomputed=s.recomputed,
                )
                for s in benchmark.stated
                if not s.holds
            ]
            _add(batch, scope + benchmark.name, benchmark, context, wrong)
            disagreements += wrong
        names = Counter(_claimed(batch))
        if repeated := [name for name, count in names.items() if count > 1]:
            raise InputError(f"two of its results would both be named {repeated[0]!r}")
        notes = list(results.notes)
        if results.hint and any(map(_lacks_samples, results.benchmarks)):
            notes.append(
                f"figures without their samples are only declared; next time, {results.hint}"
            )
        return _Prepared(
            label,
            format,
            batch,
            sum(len(b.stated) for b in results.benchmarks),
            disagreements,
            notes,
            results.order,
            results.scope,
        )


def _claimed(batch: Batch) -> list[str]:
    return [
        getattr(entry.node, "name", "") for entry, _ in batch.nodes if entry.node.kind == "claim"
    ]


def _lacks_samples(benchmark: Benchmark) -> bool:
    return not (len(benchmark.samples) or benchmark.failure) and bool(
        benchmark.summary.keys() & SUMMARY
    )


def _files_under(folder: Path, known: Iterable[formats.Format]) -> Iterator[Path]:
    passes = [rule for module in known if (rule := getattr(module, "passes_over", None))]
    with storage_errors("read", folder):
        for parent, folders, names in os.walk(folder):
            is_ledger = "root.json" in names and "seals" in folders
            folders[:] = (
                [] if is_ledger else sorted(name for name in folders if not name.startswith("."))
            )
            for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
                if not is_ledger and path.is_file() and not any(rule(path) for rule in passes):
                    yield path


def _commit(ledger: Recorder, prepared: _Prepared) -> Imported:
    session, batch = session_of(ledger), prepared.batch
    made = [entry for entry, _ in batch.nodes if entry.node.kind == "claim"]
    with session.reading() as reader:
        known = [reader.has(entry.id) for entry in made]
    if all(known):  # nothing to add, but this mends a blob that was lost
        session.write_blobs(batch)
    else:
        session.commit(batch)
    if any(known):  # the ledger may have discarded them since
        with session.reading() as reader:
            claims = [reader.claim(entry.id) for entry in made]
    else:
        claims = [session.judged(entry) for entry in made]
    return Imported(
        file=prepared.file,
        format=prepared.format,
        new=not all(known),
        claims={claim.name: claim for claim in claims},
        rechecked=prepared.rechecked,
        disagreements=tuple(prepared.disagreements),
        notes=tuple(prepared.notes),
    )


def _add(
    batch: Batch,
    name: str,
    benchmark: Benchmark,
    context: list[Entry],
    wrong: Sequence[Disagreement],
) -> None:
    if benchmark.conditions:
        context = [*context, batch.facts("conditions", benchmark.conditions, source="imported")]
    warnings = [str(one) for one in wrong] or None
    context = context + batch.method(
        "imported", path=benchmark.path, better=benchmark.better, warnings=warnings
    )
    samples, failure, unit, summary = (
        benchmark.samples,
        benchmark.failure,
        benchmark.unit,
        benchmark.summary,
    )
    if bad := np.count_nonzero(~np.isfinite(x := floats(samples))):
        batch.no_summary(name, failure or f"{bad} of {len(x)} samples are NaN or infinite", context)
    elif len(x):
        series = batch.series(
            name, x, unit=unit, source="imported", inputs=context, repeatable=True
        )
        if failure:
            batch.discard(series, failure)
            batch.no_summary(name, failure, context)
        else:
            batch.summary(name, series)
    elif not any(value is not None for value in summary.values()):
        batch.no_summary(name, failure or "the file has no samples for it", context)
    else:
        # A full summary replaces every usual claim; a lone figure, such as a mean, only its own.
        for op in SUMMARY if len(summary) > 1 else summary:
            value, full = summary.get(op), f"{name}/{op}"
            if failure or value is None or not math.isfinite(value):
                why = (
                    "the file has neither it nor samples"
                    if value is None
                    else f"the file says {value}"
                )
                batch.unmeasured(full, failure or why, context)
            else:
                batch.claim(full, batch.bare_summary(full, value, unit=unit, inputs=context))
