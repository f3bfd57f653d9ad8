"""What an archive says of its own past."""

from tests.conformance.cases import case, reads, then
from tests.forger import facts

P50 = {"p50": reads()}
EXTRACT = {"source": bytes(32), "reason": "a token", "left_out": {"p50": 2}, "unread": []}
EXTRACT |= {"condemned": []}


def dated(first, last):
    """With a seal between the two that has no time."""

    def forge(forger):
        forger.seal("third", "second", note=facts("note", {}))
        for label, time in (("first", first), ("third", last)):
            forger.seals[label]["root"] = {"meta": {"time": time}}

    return forge


def extract(**changes):
    return then(mark=facts("extract", EXTRACT | changes))


NOON, BEFORE = "2026-01-02T12:00:00Z", "2026-01-02T11:59:59Z"
case("seal-backdated", dated(NOON, BEFORE), findings=["seal-backdated"], claims=P50)
case("seal-dated-alike", dated(NOON, NOON), claims=P50)
case("seal-dated-otherwise", dated(NOON, "1 January"), claims=P50)
case("extract", extract(), findings=["extract"], claims=P50)
case(
    "extract-lossy", extract(unread=[bytes(32)]), findings=["extract", "extract-lossy"], claims=P50
)
case(
    "extract-condemned",
    extract(condemned=["a timer"]),
    findings=["extract", "instrument-condemned"],
    claims=P50,
)
case("extract-of-another-shape", extract(source="elsewhere"), claims=P50)
