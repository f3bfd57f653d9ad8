"""From result files to nodes. The same file always gives the same ids."""

import logging
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from evidence.importers import formats
from evidence.importers.files import Options, ResultFile
from evidence.importers.notes import Note, note
from evidence.importers.results import Benchmark, Results, floats
from evidence.importers.stale import stale_claims
from evidence.ledger import likeness
from evidence.ledger.batch import SUMMARY, Batch
from evidence.ledger.recorder import Recorder, session_of
from evidence.system.settings import StrPath
from evidence.text.units import is_throughput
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
from evidence_verify.format.text import counted, printable, refuse_git_leftovers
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
    note_codes: tuple[str, ...] = ()


class _Prepared(NamedTuple):
    file: str
    format: str
    batch: Batch
    rechecked: int
    disagreements: list[Disagreement]
    notes: list[Note]
    order: float
    setting: Mapping[str, Any]  # its environment, with its host and scope
    failed: dict[str, str]
    not_run: dict[str, str]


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

    One bad file stops them all. `value`, `by`, `unit` and `decimal` are for plain tables, and
    `unit` also for Criterion's folder.
    """
    if not files or not all(isinstance(f, str | os.PathLike) or hasattr(f, "read") for f in files):
        raise InputError("give each result file's path as an argument of its own")
    columns = [by] if isinstance(by, str) else list(by)
    options = Options(encoding=encoding, value=value, by=columns, unit=unit, decimal=decimal)
    preparer = _Preparer(formats.chosen(format, options), prefix, keep_original, options)
    prepared = [one for given in files for one in preparer.all_in(given)]
    if isinstance(ledger, Recorder):
        return _commit_all(ledger, prepared)
    with Recorder(ledger) as opened:
        return _commit_all(opened, prepared)


def import_for_diff(scratch: StrPath, file: Path, format: str | None, options: Options) -> None:
    """Into a ledger that is thrown away, and so may tell hosts apart."""
    preparer = _Preparer(formats.chosen(format, options), None, False, options, for_diff=True)
    with Recorder(scratch) as ledger:
        for one in _commit_all(ledger, preparer.all_in(file)):
            for code, words in zip(one.note_codes, one.notes, strict=True):
                if code not in ("supersedes", "stale", "no-samples", "unit-assumed"):
                    _log.warning("note: %s", printable(f"{one.file}: {words}"))


@dataclass(frozen=True)
class _Preparer:
    """Reads files into nodes, without touching any ledger."""

    format: str | None
    prefix: str | None
    keep_original: bool
    options: Options
    for_diff: bool = False

    def all_in(self, given: StrPath | BinaryIO) -> list[_Prepared]:
        if not isinstance(given, str | os.PathLike):
            return [self._one(str(getattr(given, "name", "a stream")), given)]
        if not Path(given).is_dir():
            return [self._one(str(given), Path(given))]
        found, strangers = [], []
        for path in _files_under(Path(given), formats.every().values()):
            try:
                found.append(self._one(str(path), path, guess=True))
            except _Unrecognised:
                strangers.append(printable(str(path)))
        if not found:
            raise InputError(f"{given}: found no results in this folder")
        if strangers:
            more = f" and {len(strangers) - 5} more" * (len(strangers) > 5)
            _log.warning("note: passed over, as no results: %s%s", ", ".join(strangers[:5]), more)
        self._refuse_mixed(found)
        return sorted(found, key=lambda one: one.order)

    def _refuse_mixed(self, folder: list[_Prepared]) -> None:
        """A later file supersedes an earlier one only if both measure the same thing."""
        first: dict[str, int] = {}
        for i, one in enumerate(folder):
            for other in (folder[k] for k in {first.setdefault(n, i) for n in _claimed(one.batch)}):
                unlike = dict(likeness.differences(other.setting, one.setting))
                why = unlike.get("machines") or unlike.get("builds")
                if why or other.setting["scope"] != one.setting["scope"]:
                    remedy = "import each with a --prefix of its own"
                    raise InputError(
                        f"{other.file} and {one.file} share names, but are of different machines, "
                        f"environments or benchmarks{f' ({why})' if why else ''}: "
                        + ("give diff one of them at a time" if self.for_diff else remedy)
                    )

    def _one(self, label: str, source: Path | BinaryIO, *, guess: bool = False) -> _Prepared:
        try:
            file = (
                ResultFile.load(source, self.options)
                if isinstance(source, Path)
                else ResultFile(source, None, self.options)
            )
            format = self._format(file, guess)
            with np.errstate(all="ignore"):
                return self._nodes(label, format, file, formats.read(format, file))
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
            if name := formats.recognise(file, self.format):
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
        raise _Unrecognised(formats.why_unknown(file))

    def _nodes(self, label: str, format: str, file: ResultFile, results: Results) -> _Prepared:
        if not results.benchmarks:
            raise InputError("it holds no benchmarks")
        batch = Batch()
        originals = {"content": file.original} | {k: f.original for k, f in file.companions.items()}
        hashes = {} if self.keep_original else {k: digest(data) for k, data in originals.items()}
        kept = originals if self.keep_original else None
        source = batch.facts("file", hashes, source="imported", name=format, blobs=kept)
        host = {"host": digest(results.host.encode(errors="replace"))} if results.host else {}
        recorded: dict[int, tuple[object, list[Entry]]] = {}  # many benchmarks share their facts

        def facts(role: str, given: Mapping[str, Any]) -> list[Entry]:
            if id(given) not in recorded:
                every = {**given, **host} if self.for_diff and role == "environment" else given
                made = [batch.facts(role, every, source="imported")] if every else []
                recorded[id(given)] = given, made
            return recorded[id(given)][1]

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
            context = [
                source,
                *facts("environment", benchmark.environment or results.environment),
                *facts("conditions", benchmark.conditions),
            ]
            _add(batch, scope + benchmark.name, benchmark, context, wrong)
            disagreements += wrong
        notes = list(results.notes)
        if results.hint and any(map(_lacks_samples, results.benchmarks)):
            notes.append(note("no-samples", results.hint))
        return _Prepared(
            label,
            format,
            batch,
            sum(len(b.stated) for b in results.benchmarks),
            disagreements,
            notes,
            results.order,
            {**results.environment, **host, "scope": results.scope},
            {scope + b.name: b.failure for b in results.benchmarks if b.failure},
            {scope + start: why for start, why in results.not_run.items()},
        )


def _claimed(batch: Batch) -> list[str]:
    return [
        getattr(entry.node, "name", "") for entry, _ in batch.nodes if entry.node.kind == "claim"
    ]


def _lacks_samples(benchmark: Benchmark) -> bool:
    if len(benchmark.samples) or benchmark.failure or benchmark.of:
        return False
    return bool(benchmark.summary.keys() & SUMMARY)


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


def _commit_all(ledger: Recorder, prepared: list[_Prepared]) -> list[Imported]:
    earlier: set[str] = set()
    return [_commit(ledger, one, earlier) for one in prepared]


def _commit(ledger: Recorder, prepared: _Prepared, earlier: set[str]) -> Imported:
    """`earlier` gathers the names that the files of one call have claimed."""
    session, batch, notes = session_of(ledger), prepared.batch, list(prepared.notes)
    made = [entry for entry, _ in batch.nodes if entry.node.kind == "claim"]
    with session.reading() as reader:
        known = [reader.has(entry.id) for entry in made]
        if not all(known):
            names = set(_claimed(batch))
            stale = stale_claims(reader, prepared.format, prepared.failed, prepared.not_run, names)
            for name, reason in stale.items():
                batch.unmeasured(name, reason, [batch.nodes[0][0]])  # which is the file
            notes += [note("stale", counted(len(stale), "claim"))] * bool(stale)
            notes += [note("supersedes", len(names & earlier))] * (not names.isdisjoint(earlier))
            earlier |= names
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
        notes=tuple(map(str, notes)),
        note_codes=tuple(one.code for one in notes),
    )


def _add(
    batch: Batch,
    name: str,
    benchmark: Benchmark,
    context: list[Entry],
    wrong: Sequence[Disagreement],
) -> None:
    samples, failure, unit = floats(benchmark.samples), benchmark.failure, benchmark.unit
    context = context + batch.method(
        "imported",
        path=benchmark.path,
        better=benchmark.better or ("higher" if is_throughput(unit) else None),
        warnings=[*map(str, wrong), *benchmark.warnings] or None,
        part=benchmark.of and benchmark.name.removeprefix(f"{benchmark.of}/"),
    )
    if bad := np.count_nonzero(~np.isfinite(samples)):
        failure = failure or f"{bad} of {len(samples)} samples are NaN or infinite"
    elif len(samples):
        series = batch.series(
            name, samples, unit=unit, source="imported", inputs=context, repeatable=True
        )
        if not failure:
            batch.summary(name, series)
            for figure, q in benchmark.quantiles.items():
                batch.attempt(f"{name}/{figure}", "quantile", [series], {"q": q})
            return
        batch.discard(series, failure)
    elif all(value is None for value in benchmark.summary.values()):
        failure = failure or "the file has no samples for it"
    for figure in benchmark.figures:
        value, full = benchmark.summary.get(figure), f"{name}/{figure}"
        if failure or value is None or not math.isfinite(value):
            why = (
                "the file has neither it nor samples" if value is None else f"the file says {value}"
            )
            batch.unmeasured(full, failure or why, context)
        else:
            batch.claim(full, batch.bare_summary(full, value, unit=unit, inputs=context))
