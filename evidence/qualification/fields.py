"""The kinds of value in a plan: times, shares, names, cores and lists."""

import re
from fractions import Fraction
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictInt,
    model_validator,
)

from evidence.text import amounts
from evidence_verify.format import units

DURATION = r"^\s*(\d+\.?\d*|\.\d+)\s*(us|µs|ms|s|min|h)\s*$"
LABEL = r"^[\w-]{1,64}$"
PERCENT = r"^\s*(\d+\.?\d*|\.\d+)\s*(%)\s*$"
_AMOUNT_CHARS = 64
_Item = TypeVar("_Item")


class Part(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _without_empty_sections(cls, given: Any) -> Any:
        """YAML reads a section whose keys are all commented out as null."""
        sections = {k for k, v in cls.model_fields.items() if isinstance(v.default, dict | Part)}
        if not isinstance(given, dict):
            return given
        return {k: v for k, v in given.items() if v is not None or k not in sections}


def optional(default: object = None, **rules: Any) -> Any:
    """A key that is no part of a plan's hash unless it is set, so that adding one changes none."""
    return Field(default=default, exclude_if=lambda value: value == default, **rules)


def amount(text: str) -> Fraction:
    """Seconds, or a share."""
    if len(text) > _AMOUNT_CHARS:
        raise ValueError(f"must have at most {_AMOUNT_CHARS} characters")
    match = re.match(DURATION, text) or re.match(PERCENT, text)
    assert match
    return Fraction(match[1]) * units.factor(match[2], "" if match[2] == "%" else "s")


def cores_of(given: int | str | list[int] | None) -> list[int] | None:
    if given is None:
        return None
    text = ",".join(map(str, given)) if isinstance(given, list) else str(given)
    return amounts.cores(text, "it")


def _readable(text: str) -> str:
    amount(text)
    return text


def _positive(text: str) -> str:
    if not amount(text):
        raise ValueError("must be above zero")
    return text


def _share(text: str) -> str:
    if amount(text) > 1:
        raise ValueError("must be at most 100%")
    return text


def _cores(given: Any) -> Any:
    cores_of(given)
    return given


def _listed(given: object) -> object:
    return given if isinstance(given, list | tuple) else [] if given is None else [given]


Pause = Annotated[str, Field(pattern=DURATION, examples=["33ms", "2s"]), AfterValidator(_readable)]
Duration = Annotated[Pause, AfterValidator(_positive)]
Percent = Annotated[str, Field(pattern=PERCENT, examples=["5%"]), AfterValidator(_share)]
Rate = Annotated[str, Field(pattern=PERCENT, examples=["200%"]), AfterValidator(_positive)]
Label = Annotated[str, Field(pattern=LABEL)]
Cores = Annotated[StrictInt | str | list[StrictInt], BeforeValidator(_cores)]
Several = Annotated[list[_Item], BeforeValidator(_listed)]  # one value stands for a list of one
