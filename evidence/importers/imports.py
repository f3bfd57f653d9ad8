"""Other tools' results into a ledger."""

import logging
import os
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from evidence.importers import histories, variants
from evidence.importers.builder import Builder, Recipe
from evidence.importers.duplicates import carry_discards
from evidence.importers.files import Options
from evidence.importers.notes import Note, note
from evidence.importers.report import Imported
from evidence.importers.results import Benchmark
from evidence.importers.search import Found, find
from evidence.importers.stale import stale_claims
from evidence.ledger.read import likeness
from evidence.ledger.write import environment
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.recorder import Recorder, session_of
from evidence.ledger.write.session import Session
from evidence.runs.inference import SUMMARY
from evidence.system import git
from evidence.system.settings import StrPath
from evidence.text.redaction import public
from evidence_verify import Claim
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import counted, printable

_log = logging.getLogger("evidence")


def import_results(
    ledger: Recorder | StrPath | None,
    *files: StrPath | BinaryIO,
    format: str | None = None,
    prefix: str | None = None,
    keep_original: bool | None = False,
    encoding: str | None = None,
    value: str | None = None,
    by: Iterable[str] = (),
    unit: str | None = None,
    decimal: str | None = None,
    commit: str | None = None,
    history: bool = False,
    again: bool = False,
) -> list[Imported]:
    """Record other tools' results, from files, folders or binary streams.

    One bad file stops them all. `value`, `by`, `unit` and `decimal` are for plain tables, and
    `unit` also for Criterion's folder. `commit` is the revision that was measured. A `history`
    claims each name only for its newest commit; a data.js, or ASV's folder, is always one. A file
    that was imported with the same options adds nothing, unless you ask for it `again`. Only a
    file's hash is stored, unless you `keep_original`.
    """
    if not files or not all(isinstance(f, str | os.PathLike) or hasattr(f, "read") for f in files):
        raise InputError("give each result file's path as an argument of its own")
    columns = [by] if isinstance(by, str) else list(by)
    options = Options(encoding=encoding, value=value, by=columns, unit=unit, decimal=decimal)
    state = None if commit is None else environment.of_commit(git.commit_or_id(commit))
    groups = [find(given, format, options) for given in files]
    if any(map(_is_history, groups)):
        if commit is not None:
            raise InputError("a history names its own commits: leave out --commit")
        history = True
    recipe = Recipe(
        options=options,
        scope=f"{prefix.rstrip('/')}/" if prefix else "",
        keep_original=bool(keep_original),
        git=state,
        again=again,
        is_history=history,
    )
    return _record(ledger, groups, recipe)


def import_for_diff(scratch: StrPath, file: Path, format: str | None, options: Options) -> None:
    """Into a ledger that is thrown away."""
    found = find(file, format, options)
    has_runs = any(one.results.runs for one in found)
    recipe = Recipe(options=options, is_history=has_runs, for_diff=True)
    for one in _record(scratch, [found], recipe):
        for code, words in zip(one.note_codes, one.notes, strict=True):
            if code not in ("supersedes", "stale", "no-samples", "unit-assumed"):
                _log.warning("note: %s", printable(f"{one.file}: {words}"))


def _record(
    ledger: Recorder | StrPath | None, groups: Sequence[Sequence[Found]], recipe: Recipe
) -> list[Imported]:
    """All is checked before the first file is written, since one bad file stops them all."""
    files = [file for group in groups for file in group]
    plain = [] if recipe.is_history else _built(files, recipe)
    with nullcontext(ledger) if isinstance(ledger, Recorder) else Recorder(ledger) as opened:
        session, earlier = session_of(opened), set[str]()
        with session.reading() as reader:
            named = variants.as_known(reader, files, recipe.scope)
        if recipe.is_history:
            return _commit_history(session, named, recipe)
        if any(one is not other for one, other in zip(files, named, strict=True)):
            plain = _built(named, recipe)
        if len(plain) > 1:
            session.refuse_clashes([record for one in plain for record in one.batch.records])
        oldest_first = sorted(plain, key=lambda one: one.results.order)
        imported = {one: _commit(session, one, earlier) for one in oldest_first}
        return [imported[one] for one in plain]


def _is_history(group: Sequence[Found]) -> bool:
    commits = {file.results.commit for file in group if file.format == "asv"}
    all_asv = all(file.format == "asv" for file in group)
    return any(file.results.runs for file in group) or (
        all_asv and len(commits) > 1 and all(commits)
    )


def _built(files: Sequence[Found], recipe: Recipe) -> list[Builder]:
    """One file of an import supersedes another only if both measure the same."""
    builders = [Builder(file, file.results, recipe) for file in files]
    first: dict[str, tuple[Builder, Benchmark]] = {}
    for one in builders:
        one.build()
        for benchmark in one.results.benchmarks:
            other, its = first.setdefault(benchmark.name, (one, benchmark))
            if other is not one and (why := _unlike(other, its, one, benchmark)):
                remedy = "import each with a --prefix of its own"
                raise InputError(
                    f"{other.file.label} and {one.file.label} share names, but are of different "
                    f"machines, settings or benchmarks ({why}): "
                    + ("give diff one of them at a time" if recipe.for_diff else remedy)
                )
    return builders


def _unlike(first: Builder, old: Benchmark, second: Builder, new: Benchmark) -> str | None:
    facts, labels = [], []
    for builder, one in ((first, old), (second, new)):
        results = builder.results
        facts.append({**(one.environment or results.environment), **one.conditions, **builder.host})
        variant = results.variants.get(results.owner(one))
        labels.append(public(variant.label) if variant and variant.label else "no setting")
    unlike = dict(likeness.differences(*facts))
    if why := unlike.get("machines") or unlike.get("builds") or unlike.get("workloads"):
        return why
    if labels[0] != labels[1] and first.file.format == second.file.format:
        return ", then ".join(labels)
    return f"both have {new.name!r}" if first.results.scope != second.results.scope else None


def _commit(session: Session, builder: Builder, earlier: set[str]) -> Imported:
    """`earlier` gathers the names that the files of one call have claimed."""
    batch, original, again = builder.batch, builder.original, builder.recipe.again
    names, notes = set(builder.names()), list[Note]()
    with session.reading() as reader:
        seen = reader.has(original.source.id)
        if not again and builder.is_in(reader):
            if seen:  # nothing to add, but this mends a lost blob
                session.write_blobs(batch)
            return _as_before(session, builder)
        if stale := stale_claims(reader, builder):
            notes.append(note("stale", counted(len(stale), "claim")))
        for name, reason in stale.items():
            batch.unmeasured(name, reason, [original.source])
        if superseding := names & earlier:
            notes.append(note("supersedes", len(superseding)))
        notes += _of_lost(carry_discards(reader, batch, [original]) if again else 0)
    earlier |= names
    original.mark(batch)
    session.commit(batch)
    # If the ledger has seen the file, it may have discarded some of it since.
    runs = session.runs_in(batch) if seen else session.runs_as_written(batch)
    claims = [claim for run in runs for claim in run.claims.values()]
    return replace(_imported(builder.file, [builder], claims, notes), runs=tuple(runs))


def _as_before(session: Session, builder: Builder) -> Imported:
    """A file that the ledger has already, with its claims as they stand now."""
    with session.reading() as reader:
        found = [
            reader.claim(one.id) if reader.has(one.id) else builder.original.claim_in(reader, name)
            for name, one in builder.batch.claims().items()
        ]
    claims = [claim for claim in found if claim]
    return replace(_imported(builder.file, [builder], claims, []), new=False, results=0)


def _commit_history(session: Session, files: Sequence[Found], recipe: Recipe) -> list[Imported]:
    batch, imported = Batch(), []
    with session.reading() as reader:
        by_file = list(zip(files, histories.new_runs(reader, files, recipe), strict=True))
        for file, new in by_file:
            for one in new:
                batch.extend(one.batch)
                one.original.mark(batch)
            if new and file.results.runs:
                recipe.source(batch, file)
        originals = [one.original for _, new in by_file for one in new]
        notes = _of_lost(carry_discards(reader, batch, originals) if recipe.again else 0)
    session.commit(batch)
    with session.reading() as reader:
        for file, new in by_file:
            claims = [reader.claim(made.id) for one in new for made in one.batch.claims().values()]
            imported.append(replace(_imported(file, new, claims, notes), history=True))
            notes = []  # they are said once
    return imported


def _of_lost(discards: int) -> list[Note]:
    return [note("discards-lost", counted(discards, "discard"))] if discards else []


def _imported(
    file: Found, built: Sequence[Builder], claims: Sequence[Claim], more: Sequence[Note]
) -> Imported:
    benchmarks = [benchmark for one in built for benchmark in one.results.benchmarks]
    notes = list(dict.fromkeys(said for one in built for said in one.results.notes))
    if file.results.hint and any(map(_lacks_samples, benchmarks)):
        notes.append(note("no-samples", file.results.hint))
    return Imported(
        file=file.label,
        format=file.format,
        new=bool(built),
        claims={claim.name: claim for claim in claims},
        rechecked=sum(len(benchmark.stated) for benchmark in benchmarks),
        disagreements=tuple(wrong for one in built for wrong in one.disagreements),
        notes=tuple(map(str, [*notes, *more])),
        note_codes=tuple(one.code for one in [*notes, *more]),
        results=len(benchmarks),
        commits=tuple(dict.fromkeys(filter(None, (one.results.commit for one in built)))),
    )


def _lacks_samples(benchmark: Benchmark) -> bool:
    if len(benchmark.samples) or benchmark.failure or benchmark.of:
        return False
    return bool(benchmark.summary.keys() & SUMMARY)
