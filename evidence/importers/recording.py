"""From result files to nodes. The same file always gives the same ids."""

import math
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from evidence import Ledger
from evidence.importers import formats
from evidence.importers.results import Benchmark, ResultFile
from evidence.ledger.batch import SUMMARY, Batch
from evidence.settings import StrPath
from evidence_verify import Claim
from evidence_verify.entry import Entry
from evidence_verify.errors import EvidenceError, InputError, StorageError, UnreadableError


@dataclass(frozen=True, kw_only=True)
class Imported:
    """One file's claims, by name. `new` is False if the ledger had them all already."""

    file: str
    format: str
    new: bool
    claims: dict[str, Claim]


class Prepared(NamedTuple):
    file: str
    format: str
    batch: Batch


def import_results(
    ledger: Ledger | StrPath, *files: StrPath, format: str | None = None, prefix: str | None = None
) -> list[Imported]:
    """Record other tools' result files, each kept whole as a blob. One bad file stops them all."""
    if not files or not all(isinstance(file, str | os.PathLike) for file in files):
        raise InputError("give each result file's path as an argument of its own")
    prepared = [prepare(file, format=format, prefix=prefix) for file in files]
    if isinstance(ledger, Ledger):
        return commit(ledger, prepared)
    with Ledger(ledger) as opened:
        return commit(opened, prepared)


def prepare(path: StrPath, *, format: str | None, prefix: str | None) -> Prepared:
    """Read a file into nodes, without touching any ledger."""
    known = formats.known()
    if format is not None and format not in known:
        raise InputError(f"there is no format {format!r}; the formats are {', '.join(known)}")
    try:
        file = ResultFile.load(Path(path))
        format = format or next((name for name in known if known[name].recognises(file)), None)
        if format is None:
            why = f" ({file.json})" if isinstance(file.json, UnreadableError) else ""
            raise InputError(f"found no results of {' or '.join(known)} in it{why}")
        results = known[format].read(file)
        if not results.benchmarks:
            raise InputError("it holds no benchmarks")
        ((name, times),) = Counter(b.name for b in results.benchmarks).most_common(1)
        if times > 1:
            raise InputError(f"{times} benchmarks are named {name!r}")
        batch = Batch()
        original = {"content": file.original}
        context = [batch.facts("file", {}, source="imported", name=format, blobs=original)]
        if results.environment:
            context.append(batch.facts("environment", results.environment, source="imported"))
        scope = f"{prefix.rstrip('/')}/" if prefix else ""
        for benchmark in results.benchmarks:
            _add(batch, scope + benchmark.name, benchmark, context)
    except StorageError:
        raise
    except EvidenceError as error:
        raise type(error)(f"{path}: {error}", error.code) from None
    return Prepared(str(path), format, batch)


def commit(ledger: Ledger, prepared: list[Prepared]) -> list[Imported]:
    session, done = ledger._session, []
    for file, format, batch in prepared:
        ids = [entry.id for entry, _ in batch.nodes if entry.node.kind == "claim"]
        with session.view() as view:
            new = not all(map(view.has, ids))
        if new:
            session.commit(batch)
        else:  # nothing to add, but this mends a blob that was lost
            session.folder.write_blobs(batch.blobs)
        with session.view() as view:
            claims = {claim.name: claim for claim in view.claims(ids)}
        done.append(Imported(file=file, format=format, new=new, claims=claims))
    return done


def _add(batch: Batch, name: str, benchmark: Benchmark, context: list[Entry]) -> None:
    if benchmark.conditions:
        context = [*context, batch.facts("conditions", benchmark.conditions, source="imported")]
    context = context + batch.method("imported", path=benchmark.path)
    samples, failure, unit = benchmark.samples, benchmark.failure, benchmark.unit
    if bad := sum(not _finite(sample) for sample in samples):
        batch.no_summary(name, f"{bad} of {len(samples)} samples are NaN or infinite", context)
    elif samples:
        series = batch.series(
            name, samples, unit=unit, source="imported", inputs=context, repeatable=True
        )
        if failure:
            batch.discard(series, failure)
            batch.no_summary(name, failure, context)
        else:
            batch.summary(name, series)
    elif not any(value is not None for value in benchmark.summary.values()):
        batch.no_summary(name, failure or "the file has no samples for it", context)
    else:
        # A full summary replaces every usual claim; a lone figure, such as a mean, only its own.
        for op in SUMMARY if len(benchmark.summary) > 1 else benchmark.summary:
            value, full = benchmark.summary.get(op), f"{name}/{op}"
            if failure or value is None or not _finite(value):
                batch.unmeasured(full, failure or "the file has neither it nor samples", context)
            else:
                batch.claim(full, batch.bare_summary(full, value, unit=unit, inputs=context))


def _finite(number: float) -> bool:
    return isinstance(number, int) or math.isfinite(number)
