"""What an author ran, as far as the ledger knows."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from evidence.ledger.read.reader import Reader, method
from evidence.ledger.read.subjects import machine_name, subject_in
from evidence_verify import Claim
from evidence_verify.format import nodes
from evidence_verify.format.text import listed
from evidence_verify.report.layout import Whole

_STEPS, _NAMES = 20, 5  # that are shown


@dataclass(frozen=True, kw_only=True)
class Step:
    """One process that recorded samples. Old ledgers and imports have no `command_line`.

    `timed` has the commands that it measured, and `files` the code that it attached.
    """

    command_line: str | None
    commit: str | None
    machine: str | None
    timed: tuple[str, ...]
    files: tuple[str, ...]
    series: tuple[str, ...]


def behind(reader: Reader, claims: Iterable[Claim]) -> list[Step]:
    """In the order in which they ran."""
    steps: dict[tuple[str | None, ...], list[dict[str, None]]] = {}
    sources = {source for claim in claims for source in reader.sources(claim)}
    for source in reader.in_order(sources):
        if not isinstance(source.node, nodes.Series):
            continue
        given = [one.node for one in source.inputs if isinstance(one.node, nodes.Facts)]
        where = next((node.facts for node in given if node.role == "environment"), {})
        line = str(where["command_line"]) if "command_line" in where else None
        key = line, subject_in(source.inputs).commit, machine_name(where) or None
        timed, files, series = steps.setdefault(key, [{}, {}, {}])
        if command := method(source).get("command"):
            timed[str(command)] = None
        code = (node for node in given if node.role == "file" and node.source != "imported")
        files.update(dict.fromkeys(node.name for node in code))
        series[source.node.name] = None
    return [
        Step(
            command_line=line,
            commit=commit,
            machine=machine,
            timed=tuple(timed),
            files=tuple(files),
            series=tuple(series),
        )
        for (line, commit, machine), (timed, files, series) in steps.items()
    ]


def in_words(steps: Sequence[Step], theirs: str) -> Iterator[str]:
    yield "The author ran the following. Read it before you run it; evidence never runs it for you."
    for step in steps[:_STEPS]:
        yield Whole(f"  {step.command_line or '(the command line was not recorded)'}")
        facts = {
            "timing": listed(step.timed, _NAMES),
            "with": listed(step.files, _NAMES),
            "for": listed(step.series, _NAMES),
            "at commit": step.commit and step.commit[:12],
            "on": step.machine,
        }
        yield from (f"    {word} {fact}" for word, fact in facts.items() if fact)
    if len(steps) > _STEPS:
        yield f"  --json has {len(steps) - _STEPS:,} more."
    if any(step.files for step in steps):
        command = f"evidence export code --ledger {shlex.quote(theirs)} -o code"
        yield f"`{command}` writes out the attached files."
    yield "Measure under the same names, and then run this command again."
