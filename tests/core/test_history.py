from itertools import combinations, product

from evidence_verify.history import History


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
        # One name for each subset of the roots; each root's claim of it has the root's own id.
        subsets = {str(c): c for n in range(1, 6) for c in combinations(parents, n)}
        claims = {root: [(n, root) for n, s in subsets.items() if root in s] for root in parents}
        latest = History(parents).latest(head, claims)
        for name, subset in subsets.items():
            present = reached.intersection(subset)
            superseded = {older for root in present for older in ancestors(parents, root)}
            assert latest.get(name, []) == sorted(present - superseded)


def test_position_decides_within_a_seal():
    claims = {b"r": [("x", b"a"), ("x", b"b"), ("x", b"a")]}
    assert History({b"r": []}).latest(b"r", claims) == {"x": [b"a"]}
