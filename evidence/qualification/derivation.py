"""Claims that follow from other claims, gathered in one batch."""

from collections.abc import Sequence
from typing import Any

from evidence.ledger.write.batch import Batch
from evidence.qualification.state import NOT_RUN, State
from evidence_verify.ops.entry import Entry

NO_RESULT = "not every run gave a result"


class Derivation:
    def __init__(self, state: State) -> None:
        self.state, self.batch = state, Batch()
        self.grounds: list[Entry] = []  # whatever later withdraws one withdraws the outcome
        self.reasons: list[str] = []
        self.remarks: list[str] = []
        self._made: dict[str, Entry | None] = {}

    def value(self, name: str) -> Entry | None:
        """What gives a claim its value, whether it was made here or stands in the ledger."""
        if name not in self._made:
            self._made[name] = self.state.value(name)
        return self._made[name]

    def number(self, name: str) -> float:
        found = self.value(name)
        assert found and isinstance(found.value, float)
        return found.value

    def values(self, names: Sequence[str]) -> list[Entry] | None:
        """Of all of them, or of none."""
        found = list(filter(None, map(self.value, names)))
        return found if len(found) == len(names) else None

    def claim(self, name: str, result: Entry) -> Entry:
        self._made[name] = result
        return self.state.claim(self.batch, name, result)

    def nothing(self, names: Sequence[str], why: str, support: Sequence[Entry] = ()) -> None:
        self._made |= dict.fromkeys(names)
        self.state.nothing(self.batch, names, why, support)

    def attempt(self, name: str, op: str, operands: Sequence[Entry], **params: Any) -> Entry:
        claim = self.state.attempt(self.batch, name, op, operands, **params)
        self._made[name] = None if claim.value is None else claim.inputs[0]
        return claim

    def derive(self, name: str, op: str, sources: Sequence[str], *, partial: bool = False) -> None:
        """Claim a reduction of other claims, or that it is as missing as they are."""
        values = list(filter(None, map(self.value, sources)))
        if len(values) == len(sources) or (partial and values):
            distinct = list({value.id: value for value in values}.values())
            if self.attempt(name, op, distinct).value is not None or len(values) == len(sources):
                return
        found = self.state.current(next(one for one in sources if self.value(one) is None))
        why = found and found[0].reason
        self.nothing([name], why or NOT_RUN, [found[1]] if found and why else [])
