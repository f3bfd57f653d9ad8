"""`--strict`: what an audit only shows otherwise, it then fails on."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import replace

from evidence.system import settings
from evidence_verify import Finding

OLD_FORMS = frozenset({"doc-old-form", "config-old-form"})
STRICT = OLD_FORMS | {
    "doc-cites",
    "doc-stale",
    "doc-result",
    "config-stale",
    "config-comment",
    "config-qualification",
}
_MANY = frozenset({"doc-cites", "doc-result", "doc-own-figure"})
_SHOWN = 5  # notes of each of those kinds, for one file


def wanted(given: bool | None) -> bool:
    return settings.find().flag("strict") if given is None else given


def applied(findings: Iterable[Finding], failing: Set[str]) -> Iterator[Finding]:
    """The findings with the `failing` codes become errors."""
    return (replace(f, severity="error") if f.code in failing else f for f in findings)


def abridged(findings: Sequence[Finding]) -> Iterator[Finding]:
    """A page full of notes would hide a warning."""
    totals, seen = Counter((f.code, f.file) for f in findings), Counter[object]()
    for finding in findings:
        seen[key := (finding.code, finding.file)] += 1
        is_note = finding.severity == "note" and finding.code in _MANY
        if not is_note or seen[key] < _SHOWN or totals[key] == _SHOWN:
            yield finding
        elif seen[key] == _SHOWN:
            more = f" ({totals[key] - _SHOWN:,} more in this file are like it)"
            yield replace(finding, message=finding.message + more)
