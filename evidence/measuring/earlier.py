"""What an earlier run of the same name left behind."""

from collections.abc import Set

from evidence.ledger.batch import SUMMARY, Batch
from evidence.ledger.session import Session
from evidence_verify.format import nodes

_DISPUTED = "an outside judge disagreed with an earlier run of this name"


class Earlier:
    def __init__(self, session: Session, name: str) -> None:
        with session.reading() as reader:
            claimed: set[str] = set()
            for series in reader.latest("series", f"{name}/baseline"):
                for node in (given.node for given in series.inputs if given.role == "rounds"):
                    assert isinstance(node, nodes.Facts)
                    claimed.update(node.facts.get("claims", ()))
            figures = claimed | {f"{name}/{op}" for op in (*SUMMARY, "ratio")}
            judged = {f"{figure.removesuffix('/ratio')}/agreement" for figure in figures}
            current = filter(None, map(reader.current, sorted(claimed | judged)))
            self._standing = [claim.name for claim in current if claim.value is not None]
            said = ([c.value for c in reader.attempts(one) if c.value] for one in sorted(judged))
            self.warnings = [_DISPUTED] * any(values[-1:] == ["disagrees"] for values in said)

    def retire(self, batch: Batch, claimed: Set[str]) -> None:
        """Its gate, judge or further candidates say nothing of this run, and must not seem to."""
        for name in self._standing:
            if name not in claimed:
                batch.unmeasured(name, "it was not asked of the latest run")
