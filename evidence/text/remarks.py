"""What must be said wherever a claim is shown. Each code has one sentence, the auditor's."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from evidence.text import refusals
from evidence.text.display import quantity
from evidence.text.refusals import Refusal
from evidence_verify import Claim
from evidence_verify.report.layout import Aside
from evidence_verify.report.notes import LOOSENED

UNWATCHED, CAVEAT = "not-observable", "caveat"
# What any sound run may have to say, or any run on its machine. --verbose shows these.
ROUTINE = frozenset({
    "guard-reading", "quota-reading", "control-held", "control-unresolved", "output-same",
    "clock-own", "clock-wall", "clock-threads", "clock-timer", UNWATCHED,
})  # fmt: skip
OF_ONE_RUN = frozenset({"guard-reading", "control-held", "control-unresolved", "under-load"})


class Remark(NamedTuple):
    """Remarks of one `kind` differ at most in their figures."""

    code: str
    kind: str
    words: str

    def line(self, start: str = "") -> str:
        words = start + self.words
        return Aside(words) if self.code in ROUTINE else words


def of(code: str, words: str) -> Remark:
    return Remark(code, code if code in OF_ONE_RUN else words, words)


def on(claim: Claim, refusal: Refusal | None = None, *, with_options: bool = True) -> list[Remark]:
    said = []
    if claim.reason:
        words = refusals.explained(claim, refusal, with_options=with_options)
        kind = refusal.cause if refusal and refusal.has_remedy else words
        said.append(Remark(claim.standing, kind, words))
    if claim.constants and claim.source != "declared":
        given = (f"{c.name} = {quantity(c.value, c.unit)}" for c in claim.constants)
        said.append(of("uses-declared", f"uses the declared {'; '.join(given)}"))
    return [*said, *map(of, claim.note_codes, claim.notes)]


def caveats(claim: Claim) -> list[str]:
    """Why it may not measure what was meant. An answer has these in its first line."""
    notes = zip(claim.note_codes, claim.notes, strict=True)
    return [words for code, words in notes if code == CAVEAT]


def in_words(claim: Claim, refusal: Refusal | None = None) -> list[str]:
    return [remark.words for remark in on(claim, refusal)]


def once_each(rows: Iterable[tuple[str, Iterable[Remark]]]) -> list[str]:
    """For the foot of a table. A remark names its rows, unless it holds for all of several."""
    kinds, count = defaultdict[str, dict[str, Remark]](dict), 0
    for name, remarks in rows:
        count += 1
        for remark in remarks:
            kinds[remark.kind].setdefault(name, remark)
    lines = []
    for said in kinds.values():
        (first, remark), more = next(iter(said.items())), len(said) - 1
        if len({one.words for one in said.values()}) > 1:
            lines.append(remark.line(f"{first} (and {more:,} more like it): "))
        elif more and len(said) == count:
            lines.append(remark.line("All: "))
        elif more:
            lines.append(remark.line(f"{first} and {more:,} more: "))
        else:
            lines.append(remark.line(f"{first}: "))
    return lines


def loosened(claims: Iterable[Claim]) -> str:
    """Words for the limits behind these claims that are looser than the default, if any are."""
    notes = (one for claim in claims for one in zip(claim.note_codes, claim.notes, strict=True))
    found = dict.fromkeys(words for code, words in notes if code in LOOSENED)
    return f"a loosened limit ({'; '.join(found)})" if found else ""
