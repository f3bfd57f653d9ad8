"""Two implementations over several cases, such as a kernel's shapes, in this process."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from evidence.ledger.write import rates
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.session import Session
from evidence.measurement import callables
from evidence.measurement.comparison import Comparison
from evidence.measurement.suites import members
from evidence.measurement.worker.calls import name_of
from evidence.measurement.worker.preparation import arguments_needed
from evidence.text.display import quantity
from evidence_verify import Claim
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import printable
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.timing import suites
from evidence_verify.ops.timing.pairs import Verdict
from evidence_verify.report.results import CITABLE, Standing

Case = Any  # the arguments of one call: a tuple of them, or a single one
_PER_CASE = frozenset({"control-held", "control-unresolved", "guard-reading"})  # codes of notes


@dataclass(frozen=True, kw_only=True)
class Speedups:
    """The figures are those of the geometric mean. `speedup` is 1 / `ratio`: above 1 is faster."""

    name: str
    comparisons: Mapping[str, Comparison]  # by the cases' labels
    verdict: Verdict
    ratio: float
    interval: tuple[float, float] | None  # None: too few rounds
    speedup: float
    speedup_interval: tuple[float, float] | None
    control: float
    control_interval: tuple[float, float] | None
    standing: Standing
    reason: str | None
    claims: Mapping[str, Claim]  # such as "speedup", "speedup/low" and "LABEL/speedup"

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"comparisons": {k: v.to_json() for k, v in self.comparisons.items()}}

    def __str__(self) -> str:
        mean = f"{self._speedup('')} in the geometric mean: {self.verdict}; A/A {self.control:.4f}"
        lines = [f"Speed-up {mean}", *[f"{self.standing}: {self.reason}"] * bool(self.reason)]
        width = max(map(len, self.comparisons))
        for label, one in self.comparisons.items():
            words = [
                self._speedup(f"{label}/"),
                one.verdict,
                f"A/A {one.control:.4f} {one.control_state}",
            ]
            sides = [one.claims.get(f"{side}/rate") for side in ("baseline", "candidate")]
            rates = [quantity(c.value, c.unit) for c in sides if c and c.standing in CITABLE]
            lines.append(
                f"{label:{width}}  {'; '.join([*words, *[' to '.join(rates)] * bool(rates)])}"
            )
            lines += [f"{'':{width}}  {advice}" for advice in one.advice]
        said = (one.claims["verdict"] for one in self.comparisons.values())
        notes = (zip(claim.note_codes, claim.notes, strict=True) for claim in said)
        shown = {words: None for pairs in notes for code, words in pairs if code not in _PER_CASE}
        return "\n  ".join(map(printable, [*lines, *shown]))

    def _speedup(self, prefix: str) -> str:
        middle, low, high = (self.claims[prefix + part].value for part in members.SPEEDUP)
        return f"{middle:.3f}×" + (f" ({low:.3f} to {high:.3f})" if low and high else "")


def compare(
    session: Session,
    name: str,
    baseline: Callable[..., object],
    candidate: Callable[..., object],
    cases: Mapping[Any, Case],
    support: Sequence[Entry],
    options: Mapping[str, Any],
) -> Speedups:
    """Each case is a comparison of its own, so that none evicts another's data from the caches."""
    labelled = _labelled(session, name, cases)
    if not (callable(baseline) and callable(candidate)):
        raise InputError("the baseline and the candidate are functions that take a case")
    asked = {label: _options_for(case, options) for label, case in labelled.items()}
    confidence = members.shared_confidence(len(labelled))
    results, series, claims = {}, list[Entry](), dict[str, Entry]()
    for label, case in labelled.items():
        made_by_prepare = asked[label].get("prepare") is not options.get("prepare")
        first, second = (
            _spreading(f) if made_by_prepare else partial(f, *case) for f in (baseline, candidate)
        )
        run, (results[label],) = callables.comparing(
            session, f"{name}/{label}", first, {None: second}, support, asked[label], confidence
        )
        series += run.judged
        claims |= run.claimed
    batch = Batch()
    for label, one in zip(labelled, series, strict=True):
        claims |= members.claim_parts(batch, f"{name}/{label}", [one], members.SPEEDUP)
    claims |= members.claim_parts(batch, name, series, members.SPEEDUP)
    claims |= members.conclude(session, batch, name, series, claims)
    with session.reading() as reader:
        judged = {n.removeprefix(f"{name}/"): reader.claim(c.id) for n, c in claims.items()}
    mean = suites.mean_of(series)
    low, high = (judged[f"speedup/{end}"].value for end in ("low", "high"))
    return Speedups(
        name=name,
        comparisons=results,
        verdict=mean.verdict,
        ratio=mean.effect.ratio,
        interval=mean.effect.interval,
        speedup=1 / mean.effect.ratio,
        speedup_interval=(low, high)
        if isinstance(low, float) and isinstance(high, float)
        else None,
        control=mean.control.ratio,
        control_interval=mean.control.interval,
        standing=judged["verdict"].standing,
        reason=judged["verdict"].reason,
        claims=judged,
    )


def _labelled(session: Session, name: str, cases: Mapping[Any, Case]) -> dict[str, tuple[Any, ...]]:
    if not isinstance(cases, Mapping) or not cases:
        raise InputError('cases maps each label to its arguments, such as {"small": (a, b)}')
    labelled = {
        "x".join(map(str, key)) if isinstance(key, tuple) else str(key): _arguments(case)
        for key, case in cases.items()
    }
    if len(labelled) < len(cases) or not all(label.strip() for label in labelled):
        raise InputError("each case needs a label of its own")
    for label in labelled:
        members.check_name(session, name, label)
    return labelled


def _options_for(case: tuple[Any, ...], options: Mapping[str, Any]) -> dict[str, Any]:
    """`work` and `prepare` may be functions of the case."""
    chosen = dict(options)
    if callable(work := options.get("work")):
        chosen["work"] = rates.amount(work(*case))
    if callable(prepare := options.get("prepare")) and arguments_needed(prepare):

        def arguments() -> tuple[Any, ...]:
            made = prepare(*case)
            return case if made is None else _arguments(made)

        chosen["prepare"] = arguments
    return chosen


def _arguments(case: Case) -> tuple[Any, ...]:
    return case if type(case) is tuple else (case,)


def _spreading(function: Callable[..., object]) -> Callable[[tuple[Any, ...]], object]:
    def call(arguments: tuple[Any, ...]) -> object:
        return function(*arguments)

    call.__qualname__ = name_of(function)
    return call
