"""A check of the arithmetic of one kernel, or of one core."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from evidence.runs.refusals import refusal_of
from evidence.runs.run import Evidence, Outcome, Run, speaker
from evidence.text import refusals
from evidence.text.display import sentence
from evidence.text.refusals import Refusal
from evidence_verify import Claim
from evidence_verify.format.text import counted
from evidence_verify.ops.witness.verdicts import WitnessVerdict
from evidence_verify.report.results import CITABLE

_LEADS = ("verdict", "errors", "class", "bits")
_CLEAN = ("consistent", 0.0)  # as a verdict, or a count of errors
_CHECKS = ("calibration/verdict", "timed/verdict")  # further ones that can fail a kernel or core


@dataclass(frozen=True, kw_only=True, repr=False)
class WitnessRun(Run):
    """Its lead is the check that failed, or else its verdict. `causes` go by claims' ids."""

    causes: Mapping[str, Refusal | None] = field(default_factory=dict, compare=False)

    @property
    def is_held(self) -> bool:
        """Whether it showed no error itself, and is refused for a wrong result that it rests on."""
        return self.outcome == "failed" and self.lead.value in _CLEAN

    @property
    def held_names(self) -> list[str]:
        """Of the claims to discard, if it `is_held`."""
        checks = (self.claims[part] for part in (*_LEADS, *_CHECKS) if part in self.claims)
        fallen = (one for one in checks if one.standing == "refused" and self.is_held)
        return [one.name for one in fallen if one.value in _CLEAN]

    @property
    def outcome(self) -> Outcome:
        if self.standing == "refused":
            is_uninformative = self.refusal and self.refusal.op == "informative"
            return "undecided" if is_uninformative and self.lead.value != "wrong" else "failed"
        if self.standing not in CITABLE:
            return "void"
        return "undecided" if self.lead.value == "uninformative" else "passed"

    @property
    def result(self) -> str:
        if self.outcome == "failed":
            return "wrong result"
        if self.outcome == "undecided":
            return "uninformative"
        is_word = self.standing in CITABLE and isinstance(self.lead.value, str)
        return str(self.lead.value) if is_word else super().result

    @property
    def answer(self) -> str:
        if self.outcome == "failed":
            when = " in an earlier check, which still stands" if self.is_held else ""
            return f"Wrong result{when}: {refusals.cause_of(self.lead, self.refusal)}."
        if self.outcome == "void":
            return self.why_void
        if self.outcome == "undecided":
            return "Undecided: the tolerance is too large, beside the output, to show an error."
        return self._finding()

    def details(self) -> Iterator[str]:
        if self.is_held:
            yield (
                "Mend the code, or set the wrong result aside with `evidence discard "
                f"{shlex.quote(self.lead.name)} --reason TEXT`. Then check again."
            )
        yield from super().details()

    def _finding(self) -> str:
        """The answer, if nothing is wrong."""
        return sentence(self.result)

    def _number(self, part: str) -> float | None:
        claim = self.claims.get(part)
        return claim.value if claim and isinstance(claim.value, float) else None


@dataclass(frozen=True, kw_only=True, repr=False)
class CheckedOutput(WitnessRun):
    """One output of a kernel."""

    @property
    def verdict(self) -> WitnessVerdict:
        return cast(WitnessVerdict, self.claims["verdict"].value)

    @property
    def ratio(self) -> float | None:
        """The worst residual over its tolerance."""
        return self._number("ratio")

    @property
    def notes(self) -> tuple[str, ...]:
        return self.lead.notes

    def _finding(self) -> str:
        if self.ratio is None:
            return super()._finding()
        return f"Consistent: the worst residual is {self.ratio:.2g} of its tolerance."

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"verdict": self.verdict, "ratio": self.ratio}


@dataclass(frozen=True, kw_only=True, repr=False)
class Calibration(WitnessRun):
    """`floor` is the largest residual over the output's size, and `factor` the format's g."""

    @property
    def floor(self) -> float | None:
        return self._number("floor")

    @property
    def factor(self) -> float | None:
        return self._number("factor")

    def _finding(self) -> str:
        if self.factor is None:
            return f"Consistent, but there is no factor: {self.claims['factor'].reason}."
        floor = "undefined" if self.floor is None else f"{self.floor:.2g}"
        return f"The floor is {floor}, which leaves {self.factor:.2g} of the bound on accumulation."

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"floor": self.floor, "factor": self.factor}


@dataclass(frozen=True, kw_only=True, repr=False)
class Repeated(WitnessRun):
    """`divergence` is the largest difference from the first run, over that run's largest entry."""

    @property
    def divergence(self) -> float:
        return self._number("divergence") or 0.0

    def _finding(self) -> str:
        runs = counted(self.lead.samples, "run")
        if self.lead.value == "S0":
            return f"All {runs} gave the same bits (S0)."
        return f"The {runs} differ by up to {self.divergence:.2g} of the largest entry (Snd)."

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"class": self.lead.value, "divergence": self.divergence}


@dataclass(frozen=True, kw_only=True, repr=False)
class Soaked(WitnessRun):
    """One core or device of a soak, or a worker that gave no result."""

    @property
    def result(self) -> str:
        return "no error" if self.outcome == "passed" else super().result

    def _finding(self) -> str:
        return f"No error was seen in {counted(self.lead.samples, 'check')}."


def read_one(name: str, claims: Mapping[str, Claim], evidence: Evidence) -> WitnessRun:
    checks = (claims[part] for part in (*_LEADS, *_CHECKS) if part in claims)
    fallen = [claim for claim in checks if claim.standing == "refused"]
    refused = min(fallen, key=lambda claim: claim.value == "uninformative", default=None)
    has_errors = "errors" in claims  # which speaks for a device even if it has no value
    lead = refused or (claims["errors"] if has_errors else speaker(claims, (*_LEADS, *_CHECKS)))
    kinds = (
        ({"errors"}, Soaked),
        ({"verdict", "ratio"}, CheckedOutput),
        ({"factor"}, Calibration),
        ({"class"}, Repeated),
    )
    typed = next((kind for parts, kind in kinds if parts <= claims.keys()), WitnessRun)
    causes = {claim.id: refusal_of(evidence, claim) for claim in claims.values()}
    return typed(
        kind="witness", name=name, claims=claims, lead=lead, refusal=causes[lead.id], causes=causes
    )
