from itertools import combinations, product

import evidence
from evidence_verify.audit.history import History
from tests.forger import Forger, unmeasured


def shapes(size):
    """Every history of this many roots in which each root's parents are earlier ones."""
    choices = [[c for n in range(i + 1) for c in combinations(range(i), n)] for i in range(size)]
    for parents in product(*choices):
        yield {bytes([i]): [bytes([p]) for p in chosen] for i, chosen in enumerate(parents)}


def ancestors(parents, root):
    return {older for parent in parents[root] for older in (parent, *ancestors(parents, parent))}


def test_the_current_claims_in_every_small_history():
    head = bytes([4])
    for parents in shapes(5):
        reached = ancestors(parents, head) | {head}
        # One name for each subset of the roots.
        subsets = {str(c): c for n in range(1, 6) for c in combinations(parents, n)}
        names = {root: [n for n, s in subsets.items() if root in s] for root in parents}
        latest = History(parents).latest(head, names)
        for name, subset in subsets.items():
            present = reached.intersection(subset)
            superseded = {older for root in present for older in ancestors(parents, root)}
            assert sorted(latest.get(name, [])) == sorted(present - superseded)


def test_position_decides_within_a_seal():
    forger = Forger().seal("only", b=unmeasured("x", "second"), a=unmeasured("x", "first"))
    forger.seals["only"]["nodes"] = ["a", "b", "a"]
    assert evidence.verify(forger.write("ledger")).claims["x"].reason == "first"
