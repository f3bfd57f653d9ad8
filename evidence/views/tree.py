"""One claim's path down to its samples."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from rich.text import Text
from rich.tree import Tree

from evidence.ledger.read.reader import Reader
from evidence.ledger.read.subjects import subject_in
from evidence.runs.refusals import refusal_of
from evidence.text import refusals, remarks
from evidence.text.display import quantity
from evidence.text.terminal import standing, text
from evidence_verify import Claim
from evidence_verify.format import nodes
from evidence_verify.format.text import counted
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.exact import Array

_BARS = " ▁▂▃▄▅▆▇█"
_BINS = 24
_WIDEST = 20  # inputs shown under one node
_DEEPEST = 30


def of_claim(reader: Reader, claim: Claim) -> Tree:
    tree = Tree(Text.assemble(text(f"{claim.name} = ", "bold"), summary(reader, claim)))
    for remark in remarks.in_words(claim, refusal_of(reader, claim)):
        tree.add(text(remark))
    seen: set[bytes] = set()
    for given in reader.entry(claim.id).inputs:
        tree.children.append(of_entry(reader, given, seen))
    if others := reader.other_attempt_ids(claim):
        branch = tree.add(text(counted(len(others), "other attempt") + ", newest first"))
        for other in map(reader.claim, others[::-1][:_WIDEST]):
            branch.add(attempt(reader, other))
    return tree


def attempt(reader: Reader, claim: Claim) -> Text:
    why = claim.reason and refusals.cause_of(claim, refusal_of(reader, claim))
    said = "  ".join(filter(None, [measured(reader, claim), why]))
    return Text.assemble(summary(reader, claim), text(f"  {said}"))


def of_entry(reader: Reader, entry: Entry, seen: set[bytes] | None = None, depth: int = 0) -> Tree:
    seen = set() if seen is None else seen
    if entry.id in seen:
        return Tree(Text.assemble(text(f"{entry.label}, as above"), _short(entry.id.hex())))
    seen.add(entry.id)
    tree = Tree(Text.assemble(text(_headline(entry)), _short(entry.id.hex())))
    reason, checks = reader.judgement(entry)
    if reason:
        tree.add(text(f"discarded: {reason}", "bold red"))
    for check in checks:
        if check.passed is not None:
            words = f"{quantity(check.passed, '')}: {check}"
            tree.add(text(words, "green" if check.passed else "bold red"))
    if entry.load:
        tree.add(text(spread(entry)))
    elif isinstance(entry.node, nodes.Facts) and entry.node.role != "policy":
        for key, value in sorted(entry.node.facts.items()):
            if value not in (None, []):
                tree.add(text(f"{key}: {_facts(value):.200}", "dim"))
    shown = entry.inputs[: _WIDEST if depth < _DEEPEST else 0]
    for given in shown:
        if given.id not in seen or given in entry.operands:  # shared context is shown once
            tree.children.append(of_entry(reader, given, seen, depth + 1))
    if hidden := len(entry.inputs) - len(shown):
        tree.add(text(f"and {hidden} more"))
    return tree


def measured(reader: Reader, claim: Claim) -> str:
    """The commit and its date, or failing that when the samples were recorded."""
    if commits := [str(subject) for subject in reader.subjects(claim) if subject.commit]:
        return commits[0] if len(set(commits)) == 1 else f"{len(set(commits))} commits"
    times = (getattr(source.node, "meta", {}).get("time") for source in reader.sources(claim))
    return max((f"{time!s:.10}" for time in times if time), default="")


def spread(series: Entry) -> str:
    assert series.load
    ordered = series.load().ordered
    low, high = (quantity(ordered.item(end), series.unit) for end in (0, -1))
    return f"{low} |{histogram(ordered)}| {high}"


def histogram(ordered: Array) -> str:
    """A bin with any sample shows."""
    if ordered[0] == ordered[-1]:
        return _BARS[-1]
    counts = _counts(ordered, _BINS)
    return "".join(_BARS[-(-count * (len(_BARS) - 1) // max(counts))] for count in counts)


def summary(reader: Reader, claim: Claim, value: str | None = None) -> Text:
    stands = standing(claim, refusal_of(reader, claim))
    behind: list[str] = [] if claim.source in ("measured", stands.plain) else [claim.source]
    if claim.samples:
        behind.append(counted(claim.samples, "sample"))
    listed = "".join(f"{words}, " for words in behind if claim.value is not None)
    start = text(f"{value or quantity(claim.value, claim.unit)}  {listed}")
    return Text.assemble(start, stands, _short(claim.id.removeprefix("blake3:")))


def _short(digits: str) -> Text:
    return text(f"  {digits[:12]}", "dim")


def _headline(entry: Entry) -> str:
    node, value = entry.node, quantity(entry.value, entry.unit)
    if isinstance(node, nodes.Reduction):
        given = ", ".join(options(node.params))
        return f"{node.op}({given}) = {value}" if given else f"{node.op} = {value}"
    if isinstance(node, nodes.Series):
        when = f", {node.meta['time']}" if "time" in node.meta else ""
        when += f", commit {subject}" if (subject := subject_in(entry.inputs)).commit else ""
        return f"series {node.name}: {counted(entry.samples, 'sample')}, {node.source}{when}"
    if isinstance(node, nodes.Constant):
        return f"declared {node.name} = {value}"
    if isinstance(node, nodes.Facts):
        sizes = "".join(f", {quantity(float(blob.size), 'B')}" for blob in node.blobs.values())
        return (node.role if node.name == node.role else f"{node.role} {node.name}") + sizes
    return f"{entry.label} = {value}"


def options(params: Mapping[str, Any]) -> Iterator[str]:
    for key, value in params.items():
        is_fraction = key == "q" and isinstance(value, list)
        yield f"{key}={'/'.join(map(str, value)) if is_fraction else value}"


def _facts(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_facts(item)}" for key, item in value.items())
    return f"{len(value)} bytes" if isinstance(value, bytes) else str(value)


def _counts(ordered: Array, bins: int) -> list[int]:
    """Equal bins from the least sample to the greatest."""
    low, high = Fraction(ordered.item(0)), Fraction(ordered.item(-1))
    edges = [float(low + (high - low) * i / bins) for i in range(1, bins)]
    found: list[int] = np.diff(
        np.searchsorted(ordered, edges), prepend=0, append=len(ordered)
    ).tolist()
    return found
