"""Step 8 for many names at once.

Claims of one family, which no discard, check or repeat concerns, differ only in id, name and value.
So the plain rules judge one of them, and the others take its standing and notes.
"""

from collections.abc import Iterator, Mapping

import cbor2

from evidence_verify.audit.catalog import ID_BYTES, Place, unpack
from evidence_verify.audit.effort import MeteredStandings, price_of_reporting
from evidence_verify.audit.lineage import LEVELS
from evidence_verify.audit.steps import Archive
from evidence_verify.fast.audit import Proved
from evidence_verify.fast.garbage import uncollected
from evidence_verify.fast.loader import Loader
from evidence_verify.report.results import Claim


def current(
    archive: Archive, loader: Loader, standings: MeteredStandings, root: bytes
) -> dict[str, Claim]:
    """Each name's current claim under a root, sorted by name."""
    catalog, found = archive.catalog, dict[str, Claim]()
    latest = catalog.latest("claims", root)
    if isinstance(archive, Proved):
        for sole in sorted(roots[0] for roots in set(latest.values()) if len(roots) == 1):
            with uncollected():
                found.update(_by_family(archive, loader, standings, sole, latest))

    def judged(name: str) -> Claim:
        return standings.current([*map(loader.at, catalog.rivals("claims", root, name))])

    return {name: found.get(name) or judged(name) for name in sorted(latest)}


def _by_family(
    archive: Proved,
    loader: Loader,
    standings: MeteredStandings,
    root: bytes,
    latest: Mapping[str, tuple[bytes, ...]],
) -> Iterator[tuple[str, Claim]]:
    """Most of the current claims that one seal has."""
    catalog, seal, only = archive.catalog, archive.seals[root], (root,)
    judged = loader.maybe_judged(ids := seal.contents.ids)
    if any(judged[position] for position in unpack(seal.contents.facts.positions)):
        return  # a family's members may differ in their facts
    positions, last = unpack(seal.contents.claims.positions), catalog.names("claims", root).last
    names = {positions[row]: name for name, row in last.items() if latest[name] == only}
    values, rows = cbor2.loads(b"\x9f%b\xff" % seal.summaries.values), unpack(seal.summaries.rows)
    repeated = standings.repeats.in_doubt(root) if standings.repeats else ()
    digits, models, price = ids.hex(), dict[object, tuple[Claim, int]](), 0
    for position, reduction, series, family, value in zip(*[iter(rows)] * 4, values, strict=True):
        if (name := names.get(position)) is None or judged[position] or judged[reduction]:
            continue
        if series in repeated:
            continue
        level = name.endswith(LEVELS)
        known = None if judged[series] else models.get((family, level))
        if not (known := known or models.get((family, level, series))):
            claim = standings.claim(loader.at(Place(root, position)))
            # A reason names its series, and a check's readings are those of one series.
            key = (family, level, series) if judged[series] or claim.reason else (family, level)
            models[key] = claim, price_of_reporting(claim)
            yield name, claim
            continue
        model, its_price = known
        price += its_price
        start = 2 * ID_BYTES * position
        yield (
            name,
            Claim(
                id=f"blake3:{digits[start : start + 2 * ID_BYTES]}",
                name=name,
                value=value,
                unit=model.unit,
                samples=model.samples,
                source=model.source,
                standing=model.standing,
                reason=model.reason,
                constants=model.constants,
                notes=model.notes,
                note_codes=model.note_codes,
            ),
        )
    standings.effort.spend(price)
