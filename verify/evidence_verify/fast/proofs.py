"""Steps 4 to 7 for one seal, from its bytes alone, as far as the templates go.

A series, a constant, a statistic of a series, a claim of either of those and the record of a run
are proved here. Every other node is decoded and listed as `left`, for the plain rules.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import cbor2
from blake3 import blake3

from evidence_verify.audit.catalog import HISTORY_ID, Contents, Listing, Names, pack
from evidence_verify.audit.lineage import EXTREMES, TELLING_ROLES
from evidence_verify.audit.provenance import time_of
from evidence_verify.fast import statistics, templates
from evidence_verify.fast.garbage import uncollected
from evidence_verify.fast.groups import CannotTellError, Group
from evidence_verify.fast.templates import (
    CLAIM_START,
    CONSTANT,
    ONE_INPUT,
    REDUCTION,
    RUN,
    SERIES,
    Shape,
    long_name_size,
)
from evidence_verify.format import files, limits, nodes
from evidence_verify.format.encoding import decode, digest
from evidence_verify.format.errors import EvidenceError, StorageError
from evidence_verify.format.store import Store
from evidence_verify.ops.entry import batch_size

_NAME_AT = len(CLAIM_START)
_OF_CONSTANT = 0, 0, 0, b""  # such a claim lists its own constant, so it has no family


class Summaries(NamedTuple):
    """The claims of a seal that fit the template, for `fast.claims`.

    `rows` has four numbers for each: the positions of the claim, its reduction and its series, and
    a family. The claims of one family have the same unit, count, source, methods and policies.
    """

    rows: bytes
    values: bytes  # as CBOR


class Proof(NamedTuple):
    """The seal is sound if the nodes `left` are, and each id `outside` is in an ancestor's seal."""

    digest: bytes  # of the whole file, for a cache; otherwise empty
    parents: list[bytes]
    time: str
    contents: Contents
    summaries: Summaries
    fingerprints: dict[int, int]  # of the series that are not left, by position
    left: bytes  # positions
    outside: list[bytes]  # inputs, so none may be a discard


@uncollected()
def prove_file(store: Store, root_id: bytes, *, with_digest: bool = False) -> Proof | None:
    """None means only that the fast path cannot tell."""
    try:
        seal = files.read_seal(store, root_id)
        return _Prover(seal).prove(root_id, digest(seal) if with_digest else b"")
    except StorageError:
        raise
    except (EvidenceError, CannotTellError, cbor2.CBORDecodeError, IndexError):
        return None


class _Plan(NamedTuple):
    """What to do with one op's reductions of series that are alike."""

    rows: list[int]
    values: list[bytes]
    is_check: bool
    before_value: bytes  # in a claim of it
    after_input: bytes
    family: int


class _Alike(NamedTuple):
    """Series that differ only in their names, samples and such facts as give no note."""

    shape: Shape  # with only the inputs that could bear on a claim
    group: Group
    plans: dict[tuple[bytes, bytes], _Plan | None]


class _Prover:
    def __init__(self, seal: bytes) -> None:
        self._seal, self._listing = seal, Listing()
        self._ids: list[bytes] = []
        self._left: list[int] = []
        self._outside: set[bytes] = set()
        self._inputs: set[bytes] = set()  # the first `_known` nodes, which later ones may name
        self._known = 0
        self._discards: set[bytes] = set()
        self._silent: set[bytes] = set()  # facts that give no note, nor rest on anything that does
        self._batched: set[bytes] = set()  # methods that give a note to the extremes alone
        self._groups: dict[int, Group] = defaultdict(Group)
        self._alike: dict[Shape, _Alike] = {}
        self._families: dict[object, int] = {}
        self._series: list[tuple[_Alike, int, int]] = []  # each with its row and position

    def prove(self, root_id: bytes, whole: bytes) -> Proof:
        root = files.parse_root(root_id, self._seal)
        ends = [files.content_at(self._seal, 0)[1]]
        summaries = self._read(root.size, ends)
        if ends[-1] != len(self._seal):
            raise CannotTellError
        files.check_ids(root, self._ids)
        contents = self._listing.contents(self._ids, ends)
        _valid_text(contents.claims.keys)
        _valid_text(contents.series.keys)
        for length, group in self._groups.items():
            group.recompute(length)
        left, outside = pack(self._left), sorted(self._outside)
        prints = {at: like.group.fingerprints[row] for like, row, at in self._series}
        return Proof(whole, root.inputs, time_of(root), contents, summaries, prints, left, outside)

    def _read(self, count: int, ends: list[int]) -> Summaries:
        """The one loop that every node goes through, so it calls as little as it can."""
        seal, view, ids = self._seal, memoryview(self._seal), self._ids
        claim_names, series_names = self._listing.names["claims"], self._listing.names["series"]
        attempts = self._listing.names["attempts"]
        shapes: dict[bytes, _Alike | None] = {}
        series: dict[bytes, tuple[_Alike, int, int]] = {}  # by id: also its row and position
        # By the bytes that would follow the name in a claim of a reduction.
        claimable: dict[bytes, tuple[int, int, int, bytes]] = {}
        rows: list[int] = []
        values: list[bytes] = []
        end = ends[0]
        for position in range(count):
            if seal[end] == 0x58 and (size := seal[end + 1]) > 23:
                start, end = end + 2, end + 2 + size
            else:
                start, end = files.content_at(seal, end)
            ends.append(end)
            node_id = blake3(view[start:end]).digest()
            if seal.startswith(CLAIM_START, start, end):
                at = start + _NAME_AT
                header = seal[at]
                size = header - 0x5F if 0x60 < header < 0x78 else long_name_size(seal, at)
                if size and (claimed := claimable.get(seal[at + size : end])):
                    claim_names[position] = seal[at : at + size]
                    if claimed is not _OF_CONSTANT:
                        rows += position, claimed[0], claimed[1], claimed[2]
                        values.append(claimed[3])
                    ids.append(node_id)
                    continue
            elif match := REDUCTION(seal, start, end):
                op, value, given, params = match.groups()
                if found := series.get(given):
                    alike, row, series_at = found
                    if plan := alike.plans.get((op, params)) or self._plan(alike, op, params):
                        reduced, recorded, is_check, before, after, family = plan
                        reduced.append(row)
                        recorded.append(value)
                        if is_check:
                            self._listing.judges[position] = given
                        else:
                            ending = b"".join((before, value, ONE_INPUT, node_id, after))
                            claimable[ending] = position, series_at, family, value
                        ids.append(node_id)
                        continue
            elif match := SERIES(seal, start, end):
                name, name_header, fields = match.groups()
                if fields not in shapes:
                    shapes[fields] = self._series_like(templates.shape(fields))
                if (
                    (like := shapes[fields])
                    and end - match.end() == 8 * like.shape.samples
                    and len(name) == templates.named_size(name_header)
                ):
                    series[node_id] = located = like, len(like.group.series), position
                    self._series.append(located)
                    like.group.series.append(view[match.end() : end])
                    series_names[position] = name
                    if HISTORY_ID not in like.shape.inputs:
                        attempts[position] = name
                    ids.append(node_id)
                    continue
            elif (match := CONSTANT(seal, start, end)) and (own := self._constant(match, node_id)):
                claimable[own] = _OF_CONSTANT
                ids.append(node_id)
                continue
            elif (match := RUN(seal, start, end)) and _is_run(match):
                self._listing.names["facts"][position] = templates.RUN_ROLE
                ids.append(node_id)
                continue
            self._leave(position, node_id, seal[start:end])
            ids.append(node_id)
        return Summaries(pack(rows), b"".join(values))

    def _constant(self, match: re.Match[bytes], node_id: bytes) -> bytes | None:
        """What would follow the name in a claim of it."""
        name, name_header, unit, value, inputs, summary = match.groups()
        shape = templates.constant_shape(unit, inputs)
        if shape is None or len(name) != templates.named_size(name_header):
            return None
        self._link(shape.inputs)
        decode(b"\x82" + name + value)  # which raises unless both are canonical
        if summary == b"\xf5":
            self._listing.names["summaries"][len(self._ids)] = name
        before, after = templates.claim_ending(shape.unit, "declared", 0)
        return b"".join((before, value, ONE_INPUT, node_id, after))

    def _leave(self, position: int, node_id: bytes, data: bytes) -> None:
        node = _recurring(data) if len(data) < 4 * limits.KIB else nodes.parse(decode(data))
        self._link(node.inputs)
        self._left.append(position)
        self._listing.add(position, node)
        if type(node) is nodes.Discard:
            self._discards.add(node_id)
        if type(node) is nodes.Facts and batch_size(node.facts):
            self._batched.add(node_id)
        untold = type(node) is nodes.Facts and node.role not in TELLING_ROLES
        if untold and node_id != HISTORY_ID and self._silent.issuperset(node.inputs):
            self._silent.add(node_id)

    def _link(self, inputs: Sequence[bytes]) -> None:
        """Step 6, for the node that is being read."""
        if inputs:
            self._inputs.update(self._ids[self._known :])
            self._known = len(self._ids)
            self._outside.update(set(inputs) - self._inputs)
            if not self._discards.isdisjoint(inputs):
                raise CannotTellError

    def _series_like(self, shape: Shape | None) -> _Alike | None:
        if shape is None:
            return None
        self._link(shape.inputs)
        shape = shape._replace(inputs=tuple(i for i in shape.inputs if i not in self._silent))
        if shape not in self._alike:
            self._alike[shape] = _Alike(shape, self._groups[shape.samples], {})
        return self._alike[shape]

    def _plan(self, alike: _Alike, op: bytes, params: bytes) -> _Plan | None:
        if (reducer := templates.reducer(op, params)) is None:
            return None
        shape = alike.shape
        unit = "" if reducer.op.pure_number else shape.unit
        is_noted = reducer.name in EXTREMES and not self._batched.isdisjoint(shape.inputs)
        kin = shape, None if reducer.name in statistics.SUMMARIES and not is_noted else (op, params)
        plan = alike.plans[op, params] = _Plan(
            *alike.group.reductions.setdefault((op, params), (reducer, [], []))[1:],
            reducer.is_check,
            *templates.claim_ending(unit, shape.source, shape.samples),
            self._families.setdefault(kin, len(self._families)),
        )
        return plan


def _is_run(match: re.Match[bytes]) -> bool:
    name, name_header, rest = match.groups()
    if len(name) != templates.named_size(name_header) or not templates.is_run(rest):
        return False
    decode(name)  # which raises unless it is UTF-8
    return True


@lru_cache(maxsize=256)
def _recurring(data: bytes) -> nodes.Node:
    """The same environment and policies stand in seal after seal."""
    return nodes.parse(decode(data))


@lru_cache(maxsize=4)
def _valid_text(names: bytes) -> Names:
    return Names(names)  # which raises unless they are UTF-8
