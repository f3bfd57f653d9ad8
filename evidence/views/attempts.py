"""How many attempts there were, and how the others ended."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from evidence.ledger.read.qualifications import run_of
from evidence.ledger.read.reader import Reader
from evidence.runs.inference import _BESIDE as SIDE_FIGURES
from evidence_verify import Claim
from evidence_verify.format.text import counted
from evidence_verify.report.results import WORDS

_LEADS = ("outcome", "verdict", "median")  # the figure that speaks for a run, the best first
_ONLY = ("There was no other attempt.", "The ledger has one attempt at each result.")
_READ = 1000  # attempts, shared among the benchmarks
_ENDINGS = {
    "open": "gave a result",
    "unchecked": "gave a result",
    "unmeasured": "gave no result",
    "refused": "{} refused",
    "withdrawn": "{} withdrawn",
    "unverifiable": "cannot be checked",
}


class Told(NamedTuple):
    """One or two sentences, as JSON has them and as people read them."""

    stored: str
    plain: str


def summary(reader: Reader, claims: Iterable[Claim]) -> Told | None:
    """On the runs behind these current claims. None if there is no claim."""
    leads = list(_leads(claims))
    others = [_others(reader, claim) for claim in leads]
    total, repeated = sum(map(len, others)), sum(map(bool, others))
    if not total:
        return Told(chosen := _chosen(reader, leads), chosen) if leads else None
    read = [reader.claim(one) for ids in others for one in ids[-max(1, _READ // repeated) :]]
    if len(leads) == 1:
        stored = plain = f"There were {total + 1} attempts."
    else:
        again = f"{'was' if repeated == 1 else 'were'} measured more than once."
        stored = f"There were {total + len(leads):,} attempts at {len(leads):,} results, "
        stored += f"of which {repeated:,} {again}"
        plain = f"{repeated:,} of {counted(len(leads), 'result')} {again}"
    is_all = len(read) == total
    which = "the others" if is_all else f"the latest {len(read):,} others"
    earlier = "the earlier attempts" if is_all else f"the latest {len(read):,} earlier attempts"
    return Told(
        f"{stored} Of {which}, {_endings(read, _ENDINGS)}.",
        f"{plain} Of {earlier}, {_endings(read, _ENDINGS | {'refused': WORDS['refused']})}.",
    )


def _chosen(reader: Reader, leads: Sequence[Claim]) -> str:
    """A result that was claimed only once may still rest on one of several series."""
    for claim in leads[:_READ]:
        count, name, _ = reader.choice_behind(claim)
        if count > 1:
            return f"{claim.name} rests on one of {count:,} attempts at {name}."
    return _ONLY[len(leads) > 1]


def _endings(attempts: Sequence[Claim], wording: Mapping[str, str]) -> str:
    """Such as "2 gave a result and 1 was refused"."""
    tally = Counter(wording.get(one.standing, "gave a result") for one in attempts)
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


def _leads(claims: Iterable[Claim]) -> Iterator[Claim]:
    """One for each run. A verdict or an outcome speaks for all that is named under it."""
    by_stem: dict[str, list[tuple[int, Claim]]] = {}
    for claim in claims:
        stem, _, last = claim.name.rpartition("/")
        rank = _LEADS.index(last) if last in _LEADS else len(_LEADS)
        by_stem.setdefault(stem or last, []).append((rank, claim))
    best = {stem: min(found, key=lambda pair: pair[0]) for stem, found in by_stem.items()}
    whole = {stem for stem, (rank, _) in best.items() if rank < _LEADS.index("median")}
    for stem, (_, claim) in best.items():
        parts = stem.split("/")
        is_beside = parts[-1] in SIDE_FIGURES and "/".join(parts[:-1]) in best
        if not is_beside and whole.isdisjoint("/".join(parts[:n]) for n in range(len(parts))):
            yield claim
