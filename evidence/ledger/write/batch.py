"""Builds the nodes of one call. Nothing reaches the disk until the whole batch is valid."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from evidence.ledger.read.reader import HISTORY, RETIREMENT
from evidence.ledger.write import numbers, privacy
from evidence.runs import points
from evidence.runs.handles import Limit
from evidence.runs.inference import SUMMARY
from evidence.runs.record import ROLE, Record
from evidence_verify import ops
from evidence_verify.audit import derive
from evidence_verify.format import limits, nodes
from evidence_verify.format.encoding import digest, encode
from evidence_verify.format.errors import EvidenceError, InputError
from evidence_verify.ops.base import fill_params
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.samples import Samples


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def _unique() -> dict[str, Any]:
    return {"time": now(), "nonce": os.urandom(16)}


class Batch:
    def __init__(self) -> None:
        self.nodes: list[tuple[Entry, bytes]] = []
        self.blobs: dict[bytes, bytes] = {}
        self.records: list[Record] = []

    def extend(self, other: "Batch") -> None:
        self.nodes += other.nodes
        self.blobs |= other.blobs
        self.records += other.records

    def run(self, record: Record) -> None:
        """Call it after the claims that it lists have been added."""
        self.facts(ROLE, record.facts(), source="declared", name=record.name)
        self.records.append(record)

    def without_claims(self) -> "Batch":
        """For a result of an earlier commit, which must not replace a name's figures."""
        left = Batch()
        left.nodes = [n for n in self.nodes if n[0].node.kind != "claim" and n[0].role != ROLE]
        left.blobs = self.blobs
        return left

    def claims(self) -> dict[str, Entry]:
        """The last of each name."""
        found = (entry for entry, _ in self.nodes if entry.node.kind == "claim")
        return {getattr(entry.node, "name", ""): entry for entry in found}

    def series(
        self,
        name: str,
        samples: Any,
        *,
        unit: str,
        source: str,
        inputs: Sequence[Entry] = (),
        repeatable: bool = False,
        meta: Mapping[str, Any] | None = None,
    ) -> Entry:
        """A series, and the checks that its policy requires.

        Two runs never share an id. Only an import is `repeatable`: it is the same run again.
        With a `meta` of the caller's, one of the inputs must be what tells the run from others.
        """
        data = numbers.series(samples, name).astype("<f8", copy=False).tobytes()
        stored = data if len(data) <= limits.INLINE_SAMPLE_BYTES else self.blob(data)
        fields: dict[str, Any] = {"name": name, "source": source, "unit": unit, "samples": stored}
        if not repeatable:
            fields["meta"] = dict(meta or _unique())
        entry = self._add("observation", inputs, fields)
        held = Samples(np.frombuffer(data, "<f8"))
        entry.load = lambda: held
        for given in inputs:
            for check in given.requirements:
                self.reduce(check.op, [entry], check.params)
        return entry

    def constant(self, name: str, value: Any, *, unit: str) -> Entry:
        """Each declaration is an act of its own, so a discard of one does not bind later ones."""
        return self._constant(name, value, unit, (), {"summary": False, "meta": _unique()})

    def bare_summary(self, name: str, value: Any, *, unit: str, inputs: Sequence[Entry]) -> Entry:
        """Another tool's statistic without its samples. It makes all that uses it `declared`."""
        return self._constant(name, value, unit, inputs, {"summary": True})

    def _constant(
        self, name: str, value: Any, unit: str, inputs: Sequence[Entry], more: dict[str, Any]
    ) -> Entry:
        value = numbers.number(value, f"the value of {name!r}")
        fields = {"name": name, "source": "declared", "unit": unit, "value": value}
        return self._add("observation", inputs, fields | more)

    def facts(
        self,
        role: str,
        facts: Mapping[str, Any],
        *,
        source: nodes.Source,
        name: str | None = None,
        blobs: Mapping[str, bytes] | None = None,
        inputs: Sequence[Entry] = (),
    ) -> Entry:
        if role == "file" and source != "imported":  # an importer has a remedy of its own
            for data in (blobs or {}).values():
                privacy.refuse_attachment(name or role, data)
        stored = {label: self.blob(data) for label, data in (blobs or {}).items()}
        fields = {"name": name or role, "source": source, "role": role, "blobs": stored}
        return self._add("observation", inputs, fields | {"facts": numbers.plain(facts)})

    def method(self, source: nodes.Source, **facts: object) -> list[Entry]:
        """What was timed and on what input, where anything is known of that."""
        known = {key: value for key, value in facts.items() if value is not None}
        return [self.facts("method", known, source=source)] if known else []

    def history(self) -> Entry:
        """As an input of a series, it marks a result of an earlier commit, which is no attempt."""
        return self.facts(HISTORY, {}, source="declared")

    def policy(self, checks: Iterable[tuple[str, Mapping[str, Any]]]) -> Entry:
        required = [{"op": op, "params": stored_params(op, params)} for op, params in checks]
        return self.facts("policy", {"checks": required}, source="declared")

    def reduce(
        self, op: str, operands: Sequence[Entry], params: Mapping[str, Any] | None = None
    ) -> Entry:
        stored = stored_params(op, params or {})
        outcome = ops.compute(op, stored, operands)
        entry = self._node(
            "reduction", operands, {"op": op, "params": stored, "value": outcome.value}
        )
        derive.set_outcome(entry, outcome)
        return entry

    def claim(self, name: str, result: Entry, support: Sequence[Entry] = ()) -> Entry:
        derive.claimable(result)
        fields = {
            "name": name,
            "value": result.value,
            "unit": result.unit,
            "samples": result.samples,
            "source": result.source or "declared",
        }
        return self._add("claim", [result, *support], fields)

    def unmeasured(self, name: str, reason: str, support: Sequence[Entry] = ()) -> Entry:
        return self._add("claim", support, {"name": name, "reason": reason})

    def retire(self, names: Iterable[str], reason: str) -> None:
        """Claim these names as no longer measured."""
        if not isinstance(reason, str) or not reason.strip():
            raise InputError("a reason cannot be blank")
        mark = self.facts(RETIREMENT, {}, source="declared")
        for name in names:
            self.unmeasured(name, f"retired: {reason}", [mark])

    def discard(self, target: Entry, reason: str) -> Entry:
        if target.role not in (None, "file", "note"):
            raise InputError(f"later runs would share {target.label}: discard the series instead")
        return self._add("discard", [target], {"reason": reason})

    def attempt(
        self,
        name: str,
        op: str,
        operands: Sequence[Entry],
        params: Mapping[str, Any] | None = None,
        support: Sequence[Entry] = (),
    ) -> Entry:
        """Claim a reduction. An undefined one is claimed too, or an older value would stay."""
        try:
            result = self.reduce(op, operands, params)
        except InputError as error:
            if error.code != "undefined":
                raise
            return self.unmeasured(name, str(error), [*operands, *support])
        return self.claim(name, result, support)

    def summary(self, name: str, series: Entry) -> dict[str, Entry]:
        return {op: self.attempt(f"{name}/{op}", op, [series]) for op in SUMMARY}

    def point(self, series: Entry) -> Entry:
        """The value of a paired point: its mean ratio, times the value of its anchor's point."""
        mean, anchor = self.reduce("geomean", [series]), points.anchor_of(series)
        return self.reduce("product", [mean, anchor]) if anchor else mean

    def blob(self, data: bytes) -> dict[str, Any]:
        self.blobs[blob := digest(data)] = data
        return {"hash": blob, "size": len(data)}

    def _add(self, kind: str, inputs: Sequence[Entry], fields: dict[str, Any]) -> Entry:
        entry = self._node(kind, inputs, fields)
        derive.derive(entry)
        return entry

    def _node(self, kind: str, inputs: Sequence[Entry], fields: dict[str, Any]) -> Entry:
        fields = {"kind": kind, "inputs": [given.id for given in inputs], **fields}
        for key in ("name", "reason", "unit", "source"):
            if isinstance(text := fields.get(key), str):
                fields[key] = numbers.plain(text)
                if key != "unit" and not text.strip():
                    raise InputError(f"a {key} cannot be blank")
        fields = privacy.admitted(fields)
        try:
            node = nodes.parse(fields)
        except EvidenceError as error:
            raise InputError(str(error)) from None
        data = encode(fields)
        entry = Entry.linked(digest(data), node, tuple(inputs))
        self.nodes.append((entry, data))
        return entry


def stored_params(op: str, params: Mapping[str, Any]) -> dict[str, Any]:
    """A caller's options as a reduction stores them: in the format's types, with all defaults."""
    if not isinstance(op, str) or op not in ops.OPS:
        raise InputError(f"there is no op {op!r}; the ops are {', '.join(ops.OPS)}")
    given = {
        key: numbers.proportion(value, key) if key == "q" else numbers.plain(value)
        for key, value in params.items()
    }
    try:
        return fill_params(ops.OPS[op], given).model_dump()
    except InputError as error:
        raise InputError(f"cannot compute {op}: {error}", error.code) from None


def requirement(limit: Limit) -> tuple[str, dict[str, Any]]:
    if not isinstance(limit, Limit):
        raise InputError(f"a check must be an evidence.Limit, not {type(limit).__name__}")
    bounds = {"at_least": limit.at_least, "at_most": limit.at_most}
    return "limit", {
        "statistic": limit.statistic,
        "params": stored_params(limit.statistic, {} if limit.q is None else {"q": limit.q}),
        **{key: None if x is None else numbers.number(x, key) for key, x in bounds.items()},
    }
