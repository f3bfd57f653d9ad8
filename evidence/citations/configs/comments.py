"""The comments that name a frozen config's root, and each value's source and sample count."""

import re
from collections import defaultdict
from collections.abc import Mapping

from evidence.citations import marks
from evidence.citations.configs import values
from evidence.citations.configs.sidecar import Binding
from evidence.citations.configs.syntax.document import Document, KeyPath
from evidence.citations.splices import Splice
from evidence.ledger.read.reader import Reader
from evidence_verify import Claim
from evidence_verify.format.text import counted, printable

# Whatever reads like one of ours is taken for one, up to the next `#`, so that it is checked.
_LABELS = re.compile(
    r" {0,2}#[ \t]*evidence[ \t]*:[ \t]*"
    r"((?:measured|imported|declared|carried|discarded|unmeasured)(?:[^#\r\n]*[^#\s])?)",
    re.IGNORECASE,
)
_ROOT = re.compile(r"#[ \t]*evidence root[ \t]*:[ \t]*(\S+)", re.IGNORECASE)
_MARKS = {
    marks.UNCHECKED: "never checked",
    marks.LOOSE: "loosened limit",
    marks.ATTEMPTS: "one of {:,} attempts",
    marks.OLDER: "not the newest attempt",
    marks.COPIED: "same samples as a discarded or refused run",
    marks.CONDEMNED: "unreliable timing method",
    marks.BATCHES: "of batch means",
    marks.CAVEAT: "may not measure what was meant",
    marks.INCONCLUSIVE: "inconclusive",
}
_BEFORE_THE_FIFTH_FORM = _MARKS | {marks.CONDEMNED: "instrument condemned"}


# A comment with one of these must not be left out.
_WEIGHTY = ("carried", "uses declared numbers", "too few", *(
    words for sign, words in (*_MARKS.items(), *_BEFORE_THE_FIFTH_FORM.items())
    if sign not in (marks.UNCHECKED, marks.ATTEMPTS)
))  # fmt: skip


def has_caveat(label: str) -> bool:
    """Beyond those that most values have."""
    return any(words in label for words in _WEIGHTY)


def _label(claim: Claim, binding: Binding, pinned: Reader, form: int) -> str:
    parts = [values.source(claim, binding)]
    if binding.unset:
        return parts[0]
    if claim.samples:
        parts.append(counted(claim.samples, "sample"))
    if unit := printable(binding.unit or "").replace("#", "\\x23").strip():
        parts.append(f"in {unit}")
    if claim.constants and claim.source != "declared":
        parts.append("uses declared numbers")
    if "thin-percentile" in claim.note_codes:
        parts.append("too few for this percentile")
    found = marks.of(pinned, claim, form) if form > 1 else []
    counts = {mark.sign: mark.attempts for mark in found}
    wording = _MARKS if form > 4 else _BEFORE_THE_FIFTH_FORM
    parts += [words.format(counts[sign]) for sign, words in wording.items() if sign in counts]
    return ", ".join(parts)


def wanted_labels(
    document: Document, bound: Mapping[KeyPath, tuple[Binding, Claim]], pinned: Reader, form: int
) -> dict[int, str]:
    """The comment that each line with bound values should have, by the offset of its end."""
    lines = defaultdict(list)
    for path in sorted(bound, key=lambda path: document.scalars[path].start):
        binding, claim = bound[path]
        if binding.field == "value":
            end = document.line_end(document.scalars[path].end)
            lines[end].append(_label(claim, binding, pinned, form))
    return {end: "; ".join(texts) for end, texts in lines.items()}


def found_labels(document: Document) -> dict[int, list[str]]:
    found = defaultdict(list)
    for match in _outside_content(_LABELS, document):
        found[document.line_end(match.end())].append(match[1])
    return found


def found_roots(document: Document) -> list[tuple[int, str]]:
    return [(document.line(m.start()), m[1]) for m in _outside_content(_ROOT, document)]


def rewrite(document: Document, labels: dict[int, str], root: str | None) -> list[Splice]:
    """Edits that replace our earlier comments, and leave the user's as they are."""
    text = document.text
    splices = [Splice(*match.span(), "") for match in _outside_content(_LABELS, document)]
    splices += [Splice(end, end, f"  # evidence: {comment}") for end, comment in labels.items()]
    roots = _outside_content(_ROOT, document)
    for match in roots:
        if root:
            splices.append(Splice(*match.span(1), root))
        elif text.startswith(document.newline, match.end()) and text[match.start() - 1] in "\r\n":
            splices.append(Splice(match.start(), match.end() + len(document.newline), ""))
        else:
            splices.append(Splice(*match.span(), "#"))
    if root and not roots:
        # Last, because first lines often mean something: `#cloud-config`, `#:schema`.
        line = f"# evidence root: {root}"
        line = line + document.newline if text.endswith(("\n", "\r")) else document.newline + line
        splices.append(Splice(len(text), len(text), line))
    return splices


def _outside_content(pattern: re.Pattern[str], document: Document) -> list[re.Match[str]]:
    matches = pattern.finditer(document.text)
    return [match for match in matches if not document.is_content(match.end() - 1)]
