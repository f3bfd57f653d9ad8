"""The figures that follow a qualification's answer in the terminal and in its receipt."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import permutations, product

from evidence.qualification.plan import FULL, Plan
from evidence.qualification.tasks import level, margin_parts, share_name
from evidence.qualification.verdicts import shown
from evidence.runs.qualification import QualificationRun, citable_number
from evidence.text import escapes, remarks
from evidence.text.display import share
from evidence.text.table import Table
from evidence_verify.format.text import counted

_PERCENTILES = ("p50", "p95", "p99")
_LABELS = {"workload", "inputs", "figure", "victim", "beside", "path", "contract"}
_BROKEN = 3  # terms that are named in a cell

Rows = Iterator[dict[str, str]]


class Summary:
    """`attempts` is a sentence on them."""

    def __init__(self, plan: Plan, run: QualificationRun, attempts: str) -> None:
        self._plan, self._run, self._claims = plan, run, run.claims
        self._lead = [*run.candidates(), *self._highest(), *filter(None, [attempts])]
        self._rest = [*run.findings(), *self._remarks()]
        titled = {
            "Latency alone": [*self._alone()],
            "Other figures alone": [*self._figures()],
            "Interference": [*self._interference()],
            "Under the planned load, in the median run": [*self._fit()],
            "The contracts at each share of their rates": [*self._loads()],
        }
        self._tables = {title: _table(rows) for title, rows in titled.items() if rows}

    def lines(self) -> Iterator[str]:
        yield from self._lead
        for title, table in self._tables.items():
            yield f"{title}:"
            yield from (f"  {line}" for line in table.lines(indent=4))
        yield from self._rest

    def markdown(self, plot: str | None) -> str:
        def listed(lines: list[str]) -> str:
            return "\n".join(f"- {escapes.markdown(line)}" for line in lines)

        blocks = [f"# {escapes.markdown(self._run.answer)}", listed(self._lead)]
        for title, table in self._tables.items():
            blocks += [f"**{title}**", "\n".join(table.markdown())]
        if plot:
            blocks.append(f"![Latency by load]({plot})")
        return "\n\n".join(filter(None, [*blocks, listed(self._rest)]))

    def number(self, part: str) -> float | None:
        return citable_number(self._claims.get(part))

    def broken(self, path: str, load: Fraction, stream: str) -> list[str] | None:
        """The terms of its contract that a stream broke. None if that is not known."""
        stem, parts = (
            f"{level(load)}margin/{path}/{stream}",
            margin_parts(self._plan.workloads[stream]),
        )
        margins = {part: self._claims[f"{stem}/{part}"].value for part in parts}
        if None in margins.values():
            return None
        return [part for part, margin in margins.items() if float(margin or 0) < 0]

    def _held(self, path: str, load: Fraction, streams: Sequence[str]) -> str:
        terms = []
        for stream in streams:
            if (broken := self.broken(path, load, stream)) is None:
                return "no result"
            terms += [f"{stream} {part}" if streams[1:] else part for part in broken]
        if terms[_BROKEN:]:
            terms[_BROKEN:] = ["…"]
        return f"broken: {', '.join(terms)}" if terms else "held"

    def _highest(self) -> Iterator[str]:
        shares, highest = self._plan.shares, self.number("load/highest")
        if highest == 0:
            yield f"The contracts did not hold even at {share_name(shares[0])} of their rates."
        elif highest:
            most = ", the most that was tried" if highest == float(shares[-1] * 100) else ""
            yield f"The contracts held{self._run.way} up to {highest:g}% of their rates{most}."

    def _alone(self) -> Rows:
        for name, workload in self._plan.workloads.items():
            row = {"workload": name, "inputs": workload.data or "not stated"}
            row |= {x: self._cell(f"solo/{name}/{x}") or "-" for x in _PERCENTILES}
            row |= {x: self._cell(f"solo/{name}/{x}/p50") for x in ("compute", "transport")}
            row["slots"] = self._cell(f"slots/{name}") or "-"
            yield row | {"of one slot": self._cell(f"utilisation/{name}", "utilisation")}

    def _figures(self) -> Rows:
        for name, workload in self._plan.workloads.items():
            for figure in workload.units():
                cells = {x: self._cell(f"solo/{name}/{figure}/{x}") for x in _PERCENTILES}
                if cells["p50"] and figure not in ("compute", "transport"):
                    yield {"workload": name, "figure": figure} | cells

    def _interference(self) -> Rows:
        for victim, cotenant in permutations(self._plan.streams, 2):
            stem = f"interference/{victim}/{cotenant}"
            ratio, low, high = (self.number(f"{stem}/{x}") for x in ("ratio", "low", "high"))
            if ratio is not None:
                ends = f"{low:.2f} to {high:.2f}" if low and high else "too few samples"
                row = {"victim": victim, "beside": cotenant, "slower by": f"{ratio:.2f}×"}
                yield row | {"95 % interval": ends, "added": self._cell(f"{stem}/added")}

    def _fit(self) -> Rows:
        for path, (name, workload) in product(self._plan.paths, self._plan.workloads.items()):
            parts = ["latency/p50", "latency/p95", "first_token/p95", "misses", "coverage"]
            parts += ["delivered", *(x.part for x in workload.bounds()), "throughput", "loss"]
            row = {
                x.removeprefix("latency/"): self._cell(f"fit/{path}/{name}/{x}/median", x)
                for x in parts
            }
            if any(row.values()):
                label = f"{name} (protected)" if workload.protected else name
                held = "neighbour" if workload.neighbour else self._held(path, FULL, [name])
                yield {"path": path, "workload": label, "contract": held} | row

    def _loads(self) -> Rows:
        plan = self._plan
        for load in plan.shares if self.number("load/highest") is not None else ():
            held = {path: self._held(path, load, plan.streams) for path in plan.paths}
            yield {"load": share_name(load)} | held

    def _remarks(self) -> Iterator[str]:
        notes = (one for claim in self._claims.values() for one in remarks.on(claim))
        warnings = dict.fromkeys(one.words for one in notes if one.code == "recorded")
        yield from (f"Note: {words}." for words in warnings)
        thin = [f"solo/{name}/p99" for name in self._plan.streams]
        if any("thin-percentile" in self._claims[name].note_codes for name in thin):
            yield "Note: a p99 takes a measure.samples of 300, and no --quick."
        if (total := self.number("utilisation")) is not None:
            slots = counted(int(self.number("slots") or 0), "slot")
            yield f"The planned load takes {share(total)} of the backend's {slots}."

    def _cell(self, part: str, figure: str = "") -> str:
        if (claim := self._claims.get(part)) is None:
            return ""
        if (value := citable_number(claim)) is None:
            return "discarded" if claim.standing == "withdrawn" else ""
        return shown(figure, value, claim.unit)


def _table(rows: Sequence[dict[str, str]]) -> Table:
    """A column that is empty throughout is left out."""
    keys = dict.fromkeys(key for row in rows for key in row)
    head = [key for key in keys if any(row.get(key) for row in rows)]
    cells = [[row.get(key) or "-" for key in head] for row in rows]
    return Table(head, cells, set(head) - _LABELS)
