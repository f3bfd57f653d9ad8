"""The shapes of nodes. schemas/node.schema.json is generated from these models."""

from typing import Annotated, Any, Literal, TypeVar, final

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    GetPydanticSchema,
    ValidationError,
    WithJsonSchema,
)
from pydantic_core import core_schema

from evidence_verify.format import limits, units
from evidence_verify.format.errors import UnreadableError, VerificationError
from evidence_verify.format.text import first_problem

FORMAT = 1


def _valid_unit(unit: str) -> str:
    units.terms(unit)
    return unit


def _hex(pattern: str) -> WithJsonSchema:
    return WithJsonSchema({"type": "string", "contentEncoding": "base16", "pattern": pattern})


# Even in strict mode pydantic takes an integer for a float, which would give one value two ids.
Float = Annotated[
    float,
    GetPydanticSchema(lambda *_: core_schema.is_instance_schema(float)),
    WithJsonSchema({"type": "number"}),
]
Hash = Annotated[bytes, Field(min_length=32, max_length=32), _hex("^[0-9a-f]{64}$")]
Count = Annotated[int, Field(ge=0)]
Name = Annotated[str, Field(min_length=1, max_length=limits.NAME_CHARS)]
Reason = Annotated[str, Field(min_length=1)]
Unit = Annotated[str, Field(max_length=limits.UNIT_CHARS), AfterValidator(_valid_unit)]
Source = Literal["measured", "imported", "declared"]
Value = Float | bool | str


class Model(BaseModel):
    # Built on first use: a process that meets few shapes starts faster.
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, defer_build=True)


class Blob(Model):
    """Bytes kept outside the seal, in a file named by their hash."""

    hash: Hash
    size: Count


class _Node(Model):
    inputs: list[Hash] = Field(max_length=limits.INPUTS)


class _Annotated(_Node):
    meta: dict[str, Any] = Field(default_factory=dict)


class _Observation(_Annotated):
    kind: Literal["observation"]
    name: Name


@final
class Series(_Observation):
    """Raw samples, as little-endian float64."""

    source: Source
    unit: Unit
    samples: Annotated[bytes, _hex("^([0-9a-f]{16})+$")] | Blob


@final
class Constant(_Observation):
    """One number, on somebody's word. A `summary` is a statistic whose samples are gone."""

    source: Literal["declared"]
    unit: Unit
    value: Float
    summary: bool


@final
class Facts(_Observation):
    """What surrounds a series: its environment, policy or conditions, or a file."""

    source: Source
    role: Name
    facts: dict[str, Any]
    blobs: dict[str, Blob]


@final
class Reduction(_Node):
    """A pure function of its inputs."""

    kind: Literal["reduction"]
    op: Name
    params: dict[str, Any]
    value: Value


@final
class Claim(_Annotated):
    """A name for the value of its first input."""

    kind: Literal["claim"]
    name: Name
    value: Value
    unit: Unit
    samples: Count
    source: Source


@final
class Unmeasured(_Annotated):
    """The claim that a quantity was attempted and not obtained."""

    kind: Literal["claim"]
    name: Name
    reason: Reason


@final
class Discard(_Annotated):
    """The withdrawal of its one input, an observation or a claim."""

    kind: Literal["discard"]
    reason: Reason


@final
class Root(_Annotated):
    """The head of a seal. Its inputs are its parent roots."""

    kind: Literal["root"]
    format: int = Field(ge=FORMAT, le=FORMAT)
    size: Count
    nodes: Hash


class Requirement(Model):
    """A check that must be recorded on every series under the policy."""

    op: Name
    params: dict[str, Any]


class Policy(Model):
    """The facts of an observation whose role is `policy`."""

    checks: list[Requirement]


Node = Series | Constant | Facts | Reduction | Claim | Unmeasured | Discard | Root
M = TypeVar("M", bound=Model)


def parse(fields: object) -> Node:
    """The node that a decoded map holds."""
    if not isinstance(fields, dict) or not isinstance(fields.get("kind"), str):
        raise VerificationError("a node must be a map with a text 'kind'", "bad-node")
    return validate(_shape(fields), fields, fields["kind"])


def blobs_of(node: Node) -> list[Blob]:
    if type(node) is Series:
        return [] if isinstance(node.samples, bytes) else [node.samples]
    return list(node.blobs.values()) if type(node) is Facts else []


def validate(model: type[M], fields: object, what: str) -> M:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        refuse_unknown_fields(error, what)
        raise VerificationError(f"bad {what}: {first_problem(error)}", "bad-node") from None


def refuse_unknown_fields(error: ValidationError, what: str) -> None:
    for problem in error.errors():
        if problem["type"] == "extra_forbidden":
            raise newer(f"the {what} has the unknown field {problem['loc'][-1]!r}") from None


def newer(what: str) -> UnreadableError:
    return UnreadableError(
        f"{what}, so it is in a newer format than this release reads: upgrade evidence",
        "newer-format",
    )


def _shape(fields: dict[str, Any]) -> type[Node]:
    match fields["kind"]:
        case "observation":
            return Series if "samples" in fields else Constant if "value" in fields else Facts
        case "reduction":
            return Reduction
        case "claim":
            return Claim if "value" in fields else Unmeasured
        case "discard":
            return Discard
        case "root":
            if type(fields.get("format")) is int and fields["format"] > FORMAT:
                raise newer(f"the root has format {fields['format']}")
            return Root
        case unknown:
            raise newer(f"the node has the unknown kind {unknown!r}")
