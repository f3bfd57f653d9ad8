"""The Reader, which answers every question about an archive, and only with audited content."""

import copy
import re
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

from evidence.ledger.read import choices, intervals
from evidence.ledger.read.cache import Cache
from evidence.ledger.read.results import Result, in_seals
from evidence.ledger.read.roles import Listed, Roles, gathered
from evidence.ledger.read.subjects import Subject, subject_in
from evidence.ledger.read.unsealed import RepeatsSoFar, Unsealed
from evidence.runs import inference
from evidence.runs.inference import Role
from evidence.runs.points import series_of
from evidence.text.names import NameIndex, no_such_name, under
from evidence_verify import Audit, Claim, Finding
from evidence_verify.audit import instruments, repeats, steps
from evidence_verify.audit.catalog import HISTORY, ID_BYTES, Kind, Place, unpack
from evidence_verify.audit.history import History
from evidence_verify.audit.judgements import Check, Judgement
from evidence_verify.audit.lineage import LEVELS, RESTORATION, stated
from evidence_verify.audit.provenance import BUNDLE, EXTRACT, Extract, Extraction
from evidence_verify.audit.standing import Standings
from evidence_verify.fast.audit import Proved
from evidence_verify.fast.claims import current as all_current
from evidence_verify.fast.loader import Loader
from evidence_verify.format import files, nodes
from evidence_verify.format.encoding import format_id, parse_id
from evidence_verify.format.errors import InputError
from evidence_verify.format.store import blob_path, seal_path
from evidence_verify.ops.entry import Entry, method
from evidence_verify.report.results import CITABLE, Standing

if TYPE_CHECKING:
    from evidence.runs.run import Run

__all__ = [
    "BUNDLE",
    "EXTRACT",
    "HISTORY",
    "LEVELS",
    "RESTORATION",
    "RETIREMENT",
    "Extract",
    "Extraction",
    "Reader",
    "Seal",
    "Unsealed",
    "is_retirement",
    "method",
    "stated",
]

RETIREMENT = "retirement"  # the role of the facts that an unmeasured claim then has as an input
_GAVE_NONE = frozenset({"unmeasured", "withdrawn", "refused"})
_LOCATIONS = frozenset({"median", "mean", "quantile", "min", "max"})
_ID_START = re.compile(r"(?:blake3:)?([0-9a-f]{8,64})")


class Seal(NamedTuple):
    """What one seal added."""

    root: nodes.Root
    series: list[str]
    claims: list[str]
    discards: list[Entry]
    subjects: list[Subject]


class Reader:
    """An archive as of one root: the head, or the one given to `at`.

    Standing is always judged at the head, so that an older root hides no discard.
    """

    def __init__(
        self,
        archive: steps.Archive,
        claims: Mapping[str, Claim] | None = None,
        unsealed: Unsealed | None = None,
        cache: Cache | None = None,
        listed: dict[bytes, Listed] | None = None,
    ) -> None:
        """`claims` are the current ones, if the audit has worked them out already.

        `listed` keeps the seals' records of runs from one Reader of a ledger to the next.
        """
        self._listed = {} if listed is None else listed
        self._archive, self._catalog, self._cache = archive, archive.catalog, cache
        self._unsealed = unsealed or Unsealed()
        self._loader = Loader(
            archive, archive.effort.renewed(), self._unsealed.data, self._unsealed.judges
        )
        self.store, self.head = archive.store, archive.head
        self.root = archive.head or b""  # empty before there is any seal
        self.is_view = False  # see `having`
        self.condemned = self._condemned()
        repeats = RepeatsSoFar(archive, self._loader, self._unsealed) if archive.sound else None
        self._standings = self._loader.standings(self.condemned, repeats)
        self._claims = {self.root: claims} if claims else {}  # by root
        self._indexes: dict[bytes, NameIndex] = {}

    def at(self, root: bytes) -> Self:
        """The same archive, as of an ancestor of the head."""
        earlier = copy.copy(self)
        earlier.root = root
        for remembered in ("_ancestors", "_standings_then", "_roles"):
            vars(earlier).pop(remembered, None)
        return earlier

    # The archive as a whole

    @property
    def sound(self) -> bool:
        return self._archive.sound

    @property
    def findings(self) -> Sequence[Finding]:
        return self._archive.findings

    @property
    def blobs(self) -> Collection[nodes.Blob]:
        return self._archive.blobs

    @property
    def recalled(self) -> int:
        """How many seals were only hashed, because the cache remembered their audit."""
        return len(self._archive.recalled) if isinstance(self._archive, Proved) else 0

    def effort_left(self, scale: float) -> float:
        """How much more work the sealed nodes could ask for, and still be audited."""
        return self._archive.effort.left(scale)

    def audit(self, earlier: Sequence[bytes] = (), allowed: bytes | None = None) -> Audit:
        """The report. `earlier` roots and the text of the `allowed` signers are the caller's."""
        claims = self.at(self.head).claims if self.head else {}
        return steps.conclude(self._archive, claims, earlier, allowed)

    # History

    @property
    def roots(self) -> Collection[bytes]:
        """All under the head, each after its parents."""
        return self._catalog.seals.keys()

    def parents(self, root: bytes) -> Sequence[bytes]:
        return self._catalog.history.parents[root]

    def root_named(self, text: str) -> bytes | None:
        """The one root that an id, or the start of an id, means."""
        match = _ID_START.fullmatch(text)
        found = [root for root in self.roots if match and root.hex().startswith(match[1])]
        return found[0] if len(found) == 1 else None

    def descends_from(self, root: bytes) -> bool:
        return root in self._ancestors

    @property
    def extracts(self) -> Sequence[Extract]:
        """What it records of each ledger that it was copied out of, oldest first."""
        return self._archive.extracts

    def source_roots(self, extract: Extract) -> set[bytes]:
        """Those of the ledger that an extract was made from."""
        data = b"".join(files.read_blob(self.store, extract.roots)) if extract.roots else b""
        return {
            extract.facts.source,
            *(data[i : i + ID_BYTES] for i in range(0, len(data), ID_BYTES)),
        }

    def joined_with_source(self) -> Extract | None:
        """An extract under the head whose source's history is there too."""
        for extract in self.extracts:
            shared = self.source_roots(extract).intersection(self.roots)
            # Every ledger that began with an empty seal has the same first root.
            if any(self._catalog.seals[root].ids for root in shared):
                return extract
        return None

    def files(self) -> list[str]:
        """The paths of the blobs, and then of the seals, under the root. Parents come first."""
        roots, blobs = [*filter(self.descends_from, self.roots)], self.blobs
        if self.root != self.head:
            seals = self._archive.seals if isinstance(self._archive, Proved) else {}
            blobs = {blob for root in roots if root in seals for blob in seals[root].blobs}
        return [*(blob_path(blob.hash) for blob in blobs), *map(seal_path, roots)]

    def every_file(self) -> list[str]:
        """The paths of the blobs, seals and signatures, also of seals outside the history."""
        roots = [*self.store.seals()]
        signatures = (path for root in roots for path in self.store.signatures(root))
        blobs = sorted(blob_path(blob.hash) for blob in self.blobs)
        return [*dict.fromkeys(blobs), *map(seal_path, roots), *signatures]

    def seal(self, root: bytes) -> Seal:
        positions = unpack(self._catalog.seals[root].facts.positions)
        rows = self._catalog.names("facts", root).rows("environment")
        environments = [Place(root, positions[row]) for row in rows]
        return Seal(
            files.read_root(self.store, root),
            list(self._catalog.names("series", root).every),
            list(self._catalog.names("claims", root).every),
            self._discards_in(root),
            list(dict.fromkeys(subject_in([self._loader.at(at)]) for at in environments)),
        )

    # Claims

    @property
    def names(self) -> Collection[str]:
        """Of the sealed claims."""
        return self._catalog.latest("claims", self.root).keys()

    def matching(self, pattern: str) -> list[str]:
        """The names that a pattern with `*` means, in natural order."""
        if self.root not in self._indexes:
            self._indexes[self.root] = NameIndex(self.names)
        return self._indexes[self.root].matching(pattern)

    @property
    def names_so_far(self) -> set[str]:
        """Also of a writer's unsealed claims."""
        return {*self.names, *(name for kind, name in self._unsealed.named if kind == "claims")}

    @property
    def claims(self) -> Mapping[str, Claim]:
        """The current claim of every sealed name, sorted."""
        if self.root not in self._claims:
            given = self._archive, self._loader, self._standings, self.root
            self._claims[self.root] = all_current(*given) if self.sound else {}
        return self._claims[self.root]

    def mentions(self, name: str) -> bool:
        """Whether a claim has this name or prefix, or a series this name."""
        return any(under(one, name) for one in self.names) or bool(self.series(name, last=1))

    def current(self, name: str) -> Claim | None:
        if self.is_view:
            return self.claims.get(name)
        rivals = self.latest("claims", name)
        return self._standings.current(rivals) if rivals else None

    def attempts(self, name: str, *, last: int | None = None) -> list[Claim]:
        """Every claim of a name, oldest first; or only the `last` few."""
        found = self._occurrences("claims", name)[-last if last else None :]
        return [self._standings.claim(self._loader.entry(*one)) for one in found]

    def attempt_ids(self, name: str) -> list[str]:
        return [format_id(node_id) for node_id, _ in self._occurrences("claims", name)]

    def other_attempt_ids(self, claim: Claim) -> list[str]:
        """Oldest first. The very same claim counts once, however often it was made."""
        return [one for one in dict.fromkeys(self.attempt_ids(claim.name)) if one != claim.id]

    def claim(self, node_id: bytes | str) -> Claim:
        """Any claim, current or not."""
        return self._standings.claim(self.entry(node_id))

    def claim_named(self, name: str, node_id: bytes) -> Claim | None:
        """The claim with this id, if it has this name and stands under the root."""
        for found, place in self._occurrences("claims", name):
            if found == node_id and (place is None or self.descends_from(place.root)):
                return self._standings.claim(self._loader.entry(found, place))
        return None

    def as_it_stood(self, name: str) -> Claim | None:
        """The current claim, judged without what was recorded after the root."""
        rivals = self.latest("claims", name)
        return self._standings_then.current(rivals) if rivals else None

    def to_carry(self, name: str) -> Claim | None:
        """The last measurement of a name that still stands, if the newest attempt gave none."""
        current = self.current(name)
        if current is None or current.standing not in _GAVE_NONE:
            return None
        found: dict[str, Claim] = {}
        superseded: set[bytes] = set()
        for place in reversed(self._catalog.named("claims", name)):
            if place.root not in superseded and self.descends_from(place.root):
                claim = self._standings.claim(self._loader.at(place))
                if self.is_retired(claim):
                    superseded.update(self._catalog.history.order(place.root))
                elif claim.standing in CITABLE and claim.source != "declared":
                    found[claim.id] = claim
                    superseded.update(self._catalog.history.order(place.root))
            if len(found) > 1:
                return None
        return next(iter(found.values()), None)

    def is_retired(self, claim: Claim) -> bool:
        """Whether it says that its name is no longer measured. Nothing older is carried past it."""
        return claim.standing == "unmeasured" and is_retirement(self.entry(claim.id))

    def retired(self) -> set[str]:
        """The names whose current claim is a retirement."""
        claims = self.claims.values() if self.has_facts(RETIREMENT) else ()
        return {claim.name for claim in claims if self.is_retired(claim)}

    def subjects(self, claim: Claim) -> list[Subject]:
        """What was measured for it. The anchors of a paired point only served that."""
        point = series_of(self.entry(claim.id))
        sources = [point] if point else self.sources(claim)
        return list(dict.fromkeys(subject_in(source.inputs) for source in sources))

    def sources(self, claim: Claim) -> list[Entry]:
        """The series and summaries behind its value; or itself, if it has none."""
        return choices.sources_of(self.entry(claim.id))

    def recorded_outside(self, seals: Container[bytes], made: Container[bytes]) -> list[str]:
        """The names whose current claim is in none of `seals`, or needs what `made` lacks."""
        within, names = set[Entry](), []
        for name, claim in self.claims.items():
            places = self._catalog.rivals("claims", self.root, name)
            grounds = [one for at in places for one in self.grounds(self._loader.at(at), within)]
            if all(at.root in seals for at in places) and self._are_in(made, grounds):
                within.update(grounds)
            elif not self.is_retired(claim):
                names.append(name)
        return names

    def rests_outside(self, claim: Claim, seals: Container[bytes]) -> bool:
        """Whether any claim, current or not, needs something that none of those seals has."""
        return not (
            self.is_retired(claim) or self._are_in(seals, self.grounds(self.entry(claim.id)))
        )

    def _are_in(self, seals: Container[bytes], entries: list[Entry]) -> bool:
        find = self._catalog.ids.find
        return all(any(root in seals for root, _ in find(one.id)) for one in entries)

    def fingerprint(self, series: Entry) -> bytes:
        """The same for a copy of its samples, in any order. Empty if that could be chance."""
        return repeats.telling(series) if series.samples >= repeats.FEWEST_SAMPLES else b""

    def series_behind(self, claim: Claim) -> Entry | None:
        """If the claim is a middle or an end of one series."""
        given = self.entry(claim.id).inputs[0]
        located = isinstance(given.node, nodes.Reduction) and given.node.op in _LOCATIONS
        is_of_one = located and len(given.inputs) == 1 and given.inputs[0].load
        return given.inputs[0] if is_of_one else None

    def interval(self, claim: Claim) -> intervals.Interval | None:
        """At 95 % confidence across processes or runs, or that of its comparison."""
        return intervals.of(self.entry(claim.id))

    def spread(self, claim: Claim) -> intervals.Spread | None:
        """What to show beside a median or a mean that has no interval."""
        return intervals.spread(self.entry(claim.id))

    def choice_behind(self, claim: Claim, *, at_its_commit: bool = False) -> choices.Choice:
        """Among how many attempts under the root it could have been chosen."""
        load = self._loader.at if at_its_commit else None
        attempts = choices.Attempts(self._archive, self.root, self.descends_from, load)
        return attempts.choice(claim.name, self.entry(claim.id))

    # Runs

    def runs(self, wanted: Callable[[str], bool] | None = None) -> "list[Run]":
        """By name, with each member inside its run. Every current claim is in one of them.

        `wanted` picks runs and claims by their names. A claim whose run it leaves out stands alone.
        """
        claims = {name: one for name, one in self.claims.items() if not wanted or wanted(name)}
        return self._runs_of(claims, wanted or (lambda _: True))

    def runs_named(self, name: str, *, with_strays: bool = False) -> "list[Run]":
        """Also with a writer's unsealed claims. There are several only of different kinds.

        Strays were part of a run of that name, until a merge, a restore or a kill parted them.
        """
        names = sorted(one for one in self.names_so_far if one.startswith(f"{name}/"))
        claims = {one: claim for one in names if (claim := self.current(one))}
        found = (r for r in self._runs_of(claims, lambda one: under(one, name)) if not r.retired)
        return [r for r in found if r.name == name or (with_strays and self.was_within(r, name))]

    def was_within(self, member: "Run | Role", name: str) -> bool:
        """Whether it was made as a member or a claim of a run of that name, which it continues."""
        return self._roles.was_within(member.kind, member.name, name)

    def role_of(self, name: str) -> Role | None:
        """The run that the current claim of a name belongs to, unless the name is retired."""
        return self._roles.of(name)

    # Results by commit

    def results(self) -> Iterator[Result]:
        """Of every run under the root, in the order of their seals."""
        return in_seals(self._archive, filter(self.descends_from, self.roots), self._cache)

    def entry_of(self, result: Result) -> Entry:
        return self._loader.at(Place(result.root, result.position))

    def claims_in(self, root: bytes) -> list[Claim]:
        """Those that one seal made, in order."""
        places = (Place(root, at) for at in unpack(self._catalog.seals[root].claims.positions))
        return [self._standings.claim(self._loader.at(place)) for place in places]

    def having(self, claims: Mapping[str, Claim], unsealed: Unsealed) -> "Reader":
        """A view whose only current claims are these, and those among the `unsealed`."""
        view = Reader(self._archive, unsealed=unsealed)
        made = (
            view.claim(ids[-1]) for (kind, _), ids in unsealed.named.items() if kind == "claims"
        )
        every = {**claims, **{claim.name: claim for claim in made}}
        view._claims[view.root], view.is_view = dict(sorted(every.items())), True
        return view

    # Nodes

    def has(self, node_id: bytes) -> bool:
        return self._loader.has(node_id)

    def entry(self, node_id: bytes | str) -> Entry:
        """A node with its recomputed value, linked to all that it rests on."""
        return self._loader.entry(parse_id(node_id) if isinstance(node_id, str) else node_id)

    def latest(self, kind: Kind, name: str) -> list[Entry]:
        """The last claim or series of a name; several if merged branches each have one."""
        if unsealed := self._unsealed.named.get((kind, _checked(name))):
            return [self.entry(unsealed[-1])]
        return [self._loader.at(place) for place in self._catalog.rivals(kind, self.root, name)]

    def series(self, name: str, *, last: int | None = None) -> list[Entry]:
        """Every series of a name, oldest first; or only the `last` few."""
        found = list(dict(self._occurrences("series", name)).items())[-last if last else None :]
        return [self._loader.entry(*one) for one in found]

    def every_series(self, prefix: str | None = None) -> Iterator[Entry]:
        """The sealed series whose names are under a prefix, oldest first."""
        places = self._catalog.matching("series", lambda name: under(name, prefix))
        return iter(dict.fromkeys(map(self._loader.at, places)))

    def recorded_with(self, source: Entry) -> list[Entry]:
        """The series and summaries of this one's seal, or the unsealed ones, in order."""
        kinds: tuple[Kind, ...] = ("series", "summaries")
        if source.id in self._unsealed.data:
            named = self._unsealed.named.items()
            wanted = {one for (kind, _), ids in named if kind in kinds for one in ids}
            return [self.entry(one) for one in self._unsealed.data if one in wanted]
        root, _ = self._catalog.ids.find(source.id)[0]
        seal = self._catalog.seals[root]
        positions = sorted([*unpack(seal.series.positions), *unpack(seal.summaries.positions)])
        return [self._loader.at(Place(root, position)) for position in positions]

    def facts(self, role: str) -> Iterator[Entry]:
        """The sealed facts that have this role, oldest first."""
        return iter(dict.fromkeys(map(self._loader.at, self._catalog.named("facts", role))))

    def facts_in(self, root: bytes, role: str) -> list[nodes.Facts]:
        """Those of one seal that have this role."""
        places = (at for at in self._catalog.named("facts", role) if at.root == root)
        return [node for node in map(self._loader.node, places) if isinstance(node, nodes.Facts)]

    def discards(self) -> list[Entry]:
        """Every one, sealed or not."""
        sealed = (one for root in self.roots for one in self._discards_in(root))
        unsealed = (self.entry(one) for some in self._unsealed.judges.values() for one in some)
        return list(dict.fromkeys([*sealed, *(e for e in unsealed if e.node.kind == "discard")]))

    def has_facts(self, role: str) -> bool:
        return role in self._catalog.latest("facts", self.root)

    def in_order(self, entries: Iterable[Entry]) -> list[Entry]:
        """Sealed entries, oldest first."""
        ranks = {root: rank for rank, root in enumerate(self.roots)}
        places = {entry: self._catalog.ids.find(entry.id)[0] for entry in entries}
        return sorted(places, key=lambda entry: (ranks[places[entry][0]], places[entry][1]))

    def find(self, text: str) -> Entry:
        """The one node that a name, an id or the start of an id means."""
        found = self.latest("claims", text) + self.latest("series", text)
        if not found and (match := _ID_START.fullmatch(text)):
            ids = self._catalog.ids.starting_with(match[1])
            ids |= {one for one in self._unsealed.data if one.hex().startswith(match[1])}
            found = [*map(self.entry, sorted(ids))]
        if not found:
            known = {*self.names_so_far, *self._catalog.latest("series", self.root)}
            hint = no_such_name(text, known)
            raise InputError(f"the ledger has no claim, series or id {text!r}{hint}")
        if len(found) > 1:
            which = ", ".join(f"{format_id(entry.id)[:19]} ({entry.label})" for entry in found)
            raise InputError(f"{text!r} is ambiguous; give one of these ids: {which}")
        return found[0]

    def standing(self, entry: Entry) -> tuple[Standing, str | None]:
        """Of any node, with the reason for a bad one."""
        return self._standings.standing(entry)

    def judgement(self, entry: Entry) -> Judgement:
        """The discard and the checks of this very node."""
        return self._loader.judgement(entry)

    def failed_checks(self, entry: Entry) -> list[Check]:
        return self.judgement(entry).failed

    def grounds(self, entry: Entry, known: Container[Entry] = ()) -> list[Entry]:
        """All that decides a sealed node's value and standing, as far as it is not `known`."""
        found, waiting = dict[Entry, None](), [entry]
        while waiting:
            if (top := waiting.pop()) not in found and top not in known:
                found[top] = None
                waiting += [*top.inputs, *map(self._loader.at, self._catalog.judges(top.id))]
        return list(found)

    def encoding(self, entry: Entry) -> bytes:
        """A sealed node's bytes."""
        return self._loader.item(Place(*self._catalog.ids.find(entry.id)[0])).data

    def _runs_of(self, claims: Mapping[str, Claim], wanted: Callable[[str], bool]) -> "list[Run]":
        from evidence.runs import assembly  # which an audit alone does not need

        retired = inference.retired(name for name, one in claims.items() if self.is_retired(one))
        records = self._roles.records((name for name in claims if name not in retired), wanted)
        ended = [assembly.retired(record, claims) for record in gathered(retired.values())]
        return sorted([*assembly.runs_of(records, claims, self), *ended], key=lambda run: run.name)

    def _place_of(self, name: str) -> Place | None:
        """Of a name's current claim, if that is sealed."""
        places = self._catalog.rivals("claims", self.root, name)
        if len(places) <= 1 and not self.is_view:
            return next(iter(places), None)
        claim = self._current_entry(name)
        holders = self._catalog.ids.find(claim.id) if claim else []
        return Place(*holders[-1]) if holders else None

    def _current_entry(self, name: str) -> Entry | None:
        """None also if the name is retired. In a conflict with a retirement, it is the other."""
        rivals = [] if self.is_view else self.latest("claims", name)
        if len(rivals) != 1 and (claim := self.current(name)):
            rivals = [self.entry(claim.id), *rivals]
        return next((one for one in rivals if not is_retirement(one)), None)

    @cached_property
    def _roles(self) -> Roles:
        known = self._catalog, self._loader, self._unsealed
        return Roles(*known, self._place_of, self._current_entry, self._listed)

    def _discards_in(self, root: bytes) -> list[Entry]:
        judges = (Place(root, at) for at in unpack(self._catalog.seals[root].judges.positions))
        return [self._loader.at(at) for at in judges if self._loader.node(at).kind == "discard"]

    def _occurrences(self, kind: Kind, name: str) -> list[tuple[bytes, Place | None]]:
        sealed = self._catalog.occurrences(kind, _checked(name))
        unsealed = self._unsealed.named.get((kind, name), ())
        return [*sealed, *((i, None) for i in unsealed)]

    def _condemned(self) -> set[str]:
        if not self._unsealed.controls:
            return set(self._archive.condemned)
        tip = b"unsealed"
        history = History({**self._catalog.history.parents, tip: [self.root] if self.root else []})
        controls = {**self._archive.controls, tip: self._unsealed.controls}
        return instruments.condemned(history, tip, controls)

    @cached_property
    def _ancestors(self) -> set[bytes]:
        return set(self._catalog.history.order(self.root))

    @cached_property
    def _standings_then(self) -> Standings:
        return self._loader.standings(set(), within=self._ancestors)


def is_retirement(claim: Entry) -> bool:
    return any(given.role == RETIREMENT for given in claim.inputs)


def _checked(name: object) -> str:
    if not isinstance(name, str) or name.encode(errors="replace").decode() != name:
        raise InputError(f"{name!r:.60} is not a name")
    return name
