"""A claim's notes in the terminal's words. JSON and stored documents keep the auditor's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from evidence.text import refusals
from evidence.text.display import coded_remarks
from evidence_verify import Claim
from evidence_verify.report.notes import note

UNWATCHED = "not-observable"
# What every sound comparison has to say. A list of results leaves these to `show NAME`.
ROUTINE = frozenset({"guard-reading", "control-held", "clock-own", "clock-wall"})
_OF_ONE_RUN = frozenset({"guard-reading", "control-held", "control-unresolved", "under-load"})
_PLAINER = {
    str(note(UNWATCHED, "clock")): "not checked for throttling: the CPU's speed could not be read",
    str(note(UNWATCHED, "load")): "not checked for load: other programs could not be watched",
}
_CONTROL = "the baseline against its own rerun: {}"
_FRAMES = {"control-held": _CONTROL, "control-unresolved": _CONTROL}


class Remark(NamedTuple):
    """Remarks of one `kind` differ at most in their figures."""

    code: str
    kind: str
    words: str


def on(claim: Claim, refusal: refusals.Refusal | None = None) -> Iterator[Remark]:
    for code, words in coded_remarks(claim):
        if code == claim.standing:
            words = refusals.explained(claim, refusal)
            is_noisy = refusal and refusals.label(claim, refusal) == refusals.NOISY
            yield Remark(code, refusal.cause if refusal and is_noisy else words, words)
        else:
            words = _FRAMES.get(code, "{}").format(_PLAINER.get(words, words))
            yield Remark(code, code if code in _OF_ONE_RUN else words, words)


def in_words(claim: Claim, refusal: refusals.Refusal | None = None) -> list[str]:
    return [remark.words for remark in on(claim, refusal)]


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
            lines.append(f"{first} (and {more:,} more, with other figures): {words}")
        elif more and len(said) == count:
            lines.append(f"All: {words}")
        else:
            lines.append(f"{first}{f' and {more:,} more' * bool(more)}: {words}")
    return lines
