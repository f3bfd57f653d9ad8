"""The user's config: which keys take which claims, and whether anything else in it has changed."""

from collections.abc import Collection, Iterator
from itertools import permutations, product
from pathlib import Path

from evidence.archive.reader import unknown_claim
from evidence.citing.configs import editing, freezing, keys, sidecar, syntax
from evidence.citing.configs.freezing import Frozen, Wish
from evidence.citing.configs.sidecar import ClaimField
from evidence.ledger.recorder import Recorder
from evidence.measuring.parameters import fill
from evidence.qualifying.plan import Plan
from evidence_verify.format.errors import EvidenceError, InputError, located

_TIMES = ("p50", "p95", "p99", "mean", "added", "period", "deadline", "max_age", "gap", "age")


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
        try:
            document, pins = syntax.load(self.file), sidecar.load(self.file)
            for field, templates in given.items():
                for key, claim in (
                    pair for both in templates.items() for pair in _filled(plan, *both)
                ):
                    if claim not in known:
                        raise InputError(
                            str(unknown_claim(claim, known)).replace("ledger has", "plan gives")
                        )
                    keys.scalar_at(document, path := keys.resolve(document, key))
                    if (
                        field == "value"
                        and {*claim.split("/")[-2:]} & {*_TIMES}
                        and not claim.startswith("slots")
                    ):
                        freezing.unit_for(path, None, None, claim, "s")
                    self._wishes.append((key, Wish(f"{plan.name}/{claim}", field, optional=True)))
            if plan.config.outcome:
                wish = Wish(f"{plan.name}/outcome", "standing", optional=True)
                self._wishes.append((plan.config.outcome, wish))
            paths, trial = [keys.resolve(document, key) for key, _ in self._wishes], document
            for path in paths:
                if paths.count(path) > 1:
                    raise InputError(f"the plan gives the key {keys.dotted(path)} twice")
                if path not in trial.scalars:
                    trial = editing.add_key(trial, path, mappings=True)
        except EvidenceError as error:
            raise located(self.file, error) from None
        # What we write ourselves is no change.
        ours, self.was_frozen = set(paths), pins is not None
        ours |= set(map(keys.from_pointer, pins.bindings if pins else ()))
        self.content = sorted(
            (path, str(x.value)) for path, x in document.scalars.items() if path not in ours
        )

    def freeze(self, ledger: Recorder) -> Frozen:
        return freezing.fulfil(self.file, self._wishes, [], ledger, generous=True)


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
