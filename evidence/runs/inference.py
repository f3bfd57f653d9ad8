"""Runs that have no record: those of older ledgers, and claims that were made by hand.

This is the only code that takes a claim's name apart. A name only suggests a run, since
`api/user/median` may be the CPU time of `api` or a benchmark of its own. What the claim rests on
decides.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from evidence.runs.record import Kind, Record
from evidence.text.names import with_prefixes
from evidence_verify.format import nodes
from evidence_verify.ops.entry import Entry, behind, method
from evidence_verify.ops.timing.suites import ROLE as LISTING
from evidence_verify.ops.timing.suites import SUITES
from evidence_verify.ops.witness.devices import DEVICES
from evidence_verify.ops.witness.verdicts import WITNESS

SUMMARY = ("median", "mad", "mean", "stdev", "min", "max")
MIDDLES = ("median", "mean", "value", "estimate", "score")  # that can lead a run, the best first
PAIRED = ("verdict", "ratio", "ratio/low", "ratio/high", "control", "gate")
SPEEDUPS = ("speedup", "speedup/low", "speedup/high")
SIZED = ("size_verdict", "size_gate")  # parts, which are named after their ops
AGREEMENT = "agreement"  # with an outside judge
QUALIFICATION = "qualification"  # the role of facts that each claim of one has as an input
COMPARISON_OPS = frozenset(
    {"paired", "verdict", "gate", "bounded_gate"}
    | {f"{rule}{part}" for rule in ("comparison", "totals") for part in ("", "_verdict", "_gate")}
)
_BESIDE = frozenset({"user", "system", "memory"})  # series that are taken beside the times
_WITNESS_LEADS = ("verdict", "errors", "class", "bits")
_KERNEL = r"matmul/[^/]+/\d+|triad|attention|sum|scatter"  # a survey's labels
_WITNESS_PART = (
    r"(?:(?:calibration|timed|failure/\d+)/)?(?:repaired/)?(?:verdict|ratio|factor|floor)"
    r"|(?:floor|class|throughput)/(?:recovered|differential)|[^/]+"
)
_SCREENED = rf"(.+)/({_KERNEL}|(?:cpu|cuda)(?::[^/]+)?)/({_WITNESS_PART})"
_STEP = re.compile(r"bisect/.+/[0-9a-f]{6}/[0-9a-f]{12}\.\.[0-9a-f]{12}/")
_DEEPEST = 4  # words in a part, as in baseline/user/median/agreement


class Role(NamedTuple):
    """A claim's run, and the part that it plays there."""

    kind: Kind
    name: str
    part: str


class Inference:
    def __init__(self, current: Callable[[str], Entry | None]) -> None:
        """`current` gives the current claim of a name."""
        self._current = cache(current)
        self._judged_kind = cache(self._find_judged_kind)

    def role_of(self, name: str) -> Role:
        claim = self._current(name)
        assert claim
        if any(given.role == QUALIFICATION for given in claim.inputs):
            return role_in_a_qualification(name)
        stem, _, last = name.rpartition("/")
        if last == AGREEMENT and self._current(stem):  # a judge spoke of that one claim
            judged = self.role_of(stem)
            if judged.part:
                return judged._replace(part=f"{judged.part}/{last}")
        if screened := self._role_in_a_survey_or_soak(name):
            return screened
        for run, part in _splits(name):
            if (kind := self._judged_kind(run)) and _plays(kind, part, claim):
                return Role(kind, run, part)
        return self._role_in_a_measurement(name, claim) or Role("claim", name, "")

    def candidates_of(self, record: Record) -> tuple[str, ...]:
        """The labels of those that shared a baseline, from the names of its rounds' arms."""
        claim = self._current(record.name_of("baseline/median"))
        arms = _arms(claim) if claim and "verdict" not in record.parts else []
        labels = (arm.removeprefix(f"{record.name}/") for arm in arms[2::2])
        return tuple(one for one in labels if self._judged_kind(record.name_of(one)))

    def could_be_a_member(self, name: str) -> bool:
        """Whether a comparison is like a case, a candidate or a suite's benchmark, or crashed."""
        verdict = self._current(f"{name}/verdict")
        source = verdict and _source(verdict)
        if source is None or "benchmark" in method(source):
            return True
        return bool(self._current(f"{name}/speedup")) or not self._current(
            f"{name}/baseline/median"
        )

    def _find_judged_kind(self, name: str) -> Kind | None:
        """Of a run of this name that gives a verdict, if there is one."""
        if verdict := self._current(f"{name}/verdict"):
            roles = {given.role for given in verdict.inputs}
            if _op(verdict) in SUITES or not roles.isdisjoint({LISTING, "claims"}):
                return "suite"
            failed = verdict.value is None and self._current(f"{name}/control")
            if failed or _op(verdict) in COMPARISON_OPS:
                return "comparison"
        leads = filter(None, (self._current(f"{name}/{part}") for part in _WITNESS_LEADS))
        return "witness" if any(_op(lead) in {*WITNESS, *DEVICES} for lead in leads) else None

    def _role_in_a_survey_or_soak(self, name: str) -> Role | None:
        """Nothing tells a worker's name from its soak's, so each worker's devices are a run."""
        run, _, part = name.rpartition("/")
        if part in ("cases", "recovered") and self._is_surveyed(f"{run}/cases"):
            return Role("witness", run, part)
        if found := re.fullmatch(_SCREENED, name):
            run, label, part = found.groups()
            errors = self._current(f"{run}/{label}/errors")
            if self._is_surveyed(f"{run}/{label}/floor") or (errors and _op(errors) == "errors"):
                return Role("witness", run, f"{label}/{part}")
        return None

    def _is_surveyed(self, name: str) -> bool:
        claim = self._current(name)
        return bool(claim and any(given.role == "survey" for given in claim.inputs))

    def _role_in_a_measurement(self, name: str, claim: Entry) -> Role | None:
        stem, _, last = name.rpartition("/")
        source = _source(claim)
        is_imported = format_of(source or claim) is not None
        kind: Kind = "import" if is_imported else "measurement"
        if not stem or not (last in (*SUMMARY, *MIDDLES, "rate") or is_imported):
            return None
        if last == "rate" and not self._current(f"{stem}/median"):
            return None
        run = self._run_of_quantity(stem, source or claim)
        main = self._current(f"{run}/median")
        if (arms := _arms(main) if main else []) and arms[0] == run:  # several candidates share it
            kind, run = "comparison", run.rpartition("/")[0]
        return Role(kind, run, name.removeprefix(f"{run}/"))

    def _run_of_quantity(self, quantity: str, source: Entry) -> str:
        """Its own name, unless it was taken beside another quantity."""
        if metric := method(source).get("part"):
            return quantity.removesuffix(f"/{metric}")
        run, _, last = quantity.rpartition("/")
        if last not in _BESIDE:
            return quantity
        main = self._current(f"{run}/median") or self._current(f"{run}/mean")
        if main is None:
            return quantity
        if source.node.kind == "claim":  # it has no value, and so no series to tell by
            return quantity if self._current(f"{quantity}/user/median") else run
        main_source = _source(main)
        return run if main_source and is_beside(source, main_source) else quantity


def is_beside(source: Entry, main: Entry) -> bool:
    """Whether a series with the name of a side figure, such as NAME/user, was taken with NAME."""
    if rounds := _rounds(source):
        return rounds == _rounds(main)
    if source.node.inputs != main.node.inputs:
        return False
    return "timer" in method(source) or format_of(source) == "hyperfine"


def main_name(quantity: str) -> str | None:
    """The name of the series that this one would have been taken beside."""
    run, _, last = quantity.rpartition("/")
    return run if last in _BESIDE else None


def quantity_of(source: Entry) -> str:
    """A summary whose samples are gone is named after its statistic too, as in `sort/mean`."""
    name: str = getattr(source.node, "name", "")
    return name if isinstance(source.node, nodes.Series) else statistic_of(name)[0]


def statistic_of(name: str) -> tuple[str, str]:
    """What a claim is about, and which figure of that it is: `sort/user` and `max`."""
    quantity, _, statistic = name.rpartition("/")
    return quantity, statistic


def stems(names: Iterable[str]) -> list[str]:
    """Fewer words for many claims: `sort/median` and `sort/user/max` are told as `sort`."""
    groups = defaultdict[str, list[str]](list)
    for name in names:
        groups[statistic_of(name)[0] or name].append(name)
    whole = {stem for stem, own in groups.items() if len(own) > 1}
    return [
        stem if stem in whole else own[0]
        for stem, own in groups.items()
        if whole.isdisjoint(with_prefixes([stem])[:-1])
    ]


def by_metric(record: Record) -> list[Record]:
    """An imported benchmark's further metrics, such as its allocations, are runs of their own."""
    parts = defaultdict[str, list[str]](list)
    for part in record.parts:
        metric = statistic_of(part.removesuffix(f"/{AGREEMENT}"))[0]
        if record.kind != "import" or not metric or metric in _BESIDE:
            parts[""].append(part)
        else:
            parts[metric].append(part.removeprefix(f"{metric}/"))
    return [record._replace(name=record.name_of(k), parts=tuple(own)) for k, own in parts.items()]


def is_step(name: str) -> bool:
    """Of a bisection. Its gate only steered the search, and was nobody's limit."""
    return bool(_STEP.match(name))


def case_of(suite: str, candidate: Entry) -> str:
    """The label of a case, from the name of the series that was judged."""
    label = quantity_of(candidate).removeprefix(f"{suite}/")
    return label.rpartition("/candidate")[0]


def role_in_a_qualification(name: str) -> Role:
    """A plan's name has no slash."""
    run, _, part = name.partition("/")
    return Role("qualification", run, part)


def witness_member(part: str) -> tuple[str, str]:
    """The label of the kernel or device that a witness's part is about, if any, and the rest."""
    found = re.fullmatch(rf"(?:(.+?)/)??({_WITNESS_PART})", part, re.DOTALL)
    return (found[1] or "", found[2]) if found else ("", part)


def is_kernel(label: str) -> bool:
    return bool(re.fullmatch(_KERNEL, label))


def labels_between(parts: Iterable[str], before: str, after: str) -> list[str]:
    """Such as a qualification's streams, between `contract/` and `/deadline`."""
    found = (re.fullmatch(f"{before}([^/]+){after}", part) for part in parts)
    return [one[1] for one in found if one]


def taken_together(source: Entry, recorded: Sequence[Entry]) -> list[Entry]:
    """All the series and summaries of one's run, from among those of its seal, in order."""
    if rounds := _rounds(source):
        return [one for one in recorded if _rounds(one) == rounds]
    runs: dict[str, list[Entry]] = {}
    own: list[Entry] = []
    for one in recorded:  # a run's main figure stands before those beside it
        name = quantity_of(one)
        metric = method(one).get("part")
        main = name.removesuffix(f"/{metric}") if metric else main_name(name)
        if main and main in runs and (metric or is_beside(one, runs[main][0])):
            name = main
        elif name not in runs or any(one.label == other.label for other in runs[name]):
            runs[name] = []
        runs[name].append(one)
        if one.id == source.id:
            own = runs[name]
    return own


def retired(names: Iterable[str]) -> Mapping[str, Role]:
    """Nothing is left to tell by, so those that begin alike are taken for one benchmark."""
    names = list(names)
    leads = {stem for stem, last in map(statistic_of, names) if last in (*MIDDLES, "verdict")}
    roles = {}
    for name in names:
        splits = (Role("measurement", *split) for split in _splits(name) if split[0] in leads)
        roles[name] = next(splits, Role("claim", name, ""))
    return roles


def _splits(name: str) -> Iterator[tuple[str, str]]:
    """Into a run's name and a part, the shortest name first."""
    words = name.split("/")
    for cut in range(max(1, len(words) - _DEEPEST), len(words)):
        yield "/".join(words[:cut]), "/".join(words[cut:])


def _plays(kind: Kind, part: str, claim: Entry) -> bool:
    """Whether a claim under the name of a run that gives a verdict is one of that run's."""
    op = _op(claim)
    if kind == "witness":
        if part in ("repaired/verdict", "repaired/ratio"):
            return op is None or op in WITNESS
        return "/" not in part and (op is None or op in {*WITNESS, *DEVICES} or part not in SUMMARY)
    if part == AGREEMENT:
        return True
    if part in SIZED:
        return kind == "comparison" and op in (None, part)
    if part in (*PAIRED, *SPEEDUPS):
        return op is None or op in COMPARISON_OPS or op in SUITES
    *words, statistic = part.split("/")
    if words[:1] in (["baseline"], ["candidate"]):
        del words[0]
    is_figure = statistic in (*SUMMARY, "rate") and len(words) <= 1 and _BESIDE.issuperset(words)
    source = _source(claim)
    return kind == "comparison" and is_figure and (source is None or bool(_rounds(source)))


def _op(claim: Entry) -> str | None:
    """That gave a claim its value. Empty if it is no reduction, and None if there is no value."""
    return getattr(claim.operands[0].node, "op", "") if claim.operands else None


def _source(claim: Entry) -> Entry | None:
    """The first series or summary behind its value."""
    given = behind([claim], values_only=True)
    return next((one for one in given if one.load or getattr(one.node, "summary", False)), None)


def _rounds(source: Entry) -> nodes.Node | None:
    """The facts that all the series of one comparison share."""
    return next((given.node for given in source.inputs if given.role == "rounds"), None)


def _arms(claim: Entry) -> list[str]:
    rounds = _rounds(_source(claim) or claim)
    arms = getattr(rounds, "facts", {}).get("arms")
    return [str(arm) for arm in arms] if isinstance(arms, list) else []


def format_of(source: Entry) -> str | None:
    """The format of the file that it was imported from."""
    files = (given.node for given in source.inputs if given.role == "file")
    imported = (one for one in files if isinstance(one, nodes.Facts) and one.source == "imported")
    return next((one.name for one in imported), None)
