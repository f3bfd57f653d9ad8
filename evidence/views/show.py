"""What `evidence show` prints."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from rich.console import RenderableType

from evidence.ledger.read.reader import Reader
from evidence.runs import tables
from evidence.runs.measurement import Recording
from evidence.runs.referee import Refereed
from evidence.runs.run import Run
from evidence.text.terminal import text
from evidence.views import log, overview, tree
from evidence.views.selection import Selection
from evidence.views.tables import of_claims
from evidence_verify.format.encoding import format_id
from evidence_verify.format.text import counted

_EMPTY = (
    "There are no results. `pytest --evidence`, `evidence run --name NAME` and `evidence import` "
    "record some."
)


def as_json(chosen: Selection) -> dict[str, Any]:
    reader = chosen.reader
    found: dict[str, Any] = {"root": format_id(reader.root)}
    found["claims"] = {name: asdict(claim) for name, claim in chosen.claims.items()}
    if chosen.claim:
        found["attempts"] = [
            asdict(one) | {"subjects": [subject._asdict() for subject in reader.subjects(one)]}
            for one in reader.attempts(chosen.claim.name)
        ]
    else:
        found["runs"] = [run.summary() for run in chosen.runs() if not run.retired]
    return found


def parts(chosen: Selection, *, every: bool, whole: bool) -> Iterator[RenderableType]:
    """With `every`, a row for each claim. With `whole`, the tree of what was named."""
    reader = chosen.reader
    if chosen.is_root:
        yield from map(text, log.lines(reader, log.seals(reader, 1)[0]))
        yield text("The results as they were then:")
    if chosen.claim and whole:
        yield tree.of_claim(reader, chosen.claim)
    elif chosen.claim:
        yield from overview.of(reader, chosen.claim)
    elif chosen.entry and not chosen.claims:
        yield tree.of_entry(reader, chosen.entry)
    elif not chosen.claims:
        yield text(_EMPTY)
    elif every:
        yield of_claims(reader, chosen.claims.values())
    else:
        yield from _by_run(chosen, whole)


def _by_run(chosen: Selection, whole: bool) -> Iterator[RenderableType]:
    reader, runs = chosen.reader, chosen.runs()
    retired = [run for run in runs if run.retired]
    if chosen.name and len(retired) == len(runs):
        retired = []  # they were asked for
    else:
        runs = [run for run in runs if not run.retired]
    named = [run for run in runs if run.name == chosen.name]
    if chosen.name and (middle := chosen.claims.get(f"{chosen.name}/median")) and not named:
        # One quantity of another run, such as its baseline or its CPU time.
        own = {n.removeprefix(f"{chosen.name}/"): c for n, c in chosen.claims.items()}
        named = [Recording(kind="measurement", name=chosen.name, claims=own, lead=middle)]
        runs = [run for run in runs if run.kind != "claim"]
    others = tables.listed(run for run in runs if run.name != chosen.name)
    blocks = [[*_in_full(chosen, run, whole)] for run in named]
    blocks += [[table] for table in tables.of_runs(others, _commits_of(reader, others))]
    if chosen.entry and whole and not named:
        blocks.append([tree.of_entry(reader, chosen.entry)])
    for number, block in enumerate(blocks):
        if number:
            yield text("")
        yield from block
    if retired:
        yield text(f"Left out: {counted(len(retired), 'retired name')}, which --all lists.", "dim")
    if others:
        yield text("`evidence show NAME` has the details of one, and --all every figure.", "dim")


def _commits_of(reader: Reader, runs: list[Run]) -> dict[str, str]:
    found = {}
    for run in runs:
        subjects = reader.subjects(run.lead) if run.claims else []
        commits = {one.short for one in subjects if one.commit}
        found[run.name] = f"{len(commits)} commits" if len(commits) > 1 else "".join(commits)
    return found


def _in_full(chosen: Selection, run: Run, whole: bool) -> Iterator[RenderableType]:
    """A run that was asked a question begins with its answer, as when it ran."""
    if not (isinstance(run, Recording) or run.retired):
        yield from map(text, run.text(verbose=True).splitlines())
        yield text("")
    if isinstance(run, Refereed) and run.ranking[1:]:
        yield from (run.ranking_table(), text(""))
    if whole:
        yield tree.of_claim(chosen.reader, run.lead)
    else:
        yield from overview.of(chosen.reader, run.lead, run)
