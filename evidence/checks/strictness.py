"""`--strict`: what an audit only shows otherwise, it then fails on."""

from collections.abc import Iterable, Iterator, Set
from dataclasses import replace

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


def applied(findings: Iterable[Finding], failing: Set[str]) -> Iterator[Finding]:
    """The findings with the `failing` codes become errors."""
    return (replace(f, severity="error") if f.code in failing else f for f in findings)
