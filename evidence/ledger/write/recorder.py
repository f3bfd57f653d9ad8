"""All of a Ledger that needs no measuring: recording, reducing, claiming and looking up."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from evidence.ledger.write import environment, numbers, rates, withdrawal
from evidence.ledger.write.batch import Batch, requirement
from evidence.ledger.write.session import Session
from evidence.runs.handles import Attachment, Limit, Result, Series
from evidence.runs.measurement import Recording
from evidence.runs.record import Record
from evidence.system import git
from evidence.system.settings import StrPath, ledger_path
from evidence.text.names import no_such_name, under, unknown_claim
from evidence_verify import Claim
from evidence_verify.format import nodes
from evidence_verify.format.encoding import format_id
from evidence_verify.format.errors import InputError
from evidence_verify.format.store import storage_errors
from evidence_verify.ops.entry import Entry

Operand = Series | Result | Claim
_NOTES = ("note", "cause", "limit", "rejected")


class Recorder:
    """`evidence.Ledger` adds the methods that measure."""

    def __init__(self, path: StrPath | None = None) -> None:
        self._session = Session(ledger_path(path))

    @property
    def path(self) -> Path:
        return self._session.folder.path

    @property
    def root(self) -> str | None:
        """The head as of this Ledger's last seal, or its opening. None before any seal."""
        return format_id(self._session.head) if self._session.head else None

    @property
    def closed(self) -> bool:
        return self._session.closed

    def observe(
        self,
        name: str,
        samples: Iterable[Any],
        *,
        unit: str,
        source: nodes.Source = "measured",
        checks: Iterable[Limit] = (),
        path: str | None = None,
        data: str | None = None,
        conditions: Mapping[str, Any] | None = None,
        attachments: Iterable[Attachment] = (),
        by_process: Iterable[int] | None = None,
    ) -> Series:
        """Record raw samples.

        `checks` become the series' policy: if one fails, every claim on the series is refused.
        `path` and `data` say what was timed ("end to end") and on what input ("zeros").
        `conditions` are your own facts about the run, such as a batch size.
        `by_process` is how many of the samples each process took, in order, if several took them.
        """
        batch = Batch()
        samples = numbers.series(samples, name)
        context = self._context(batch, source, checks, conditions, attachments)
        counts = None if by_process is None else numbers.counts(by_process, len(samples))
        context += batch.method(source, path=path, data=data, by_process=counts)
        series = batch.series(name, samples, unit=unit, source=source, inputs=context)
        self._session.commit(batch)
        return Series(series, self._session.writer)

    def record(
        self,
        name: str,
        samples: Iterable[Any],
        *,
        unit: str,
        source: nodes.Source = "measured",
        checks: Iterable[Limit] = (),
        path: str | None = None,
        data: str | None = None,
        conditions: Mapping[str, Any] | None = None,
        attachments: Iterable[Attachment] = (),
        by_process: Iterable[int] | None = None,
        work: rates.Work | None = None,
    ) -> Recording:
        """`observe`, and claim NAME/median, /mad, /mean, /stdev, /min and /max.

        For times, `work` such as (2 * n**3, "FLOP") also claims NAME/rate.
        """
        batch = Batch()
        samples = numbers.series(samples, name)
        context = self._context(batch, source, checks, conditions, attachments)
        counts = None if by_process is None else numbers.counts(by_process, len(samples))
        context += batch.method(source, path=path, data=data, by_process=counts)
        series = batch.series(name, samples, unit=unit, source=source, inputs=context)
        claims = batch.summary(name, series)
        if work is not None:
            claims["rate"] = rates.claim(batch, name, work, claims["median"])
        batch.run(Record("measurement", name, tuple(claims)))
        self._session.commit(batch)
        return self._session.recording(batch, series)

    def declare(self, name: str, value: float, *, unit: str = "") -> Result:
        """Record a number that was not measured, such as a deadline or a FLOP count."""
        batch = Batch()
        constant = batch.constant(name, value, unit=unit)
        self._session.commit(batch)
        return Result(constant, self._session.writer)

    def attach(self, path: StrPath, *, name: str | None = None) -> Attachment:
        """Keep a file, such as the measuring code, for use in `attachments`.

        Its default name is its path within its git work tree, or else its bare file name.
        A file that holds a secret is refused.
        """
        file, batch = Path(path), Batch()
        with storage_errors("read", file):
            content = {"content": file.read_bytes()}
        name = environment.public_name(file) if name is None else name
        entry = batch.facts("file", {}, source="declared", name=name, blobs=content)
        self._session.commit(batch)
        return Attachment(entry, self._session.writer)

    def note(
        self, text: str, *, kind: str = "note", about: str | None = None, accept: str | None = None
    ) -> str:
        """Record your own words for reports, and return their id.

        `kind` is note, cause, limit, or rejected (a hypothesis). `about` is a claim or a prefix.
        With `accept`, the text is your reason for accepting a regression at that commit.
        """
        if kind not in _NOTES or not isinstance(text, str) or not text.strip():
            raise InputError(f"a note takes text, and one of the kinds {', '.join(_NOTES)}")
        facts = {"kind": kind, "text": text, "about": about and self._session.name(about)}
        if accept is not None:
            facts |= {"kind": "accepted", "commit": git.commit_or_id(accept)}
        return self._note(facts)

    def rename(self, old: str, new: str) -> str:
        """Let the trends of a benchmark, or of a prefix, go on under a new name. Returns an id."""
        old, new = (self._session.name(name).rstrip("/") for name in (old, new))
        with self._session.reading() as reader:
            if old == new or not any(under(name, old) for name in reader.names_so_far):
                hint = (
                    ": they are the same" if old == new else no_such_name(old, reader.names_so_far)
                )
                raise InputError(f"{old!r} is no name that could become {new!r}{hint}")
        text = f"It was called {old}."
        return self._note({"kind": "renamed", "text": text, "about": new, "was": old})

    def retire(self, name: str, *, reason: str) -> list[str]:
        """Say that a claim, or all under a prefix, is no longer measured. Returns their names.

        Their history stays. Documents that cite them become stale, and `freeze` stops at them.
        """
        name = self._session.name(name)
        with self._session.reading() as reader:
            known = sorted(reader.names_so_far)
        if not (names := [one for one in known if under(one, name)]):
            raise unknown_claim(name, known)
        (batch := Batch()).retire(names, reason)
        self._session.commit(batch)
        return names

    def reduce(self, op: str, /, *inputs: Operand | Iterable[Operand], **params: Any) -> Result:
        """Record a pure function of series or earlier results: `reduce("quantile", s, q=0.99)`."""
        operands = [entry for given in inputs for entry in self._session.resolve_all(given)]
        batch = Batch()
        result = batch.reduce(op, operands, params)
        self._session.commit(batch)
        return Result(result, self._session.writer)

    def claim(
        self,
        name: str,
        result: Result | Claim | None = None,
        *,
        reason: str | None = None,
        attachments: Iterable[Attachment] = (),
    ) -> Claim:
        """Give a result a name, or with `reason` record that it was attempted and not obtained."""
        batch, support = Batch(), attachments_of(self, attachments)
        if result is not None and reason is None:
            claim = batch.claim(name, self._session.resolve(result), support)
        elif result is None and reason is not None:
            claim = batch.unmeasured(name, reason, support)
        else:
            raise InputError(f"the claim {name!r} needs either a result or a reason, not both")
        self._session.commit(batch)
        return self._session.judged(claim)

    def discard(
        self,
        target: Operand | Attachment | str,
        *,
        reason: str,
        run: bool = False,
        restore: bool = False,
    ) -> str:
        """Withdraw a series or a claim, and all that rests on it, for good. Returns its id.

        Text means the current claim or the last series of that name, or an id. With `run`, all
        that was measured with it goes too. With `restore`, the last good run is claimed again.
        """
        done = withdrawal.withdraw(self._session, target, reason, run=run, restore=restore)
        return format_id(done.discarded[0].id)

    def lookup(self, name: str) -> Claim | None:
        """The current claim of a name, recomputed from its samples, or None if there is none."""
        with self._session.reading(whole=True) as reader:
            return reader.current(name)

    def attempts(self, name: str) -> list[Claim]:
        """Every claim of a name, oldest first."""
        with self._session.reading(whole=True) as reader:
            return reader.attempts(name)

    def series(self, name: str) -> list[Series]:
        """Every series of a name, oldest first, including discarded ones."""
        with self._session.reading(whole=True) as reader:
            return [Series(entry, None) for entry in reader.series(name)]

    def seal(self) -> str:
        """Bring everything recorded so far under a new root, and return that."""
        return format_id(self._session.seal({}))

    def close(self) -> None:
        """Seal, and take no more. This also happens when the interpreter exits."""
        self._session.close({})

    def __enter__(self) -> Self:
        self._session.require_open()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        succeeded = error is None or (isinstance(error, SystemExit) and not error.code)
        self._session.close({} if succeeded else {"aborted": True})

    def __repr__(self) -> str:
        return f"Ledger({str(self.path)!r})"

    def _note(self, facts: Mapping[str, Any]) -> str:
        noted = (batch := Batch()).facts("note", facts, source="declared")
        self._session.commit(batch)
        return format_id(noted.id)

    def _context(
        self,
        batch: Batch,
        source: nodes.Source,
        checks: Iterable[Limit],
        conditions: Mapping[str, Any] | None,
        attachments: Iterable[Attachment],
    ) -> list[Entry]:
        # This machine is not the environment of samples that were taken elsewhere.
        context = [self._session.environment(batch)] if source == "measured" else []
        if required := [requirement(check) for check in numbers.several(checks)]:
            context.append(batch.policy(required))
        if conditions:
            context.append(batch.facts("conditions", conditions, source="declared"))
        return context + attachments_of(self, attachments)


def session_of(ledger: Recorder) -> Session:
    """How features record in a ledger that a caller gave them."""
    return ledger._session


def attachments_of(ledger: Recorder, attachments: Iterable[Attachment]) -> list[Entry]:
    given = numbers.several(attachments)
    if not all(isinstance(attachment, Attachment) for attachment in given):
        raise InputError("attachments must be what attach() returned")
    return ledger._session.resolve_all(given)
