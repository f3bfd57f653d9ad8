"""What a marker must show, as plain text. A document stored with one release is held to this."""

import os
import re
from dataclasses import dataclass, field
from decimal import Decimal
from fnmatch import fnmatchcase
from fractions import Fraction
from itertools import takewhile
from pathlib import Path

from evidence.archive.reader import Reader, unknown_claim
from evidence.citing.configs.values import decimal
from evidence.citing.documents.markers import Marker
from evidence.output import plots
from evidence.system.limits import FIGURE_BYTES
from evidence.text import display
from evidence_verify import Claim
from evidence_verify.format import units
from evidence_verify.format.encoding import digest
from evidence_verify.format.errors import InputError, UnreadableError, VerificationError
from evidence_verify.format.store import read_file
from evidence_verify.report.notes import LOOSENED
from evidence_verify.report.results import CITABLE

_FIELDS = ("value", "number", "plain", "change", "samples", "source", "standing")
_MARKS = {"loosened": LOOSENED, "instrument condemned": {"instrument-condemned"}}


@dataclass
class Cited:
    """A value's `text`, a table's `rows`, or a figure's `hashes` with its warning as `text`."""

    claims: list[Claim]
    text: str = ""
    rows: list[list[str]] = field(default_factory=list)
    hashes: dict[str, str] = field(default_factory=dict)
    drawing: tuple[Path, bytes] | None = None


def cite(marker: Marker, reader: Reader, folder: Path, *, draw: bool) -> Cited:
    """`folder` is what a figure's path is relative to."""
    if marker.kind == "value":
        (claim, *more) = _matching(marker.words, reader)
        if more:
            raise InputError(f"{marker.words[0]!r} matches {len(more) + 1} claims, not one")
        return Cited([claim], _shown(claim, marker.options))
    if marker.kind == "table":
        return _table(marker, reader)
    return _figure(marker, _matching(marker.words[1:], reader), reader, folder, draw)


def names(marker: Marker, reader: Reader) -> set[str]:
    """Of the claims that it would cite."""
    columns = [
        f"/{c.partition(':')[0].strip()}" for c in marker.options.get("columns", "").split(",") if c
    ]
    words = marker.words[marker.kind in ("figure", "plot") :]
    return {
        name for word in words for end in columns or [""] for name in _named(word + end, reader)
    }


def rebind(new: Cited, old: dict[str, str], file: str) -> None:
    """We cannot redraw somebody's figure, and must not vouch for it with other claims."""
    if old.get("image") == new.hashes["image"] and old != new.hashes and not new.drawing:
        raise VerificationError(
            f"the claims that {file} plots have changed, and it has not: draw it again",
            "doc-figure",
        )


def _matching(patterns: list[str], reader: Reader, ending: str = "") -> list[Claim]:
    every: dict[str, None] = {}
    for pattern in (pattern + ending for pattern in patterns):
        if not (found := _named(pattern, reader)):
            raise unknown_claim(pattern, reader.names)
        every |= dict.fromkeys(found)
    claims = [claim for claim in map(reader.current, every) if claim]
    if unknown := next((claim for claim in claims if claim.standing == "unverifiable"), None):
        raise UnreadableError(f"{unknown.name!r}: {unknown.reason}", "unknown-op")
    return claims


def _named(pattern: str, reader: Reader) -> list[str]:
    """In natural order, so that 256 stands before 1024."""

    if pattern in reader.names:
        return [pattern]
    stars = re.sub(r"[\[?]", r"[\g<0>]", pattern)

    def natural(name: str) -> list[tuple[int, str]]:
        return [(len(part) * (i % 2), part) for i, part in enumerate(re.split(r"([0-9]+)", name))]

    return sorted((name for name in reader.names if fnmatchcase(name, stars)), key=natural)


def _marks(claim: Claim) -> list[str]:
    marks: list[str] = [claim.standing] * (claim.standing not in CITABLE)
    marks += ["declared"] * (claim.source == "declared")
    return marks + [mark for mark, codes in _MARKS.items() if codes & set(claim.note_codes)]


def _shown(claim: Claim, options: dict[str, str]) -> str:
    wanted = options.get("field", "value")
    if wanted not in _FIELDS:
        raise InputError(f"field is one of {', '.join(_FIELDS)}")
    if wanted == "standing" or claim.value is None:
        return claim.standing
    text = {"samples": f"{claim.samples:,}", "source": claim.source}.get(wanted)
    if text is None and isinstance(claim.value, float):
        text = _number(claim.value, claim.unit, wanted, options)
    marks = ", ".join(mark for mark in _marks(claim) if mark != text)
    return (text or display.quantity(claim.value, "")) + f" ({marks})" * bool(marks)


def _number(value: float, unit: str, wanted: str, options: dict[str, str]) -> str:
    digits = options.get("digits")
    if digits is not None and not re.fullmatch(r"-?[0-9]{1,2}", digits):
        raise InputError(f"digits is a number of decimal places, not {digits!r}")
    if wanted == "change":  # of a ratio
        change = (Fraction(repr(value)) * units.factor(unit, "") - 1) * 100
        places = int(digits or 1)
        return f"{Decimal(round(change * Fraction(10) ** places)).scaleb(-places):+,f} %"
    # A number without its label is never scaled: nothing would say so.
    target = options.get("unit", display.scale(value, unit)[0] if wanted == "value" else unit)
    exact = decimal(value, unit, target, None if digits is None else int(digits))
    number = display.number(Fraction(exact)) if digits is None else f"{exact:,f}"
    number = number.replace(",", "") if wanted == "plain" else number
    label = {"us": "µs", "percent": "%"}.get(target, target)
    return f"{number} {label if wanted == 'value' else ''}".rstrip()


def _table(marker: Marker, reader: Reader) -> Cited:
    options = marker.options
    if "columns" not in options:
        claims = _matching(marker.words, reader)
        rows = [
            [
                c.name,
                _shown(c, options),
                f"{c.samples:,}",
                c.source if c.value is not None else "-",
                c.standing,
            ]
            for c in claims
        ]
        return Cited(claims, rows=[["claim", "value", "samples", "source", "standing"], *rows])
    # A column is an ending of names, with a title of its own after a colon.
    columns = [column.strip().partition(":") for column in options["columns"].split(",")]
    cells: dict[str, dict[str, Claim]] = {}
    for ending, _, _ in columns:
        for claim in _matching(marker.words, reader, f"/{ending}"):
            cells.setdefault(claim.name.removesuffix(f"/{ending}"), {})[ending] = claim
    folders = zip(*(name.split("/")[:-1] for name in cells), strict=False)
    shared = sum(len(parts[0]) + 1 for parts in takewhile(lambda p: len(set(p)) == 1, folders))
    rows = [
        [
            name[shared:],
            *(_shown(row[end], options) if end in row else "-" for end, _, _ in columns),
        ]
        for name, row in cells.items()
    ]
    head = ["", *(title or ending for ending, _, title in columns)]
    return Cited([claim for row in cells.values() for claim in row.values()], rows=[head, *rows])


def _figure(marker: Marker, claims: list[Claim], reader: Reader, folder: Path, draw: bool) -> Cited:
    name = marker.words[0]
    if not re.fullmatch(r"\w[\w./-]*|\.[\w./-]+", name):
        raise InputError(f"{name!r} is not a relative path of letters, digits and ./_-")
    file, drawing = folder / name, None
    if marker.kind == "plot" and draw:
        ours = not os.path.exists(file) or plots.MAKER.encode() in read_file(file, FIGURE_BYTES)
        if file.suffix != ".svg" or not ours or os.path.islink(file):
            raise InputError(f"a plot goes to an .svg file that is new or our own, not to {name}")
        image = plots.of_claims(claims, reader.samples_behind).encode()
        drawing = file, image
    else:
        image = read_file(file, FIGURE_BYTES)
    image = image.replace(b"\r\n", b"\n") if file.suffix == ".svg" else image  # as git may convert
    hashes = {"image": image, "claims": "".join(claim.id for claim in claims).encode()}
    warning = "; ".join(f"{c.name}: {', '.join(marks)}" for c in claims if (marks := _marks(c)))
    return Cited(
        claims,
        f"({warning})" * bool(warning),
        hashes={key: digest(data).hex()[:32] for key, data in hashes.items()},
        drawing=drawing,
    )
