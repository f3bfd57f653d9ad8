"""Results by commit: one figure for each run of each benchmark, claimed or not.

What a seal holds is worked out once and cached. That is used only while no other seal judges any of
its nodes, so a later discard is never missed.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import repeat
from typing import Any, Literal, NamedTuple

from evidence.ledger.read import pairings
from evidence.ledger.read.cache import Cache
from evidence.ledger.read.pairings import Pairing
from evidence.ledger.read.subjects import Subject, subject_in, utc
from evidence.runs import inference, points
from evidence_verify.audit.catalog import HISTORY, ID_BYTES, Catalog, Place, unpack
from evidence_verify.audit.steps import Archive
from evidence_verify.fast.loader import Loader
from evidence_verify.format import files, nodes
from evidence_verify.ops.entry import Entry, behind, method
from evidence_verify.ops.samples import Samples
from evidence_verify.ops.statistics import median

State = Literal["sound", "refused", "discarded"]
_Row = tuple[str, float, nodes.Series | nodes.Constant]  # a name, a value, and their node

_MIDDLES = ("median", "mean", "value", "min")  # of a summary without samples, the best first
_PLAIN_ROLES = frozenset({"environment", "method", "policy", "conditions", "file", HISTORY})
_METHOD = ("timer", "path", "data", "command", "affinity")
_STATES: dict[str, State] = {"withdrawn": "discarded", "refused": "refused"}


class Setting(NamedTuple):
    """What the results of one run share."""

    subject: Subject
    time: str  # at which it was sealed
    unit: str
    better: str | None  # as its tool said
    method: str
    code: str  # the attached files by name and hash, or the version that a tool gave
    state: State
    pairing: Pairing | None = None


class Result(NamedTuple):
    """`value` is a series' median, a paired point, or a tool's own figure without samples.

    One that is `aside` serves another: a sensor's readings, a command's CPU time, a compared arm.
    """

    name: str
    value: float
    run: Setting
    aside: bool
    root: bytes
    position: int


def in_seals(archive: Archive, roots: Iterable[bytes], cache: Cache | None) -> Iterator[Result]:
    catalog, judged_elsewhere = archive.catalog, _judged_elsewhere(archive.catalog)
    for root in roots:
        usable = cache if root not in judged_elsewhere else None
        found = usable and usable.load(root, "results")
        if not found or any(map(catalog.subjects.find, found[-1])):
            found = _Distiller(archive, root).columns()
            if usable and not any(map(catalog.subjects.find, found[-1])):
                usable.store(root, "results", found, Setting, Subject, Pairing)
        names, values, numbers, asides, positions, runs, _ = found
        runs = [
            Setting(Subject(*subject), *rest)._replace(pairing=pairing and Pairing(*pairing))
            for subject, *rest, pairing in runs
        ]
        rows = zip(names, values, map(runs.__getitem__, numbers), asides, repeat(root), positions)
        yield from map(Result._make, rows)


def _judged_elsewhere(catalog: Catalog) -> set[bytes]:
    """The roots of the seals that hold a node which another seal discards or checks."""
    found: set[bytes] = set()
    for root, seal in catalog.seals.items():
        if subjects := seal.judges.keys:
            for row in catalog.ids.not_only_in(root, subjects):
                holders = catalog.ids.find(subjects[ID_BYTES * row : ID_BYTES * (row + 1)])
                found.update(holder for holder, _ in holders if holder != root)
    return found


class _Distiller:
    def __init__(self, archive: Archive, root: bytes) -> None:
        self._root, self._seal = root, archive.catalog.seals[root]
        self._loader = Loader(archive, archive.effort.renewed())
        self._standings = self._loader.standings(set())
        self._judged = self._loader.maybe_judged(self._seal.ids)
        self._time = utc(files.read_root(archive.store, root).meta.get("time")) or ""
        self._described: dict[object, tuple[Subject, str]] = {}
        self._runs: dict[object, tuple[Setting, bool]] = {}

    def columns(self) -> list[Any]:
        """Those of `Result`, the distinct runs, and what they rest on in earlier seals."""
        rows = {**dict(self._summaries()), **dict(self._series())}
        used = {given for _, _, node in rows.values() for given in node.inputs}
        withdrawn, latest = self._behind_discarded_claims(), dict[str, int]()
        columns, runs = [list[Any]() for _ in range(5)], dict[Setting, int]()
        for position, (name, value, node) in sorted(rows.items()):
            run, aside = self._run(position, node)
            if self._is_point(position, node):
                value, unit, pairing = pairings.read(self._at(position))
                run = run._replace(unit=unit, pairing=pairing, method="")
                if pairing.doubt and run.state == "sound":
                    run = run._replace(state="refused")
            if isinstance(code := node.meta.get("code"), str):
                run = run._replace(code=code)
            if (node_id := self._seal.id_at(position)) in withdrawn:
                run = run._replace(state="discarded")
            if (main := latest.get(inference.main_name(name) or "")) is not None:
                aside = aside or inference.is_beside(self._at(position), self._at(main))
            aside, latest[name] = aside or node_id in used, position
            row = name, value, runs.setdefault(run, len(runs)), aside, position
            for column, cell in zip(columns, row, strict=True):
                column.append(cell)
        own = set(map(self._seal.id_at, range(len(self._judged))))
        return [*columns, list(runs), [i for i in self._loader.entries if i not in own]]

    def _at(self, position: int) -> Entry:
        return self._loader.at(Place(self._root, position))

    def _is_point(self, position: int, node: nodes.Series | nodes.Constant) -> bool:
        """Most series are told from one without being loaded."""
        return "code" in node.meta and points.is_point(self._at(position))

    def _series(self) -> Iterator[tuple[int, _Row]]:
        for position in unpack(self._seal.series.positions):
            node = self._loader.node(place := Place(self._root, position))
            assert isinstance(node, nodes.Series)
            if isinstance(node.samples, bytes):
                samples = Samples.from_bytes(node.samples)
            else:
                samples = Samples(self._loader.at(place).values)
            yield position, (node.name, median(samples), node)

    def _summaries(self) -> Iterable[tuple[int, _Row]]:
        ranked = []
        for position in unpack(self._seal.summaries.positions):
            node = self._loader.node(Place(self._root, position))
            assert isinstance(node, nodes.Constant)
            stem, last = inference.statistic_of(node.name)
            if stem and last in _MIDDLES:
                ranked.append((-_MIDDLES.index(last), position, stem, node))
        best = {
            (stem, *node.inputs): (at, (stem, node.value, node))
            for _, at, stem, node in sorted(ranked)
        }
        return best.values()

    def _run(self, position: int, node: nodes.Series | nodes.Constant) -> tuple[Setting, bool]:
        """Results with the same inputs have the same standing, unless one is judged itself."""
        key = position if self._judged[position] else (node.kind, node.unit, *node.inputs)
        if key not in self._runs:
            # Enough of an entry for its context to be read, with nothing derived.
            entry = Entry.linked(b"", node, tuple(map(self._loader.entry, node.inputs)))
            said, state = method(entry), "open"
            if self._judged[position] or not all(map(self._is_plain, entry.inputs)):
                state = self._standings.standing(self._at(position))[0]
            telling = tuple(e for e in entry.inputs if e.role in ("environment", "method"))
            if telling not in self._described:
                self._described[telling] = subject_in(telling), _described(said, entry)
            subject, how = self._described[telling]
            better = str(said["better"]) if "better" in said else None
            run = Setting(
                subject,
                self._time,
                node.unit,
                better,
                how,
                _code(entry),
                _STATES.get(state, "sound"),
            )
            roles = {given.role for given in entry.inputs if given.role}
            self._runs[key] = run, "part" in said or not roles <= _PLAIN_ROLES
        return self._runs[key]

    def _is_plain(self, given: Entry) -> bool:
        """Whether an input can do nothing to a result's standing."""
        return not given.requirements and self._standings.standing(given)[1] is None

    def _behind_discarded_claims(self) -> set[bytes]:
        found: set[bytes] = set()
        for position in unpack(self._seal.claims.positions):
            if self._judged[position]:
                claim = self._at(position)
                last = inference.statistic_of(getattr(claim.node, "name", ""))[1]
                if not self._loader.judgement(claim).discarded:
                    continue
                if point := points.series_of(claim):  # and not its anchor's
                    found.add(point.id)
                elif last in _MIDDLES[:-1]:
                    found.update(entry.id for entry in behind([claim], values_only=True))
        return found


def _described(said: Mapping[str, object], result: Entry) -> str:
    parts = [f"{key} {said[key]}" for key in _METHOD if said.get(key) is not None]
    for node in (given.node for given in result.inputs if given.role == "environment"):
        assert isinstance(node, nodes.Facts)
        if isinstance(python := node.facts.get("python"), dict):
            version = ".".join(str(python.get("version")).split(".")[:2])
            parts.append(f"{python.get('implementation')} {version}")
    return "; ".join(parts)


def _code(result: Entry) -> str:
    found = []
    for node in (given.node for given in result.inputs if isinstance(given.node, nodes.Facts)):
        if node.role == "file" and node.source != "imported":
            found += [f"{node.name} {blob.hash.hex()[:8]}" for blob in node.blobs.values()]
        elif node.role == "conditions" and "benchmark_version" in node.facts:
            found.append(f"version {node.facts['benchmark_version']!s:.8}")
    return ", ".join(sorted(found))
