import itertools

from evidence import witness


def test_one_wrong_product_among_those_queued_is_found(ledger):
    calls = itertools.count()

    def kernel(a, b):
        c = a @ b
        if next(calls) == 500:
            c[3, 5] += 1
        return c

    found = witness.soak(ledger, devices="cuda:0", max_time=3, size=256, kernel=kernel)
    assert (found.faulty, found.devices["cuda:0"]["errors"].value) == (["cuda:0"], 1)
