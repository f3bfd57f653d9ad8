"""The text of `evidence show`."""

from collections.abc import Iterator

from rich.console import RenderableType

from evidence.text.terminal import text
from evidence.views import benchmarks, log, overview, summary, tables, tree
from evidence.views.selection import Selection
from evidence_verify.format.text import counted

_EMPTY = (
    "There are no results. `pytest --evidence`, `evidence run --name NAME` and `evidence import` "
    "record some."
)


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
        yield tables.table(reader, chosen.claims.values())
    else:
        yield from _by_benchmark(chosen, whole)


def _by_benchmark(chosen: Selection, whole: bool) -> Iterator[RenderableType]:
    reader, retired = chosen.reader, chosen.reader.retired() & chosen.claims.keys()
    if chosen.name and len(retired) == len(chosen.claims):
        retired = set()  # they were asked for
    found = benchmarks.grouped(reader, (c for n, c in chosen.claims.items() if n not in retired))
    if named := next((one for one in found if one.name == chosen.name), None):
        found.remove(named)
        if named.kind == "comparison":
            yield from (summary.tables(summary.rows(reader, [named]), foot=False), text(""))
        if whole:
            yield tree.of_claim(reader, named.lead)
        else:
            yield from overview.of(reader, named.lead, named)
        yield from [text("")] * bool(found)
    # Several candidates share one baseline, which is no result of its own.
    compared = (one for one in found if one.kind == "comparison")
    shared = {f"{one.name.rpartition('/')[0]}/baseline" for one in compared if "/" in one.name}
    found = [one for one in found if one.kind != "benchmark" or one.name not in shared]
    if found:
        yield summary.tables(summary.rows(reader, found))
    if chosen.entry and whole and not named:
        yield tree.of_entry(reader, chosen.entry)
    if retired:
        gone = benchmarks.grouped(reader, (chosen.claims[name] for name in retired))
        yield text(f"Left out: {counted(len(gone), 'retired name')}, which --all lists.", "dim")
    if found:
        yield text("`evidence show NAME` has the details of one, and --all every figure.", "dim")
