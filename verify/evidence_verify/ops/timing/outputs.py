"""The check that a candidate gave the same output as its baseline: a wrong result must not win."""

from collections.abc import Sequence

from pydantic import Field

from evidence_verify.format import nodes
from evidence_verify.format.errors import InputError
from evidence_verify.ops.base import NoParams, Op, Outcome, one_series, validated
from evidence_verify.ops.entry import Entry
from evidence_verify.report.notes import note

CHECK = "same_output"
ROLE = "outputs"
# The texts for a timed call that was tested. They decide only how a difference is worded.
ACCEPTED, REJECTED = "accepted", "rejected by the check"


class Outputs(nodes.Model):
    """One text for each time that a side was asked, such as the hash of what it printed."""

    baseline: list[str] = Field(min_length=1)
    candidate: list[str] = Field(min_length=1)


def _outputs(candidate: Entry) -> Outputs:
    found = [given.node for given in candidate.inputs if given.role == ROLE]
    if len(found) != 1 or not isinstance(found[0], nodes.Facts):
        raise InputError(f"{candidate.label} needs one input with the role {ROLE!r}", "bad-inputs")
    return validated(Outputs, found[0].facts, "bad-inputs")


def outputs_agree(candidate: Entry) -> bool:
    outputs = _outputs(candidate)
    return outputs.baseline == outputs.candidate


def _same_output(operands: Sequence[Entry], _: NoParams) -> Outcome:
    same = outputs_agree(candidate := one_series(operands))
    code = "output-same" if same else "output-differs"
    if not same and REJECTED in _outputs(candidate).candidate:
        code = "output-rejected"
    return Outcome(same, "", candidate.samples, note(code))


OUTPUTS = {CHECK: Op(_same_output, NoParams, lambda _: "the same output on both sides")}
