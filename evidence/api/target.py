"""The user's config: which keys take which claims, and whether anything else in it has changed."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import pairwise, permutations, product
from pathlib import Path

from evidence.citations.configs import edits, frozen, keys, sidecar, syntax
from evidence.citations.configs.frozen import Frozen, Wish
from evidence.citations.configs.sidecar import ClaimField
from evidence.ledger.write.recorder import Recorder
from evidence.measurement.parameters import fill
from evidence.qualification.plan import Plan
from evidence.qualification.workloads import STATISTICS
from evidence.text.names import did_you_mean, with_prefixes
from evidence.text.places import about
from evidence_verify.format.errors import InputError

_NAME_THE_UNIT = "end the key's name with the unit that it is to hold, as in p50_ms, or with none"
_TIMES = {*STATISTICS, "added", "period", "deadline", "max_age", "gap", "age", "backlog", "delay"}


class Target:
    """Made before measuring, so that a mistake in it costs no time."""

    def __init__(self, plan: Plan, folder: Path, known: Collection[str]) -> None:
        assert plan.config
        self.file, self._wishes = folder / plan.config.file, list[tuple[str, Wish]]()
        given: dict[ClaimField, dict[str, str]] = {
            "value": plan.config.values,
            "source": plan.config.sources,
            "samples": plan.config.samples,
        }
        with about(self.file):
            document, pins = syntax.load(self.file), sidecar.load(self.file)
            for field, templates in given.items():
                for both in templates.items():
                    for key, claim in _known(list(_filled(plan, *both)), known):
                        keys.scalar_at(document, path := keys.resolve(document, key))
                        if field == "value" and (unit := _unit(plan, claim)):
                            frozen.unit_for(path, None, claim, unit, _NAME_THE_UNIT)
                        wish = Wish(f"{plan.name}/{claim}", field, optional=True)
                        self._wishes.append((key, wish))
            if plan.config.outcome:
                wish = Wish(f"{plan.name}/outcome", "standing", optional=True)
                self._wishes.append((plan.config.outcome, wish))
            paths = Counter(keys.resolve(document, key) for key, _ in self._wishes)
            for path, count in paths.items():
                if count > 1:
                    raise InputError(f"the plan gives the key {keys.dotted(path)} twice")
            edits.add_keys(document, paths, mappings=True)  # a trial
        # What we write ourselves is no change.
        ours, self.was_frozen = set(paths), pins is not None
        ours |= set(map(keys.from_pointer, pins.bindings if pins else ()))
        self.content = sorted(
            (path, str(x.value)) for path, x in document.scalars.items() if path not in ours
        )

    def freeze(self, ledger: Recorder) -> Frozen:
        return frozen.fulfil(self.file, self._wishes, [], ledger, generous=True)


def _known(pairs: list[tuple[str, str]], known: Collection[str]) -> list[tuple[str, str]]:
    """A template passes over the workloads that lack its claim, as a neighbour lacks a deadline."""
    found = [(key, claim) for key, claim in pairs if claim in known]
    if pairs and not found:
        name = pairs[0][1]
        hint = did_you_mean(name, known) or did_you_mean(name, with_prefixes(known))
        raise InputError(f"the plan gives no claim {name!r}{hint}")
    return found


def _unit(plan: Plan, claim: str) -> str:
    """Empty for a pure number, and for a word."""
    parts = claim.split("/")
    if parts[0] in ("slots", "utilisation", "pair") or "shift" in parts:
        return ""
    for name, figure in pairwise(parts):
        units = {"latency": "s", "throughput": "1/s"}
        if name in plan.workloads and figure in (units := units | plan.workloads[name].units()):
            return units[figure]
    if parts[-1] == "highest":
        return "%"
    return "s" if {*parts[-2:]} & _TIMES else ""


def _filled(plan: Plan, key: str, claim: str) -> Iterator[tuple[str, str]]:
    names, both = list(plan.workloads), key + claim
    singles = [{"workload": name} for name in names] if "{workload}" in both else [{}]
    pairs = [{"victim": a, "cotenant": b} for a, b in permutations(names, 2)]
    for one, two in product(singles, pairs if "{victim}" in both or "{cotenant}" in both else [{}]):
        filled = [fill(text, one | two) for text in (key, claim)]
        if filled[1].startswith("pair/"):  # a pair is claimed once, in the plan's order
            order = sorted(
                filled[1].split("/")[1:], key=lambda n: names.index(n) if n in names else -1
            )
            filled[1] = "/".join(["pair", *order])
        yield filled[0], filled[1]
