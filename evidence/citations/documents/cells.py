"""One claim as a document shows it, in prose or in a table."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from evidence.citations import marks
from evidence.citations.configs.values import decimal
from evidence.citations.marks import Mark
from evidence.ledger.read.reader import Reader
from evidence.ledger.read.subjects import utc
from evidence.text import display
from evidence_verify import Claim
from evidence_verify.format import units
from evidence_verify.format.errors import InputError
from evidence_verify.report.results import CITABLE

FACTS = ("samples", "source", "standing")  # about a claim, which take no marks
_FIELDS = ("value", "number", "plain", "change", "interval", *FACTS)


class MarkedCell(NamedTuple):
    """`after` and the marks follow the text, and any × or unit that the author has put there."""

    text: str
    after: str = ""  # an interval or a spread, and a bad standing
    marks: tuple[Mark, ...] = ()
    numbers: tuple[tuple[str, str], ...] = ()  # each claim whose value it shows, and its signs

    @property
    def signs(self) -> str:
        return marks.signs(self.marks)


def of(claim: Claim, options: Mapping[str, str], reader: Reader, form: int) -> MarkedCell:
    field, asked = options.get("field", "value"), options.get("interval", "no")
    if field not in _FIELDS:
        raise InputError(f"field is one of {', '.join(_FIELDS)}")
    if asked not in ("yes", "no"):
        raise InputError("interval is yes or no")
    if field == "standing" or claim.value is None:
        return MarkedCell(claim.standing, dated(options, [claim], reader))
    fact = {"samples": f"{claim.samples:,}", "source": claim.source}.get(field)
    text, interval = fact or display.quantity(claim.value, ""), ""
    ends = spread = None
    if not fact and isinstance(claim.value, float):
        is_in_doubt = "interval" not in options and marks.is_inconclusive(reader, claim, form)
        if field == "interval" or asked == "yes" or is_in_doubt:
            ends, spread = marks.range_of(reader, claim, form)
        text, interval = _number(claim.value, claim.unit, ends, options)
    if field == "interval" and not interval:
        raise InputError(
            f"{claim.name!r} has no interval: it takes a comparison, or a median, mean or "
            "percentile across six or more processes or runs. Measure with processes=6, pool "
            "several runs, or write interval=yes in place of field=interval to show the spread"
        )
    if form == 1:
        words = ", ".join(word for word in marks.in_first_form(claim) if word != text)
        return MarkedCell(f"{text} ({words})" if words else text, dated(options, [claim], reader))
    found = [] if fact else marks.of(reader, claim, form)
    if interval:
        found.append(marks.of_interval(form))
    after = f" ({interval})" if interval and field != "interval" else ""
    if spread:
        found.append(Mark(marks.SPREAD))
        after = f" ({spread})"
    if claim.standing not in CITABLE:
        after += f" ({claim.standing})"
    numbers = () if fact else ((claim.id, marks.signs(found)),)
    return MarkedCell(text, after + dated(options, [claim], reader), tuple(found), numbers)


def dated(options: Mapping[str, str], claims: Iterable[Claim], reader: Reader) -> str:
    """What tells a reader that these are earlier results: the day of the oldest run behind them."""
    if "at" not in options:
        return ""
    made = (one for claim in claims for one in (reader.entry(claim.id), *reader.sources(claim)))
    times = (utc(getattr(one.node, "meta", {}).get("time")) for one in made)
    oldest = min(filter(None, times), default=None)
    oldest = oldest or utc(reader.seal(root_asked(options, reader)).root.meta.get("time"))
    return f" (as of {oldest:.10})" if oldest else " (an earlier result)"


def root_asked(options: Mapping[str, str], reader: Reader) -> bytes:
    """The one whose claims a marker cites."""
    if "at" not in options:
        return reader.root
    if (root := reader.root_named(options["at"])) is None or not reader.descends_from(root):
        raise InputError("at is 8 or more digits of a root that `evidence log` lists")
    return root


def _number(
    value: float, unit: str, ends: tuple[float, float] | None, options: Mapping[str, str]
) -> tuple[str, str]:
    """The value and its interval, in the same unit."""
    field, digits = options.get("field", "value"), options.get("digits")
    if digits is not None and not re.fullmatch(r"-?[0-9]{1,2}", digits):
        raise InputError(f"digits is a number of decimal places, not {digits!r}")
    if field == "change":  # of a ratio
        text, *shown = (_change(one, unit, int(digits or 1)) for one in (value, *(ends or ())))
        return f"{text} %", " to ".join(shown)
    # A number without its label is never scaled: nothing would say so.
    is_labelled = field in ("value", "interval")
    target = options.get("unit", display.scale(value, unit)[0] if is_labelled else unit)
    exact = decimal(value, unit, target, None if digits is None else int(digits))
    text = display.number(Fraction(exact)) if digits is None else f"{exact:,f}"
    converted = (Fraction(repr(end)) * units.factor(unit, target) for end in ends or ())
    interval = " to ".join(
        display.number(end) if digits is None else f"{_rounded(end, int(digits)):,f}"
        for end in converted
    )
    text = {"plain": text.replace(",", ""), "interval": interval}.get(field, text)
    label = display.label(target) if is_labelled else ""
    return f"{text} {label}".rstrip(), interval


def _change(ratio: float, unit: str, places: int) -> str:
    return f"{_rounded((Fraction(repr(ratio)) * units.factor(unit, '') - 1) * 100, places):+,f}"


def _rounded(value: Fraction, places: int) -> Decimal:
    return Decimal(round(value * Fraction(10) ** places)).scaleb(-places)
