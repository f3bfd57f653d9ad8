"""What must be said wherever a claim is shown.

`coded_remarks` has the auditor's words, which JSON and stored documents keep. `on` has the
terminal's plainer ones.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from evidence.text import refusals
from evidence.text.display import quantity
from evidence.text.refusals import Refusal, Spelling
from evidence_verify import Claim
from evidence_verify.report.notes import LOOSENED, note

UNWATCHED = "not-observable"
# What every sound comparison has to say. A list of results leaves these to `show NAME`.
ROUTINE = frozenset({"guard-reading", "control-held", "clock-own", "clock-wall"})
_OF_ONE_RUN = frozenset({"guard-reading", "control-held", "control-unresolved", "under-load"})
_PLAINER = {
    str(note(UNWATCHED, "clock")): "not checked for throttling: the clock speed could not be read",
    str(note(UNWATCHED, "load")): "not checked for load: other programs could not be watched",
}
# The auditor's terms of art, each by the codes of the notes that use it.
_LOAD, _CONTROL = ("foreign load", "load from other programs"), ("A/A", "baseline over its rerun:")
_TERMS = {
    "guard-reading": _LOAD,
    "loosened-guard": _LOAD,
    "control-held": _CONTROL,
    "control-unresolved": _CONTROL,
    "under-load": ("refuses", "spoils"),
}


class Remark(NamedTuple):
    """Remarks of one `kind` differ at most in their figures."""

    code: str
    kind: str
    words: str


def of(code: str, words: str) -> Remark:
    """From a note's code, and the auditor's words for it."""
    words = words.replace(*_TERMS[code], 1) if code in _TERMS else _PLAINER.get(words, words)
    return Remark(code, code if code in _OF_ONE_RUN else words, words)


def plainly(stored: str) -> str:
    """A stored reason, which has no code, with the terminal's term for load."""
    return stored.replace(*_LOAD)


def on(
    claim: Claim, refusal: Refusal | None = None, spelling: Spelling | None = refusals.COMMAND
) -> Iterator[Remark]:
    for code, words in coded_remarks(claim):
        if code == claim.standing:
            words = refusals.explained(claim, refusal, spelling)
            yield Remark(code, refusal.cause if refusal and refusal.has_remedy else words, words)
        else:
            yield of(code, words)


def in_words(
    claim: Claim, refusal: Refusal | None = None, spelling: Spelling | None = refusals.COMMAND
) -> list[str]:
    return [remark.words for remark in on(claim, refusal, spelling)]


def once_each(rows: Iterable[tuple[str, Iterable[Remark]]]) -> list[str]:
    """For the foot of a table. A remark names its rows, unless it holds for all of several."""
    kinds, count = defaultdict[str, dict[str, str]](dict), 0
    for name, remarks in rows:
        count += 1
        for remark in remarks:
            kinds[remark.kind].setdefault(name, remark.words)
    lines = []
    for said in kinds.values():
        (first, words), more = next(iter(said.items())), len(said) - 1
        if len(set(said.values())) > 1:
            lines.append(f"{first} (and {more:,} more like it): {words}")
        elif more and len(said) == count:
            lines.append(f"All: {words}")
        else:
            lines.append(f"{first}{f' and {more:,} more' * bool(more)}: {words}")
    return lines


def loosened(claims: Iterable[Claim]) -> str:
    """Words for the limits behind these claims that are looser than the default, if any are."""
    remarks = (one for claim in claims for one in coded_remarks(claim))
    found = dict.fromkeys(words for code, words in remarks if code in LOOSENED)
    return f"a loosened limit ({'; '.join(found)})" * bool(found)


def remarks_on(claim: Claim) -> list[str]:
    return [words for _, words in coded_remarks(claim)]


def remark_codes(claim: Claim) -> list[str]:
    return [code for code, _ in coded_remarks(claim)]


def coded_remarks(claim: Claim) -> Iterator[tuple[str, str]]:
    if claim.reason:
        yield claim.standing, f"{claim.standing}: {claim.reason}"
    if claim.constants and claim.source != "declared":
        given = (f"{c.name} = {quantity(c.value, c.unit)}" for c in claim.constants)
        yield "uses-declared", f"uses the declared {'; '.join(given)}"
    yield from zip(claim.note_codes, claim.notes, strict=True)
