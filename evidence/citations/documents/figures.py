"""Pictures. A plot is ours, and the check draws it again. A figure is the author's own."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from evidence.citations import marks
from evidence.citations.documents.cells import MarkedCell
from evidence.citations.documents.markers import Marker
from evidence.ledger.read.intervals import Interval
from evidence.ledger.read.reader import Reader
from evidence.system.limits import FIGURE_BYTES
from evidence.views.charts import of_claims, svg
from evidence.views.charts.chart import Chart
from evidence_verify import Claim
from evidence_verify.format.encoding import digest
from evidence_verify.format.errors import InputError, VerificationError
from evidence_verify.format.store import read_file
from evidence_verify.report.results import CITABLE


class Figure(NamedTuple):
    """A plot has a `chart`. One in LaTeX has no file, and so no image or hashes."""

    chart: Chart | None
    file: Path | None
    image: bytes
    hashes: dict[str, str]


def of(marker: Marker, claims: Sequence[Claim], reader: Reader, folder: Path, form: int) -> Figure:
    """`folder` is what the marker's file is relative to."""
    is_drawn = marker.kind == "plot" and not (form == 1 and marker.file)

    def whiskers(claim: Claim) -> Interval | None:
        return marks.range_of(reader, claim, form)[0]

    chart = of_claims.chart(claims, whiskers, marker.options) if is_drawn else None
    if marker.file is None:
        return Figure(chart, None, b"", {})
    if not re.fullmatch(r"\w[\w./-]*|\.[\w./-]+", marker.file):
        raise InputError(f"{marker.file!r} is not a relative path of letters, digits and ./_-")
    file = folder / marker.file
    image = svg.draw(chart).encode() if chart else stored(file)
    bound = {"image": image, "claims": "".join(claim.id for claim in claims).encode()}
    return Figure(chart, file, image, {key: digest(x).hex()[:32] for key, x in bound.items()})


def caption(figure: Figure, claims: Sequence[Claim], reader: Reader, form: int) -> MarkedCell:
    """What stands beside the picture."""
    if form == 1:
        said = ((claim.name, ", ".join(marks.in_first_form(claim))) for claim in claims)
        words = "; ".join(f"{name}: {doubts}" for name, doubts in said if doubts)
        return MarkedCell(f"({words})" if words else "")
    bad = defaultdict(list)
    for claim in (claim for claim in claims if claim.standing not in CITABLE):
        bad[claim.standing].append(claim.name)
    words = "; ".join(
        f"{first} and {len(more):,} more: {standing}" if more else f"{first}: {standing}"
        for standing, (first, *more) in bad.items()
    )
    each = {claim.id: marks.of(reader, claim, form) for claim in claims if claim.value is not None}
    numbers = tuple((claim, marks.signs(own)) for claim, own in each.items())
    found = [mark for own in each.values() for mark in own]
    if not figure.chart:
        found.append(marks.Mark(marks.OWN))
    elif any(point.interval for curve in figure.chart.curves for point in curve.points):
        found.append(marks.of_interval(form))
    return MarkedCell(f"({words})" if words else "", "", tuple(dict.fromkeys(found)), numbers)


def stored(file: Path) -> bytes:
    """Git may have converted the line ends of an SVG."""
    image = read_file(file, FIGURE_BYTES)
    return image.replace(b"\r\n", b"\n") if file.suffix == ".svg" else image


def refuse_to_bind(figure: Figure, old: Mapping[str, str]) -> None:
    """We must not draw over somebody's picture, nor vouch for it with other claims."""
    if not (file := figure.file):
        return
    if figure.chart:
        is_ours = not os.path.exists(file) or svg.MAKER.encode() in stored(file)
        if file.suffix != ".svg" or not is_ours or os.path.islink(file):
            raise InputError(f"a plot goes to an .svg file that is new or our own, not to {file}")
    elif old.get("image") == figure.hashes["image"] and old != figure.hashes:
        raise VerificationError(
            f"the claims that {file} plots have changed, and it has not: draw it again",
            "doc-figure",
        )
