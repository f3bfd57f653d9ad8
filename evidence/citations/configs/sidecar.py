"""`<config>.evidence.json`: the root that a config was frozen from, and its bindings."""

import json
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from evidence.citations.marks import FORM
from evidence.system.limits import SIDECAR_BYTES
from evidence.text.places import about
from evidence_verify.format import limits, nodes
from evidence_verify.format.encoding import ID_PATTERN
from evidence_verify.format.errors import UnreadableError
from evidence_verify.format.store import storage_errors
from evidence_verify.format.text import first_problem, read_json

FORMAT = 1
ClaimField = Literal["value", "samples", "source", "standing"]


class Binding(nodes.Model):
    """One key of the config, and the part of a claim that it holds."""

    claim: nodes.Name
    id: str = Field(pattern=ID_PATTERN)
    field: ClaimField
    unit: nodes.Unit | None = None
    digits: int | None = Field(default=None, ge=-limits.ROUND_DIGITS, le=limits.ROUND_DIGITS)
    quoted: bool = False  # the config holds the number as text
    optional: bool = False  # without a claim that stands, it may be left unset
    unset: bool = False
    carried: bool = False  # an earlier measurement, because the newest attempt gave none


class Sidecar(nodes.Model):
    """The bindings of a frozen config, by JSON Pointer."""

    format: int = Field(ge=FORMAT, le=FORMAT)
    form: int = Field(default=1, ge=1, le=FORM)  # of the config's comments
    root: str = Field(pattern=ID_PATTERN)
    bindings: dict[Annotated[str, Field(pattern=r"^/")], Binding] = Field(min_length=1)

    def to_bytes(self) -> bytes:
        return (json.dumps(self.model_dump(exclude_defaults=True), indent=2) + "\n").encode()


def path_of(config: Path) -> Path:
    return config.with_name(f"{config.name}.evidence.json")


def load(config: Path) -> Sidecar | None:
    file = path_of(config)
    with storage_errors("read", file):
        if not file.exists():
            return None
        with file.open("rb") as stream:
            data = stream.read(SIDECAR_BYTES + 1)
    with about(f"its sidecar {file.name}"):
        return _parse(data)


def _parse(data: bytes) -> Sidecar:
    if len(data) > SIDECAR_BYTES:
        raise UnreadableError(f"it has more than {SIDECAR_BYTES} bytes", "bad-sidecar")
    fields = read_json(data, "bad-sidecar")
    version = fields.get("format") if isinstance(fields, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise nodes.newer(f"it has format {version}")
    try:
        return Sidecar.model_validate(fields)
    except ValidationError as error:
        nodes.refuse_unknown_fields(error, "sidecar")
        raise UnreadableError(first_problem(error), "bad-sidecar") from None
