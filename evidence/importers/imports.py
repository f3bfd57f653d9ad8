"""Other tools' results into a ledger."""

import logging
import os
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

from evidence.importers import formats
from evidence.importers.builder import Builder, Built, Recipe
from evidence.importers.duplicates import carry_discards
from evidence.importers.files import Options
from evidence.importers.histories import History
from evidence.importers.notes import Note, note
from evidence.importers.report import Imported
from evidence.importers.results import Benchmark, Results
from evidence.importers.search import Finder, Found
from evidence.importers.stale import stale_claims
from evidence.ledger.read import likeness
from evidence.ledger.write import environment
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.recorder import Recorder, session_of
from evidence.ledger.write.session import Session
from evidence.runs.inference import SUMMARY
from evidence.system import git
from evidence.system.settings import StrPath
from evidence_verify import Claim
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import counted, printable

_log = logging.getLogger("evidence")


class _Prepared(NamedTuple):
    file: Found
    builder: Builder
    batch: Batch
    built: Built


def import_results(
    ledger: Recorder | StrPath | None,
    *files: StrPath | BinaryIO,
    format: str | None = None,
    prefix: str | None = None,
    keep_original: bool | None = None,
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
    that was imported with the same options adds nothing, unless you ask for it `again`.
    """
    if not files or not all(isinstance(f, str | os.PathLike) or hasattr(f, "read") for f in files):
        raise InputError("give each result file's path as an argument of its own")
    columns = [by] if isinstance(by, str) else list(by)
    options = Options(encoding=encoding, value=value, by=columns, unit=unit, decimal=decimal)
    state = None if commit is None else environment.of_commit(git.commit_or_id(commit))
    recipe = Recipe(options=options, prefix=prefix, keep_original=keep_original, git=state)
    groups = [Finder(formats.chosen(format, options), options).all_in(given) for given in files]
    if any(map(_is_history, groups)):
        if commit is not None:
            raise InputError("a history names its own commits: leave out --commit")
        history = True
    prepared = [] if history else [one for group in groups for one in _prepare(group, recipe)]
    with nullcontext(ledger) if isinstance(ledger, Recorder) else Recorder(ledger) as opened:
        if history:
            found = [file for group in groups for file in group]
            return _commit_history(session_of(opened), found, recipe, again)
        return _commit_all(session_of(opened), prepared, again)


def import_for_diff(scratch: StrPath, file: Path, format: str | None, options: Options) -> None:
    """Into a ledger that is thrown away."""
    found = Finder(formats.chosen(format, options), options).all_in(file)
    recipe = Recipe(options=options, keep_original=False, for_diff=True)
    with Recorder(scratch) as ledger:
        if any(one.results.runs for one in found):
            imported = _commit_history(session_of(ledger), found, recipe, False)
        else:
            imported = _commit_all(session_of(ledger), _prepare(found, recipe), False)
    for one in imported:
        for code, words in zip(one.note_codes, one.notes, strict=True):
            if code not in ("supersedes", "stale", "no-samples", "unit-assumed"):
                _log.warning("note: %s", printable(f"{one.file}: {words}"))


def _is_history(group: Sequence[Found]) -> bool:
    commits = {_commit_of(file.results) for file in group if file.format == "asv"}
    all_asv = all(file.format == "asv" for file in group)
    return any(file.results.runs for file in group) or (
        all_asv and len(commits) > 1 and all(commits)
    )


def _commit_of(results: Results) -> str | None:
    return (results.environment.get("git") or {}).get("commit")


def _prepare(group: Sequence[Found], recipe: Recipe) -> list[_Prepared]:
    """Within a folder, a later file supersedes an earlier one only if both measure the same."""
    prepared, first = list[_Prepared](), dict[str, int]()
    for i, file in enumerate(group):
        builder, batch = Builder(file, file.results, recipe), Batch()
        prepared.append(one := _Prepared(file, builder, batch, builder.add_all(batch)))
        for other in (prepared[k] for k in {first.setdefault(n, i) for n in builder.names}):
            old, new = ({**p.file.results.environment, **p.builder.host} for p in (other, one))
            unlike = dict(likeness.differences(old, new))
            why = unlike.get("machines") or unlike.get("builds")
            if why or other.file.results.scope != file.results.scope:
                remedy = "import each with a --prefix of its own"
                raise InputError(
                    f"{other.file.label} and {file.label} share names, but are of different "
                    f"machines, environments or benchmarks{f' ({why})' if why else ''}: "
                    + ("give diff one of them at a time" if recipe.for_diff else remedy)
                )
    return prepared


def _commit_all(session: Session, prepared: Sequence[_Prepared], again: bool) -> list[Imported]:
    earlier: set[str] = set()
    # Before the first is written, since one bad file stops them all.
    if prepared[1:]:
        session.refuse_clashes([record for one in prepared for record in one.batch.records])
    return [_commit(session, one, earlier, again) for one in prepared]


def _commit(session: Session, prepared: _Prepared, earlier: set[str], again: bool) -> Imported:
    """`earlier` gathers the names that the files of one call have claimed."""
    (file, builder, batch, built), notes = prepared, list[Note]()
    made = [entry for entry, _ in batch.nodes if entry.node.kind == "claim"]
    original, scope, results = builder.original, builder.recipe.scope, file.results
    with session.reading() as reader:
        known = builder.is_in(reader) and not again
        if known:
            if reader.has(original.source.id):  # nothing to add, but this mends a lost blob
                session.write_blobs(batch)
        else:
            names = set(builder.names)
            failed = {scope + b.name: b.failure for b in results.benchmarks if b.failure}
            not_run = {scope + start: why for start, why in results.not_run.items()}
            stale = stale_claims(reader, file.format, failed, not_run, names)
            for name, reason in stale.items():
                batch.unmeasured(name, reason, [original.source])
            if stale:
                notes.append(note("stale", counted(len(stale), "claim")))
            if not names.isdisjoint(earlier):
                notes.append(note("supersedes", len(names & earlier)))
            notes += _of_lost(carry_discards(reader, batch, [original]) if again else 0)
            earlier |= names
            original.mark(batch)
        seen = known or reader.has(original.source.id)
    if not known:
        session.commit(batch)
    if seen:  # the ledger may have discarded them since
        with session.reading() as reader:
            found = (
                reader.claim(entry.id)
                if reader.has(entry.id)
                else original.claim_in(reader, getattr(entry.node, "name", ""))
                for entry in made
            )
            claims = list(filter(None, found))
        runs = [] if known else session.runs_in(batch)
    else:
        runs = session.runs_as_written(batch)
        claims = [claim for run in runs for claim in run.claims.values()]
    return replace(_imported(file, [built], claims, notes, new=not known), runs=tuple(runs))


def _commit_history(
    session: Session, files: Sequence[Found], recipe: Recipe, again: bool
) -> list[Imported]:
    with session.reading() as reader:
        history = History(reader, files, recipe, again)
    session.commit(history.batch)
    with session.reading() as reader:
        claims = [[reader.claim(entry.id) for entry in some] for some in history.claims]
    notes = [_of_lost(history.lost_discards), *(list[Note]() for _ in files[1:])]
    return [
        replace(_imported(file, built, some, said, new=bool(built)), history=True)
        for file, built, some, said in zip(files, history.built, claims, notes, strict=True)
    ]


def _of_lost(discards: int) -> list[Note]:
    return [note("discards-lost", counted(discards, "discard"))] if discards else []


def _imported(
    file: Found, built: Sequence[Built], claims: Sequence[Claim], more: Sequence[Note], *, new: bool
) -> Imported:
    benchmarks = [benchmark for one in built for benchmark in one.results.benchmarks]
    notes = list(dict.fromkeys(said for one in built for said in one.results.notes))
    if file.results.hint and any(map(_lacks_samples, benchmarks)):
        notes.append(note("no-samples", file.results.hint))
    return Imported(
        file=file.label,
        format=file.format,
        new=new,
        claims={claim.name: claim for claim in claims},
        rechecked=sum(len(benchmark.stated) for benchmark in benchmarks),
        disagreements=tuple(wrong for one in built for wrong in one.disagreements),
        notes=tuple(map(str, [*notes, *more])),
        note_codes=tuple(one.code for one in [*notes, *more]),
        results=len(benchmarks) if new else 0,
        commits=tuple(dict.fromkeys(filter(None, (_commit_of(one.results) for one in built)))),
    )


def _lacks_samples(benchmark: Benchmark) -> bool:
    if len(benchmark.samples) or benchmark.failure or benchmark.of:
        return False
    return bool(benchmark.summary.keys() & SUMMARY)
