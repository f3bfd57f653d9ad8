"""Many comparisons as one: a suite in two revisions, or two functions over several cases."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from evidence.runs.comparison import (
    HIDES,
    UNREMARKABLE,
    Comparison,
    explained,
    table_of,
    worst_first,
)
from evidence.runs.run import Outcome, Run, caveats_among
from evidence.runs.shift import Shift
from evidence.runs.size import Size
from evidence.text import changes, remarks
from evidence.text.display import duration, sentence, shortened
from evidence.text.table import Table
from evidence_verify.format.text import counted, percent
from evidence_verify.ops.timing.pairs import Gate, Verdict
from evidence_verify.ops.timing.suites import CHANGED, FAILING, Listing
from evidence_verify.report.layout import Aside
from evidence_verify.report.notes import LOOSENED
from evidence_verify.report.results import CITABLE

SETUP = "--setup"  # stands for the benchmarks of a run whose set-up failed
GIVE_ALLOW_CHANGED = "give --allow-changed"  # the action names its label instead
TOO_LONG = "it takes too long in both revisions"  # how the reason for such a skip begins
# These stand for the benchmarks of a revision whose suite does not start, by its kind.
WHOLE_SUITES = {"pytest": "pytest", "asv": "--asv", "suite": "--suite"}
_CLOCKS = {
    "own": "elapsed time minus waits for a free core",
    "wall": "elapsed time",
    "cpu": "CPU time",
    "timer": "the benchmark's own timer",
}
_JSON = ("gate", "verdict", "ratio", "interval", "control", "control_interval", "rounds")


@dataclass(frozen=True, kw_only=True, repr=False)
class Suite(Run):
    """The figures are those of the geometric mean.

    A suite of revisions has a `listing`, and its `comparisons` include those that were not made.
    """

    members: Mapping[str, Comparison]
    listing: Listing | None = field(default=None, compare=False)
    gate: Gate | None = None
    verdict: Verdict | None = None
    ratio: float | None = None
    interval: tuple[float, float] | None = None
    control: float | None = None
    control_interval: tuple[float, float] | None = None
    rounds: int = 0
    is_void: bool = False  # its members cannot speak for it, as after a discard of its verdict
    overtaken: tuple[str, ...] = ()  # members of which a newer comparison, outside it, did not pass

    @property
    def comparisons(self) -> Mapping[str, Comparison]:
        return self.members

    @property
    def compared(self) -> dict[str, Comparison]:
        """Those whose times were."""
        every = self.members.items()
        return {k: one for k, one in every if one.status == "compared" and k not in self.shifts}

    @cached_property
    def shifts(self) -> dict[str, Shift]:
        return {label: one for label, one in self.members.items() if isinstance(one, Shift)}

    @property
    def interrupted(self) -> bool:
        return any(one.interrupted for one in self.members.values())

    @property
    def outcome(self) -> Outcome:
        outcomes = {one.outcome for one in self.members.values()}
        if "failed" in outcomes and self.standing != "conflicted":
            return "failed"
        if self.is_void:
            return "void"
        if self.overtaken or outcomes & {"void", "undecided"}:
            return "undecided"
        return self.gate or "measured"

    @property
    def exit_code(self) -> int:
        if self.gate:
            return 4 if self.outcome == "void" else super().exit_code
        return self._exit_code_of_members()

    @property
    def change(self) -> str:
        stands = self.standing in CITABLE
        return changes.signed(self.ratio, self.interval) if self.ratio and stands else ""

    @property
    def result(self) -> str:
        if self.outcome == "void" or (self.is_void and self.standing == "unmeasured"):
            return super().result
        tally = Counter(one.tallied for one in self._ranked().values())
        counts = ", ".join(f"{count} {words}" for words, count in tally.items())
        return f"{self.outcome}: {counts}" if self.gate else counts

    @property
    def caveats(self) -> list[str]:
        if self.outcome == "void":
            return []
        found = caveats_among({label: one for label, one in self._ranked().items() if one.stands})
        long = [k for k, one in self.members.items() if str(one.reason).startswith(TOO_LONG)]
        if long:
            which = f"{shortened(long[0])} was" if len(long) == 1 else f"{len(long)} tests were"
            found.append(f"{which} left out, for taking longer than --timeout in both revisions")
        return found

    @property
    def answer(self) -> str:
        return self._with_caveats(self._finding())

    def _finding(self) -> str:
        if self.outcome == "void":
            return self.why_void
        if list(self.members) == [SETUP]:
            words = f"{SETUP} did not succeed, so nothing was measured."
            return f"Failed: {words}" if self.gate else words
        if self.members.keys() <= {*WHOLE_SUITES.values()} and self._with_status({"unfinished"}):
            return "Undecided: the time ran out before the benchmarks had been collected."
        if self.outcome == "failed":
            return self._failure()
        if self.gate and self.outcome == "undecided":
            why = "gives a time or a rate" if self.shifts else "could be compared"
            doubts = _joined(self._doubts()) or f"no benchmark {why}"
            return f"Undecided: {'; '.join([doubts, *self._resized()])}."
        if not (compared := self.compared) and self.outcome == "undecided":
            return sentence(_joined(self._doubts()))
        if not compared and self.shifts and not self.gate:
            return sentence(_joined(self._moves()) or "no figure has clearly changed")
        if not (gated := len(compared) + sum(bool(one.gate) for one in self.shifts.values())):
            return f"{'Passed: there' if self.gate else 'There'} is no benchmark to compare."
        if self.gate:
            found = f"{self._counted(gated)} within {self._limits()}"
            return f"Passed: {'; '.join([found, *self._moves()])}."
        if found := _joined([*self._moves(), *self._doubts()]):
            return sentence(found)
        return f"No difference was shown in {self._counted(len(compared))}{self._bound()}."

    def remarks(self) -> list[remarks.Remark]:
        """Its members' other notes reach its claims too, but are true only of those members."""
        codes = {*LOOSENED, self.standing} if self.is_void else LOOSENED
        return [one for one in super().remarks() if one.code in codes]

    def warnings(self) -> list[str]:
        if self.listing and self.listing.baseline == self.listing.candidate:
            return [f"Warning: {changes.same_commit(self.listing.baseline)}"]
        return []

    def findings(self) -> Iterator[str]:
        """The sentences that go with its table."""
        if self.change and len(self.compared) > 1:
            mean = f"The geometric mean of {len(self.compared)} ratios of time is {self.change}"
            is_clear = self.verdict in ("slower", "faster")
            if is_clear:
                yield f"{mean}, which is {self.verdict}."
            else:
                yield Aside(f"{mean}.") if self.gate else f"{mean}."
        if self.interrupted:
            yield "The run was interrupted."
        elif any(one.status == "unfinished" for one in self.members.values()):
            yield "The time ran out before all were timed. Raise --max-time, or select fewer."
        if any(one.gate and one.status in CHANGED for one in self.members.values()):
            yield (
                "A benchmark that was removed, skipped or changed could hide a slowdown. "
                f"If that was meant, {GIVE_ALLOW_CHANGED}."
            )
        elif self.gate == "undecided" and not (self._doubts() or self.shifts):
            yield f"If it was meant that nothing is compared, {GIVE_ALLOW_CHANGED}."
        yield from self._advice()
        yield from self._further_caveats()
        yield from (
            f"Note: {shortened(one.words)}." for one in self.remarks() if one.code in LOOSENED
        )

    def method(self) -> str:
        """How a suite of revisions was measured."""
        assert self.listing
        words = f"{self.listing.candidate:.12} against {self.listing.baseline:.12}"
        if not (compared := list(self.compared.values())):
            return f"{words}."
        fewest, most = (end(one.rounds for one in compared) for end in (min, max))
        turns = counted(most, "round") if fewest == most else f"{fewest} to {most} rounds"
        clocks = " and by ".join(sorted({_CLOCKS[one.clock] for one in compared if one.clock}))
        seconds = duration(max(one.seconds for one in compared))
        words += f": they took turns for {turns} in {seconds}, judged by {clocks}."
        if load := compared[0].overload:
            words += f" Other programs used {percent(load)} of the CPU, so only ratios are given."
        return words

    def details(self) -> Iterator[str]:
        yield from self.warnings()
        yield from self.findings()
        yield from self._rows()
        for label in explained(self.members):
            yield from self.members[label].why_lines(label)
        if self.listing:
            yield Aside(self.method())
        loads = [one.overload for one in self.compared.values() if one.overload]
        if loads and self.listing:
            load = percent(max(loads))
            yield f"A load of {load} spoils the times but not their ratios, and {HIDES}."

    def _rows(self) -> Iterator[str]:
        """A gate lists only those that need a look, and gives the range of the others."""
        head, *rows = self.table().lines_by_row()
        listed = self._listed()
        others = {k: one for k, one in listed.items() if self.gate and self._is_ordinary(one)}
        yield from map(Aside, head) if len(others) == len(listed) else head
        for label, lines in zip(listed, rows, strict=True):
            yield from map(Aside, lines) if label in others else lines
        timed = sorted((x.ratio, k) for k, x in others.items() if x.ratio and k not in self.shifts)
        if timed and self.outcome == "passed":
            best, worst = timed[0][1], timed[-1][1]
            figures = ", ".join(filter(None, [others[worst].change, others[worst].medians]))
            words = f"{shortened(worst)}: {figures}"
            if timed[1:]:
                words = f"The worst is {words}"
                if others[best].verdict == "faster":
                    words += f". The best is {shortened(best)}: {others[best].change}"
            yield f"{words}."

    def _is_ordinary(self, one: Comparison) -> bool:
        if self.outcome == "passed" and one.outcome == "passed" and not one.caveats:
            return not (isinstance(one, Shift) and one.has_moved)
        return worst_first(one)[0] == UNREMARKABLE

    def _listed(self) -> Mapping[str, Comparison]:
        """In the order of its table."""
        return self._ranked()

    def table(self) -> Table:
        return table_of(self._listed(), self._noun)

    def to_json(self) -> dict[str, Any]:
        comparisons = [
            one.to_json() | {"benchmark": label, "status": one.status}
            for label, one in self.members.items()
        ]
        figures = {key: getattr(self, key) for key in _JSON}
        if self.listing:
            figures |= {"baseline": self.listing.baseline, "candidate": self.listing.candidate}
        return super().to_json() | figures | {"comparisons": comparisons}

    @property
    def _noun(self) -> str:
        return "benchmark" if self.listing else "case"

    def _ranked(self) -> dict[str, Comparison]:
        return dict(sorted(self.members.items(), key=lambda pair: worst_first(pair[1])))

    def _counted(self, count: int) -> str:
        return counted(count, self._noun)

    def _some(self, count: int) -> str:
        return f"{count} of {self._counted(len(self.compared))} {'is' if count == 1 else 'are'}"

    def _limit(self) -> str:
        limits = {one.limit for one in self.compared.values()}
        return limits.pop() if len(limits) == 1 else "their limits"

    def _limits(self) -> str:
        """On time and on memory."""
        said = [self._limit()] if any(one.time_gate for one in self.compared.values()) else []
        of_sizes = {
            f"{x.limit} on memory" for x in self._sizes().values() if x.gate_limit is not None
        }
        return " and ".join([*said, *sorted(of_sizes)]) or "the limit on memory"

    def _sizes(self) -> dict[str, Size]:
        """Each one's memory, and the figures that are gated as such. The worst first."""
        every = (
            (k, x.figure if isinstance(x, Shift) else x.memory) for k, x in self.members.items()
        )
        found = [(k, x) for k, x in every if x and (x.measure or x.gate) and self.members[k].stands]
        return dict(sorted(found, key=lambda pair: (pair[1].gate != "failed", -pair[1].growth)))

    def _resized(self) -> list[str]:
        """The worst change in memory, if there is one."""
        moved = [(k, x) for k, x in self._sizes().items() if x.has_moved or x.gate == "failed"]
        if not moved:
            return []
        words = f"in {shortened(moved[0][0])}, {moved[0][1].words}"
        return [
            f"{words}, and memory has changed in {len(moved) - 1:,} more" if moved[1:] else words
        ]

    def _with_status(self, wanted: Collection[str]) -> list[str]:
        """Such as "2 benchmarks are failing", for those that bear on the outcome."""
        tally = Counter(one.status for one in self.members.values() if not one)
        return [
            f"{self._counted(count)} {'is' if count == 1 else 'are'} {status}"
            for status, count in sorted(tally.items())
            if status in wanted
        ]

    def _failure(self) -> str:
        ranked = [pair for pair in self._ranked().items() if pair[1].status == "compared"]
        failed = {label: one for label, one in ranked if one.outcome == "failed"}
        over = [
            (label, one)
            for label, one in failed.items()
            if one.stands and one.time_gate == "failed"
        ]
        said = []
        if over:
            label, worst = over[0]
            size = changes.in_words(worst.ratio or 1)
            size += f" ({worst.medians})" if worst.medians else ""
            if over[1:]:
                many = f"{self._some(len(over))} slower by more than {self._limit()}"
                said.append(f"{many}, of which {shortened(label)} is {size}")
            else:
                said.append(f"{shortened(label)} is {size}, over {worst.limit}")
        is_larger = any(one.gate == "failed" for one in self._sizes().values())
        if is_larger:
            said += self._resized()
        if wrong := sum(not one.stands for one in failed.values()):
            said.append(f"{self._some(wrong)} wrong in its output")
        said += self._with_status(FAILING)
        words = f"Failed: {_joined(said) or 'a benchmark is over the limit on memory'}."
        if over and over[0][1].calls.pauses:
            words += f" {over[0][1].calls.pauses}"
        if not is_larger and (moves := [*self._resized(), *self._shifted()]):
            words += f" {sentence(_joined(moves))}"
        passed = sum(one.outcome == "passed" for one in self.members.values())
        if passed and passed + len(failed) == len(self.members):
            return f"{words} The other {passed if passed > 1 else 'one'} passed."
        return f"{words} {self._counted(passed)} passed." if passed else words

    def _moves(self) -> list[str]:
        tally = Counter(one.verdict for one in self.compared.values() if one.stands)
        said = [f"{self._some(tally[word])} {word}" for word in ("slower", "faster") if tally[word]]
        return [*said, *self._resized(), *self._shifted()]

    def _shifted(self) -> list[str]:
        moved = {k: one for k, one in self.shifts.items() if one.has_moved and not one.gate}
        if len(moved) > 1:
            return [f"{len(moved)} figures that are not gated have changed"]
        return [
            f"the figure of {shortened(k)} is {x.direction} ({x.medians})" for k, x in moved.items()
        ]

    def _doubts(self) -> list[str]:
        tally = Counter(one.outcome for one in self.compared.values())
        said = []
        if count := tally["undecided"]:
            how = f"not decided at {self._limits()}" if self.gate else "short of rounds"
            said.append(f"{self._some(count)} {how}")
        if count := tally["void"]:
            said.append(f"{self._some(count)} without a result")
        if count := sum(one.gate == "undecided" for one in self.shifts.values()):
            said.append(f"the limit on memory is not decided for {counted(count, 'figure')}")
        if self.overtaken:
            said.append(
                f"a newer comparison of {shortened(', '.join(self.overtaken))} did not pass"
            )
        return [*said, *self._with_status(CHANGED | {"unfinished"})]

    def _bound(self) -> str:
        """How much a run that showed no difference could still have missed."""
        highest = max(one.interval[1] for one in self.compared.values() if one.interval)
        return f", and the worst is {changes.at_most(highest)}"

    def _further_caveats(self) -> Iterator[str]:
        """Those that the answer had no room for."""
        told = self.caveats
        for label, one in self._ranked().items():
            for words in one.caveats:
                if words not in told and f"in {shortened(label)}, {words}" not in told:
                    yield f"In {shortened(label)}, {words}."

    def _advice(self) -> Iterator[str]:
        """Of those that are furthest from an answer."""
        unanswered = [one for one in self.compared.values() if not one]
        slowest = max(unanswered, key=lambda one: one.gate_seconds or 0, default=None)
        void = next((one for one in unanswered if one.outcome == "void"), None)
        yield from dict.fromkeys(
            line for one in (slowest, void) if one is not None for line in one.advice
        )


@dataclass(frozen=True, kw_only=True, repr=False)
class Speedups(Suite):
    """Several cases. `speedup` is 1 / `ratio`, so above 1 is faster."""

    @property
    def speedup(self) -> float | None:
        return self.ratio and 1 / self.ratio

    @property
    def speedup_interval(self) -> tuple[float, float] | None:
        ends = (self.claims.get(f"speedup/{end}") for end in ("low", "high"))
        match [end and end.value for end in ends]:
            case [float(low), float(high)]:
                return low, high
        return None

    def findings(self) -> Iterator[str]:
        if self.speedup and self.change:
            interval = self.speedup_interval
            ends = f" ({interval[0]:.3f} to {interval[1]:.3f})" if interval else ""
            yield f"The speed-up is {self.speedup:.3f}×{ends} in the geometric mean."
        yield from self._advice()
        yield from self._further_caveats()
        said = (one for member in self.members.values() for one in member.remarks())
        told = {*remarks.OF_ONE_RUN, remarks.CAVEAT}
        yield from dict.fromkeys(one.line() for one in said if one.code not in told)

    def _listed(self) -> Mapping[str, Comparison]:
        return self.members

    def table(self) -> Table:
        table = super().table()
        rates = [one.rates for one in self.members.values()]
        if not any(rates):
            return table
        rows = [[*row, rate] for row, rate in zip(table.rows, rates, strict=True)]
        return replace(table, head=[*table.head, "rate"], rows=rows)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {
            "speedup": self.speedup,
            "speedup_interval": self.speedup_interval,
            "comparisons": {label: one.to_json() for label, one in self.members.items()},
        }


def _joined(parts: Sequence[str]) -> str:
    return ", and ".join(parts)
