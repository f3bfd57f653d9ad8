"""Notes, warnings and reasons are values with a code. Only this module puts them into words.

A code is stable, and programs may rely on it. The wording is for people, and may change.
"""

from dataclasses import dataclass
from string import Formatter
from typing import Any

from evidence_verify.format.text import percent

# A field with the format `share` is a fraction, shown as a percentage.
_SENTENCES = {
    # Why a claim has a bad standing.
    "unknown-op": "it needs the unknown op {!r}",
    "unknown-requirement": "its policy requires the unknown op {!r}",
    "unknown-check": "the check {!r} on {} cannot be recomputed",
    "discarded": "{} was discarded: {}",
    "conflicted": "merged branches hold different claims; claim the name again",
    "check-failed": "{} failed its check: {}",
    "check-missing": "{} lacks its check: {}",
    # What a check found.
    "guard-reading": "{} was {:share} (limit {:share})",
    "quota-reading": "the container's CPU quota took {:share} of the time (limit {:share})",
    "throttled": "the processor was throttled, and {}",
    "control-held": "two runs of {} agree: their ratio is {:.4f} (limit ±{:share})",
    "control-failed": "two runs of {} differ: their ratio is {:.4f} (limit ±{:share})",
    "control-unresolved": (
        "too noisy to tell whether two runs of {} agree: their ratio is {:.4f} (limit ±{:share})"
    ),
    "output-same": "both sides gave the same output",
    "output-differs": "the candidate's output differs from the baseline's",
    "output-rejected": "the check rejected the output of a timed call",
    "judge-agrees": "an outside judge ({}) agrees",
    "judge-disagrees": (
        "an outside judge ({}) disagrees: suspect our instrument (timer, path and machine)"
    ),
    "judge-unresolved": (
        "the effect is below our resolution or that of an outside judge ({}): not resolved"
    ),
    "margin-held": "it is not below zero",
    "output-not-finite": "an output holds NaN or infinity",
    "output-impossible": "the output holds NaN, infinity, or a value that no rounding can explain",
    "witness-consistent": "the worst residual is {:.3g} times its tolerance",
    "witness-wrong": (
        "the worst residual is {:.3g} times its tolerance, and {} of {} are past theirs"
    ),
    # Thresholds that are looser than the default.
    "loosened-guard": "a limit of {1:share} on {0} is looser than the default {2:share}",
    "loosened-rule": "{} of {:share} is looser than the default {:share}",
    "loosened-accumulator": "an accumulator of {} bits is looser than the usual {}",
    "loosened-inputs": (
        "rounding the inputs to tf32 is allowed for, which is looser than their type"
    ),
    "loosened-scores": "scores in {} bits are allowed for, which is looser than the accumulator",
    # How a comparison was timed, and what that cannot see.
    "clock-own": "compared in own time, which is wall time less the waits for a free core",
    "clock-wall": "compared in wall time",
    "clock-cpu": "compared in CPU time, which cannot see a sleep, a lock, I/O or a lost thread",
    "clock-threads": (
        "compared both in CPU time, and in CPU time for each runnable thread, since load spoils "
        "the wall time of threaded work"
    ),
    "clock-timer": "compared by the timer that the caller gave",
    "together": "the runs of each round shared one core at the same time",
    "one-core": "all ran on one core, so a lost thread or process cannot be seen",
    "under-load": (
        "other programs used {:share} of the CPU: that spoils the absolute times but not the "
        "ratio, though it can hide a wait for a deadline or for background I/O"
    ),
    "under-quota": (
        "the container's CPU quota took {:share} of the time: that spoils the absolute times but "
        "not the ratio, though it can hide a wait for a deadline or for background I/O"
    ),
    "wall-under-load": (
        "under load, wall time can hide a lost thread, so a gate needs room for that to pass"
    ),
    "work-uncounted": "some of the candidate's work may not have been timed, so a gate cannot pass",
    "gate-only": (
        "the rounds were enough to rule out {:share} slower, but not to tell a difference of "
        "{:share}"
    ),
    "pauses-alike": (
        "both sides paused now and then; unless they do so alike, all calls together could be up "
        "to {:share} slower"
    ),
    "these-builds": (
        "an effect this small can be the luck of these builds' code layout, and not the source"
    ),
    "builds-differ": "two builds of one revision differ in speed: the build is not reproducible",
    # How far a witness goes.
    "witness-replayed": "witness replayed from its operands",
    "witness-not-replayed": (
        "witness recomputed from its recorded residuals: the operands were not kept"
    ),
    "witness-uninformative": (
        "the witness is uninformative: its tolerance is about as large as the output"
    ),
    "witness-partly-loose": "{} of {} residuals have a tolerance too loose to mean anything",
    "witness-nonce": "the challenge includes the nonce {!r:.80}",
    "witness-sampled": "sampled: {} of each head's {} rows were checked",
    "witness-local": "local: it holds for this device only",
    "witness-transferable": (
        "transferable: `evidence witness replay` derives it again on another device"
    ),
    # The series behind a claim.
    "thin-percentile": "{} samples cannot support this percentile: it takes {}",
    "batch-means": (
        "each sample is the mean of many calls, so this is no percentile or extreme of single calls"
    ),
    "higher-is-better": "higher is better",
    "not-observable": "not checked for {}, which could not be observed",
    "emulated": "{}",
    "recorded": "{}",  # the producer's own words
    "caveat": "{}",  # those of them which say that it may not have measured what was meant
    "partly-checked": "only some of the series behind it had checks",
    "mixed-paths": "it mixes different paths: {}",
    "mixed-data": "it mixes different input data: {}",
    "restored": "restored: an earlier run is claimed again, because a later one was discarded",
    "older-attempt": "it rests on an older attempt at {!r:.200}, and not on the newest",
    "copied-samples": "the samples of {!r:.200} are those of the {} {:.200}",
    # The archive as a whole.
    "seal-backdated": (
        "this seal is dated {}, before its parent ({}): a clock was wrong or was set back"
    ),
    "extract": "this ledger is an extract of {}, made for the reason {!r:.500}, and leaves out {}",
    "extract-lossy": (
        "this extract was made without {} of its source, which could have held a discard or a "
        "later claim"
    ),
    "instrument-condemned": (
        "the timing method ({}) is unreliable: it told identical work apart {} times in a row"
    ),
    "seal-unreachable": (
        "the root does not reach this seal, so it was not audited; it may hide a discard"
    ),
    "claims-lost": "the faults spoil {}: {}",
}
CODES = frozenset(_SENTENCES)
LOOSENED = frozenset(code for code in CODES if code.startswith("loosened-"))


@dataclass(frozen=True, slots=True)
class Note:
    """A code, and the values that fill its sentence. A value may itself be a Note."""

    code: str
    values: tuple[object, ...] = ()

    def __str__(self) -> str:
        return _Wording().format(_SENTENCES[self.code], *self.values)


def note(code: str, *values: object) -> Note:
    return Note(code, values)


class _Wording(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        return percent(value) if format_spec == "share" else format(value, format_spec)
