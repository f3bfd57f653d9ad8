"""What an archive says of its own past: when it was sealed, and whether it is an extract.

Both are the producer's word, so they give warnings and change no standing.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from pydantic import ConfigDict, ValidationError

from evidence_verify.audit.history import History
from evidence_verify.format import nodes
from evidence_verify.format.encoding import format_id
from evidence_verify.format.store import seal_path
from evidence_verify.format.text import counted
from evidence_verify.report.notes import note
from evidence_verify.report.results import Finding, remark

BUNDLE = "bundle"  # the role of the facts that list the files beside a ledger in a zip
EXTRACT = "extract"  # a role of facts
_TIME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}Z")  # sorts as text
_NAMES_SHOWN = 5


class Extraction(nodes.Model):
    """The facts with which a ledger says that it was copied out of another."""

    model_config = ConfigDict(extra="ignore")

    source: nodes.Hash  # the other ledger's root
    reason: nodes.Reason
    left_out: dict[str, nodes.Count]  # attempts, by name
    unread: list[nodes.Hash]  # the roots of its seals that were lost, or outside its history
    condemned: list[str]  # instruments


class Extract(NamedTuple):
    """`roots` is a blob with the id of every root of the source, one after another."""

    facts: Extraction
    roots: nodes.Blob | None


def extract_in(node: nodes.Node) -> Extract | None:
    if type(node) is not nodes.Facts or node.role != EXTRACT:
        return None
    try:
        return Extract(Extraction.model_validate(node.facts), node.blobs.get("roots"))
    except ValidationError:  # format 1 lets any role have any facts
        return None


def time_of(root: nodes.Root) -> str:
    """Empty if the root has no time, or has it in another form."""
    time = root.meta.get("time")
    return time if isinstance(time, str) and _TIME.fullmatch(time) else ""


def backdated(history: History, times: Mapping[bytes, str]) -> Iterator[Finding]:
    """`times` has every root, parents first. One without a time counts as its latest parent."""
    dates: dict[bytes, str] = {}
    for root, time in times.items():
        before = max([dates.get(parent, "") for parent in history.parents[root]], default="")
        dates[root] = time or before
        if time and time < before:
            yield remark("warning", note("seal-backdated", time, before), seal_path(root))


def warnings_of(extracts: Iterable[Extract]) -> Iterator[Finding]:
    for facts, _ in extracts:
        names = sorted(facts.left_out.items(), key=lambda pair: (-pair[1], pair[0]))
        shown = [f"{count} at {name!r:.200}" for name, count in names[:_NAMES_SHOWN]]
        if len(names) > _NAMES_SHOWN:
            shown.append("...")
        left_out = counted(sum(facts.left_out.values()), "attempt")
        left_out += f" ({', '.join(shown)})" if shown else ""
        yield remark("warning", note("extract", format_id(facts.source), facts.reason, left_out))
        if facts.unread:
            yield remark("warning", note("extract-lossy", counted(len(facts.unread), "seal")))
