"""How many attempts there were, and how the others ended."""

from collections import Counter
from collections.abc import Iterable, Sequence

from evidence.ledger.read.qualifications import run_of
from evidence.ledger.read.reader import Reader
from evidence.runs.run import Run
from evidence_verify import Claim
from evidence_verify.format.text import counted
from evidence_verify.report.results import WORDS

_READ = 1000  # attempts, shared among the runs
_ENDINGS = {
    "unmeasured": "gave no result",
    "refused": WORDS["refused"],
    "withdrawn": "{} withdrawn",
    "unverifiable": "cannot be checked",
}


def summary(reader: Reader, runs: Iterable[Run]) -> str:
    """One or two sentences, in which each run is one result. Empty if there is no run."""
    if not (leads := [run.lead for run in runs]):
        return ""
    others = [_others(reader, claim) for claim in leads]
    total, repeated = sum(map(len, others)), sum(map(bool, others))
    if not total:
        return _chosen(reader, leads)
    read = [reader.claim(one) for ids in others for one in ids[-max(1, _READ // repeated) :]]
    if len(leads) == 1:
        count = f"There were {total + 1} attempts"
    else:
        again = f"{'was' if repeated == 1 else 'were'} measured more than once"
        count = f"{repeated:,} of {counted(len(leads), 'result')} {again}"
    which = "the" if len(read) == total else f"the latest {len(read):,}"
    return f"{count}. Of {which} earlier attempts, {_endings(read)}."


def _chosen(reader: Reader, leads: Sequence[Claim]) -> str:
    """A result that was claimed only once may still rest on one of several series."""
    for claim in leads[:_READ]:
        count, name, _ = reader.choice_behind(claim)
        if count > 1:
            return f"{claim.name} rests on one of {count:,} attempts at {name}."
    if len(leads) == 1:
        return "There was no other attempt."
    return "The ledger has one attempt at each result."


def _endings(attempts: Sequence[Claim]) -> str:
    """Such as "2 gave a result and 1 was withdrawn"."""
    tally = Counter(_ENDINGS.get(one.standing, "gave a result") for one in attempts)
    *first, last = (
        f"{n:,} {words.format('was' if n == 1 else 'were')}" for words, n in tally.most_common()
    )
    return f"{', '.join(first)} and {last}" if first else last


def _others(reader: Reader, claim: Claim) -> list[str]:
    """Their ids. Version 0.1.0 claimed a qualification's outcome twice in each run."""
    ids = reader.other_attempt_ids(claim)
    if not (ids and (own := run_of(reader.entry(claim.id)))):
        return ids
    last = {(run_of(entry := reader.entry(one)) or entry).id: one for one in ids}
    return [one for run, one in last.items() if run != own.id]
