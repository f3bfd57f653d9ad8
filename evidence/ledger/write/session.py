"""An open ledger as the features see it. `Recorder` is the public face of this."""

import atexit
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from evidence.ledger.read.follower import Follower
from evidence.ledger.read.reader import Reader
from evidence.ledger.write import budget, environment, numbers, ownership, privacy
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.folder import LedgerFolder
from evidence.ledger.write.writer import Writer
from evidence.runs import assembly
from evidence.runs.handles import Handle, Series
from evidence.runs.measurement import Recording
from evidence.runs.record import Record
from evidence.runs.run import Run
from evidence.system.settings import has_unsealed
from evidence.text.names import under
from evidence_verify import Claim
from evidence_verify.audit.judgements import Check
from evidence_verify.format.encoding import format_id, parse_id
from evidence_verify.format.errors import EvidenceError, InputError, UnreadableError
from evidence_verify.ops.entry import Entry, behind

_log = logging.getLogger("evidence")
_open: set["Session"] = set()
_forked: set[Path] = set()  # the ledgers that a forked child has inherited


class Session:
    def __init__(self, path: Path) -> None:
        if path.is_file():
            raise InputError(f"{path} is a file: name the ledger's folder")
        self.folder = LedgerFolder(path.absolute())
        self.closed = False
        self._writer = Writer(self.folder)
        self._history = Follower(self.folder)
        self._checkout = environment.CheckoutState(self.folder.path)
        self._environments: dict[tuple[object, ...], tuple[Entry, bytes]] = {}
        self.folder.head()  # refuse a newer format before writing anything beside it
        with self.folder.locked():
            if self.folder.head():
                self.folder.sound_head()
            self.folder.recover()
            self.head = self.folder.sound_head()
        _open.add(self)
        atexit.register(self.close, {})

    @property
    def writer(self) -> Writer:
        if self._writer.pid != os.getpid():  # a forked child leaves its parent's journal alone
            self._writer.abandon()
            self._writer = Writer(self.folder)
        return self._writer

    def commit(self, batch: Batch) -> None:
        """Once this returns, killing the process cannot lose the batch."""
        writer = self.writer
        with writer.mutex:
            self.require_open()
            self._refuse_secrets([getattr(entry.node, "name", "") for entry, _ in batch.nodes])
            self.refuse_clashes(batch.records)
            reasons = writer.standings.long_reasons
            work, size = budget.admit(batch, writer.unsealed, writer.effort, reasons, self.reading)
            self.write_blobs(batch)
            writer.append(batch)
            writer.effort.earn(size)
            writer.effort.spend(work)
            self.head = writer.sealed or self.head

    def refuse_clashes(self, records: Sequence[Record]) -> None:
        """Call it before work that takes long, too, so that no time is spent in vain."""
        if ownership.could_clash(records):
            with self.reading() as reader:
                ownership.refuse_clashes(reader, records)

    def write_blobs(self, batch: Batch) -> None:
        if batch.blobs:
            self.folder.write_blobs(batch.blobs)
            self._history.blobs_written()

    def seal(self, meta: Mapping[str, Any]) -> bytes:
        writer = self.writer
        with writer.mutex:
            self.require_open()
            self.head = writer.seal(meta)
            return self.head

    def close(self, meta: Mapping[str, Any]) -> None:
        writer = self.writer
        with writer.mutex:
            if self.closed:
                return
            try:
                # Other journals too, because forked workers end without sealing theirs.
                if writer.size or self.head is None or has_unsealed(self.folder.path):
                    self.seal(meta)
            finally:
                self.closed = True
                writer.abandon()
                _open.discard(self)
                atexit.unregister(self.close)

    def require_open(self) -> None:
        if self.closed:
            raise InputError(f"the ledger {self.folder.path} is closed: open it again to add to it")

    @contextmanager
    def reading(self, *, whole: bool = False) -> Iterator[Reader]:
        """The history under the head, with this writer's unsealed nodes after it.

        Damaged parts are left out with a warning, unless the caller needs the `whole`.
        """
        writer = self.writer
        with writer.mutex:
            yield self._history.reader(self.folder.head(), writer.unsealed, whole=whole)

    def use(self, reader: Reader, node_id: bytes) -> Entry:
        """An earlier node that is about to become an input, so the next seal must reach it."""
        entry, writer = reader.entry(node_id), self.writer
        if entry.unknown:
            raise UnreadableError(f"cannot use {entry.label}: {entry.unknown}", "unknown-op")
        if reader.head:
            writer.need(reader.head)
        for earlier in behind([entry]):
            writer.standings.learn(earlier.id, reader.judgement(earlier))
        writer.standings.condemn(reader.condemned)
        return entry

    def name(self, given: str) -> str:
        """Refuse a bad name, or a closed ledger, before the work and not after it."""
        self.require_open()
        Batch().unmeasured(given, "a trial")
        self._refuse_secrets([given])
        return given

    def has_claim(self, name: str) -> bool:
        with self.reading() as reader:
            return bool(reader.attempt_ids(name))

    def resolve(self, given: object) -> Entry:
        """The entry of a handle or claim, made sure to be under the next seal."""
        if isinstance(given, Handle) and given._origin is self.writer:
            return given._entry
        if not isinstance(given, Handle | Claim):
            raise InputError(
                f"{given!r:.60} is not from a ledger: pass samples through observe(), "
                "and a number that was not measured through declare()"
            )
        with self.reading() as reader:
            return self.use(reader, parse_id(given.id))

    def resolve_all(self, given: object) -> list[Entry]:
        return [self.resolve(one) for one in numbers.several(given)]

    def environment(
        self, batch: Batch, device: Mapping[str, str] | None = None, commit: str | None = None
    ) -> Entry:
        """Add this machine's description to a batch, with the present checkout or a `commit`."""
        git = environment.of_commit(commit) if commit else self._checkout.state()
        key = (*environment.imported(), *(device or {}).values(), *(git or {}).values())
        if key not in self._environments:
            facts = environment.describe() | {"git": git} | ({"device": device} if device else {})
            (scratch := Batch()).facts("environment", facts, source="measured")
            self._environments[key] = scratch.nodes[0]
        batch.nodes.append(self._environments[key])
        return self._environments[key][0]

    def judged(self, claim: Entry) -> Claim:
        writer = self.writer
        with writer.mutex:
            return writer.standings.claim(claim)

    def runs_as_written(self, batch: Batch) -> list[Run]:
        """A batch's runs, judged by what this writer has seen, which needs no reading."""
        entries = batch.claims()
        claims = {name: self.judged(entries[name]) for r in batch.records for name in r.claims}
        return assembly.runs_of(batch.records, claims, _Written(entries.values(), self.writer))

    def recording(self, batch: Batch, series: Entry) -> Recording:
        """The one run of a batch. It has its series even if no claim rests on that."""
        (found,) = self.runs_as_written(batch)
        assert isinstance(found, Recording)
        return replace(found, samples=Series(series, self.writer))

    def runs_in(self, batch: Batch) -> list[Run]:
        """Those of a batch that was committed, read as the whole ledger has them."""
        entries = batch.claims()
        with self.reading() as reader:
            names = (name for record in batch.records for name in record.claims)
            claims = {name: reader.claim(entries[name].id) for name in names}
            return assembly.runs_of(batch.records, claims, reader)

    def _refuse_secrets(self, names: Sequence[str]) -> None:
        """A name that the ledger has already can still be retired, renamed or restored."""
        for name in privacy.secret_names(names):
            with self.reading() as reader:
                if not any(under(known, name) for known in reader.names_so_far):
                    raise privacy.refusal_of(name)


class _Written:
    """Some claims that a writer has just made, as the evidence to read a run from."""

    def __init__(self, claims: Iterable[Entry], writer: Writer) -> None:
        self._claims = {format_id(claim.id): claim for claim in claims}
        self._standings = writer.standings

    def entry(self, node_id: str) -> Entry:
        return self._claims[node_id]

    def failed_checks(self, entry: Entry) -> list[Check]:
        return self._standings.judgement(entry).failed

    def attempts(self, name: str) -> Sequence[Claim]:
        return ()


@atexit.register
def _seal_what_children_left() -> None:
    """A pool's workers can outlive the `with` block, and they end without sealing."""
    for path in filter(has_unsealed, _forked):
        try:
            Session(path).close({})
        except EvidenceError as error:
            _log.warning("warning: the work of forked processes stays unsealed: %s", error)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_parent=lambda: _forked.update(s.folder.path for s in [*_open]))
