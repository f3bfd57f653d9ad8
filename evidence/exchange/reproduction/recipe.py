"""What an author ran, as far as the ledger knows."""

from collections.abc import Iterable
from dataclasses import dataclass

from evidence.ledger.read.reader import Reader, method
from evidence.ledger.read.subjects import machine_name, subject_in
from evidence_verify import Claim
from evidence_verify.format import nodes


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
