"""The keys that a project's settings may have, and the values that each may take."""

import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError

from evidence.system.workflows import SIGNER_FORM, Signer
from evidence_verify.format.errors import InputError

_Text = Annotated[str, Field(pattern=r"^[^\x00]+$")]
_Patterns = Annotated[
    list[_Text],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    Field(description="a list of paths in quotes"),
]
_LOCATORS = (
    "ledger",
    "trust",
    "signed_by",
    "branch",
    "remote",
)  # say where history is, and who signs it


def _names_a_workflow(text: str) -> str:
    try:
        Signer.named(text)
    except InputError as error:
        raise ValueError(str(error)) from None
    return text


_Signer = Annotated[str, AfterValidator(_names_a_workflow)]


def _spelled(table: Mapping[str, Any]) -> dict[str, Any]:
    """A key may have hyphens, as its option has and as is usual in pyproject.toml."""
    return {"signed_by" if key == "signed-by" else key: value for key, value in table.items()}


class Project(BaseModel, strict=True, frozen=True):
    """The settings in a `file`. Their paths are relative to it."""

    file: Path = Path("evidence.toml")
    ledger: _Text = Field("ledger", description="a path in quotes")
    configs: _Patterns = []
    docs: _Patterns = []
    trust: _Text | None = Field(None, description="a path in quotes")
    signed_by: _Signer | None = Field(None, description=f"{SIGNER_FORM}, in quotes")
    strict: bool = Field(False, description="true or false, without quotes")
    branch: _Text | None = Field(None, description="a name in quotes")
    remote: _Text | None = Field(None, description="a name in quotes")

    @classmethod
    def of(cls, file: Path, table: Mapping[str, Any]) -> Self:
        """A misspelt key would send results elsewhere, or leave files unchecked."""
        table = _spelled(table)
        known = [key for key in cls.model_fields if key != "file"]
        if unknown := sorted(table.keys() - known):
            close = difflib.get_close_matches(unknown[0].lower(), known, 1)
            hint = f"did you mean {close[0]!r}?" if close else f"there are {', '.join(known)}"
            raise InputError(f"{file}: there is no setting {unknown[0]!r}; {hint}")
        try:
            return cls(file=file, **table)
        except ValidationError as error:
            key = str(error.errors()[0]["loc"][0])
            wanted = cls.model_fields[key].description
            raise InputError(f"{file}: the setting {key!r} must be {wanted}") from None

    @classmethod
    def of_base(cls, file: Path, table: Mapping[str, Any]) -> Self:
        """A change must be able to mend its base's settings, and not escape its history by that."""
        table = _spelled(table)
        try:
            return cls.of(file, {key: table[key] for key in table.keys() & cls.model_fields.keys()})
        except InputError:
            return cls.of(file, {key: table[key] for key in table.keys() & _LOCATORS})

    @property
    def ledger_path(self) -> Path:
        return self.file.parent / self.ledger

    @property
    def trust_path(self) -> Path | None:
        return self.file.parent / self.trust if self.trust else None
