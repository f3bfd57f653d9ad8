"""What an earlier run of the same name left behind."""

from collections.abc import Iterator, Set

from evidence.ledger.read.reader import Reader, method
from evidence.ledger.read.results import SIDE_FIGURES
from evidence.ledger.write.batch import SUMMARY, Batch
from evidence.ledger.write.session import Session
from evidence_verify.format import nodes
from evidence_verify.ops.entry import Entry

_DISPUTED = "an outside judge disagreed with an earlier run of this name"


class Earlier:
    def __init__(self, session: Session, name: str, known: Set[str] = frozenset()) -> None:
        """`known` are further names that it claimed."""
        with session.reading() as reader:
            claimed = {*known}
            for series in reader.latest("series", f"{name}/baseline"):
                for node in (given.node for given in series.inputs if given.role == "rounds"):
                    assert isinstance(node, nodes.Facts)
                    claimed.update(node.facts.get("claims", ()))
            for series in reader.latest("series", name):
                claimed.update(
                    f"{one}/{op}" for one in _of_one_run(reader, series) for op in SUMMARY
                )
            claimed.update(f"{name}{side}/rate" for side in ("", "/baseline", "/candidate"))
            figures = claimed | {f"{name}/{op}" for op in (*SUMMARY, "ratio")}
            judged = {f"{figure.removesuffix('/ratio')}/agreement" for figure in figures}
            current = filter(None, map(reader.current, sorted(claimed | judged)))
            self._standing = [claim.name for claim in current if claim.value is not None]
            said = ([c.value for c in reader.attempts(one) if c.value] for one in sorted(judged))
            self.warnings = [_DISPUTED] * any(values[-1:] == ["disagrees"] for values in said)

    def retire(self, batch: Batch, claimed: Set[str]) -> None:
        """Its other figures, gate and judge say nothing of this run, and must not seem to."""
        if names := [name for name in self._standing if name not in claimed]:
            batch.retire(names, "the latest run did not compute this claim")


def _of_one_run(reader: Reader, series: Entry) -> Iterator[str]:
    """The name of a series that we timed, and of the figures that were taken beside it."""
    name, how = getattr(series.node, "name", ""), method(series)
    if "timer" in how:
        yield name
        for beside in (f"{name}/{part}" for part in SIDE_FIGURES):
            yield from (beside for one in reader.latest("series", beside) if method(one) == how)
