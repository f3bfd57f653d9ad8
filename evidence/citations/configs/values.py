"""What a bound key must hold. Freezing writes it and the check compares it, by the same rule."""

import json
import re
from decimal import Decimal
from fractions import Fraction

from evidence.citations.configs.sidecar import Binding
from evidence.citations.configs.syntax.document import Scalar
from evidence_verify import Claim, InputError
from evidence_verify.format import units
from evidence_verify.ops import exact

Expected = Decimal | bool | str | None
_UNSET = {"yaml": "null", "json": "null", "toml": '"unset"'}
NUMBER = re.compile(r"-?[0-9]{1,800}(\.[0-9]{1,800})?([eE][-+]?[0-9]{1,3})?")
_BARE_WORD = re.compile(r"(?!(true|false|null)$)[a-z]{4,}")


def source(claim: Claim, binding: Binding) -> str:
    if binding.unset:
        return "unmeasured" if claim.standing == "unmeasured" else "discarded"
    return "carried" if binding.carried else claim.source


def expected(claim: Claim, binding: Binding) -> Expected:
    if binding.field == "samples":
        return Decimal(0 if binding.unset else claim.samples)
    if binding.field == "standing":
        return claim.standing
    if binding.field == "source":
        return source(claim, binding)
    if binding.unset or claim.value is None:
        return None
    if isinstance(claim.value, bool | str):
        return claim.value
    return decimal(claim.value, claim.unit, binding.unit, binding.digits)


def decimal(value: float, unit: str, target: str | None, digits: int | None) -> Decimal:
    """A value as people read it, then converted and rounded half to even.

    Starting from its shortest decimal is what makes 0.000123 s exactly 123 us. The float itself
    times a million is 123.00000000000001.
    """
    converted = Fraction(repr(value)) * units.factor(unit, unit if target is None else target)
    if digits is not None and converted and not round(converted, digits):
        raise InputError(f"{value} {unit} would round to zero: give more digits or a smaller unit")
    if digits is None:
        return Decimal(repr(exact.rounded(converted.numerator, converted.denominator)))
    return Decimal(f"{round(converted * Fraction(10) ** digits)}e{-digits}")


def matches(scalar: Scalar, wanted: Expected, binding: Binding, written: str = "") -> bool:
    found = scalar.value
    if wanted is None:
        return written in ("", "~", *_UNSET.values())
    if binding.quoted and isinstance(wanted, Decimal):
        return isinstance(found, str) and bool(NUMBER.fullmatch(found)) and Decimal(found) == wanted
    return type(found) is type(wanted) and found == wanted


def spell(wanted: Expected, binding: Binding, syntax: str, old: str = "") -> str:
    """The text for a value, in the style of the `old` text that it replaces."""
    quote = old[0] if old[:1] in ("'", '"') else ""
    if wanted is None:
        return _UNSET[syntax]
    if isinstance(wanted, bool):
        return str(wanted).lower()
    if isinstance(wanted, str):
        if _BARE_WORD.fullmatch(wanted) and (quote or syntax == "yaml"):
            return f"{quote}{wanted}{quote}"
        return json.dumps(wanted)
    text = _number(wanted)
    if binding.digits is None and text.endswith(".0"):
        # A strict consumer that was given a float still gets one.
        was_float = (
            binding.field == "value" and NUMBER.fullmatch(old) and not old.lstrip("-").isdigit()
        )
        text = text if was_float else text.removesuffix(".0")
    return f"{quote}{text}{quote}" if binding.quoted else text


def _number(value: Decimal) -> str:
    if not value or -7 < value.adjusted() < 16:
        return f"{value:f}"
    # YAML 1.1 takes 1e-07 for text: it needs a point, and a sign on the exponent.
    significand, exponent = f"{value:e}".split("e")
    whole, _, fraction = significand.partition(".")
    return f"{whole}.{fraction.rstrip('0') or 0}e{int(exponent):+03}"
