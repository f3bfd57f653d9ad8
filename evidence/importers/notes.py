"""What an import says about a file. A code is stable; the wording is for people, and may change."""

from collections.abc import Sequence

from evidence_verify.format.text import listed
from evidence_verify.report import notes

_SENTENCES = {
    "no-samples": "figures without their samples are only declared; next time, {}",
    "cut-short": (
        "the file ends before the run does, so results may be missing; usually the run was "
        "interrupted, or was still going"
    ),
    "renamed": "{!r} names two different things, so the second is {!r}",
    "supersedes": "{} of them supersede an earlier file's; --prefix keeps files apart",
    "discards-lost": "{} of the earlier import matched nothing in this one: see `evidence log`",
    "stale": "{} from earlier runs of what failed or was skipped here are now unmeasured",
    "unit-assumed": (
        "Criterion's JSON names no unit, so nanoseconds are assumed; say what it measured, "
        "with --unit ns or, for example, --unit cycles"
    ),
    "batch-divided": "JMH timed {!r} in batches of {} calls, and the claims are for one call",
    "batch-unknown": (
        "JMH's CSV does not give the batch size, so a single-shot time is for a whole batch; "
        "run JMH with -rf json to get the time of one call"
    ),
    "histogram-too-large": "{!r} has too many samples for so small a file, so they are left out",
    "samples-missing": "{!r} is not beside the file, so its samples are left out; copy that folder",
    "rows-passed-over": "passed over as no data, or totals: {}",
    "rows-joined": "{} to {} are one row, since a quoted cell spans them; if not, mend its quotes",
    "no-number": "{} has no number, so its group is unmeasured",
    "look-alike": "{!r} and {!r} look alike, and were kept apart",
    "own-units": "rows that name a unit of their own are read in it, and not in {!r}",
    "printed": "passed over as printed by a benchmark, and not by Go: {}",
    "panic": "{} is a panic, so later benchmarks did not run",
    "package-failed": "the package {} failed",
    "other": "{}",  # for a format of another package
}
CODES = frozenset(_SENTENCES)


class Note(notes.Note):
    """Like an audit's note, but with the importers' own sentences."""

    def __str__(self) -> str:
        return _SENTENCES[self.code].format(*self.values)


def note(code: str, *values: object) -> Note:
    return Note(code, values)


def on_lines(numbers: Sequence[int]) -> str:
    return f"line {listed([*map(str, numbers)], 10)}"
