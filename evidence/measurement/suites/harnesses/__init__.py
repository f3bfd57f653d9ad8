"""Suites that time themselves, which --suite names by their command.

A harness that can list its benchmarks and run one is driven `singly`. Any other runs `whole`.
"""

from evidence.measurement.suites.driver import Driver, Site
from evidence.measurement.suites.harnesses import criterion, go, google
from evidence.measurement.suites.harnesses.places import Place
from evidence.measurement.suites.harnesses.singly import Singly
from evidence.measurement.suites.harnesses.whole import Whole


def driver(site: Site) -> Driver:
    places = [Place(site, number) for number in range(len(site.checkouts))]
    for kind in (go, google, criterion):
        if harness := kind.found_in(places):
            return Singly(site, places, harness)
    return Whole(site, places)
