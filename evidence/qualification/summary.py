"""What a qualification leads with, in the terminal and in the receipt. It reads audited claims."""

import re
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import permutations, product
from typing import Any, NamedTuple

from evidence.qualification.contracts import through
from evidence.qualification.plan import DIRECT, FULL, Plan
from evidence.qualification.tasks import level, margin_parts, share_name, verdict_name
from evidence.qualification.verdicts import shown
from evidence.text import escapes, remarks
from evidence.text.display import share
from evidence.text.remarks import loosened
from evidence.views.tables import aligned
from evidence_verify import Claim
from evidence_verify.format.text import counted, printable
from evidence_verify.report.results import CITABLE, WORDS

_SHOWN = 12  # further reasons and remarks
_DISCARDED = re.compile(r"(\S+): series '.*?' was discarded: (.*)")
_NUMBER = re.compile(r"\d+(?:\.\d+)?(?= ?%)")
_PLAIN = {"open": "passed its checks", "refused": WORDS["refused"]}
_VERDICTS = {
    "helps": "helps",
    "harms": "does harm",
    "mixed": "helps in some ways, and harms in others",
    "no gain": "brings nothing",
}


class Table(NamedTuple):
    title: str
    rows: list[dict[str, str]]

    def cells(self) -> tuple[list[str], list[list[str]]]:
        """A column that is empty throughout is left out."""
        keys = dict.fromkeys(key for row in self.rows for key in row)
        head = [key for key in keys if any(row.get(key) for row in self.rows)]
        return head, [[row.get(key) or "-" for key in head] for row in self.rows]


class Summary:
    """`claims` go by their names under the plan's. `attempts` is a sentence on them."""

    def __init__(
        self,
        plan: Plan,
        claims: Mapping[str, Claim],
        conclusion: Mapping[str, Any],
        reasons: Sequence[str],
        attempts: str,
    ) -> None:
        self._plan, self._claims, self._conclusion = plan, claims, conclusion
        judged = conclusion.get("judged", DIRECT)
        self._way = f" {through(plan, judged)}" * (judged != DIRECT)
        self._reasons = _grouped(reasons)
        self._attempts = attempts
        tables = (self._alone(), self._figures(), self._interference(), self._fit(), self._loads())
        self.tables = [table for table in tables if table.rows]

    def text(self, *, plain: bool = False) -> str:
        """The terminal's is `plain`. JSON and the receipt keep the format's terms."""
        blocks = [[self._outcome(plain), *self._lead(plain)]]
        blocks += [[f"{table.title}:", *aligned(*table.cells())] for table in self.tables]
        text = "\n\n".join("\n".join(map(printable, x)) for x in [*blocks, self._rest(plain)] if x)
        return text

    def markdown(self, plot: str | None) -> str:
        def listed(lines: list[str]) -> str:
            return "\n".join(f"- {escapes.markdown(line)}" for line in lines)

        blocks = [f"# {escapes.markdown(self._outcome())}", listed(self._lead())]
        for table in self.tables:
            blocks += [f"**{table.title}**", "\n".join(escapes.markdown_table(*table.cells()))]
        blocks += [f"![Latency by load]({plot})"] * bool(plot)
        return "\n\n".join(filter(None, [*blocks, listed(self._rest())]))

    def _lead(self, plain: bool = False) -> list[str]:
        told = [self._attempts] if self._attempts else []
        return [*self._verdicts(), *self._highest(), *told]

    def _rest(self, plain: bool = False) -> list[str]:
        also = "It also failed for" if plain else "Also refused for"
        said = [f"{also} {reason}." for reason in self._reasons[1:]]
        more = [f"And for {len(said) - _SHOWN} more."] * (len(said) > _SHOWN)
        return [*said[:_SHOWN], *more, *self._remarks()]

    def _outcome(self, plain: bool = False) -> str:
        looser, reasons = loosened(self._claims.values()), self._reasons
        standing = "refused" if reasons else "open"
        words = (
            f"The qualification {self._plan.name} {_PLAIN[standing] if plain else f'is {standing}'}"
        )
        words += f", with {looser}" * bool(looser)
        if reasons:
            return f"{words}: {reasons[0]}."
        return (
            f"{words}: nothing spoke against it{self._way} on this machine, in these runs. "
            "That is not an approval."
        )

    def _verdicts(self) -> Iterator[str]:
        if not self._plan.rivals:
            yield "There is no candidate, so whether one would help is an open question."
        for path in self._plan.rivals:
            subject = f"The candidate{f' {path}' * bool(self._plan.candidates)}"
            claim = self._claims[verdict_name(self._plan, path)]
            if claim.standing not in CITABLE:
                yield f"{subject} has no verdict: {claim.reason}."
                continue
            account = self._conclusion.get("accounts", {}).get(path, "")
            yield (
                f"{subject} {_VERDICTS[str(claim.value)]}."
                + f" {account[:1].upper()}{account[1:]}." * bool(account)
            )

    def _highest(self) -> Iterator[str]:
        if (highest := self.number("load/highest")) is not None:
            if not highest:
                least = share_name(self._plan.shares[0])
                yield f"The contracts did not hold even at {least} of their rates."
            else:
                more = ", the most that was tried" * (highest == float(self._plan.shares[-1] * 100))
                yield f"The contracts held{self._way} up to {highest:g}% of their rates{more}."

    def _alone(self) -> Table:
        rows = []
        for name, workload in self._plan.workloads.items():
            row = {"workload": name, "inputs": workload.data or "not stated"}
            row |= {x: self._cell(f"solo/{name}/{x}") or "-" for x in ("p50", "p95", "p99")}
            row |= {x: self._cell(f"solo/{name}/{x}/p50") for x in ("compute", "transport")}
            row["slots"] = self._cell(f"slots/{name}") or "-"
            rows.append(row | {"of one slot": self._cell(f"utilisation/{name}")})
        return Table("Latency alone", rows)

    def _figures(self) -> Table:
        rows = [
            {"workload": name, "figure": figure}
            | {x: self._cell(f"solo/{name}/{figure}/{x}") for x in ("p50", "p95", "p99")}
            for name, workload in self._plan.workloads.items()
            for figure in workload.units()
            if figure not in ("compute", "transport")
        ]
        return Table("Other figures alone", [row for row in rows if row["p50"]])

    def _interference(self) -> Table:
        rows = []
        for victim, cotenant in permutations(self._plan.streams, 2):
            stem = f"interference/{victim}/{cotenant}"
            ratio, low, high = (self.number(f"{stem}/{x}") for x in ("ratio", "low", "high"))
            if ratio is not None:
                ends = f"{low:.2f} to {high:.2f}" if low and high else "too few samples"
                row = {"victim": victim, "beside": cotenant, "slower by": f"{ratio:.2f}×"}
                rows.append(row | {"95 % interval": ends, "added": self._cell(f"{stem}/added")})
        return Table("Interference", rows)

    def _fit(self) -> Table:
        rows = []
        for path, (name, workload) in product(self._plan.paths, self._plan.workloads.items()):
            parts = ["latency/p50", "latency/p95", "first_token/p95", "misses", "coverage"]
            parts += [
                "delivered",
                *(bound.part for bound in workload.bounds()),
                "throughput",
                "loss",
            ]
            row = {
                x.removeprefix("latency/"): self._cell(f"fit/{path}/{name}/{x}/median")
                for x in parts
            }
            if any(row.values()):
                label = name + " (protected)" * workload.protected
                held = "neighbour" if workload.neighbour else self.held(path, FULL, [name])
                rows.append({"path": path, "workload": label, "contract": held} | row)
        return Table("Under the planned load, in the median run", rows)

    def _loads(self) -> Table:
        rows = [
            {"load": share_name(load)}
            | {path: self.held(path, load, self._plan.streams) for path in self._plan.paths}
            for load in (self._plan.shares if self.number("load/highest") is not None else ())
        ]
        return Table("The contracts at each share of their rates", rows)

    def held(self, path: str, load: Fraction, streams: Sequence[str]) -> str:
        margins = {
            f"{name} " * (len(streams) > 1) + part: self._claims[
                f"{level(load)}margin/{path}/{name}/{part}"
            ].value
            for name in streams
            for part in margin_parts(self._plan.workloads[name])
        }
        if None in margins.values():
            return "no result"
        broken = [part for part, value in margins.items() if float(value or 0) < 0]
        return f"broken: {', '.join(broken[:3])}{', …' * bool(broken[3:])}" if broken else "held"

    def _remarks(self) -> Iterator[str]:
        told = tuple(self._conclusion.get("accounts", {}).values())
        yield from (f"{x}." for x in self._conclusion["remarks"] if not x.endswith(told))
        notes = (one for claim in self._claims.values() for one in remarks.on(claim))
        warnings = dict.fromkeys(words for code, _, words in notes if code == "recorded")
        yield from (f"Note: {words}." for words in warnings)
        thin = [f"solo/{name}/p99" for name in self._plan.streams]
        if any("thin-percentile" in self._claims[name].note_codes for name in thin):
            yield "Note: a p99 takes a measure.samples of 300, and no --quick."
        if (total := self.number("utilisation")) is not None:
            slots = counted(int(self.number("slots") or 0), "slot")
            yield f"The planned load takes {share(total)} of the backend's {slots}."

    def number(self, name: str) -> float | None:
        claim = self._claims.get(name)
        stands = claim and claim.standing in CITABLE
        return claim.value if claim and stands and isinstance(claim.value, float) else None

    def _cell(self, name: str) -> str:
        if (value := self.number(name)) is None:
            return "discarded" * (
                name in self._claims and self._claims[name].standing == "withdrawn"
            )
        is_range = name.endswith("/median") or name.startswith("utilisation/")
        return shown(name.split("/")[-2] * is_range, value, self._claims[name].unit)


def _grouped(reasons: Sequence[str]) -> list[str]:
    """Tasks that were discarded for one cause come once, with the worst of their percentages."""
    kinds: dict[str, list[re.Match[str]]] = {}
    for reason in reasons:
        if found := _DISCARDED.fullmatch(reason):
            kinds.setdefault(_NUMBER.sub("", found[2]), []).append(found)
        else:
            kinds.setdefault(reason, [])
    return [_worst(alike) if alike else reason for reason, alike in kinds.items()]


def _worst(alike: Sequence[re.Match[str]]) -> str:
    task, why = max(alike, key=lambda one: [*map(float, _NUMBER.findall(one[2]))]).groups()
    others = f" and {counted(len(alike) - 1, 'other task')} were" if alike[1:] else " was"
    return f"{task}{others} discarded: {why}"
