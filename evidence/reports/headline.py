"""What a reader must hear first. A favourable line never stands above an unfavourable one."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from evidence_verify import Audit, Claim
from evidence_verify.format.text import counted

Tone = Literal["bad", "caution", "plain"]

TALLY = "tally"  # the topic of the last lines, which only count claims

_STANDINGS: dict[str, Tone] = {
    "unverifiable": "bad",
    "refused": "bad",
    "conflicted": "bad",
    "withdrawn": "caution",
    "unmeasured": "caution",
}
# Results that go against what anybody hopes for, the worst first.
_UNWELCOME = {
    "failed": "{} failed",
    "harms": "{}: the candidate does harm",
    "mixed": "{}: the candidate helps in some ways, and harms in others",
    "slower": "{}: the candidate is slower",
    "no gain": "{}: the candidate brings nothing",
    "undecided": "{} could not decide",
    "inconclusive": "{}: the comparison is inconclusive",
    "equivalent": "{}: the candidate brings nothing, within the stated precision",
    "uninformative": "{}: the check is too loose to mean anything",
    "moved": "{} moved",
}
_GATE_ONLY = "{}: the gate passed, and the run was too short to tell a smaller difference"


class Line(NamedTuple):
    """Lines with the same `topic` are alike: a standing, a verdict or a finding's code."""

    tone: Tone
    text: str
    topic: str = ""
    claims: Sequence[Claim] = ()


class Outcome(NamedTuple):
    """Of a qualification."""

    claim: Claim
    reasons: list[str]
    remarks: list[str]


def ranked(audit: Audit, claims: Sequence[Claim], outcomes: Sequence[Outcome]) -> list[Line]:
    findings = {
        s: [f for f in audit.findings if f.severity == s] for s in ("error", "unjudged", "warning")
    }
    lines = [
        Line("bad", f"The evidence {words}: {f}", f.code)
        for severity, words in (("error", "does not hold"), ("unjudged", "cannot be judged"))
        for f in findings[severity]
    ]
    for claim, reasons, _ in (one for one in outcomes if one.claim.standing != "open"):
        first, *more = reasons or [str(claim.reason)]
        lines.append(
            Line(
                "bad",
                f"The qualification {claim.name.removesuffix('/outcome')} is refused: {first}",
            )
        )
        lines += [Line("bad", f"Also refused for {reason}", "also") for reason in more]
    told = {one.claim.name for one in outcomes}
    said = tuple(reason for one in outcomes for reason in one.reasons)
    lines += _standings(
        [c for c in claims if c.name not in told and not str(c.reason).endswith(said)], "bad"
    )
    lines += [
        Line(
            "bad",
            f"{claim.name.removesuffix('/agreement')}: an outside judge disagrees",
            "disagrees",
            [claim],
        )
        for claim in claims
        if claim.value == "disagrees" and claim.standing != "withdrawn"
        if "disagrees" not in str(claim.reason)
    ]
    lines += [Line("caution", f.message, f.code) for f in findings["warning"] if f.file is None]
    for value, sentence in _UNWELCOME.items():
        found = (c for c in claims if c.value == value and c.standing not in _STANDINGS)
        for claim in found:
            explained = value == "inconclusive" and "gate-only" in claim.note_codes
            words = _GATE_ONLY if explained else sentence
            text = words.format(claim.name.removesuffix("/verdict"))
            lines.append(Line("caution", text, "gate-only" if explained else value, [claim]))
    lines += [Line("caution", remark) for one in outcomes for remark in one.remarks]
    lines += _standings(claims, "caution")
    lines += [
        Line("caution", f"{f.file}: {f.message}", f.code) for f in findings["warning"] if f.file
    ]
    for name in (
        one.claim.name.removesuffix("/outcome") for one in outcomes if one.claim.standing == "open"
    ):
        words = "nothing spoke against it on this machine, in these runs. That is not an approval"
        lines.append(Line("plain", f"The qualification {name} is open: {words}"))
    helps = (
        c.name.removesuffix("/verdict")
        for c in claims
        if c.value == "helps" and c.standing not in _STANDINGS
    )
    lines += [Line("plain", f"{name}: the candidate helps") for name in helps]
    tally = Counter(claim.standing for claim in claims)
    if tally["open"]:
        words = f"Nothing spoke against {counted(tally['open'], 'checked claim')}"
        lines.append(Line("plain", words, TALLY))
    if tally["unchecked"]:
        words = "follow from the record; no check was asked for"
        lines.append(
            Line("plain", f"The numbers of {counted(tally['unchecked'], 'claim')} {words}", TALLY)
        )
    return lines or [Line("plain", "There are no claims", TALLY)]


def _standings(claims: Sequence[Claim], tone: Tone) -> Iterator[Line]:
    """One line for each reason. A verdict leads its group, and its group leads the others."""
    for standing in (standing for standing, its in _STANDINGS.items() if its == tone):
        groups = defaultdict(list)
        for claim in sorted(claims, key=lambda claim: not claim.name.endswith("/verdict")):
            if claim.standing == standing:
                groups[claim.reason].append(claim)
        for reason, (first, *more) in groups.items():
            subject = f"{first.name} and {len(more)} more are" if more else f"{first.name} is"
            yield Line(tone, f"{subject} {standing}: {reason}", standing, [first, *more])
