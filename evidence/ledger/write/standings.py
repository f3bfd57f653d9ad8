"""The standing of what a writer has just claimed, worked out without reading the history."""

from collections.abc import Set

from evidence.ledger.write.budget import SHORT_REASON
from evidence_verify.audit.catalog import subject
from evidence_verify.audit.judgements import UNJUDGED, Judgement, judgement_by
from evidence_verify.audit.standing import Standings
from evidence_verify.ops.entry import Entry


class OwnStandings(Standings):
    """It knows the writer's discards and checks, and those of the earlier nodes that it uses."""

    def __init__(self) -> None:
        self._learnt: dict[bytes, Judgement] = {}
        self._condemned: set[str] = set()
        self.long_reasons: dict[bytes, str] = {}  # for discards, by their subject
        super().__init__(self.judgement, self._condemned)

    def notice(self, entry: Entry) -> None:
        """Of every node that the writer records."""
        if judged := subject(entry.node):
            self.learn(judged, judgement_by([entry], self._learnt.get(judged, UNJUDGED)))

    def learn(self, node_id: bytes, judgement: Judgement) -> None:
        if judgement != self._learnt.get(node_id, UNJUDGED):
            self._learnt[node_id] = judgement
            self.reconsider(node_id)
            if judgement.discarded and len(judgement.discarded) > SHORT_REASON:
                self.long_reasons[node_id] = judgement.discarded

    def condemn(self, instruments: Set[str]) -> None:
        if instruments != self._condemned:
            self._condemned.clear()
            self._condemned.update(instruments)
            self.lineages.forget()

    def judgement(self, entry: Entry) -> Judgement:
        return self._learnt.get(entry.id, UNJUDGED)
