"""A plan's workloads: how each makes a request, which figures it gives, and what it promises."""

import math
import re
from fractions import Fraction
from typing import Annotated, Any, NamedTuple, Self

from pydantic import ConfigDict, Field, model_validator

from evidence.qualification.client.responses import BUSY
from evidence.qualification.fields import (
    DURATION,
    Cores,
    Duration,
    Label,
    Part,
    Percent,
    Several,
    amount,
    optional,
)
from evidence_verify.format import nodes, units

CONTRACT = ("period", "deadline", "max_age")
ALLOWANCES = ("max_misses", "min_coverage")
STATISTICS = ("p50", "p95", "p99", "mean")
STREAM_PARTS = ("coverage", "gap", "age", "misses", "backlog")
_WAYS = ("http", "openai", "call", "command")
_SERVER_FIGURES = {"compute": "s", "transport": "s"}
_TOKEN_FIGURES = {
    "first_token": "s",
    "between_tokens": "s",
    "tokens_per_second": "tokens/s",
    "server_first_token": "s",
    "tokens": "tokens",
    "cached_tokens": "tokens",
}
_TAKEN = {*STATISTICS, *STREAM_PARTS, *CONTRACT, *ALLOWANCES, "latency", "transport", "throughput"}
_TAKEN |= {"loss", "delivered", "delay", "arrivals", "deliveries", "guard"}
_STATISTIC = re.compile(r"mean|min|max|p\d\d?(\.\d{1,3})?")


class Expect(Part):
    """What every answer must be. Of a streamed completion, this is about its text."""

    model_config = ConfigDict(coerce_numbers_to_str=True, serialize_by_alias=True)

    status: Several[Annotated[int, Field(ge=200, le=599)]] = Field(default=[])
    """By default, any from 200 to 299 but 202."""
    contains: Several[Annotated[str, Field(min_length=1)]] = Field(default=[])
    """Texts that are all in it."""
    parsed: dict[str, Any] | list[Any] | None = Field(default=None, alias="json")
    """Keys, values and items that its JSON has. It may have more."""

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.status or self.contains or self.parsed is not None):
            raise ValueError("give status, contains or json")
        return self


class Web(Part):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    path: str = ""
    """Added to the endpoint. ${NAME} is taken from the environment."""
    headers: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]+$")], str] = Field(default={})
    """${NAME} is taken from the environment, and never recorded."""
    busy: Several[Annotated[int, Field(ge=300, le=599)]] = Field(default=[*BUSY])
    """The statuses that mean a drop."""
    expect: Expect | None = optional()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if re.match(r"(?i)https?://", self.path):
            raise ValueError("path is what follows the endpoint, such as /detect, and no whole URL")
        if self.expect and (both := {*self.expect.status} & {*self.busy}):
            raise ValueError(f"{min(both)} is in expect.status and in busy: take it out of one")
        return self


class Http(Web):
    """Requests over connections that are kept open."""

    method: Annotated[str, Field(pattern=r"^[A-Za-z]+$")] | None = None
    """POST if there is a body, else GET."""
    bodies: Several[Any] = Field(default=[])
    """Sent in turn: text as it is, and anything else as JSON."""
    files: Several[str] = Field(default=[])
    """Or these files, each as a whole body. They may be patterns, such as frames/*.jpg."""
    compute: str | None = None
    """The metric in Server-Timing that is the time spent computing."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.bodies and self.files:
            raise ValueError("give either bodies or files")
        return self


class OpenAI(Web):
    """Streamed completions. Any further key is a field of the request, such as max_tokens."""

    model_config = ConfigDict(extra="allow")

    model: str
    prompts: Several[str | list[dict[str, Any]]] = Field(min_length=1)
    """Sent in turn: each the user's text, or a list of messages."""

    @model_validator(mode="after")
    def _one_stream(self) -> Self:
        further = self.model_extra or {}
        if ours := further.keys() & {"messages", "prompt"}:
            raise ValueError(f"{min(ours)} is made from prompts: put it there")
        if misplaced := further.keys() & Workload.model_fields.keys():
            raise ValueError(f"{min(misplaced)} is the workload's: indent it as far as openai")
        if "api_key" in further:
            raise ValueError('give a key as headers: {Authorization: "Bearer ${NAME}"}')
        if further.get("stream", True) is not True or further.get("n", 1) != 1:
            raise ValueError("one streamed answer is timed: leave out stream and n, or use http")
        return self


class Bound(NamedTuple):
    """A promise on a statistic of a figure, such as first_token/p95."""

    part: str
    value: Fraction
    unit: str
    is_upper: bool


class Workload(Part):
    """One kind of request, and the contract of its stream."""

    http: Http | None = optional()
    openai: OpenAI | None = optional()
    command: str | None = None
    """One request, without a shell. {endpoint} is filled in. Exit 75 means dropped."""
    call: Annotated[str, Field(pattern=r"^.+:\w+$")] | None = None
    """file.py:function or module:function, given endpoint and args. False means dropped."""
    args: dict[str, Any] = Field(default={})
    figures: dict[Label, nodes.Unit] = optional({})
    """What the call returns in a mapping, each with its unit, such as {compute: ms}."""
    data: Annotated[str, Field(min_length=1, max_length=200)] | None = optional()
    """What its inputs are, such as zeros or real. It is shown with the results."""
    allow_cache: bool = optional(False)
    """Real requests repeat as these do, so send them as they are, and let a cache answer."""
    period: Duration | None = None
    """Required: the time between frames."""
    deadline: Duration | None = None
    """Required: how soon after its arrival a frame must be delivered."""
    max_age: Duration | None = None
    """Required: how old the newest delivered frame may be."""
    max_misses: Percent = "1%"
    min_coverage: Percent = "99%"
    at_most: dict[str, str | float] = optional({})
    """Further promises, such as {first_token/p95: 200ms}."""
    at_least: dict[str, str | float] = optional({})
    """Likewise, such as {tokens_per_second/p5: 20}."""
    protected: bool = optional(False)
    """A candidate that harms it does not help."""
    neighbour: bool = optional(False)
    """It has no contract, and runs flat out beside the streams."""
    cores: Cores | None = optional()
    """Of a neighbour's own process, such as 2 or 0,4-7."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(getattr(self, way) is not None for way in _WAYS) != 1:
            raise ValueError("give one of http, openai, or either command or call")
        try:
            self.model_dump(mode="json")
        except ValueError:
            raise ValueError("a request can hold only what JSON can, and not itself") from None
        promises = self.model_fields_set & {*CONTRACT, *ALLOWANCES, "at_most", "at_least"}
        if self.neighbour and (promises := {key for key in promises if getattr(self, key)}):
            raise ValueError(
                f"a neighbour has no contract: leave out {', '.join(sorted(promises))}"
            )
        if self.cores is not None and not self.neighbour:
            raise ValueError("only a neighbour has cores of its own: pin streams with client.cores")
        if self.figures and not self.call:
            raise ValueError("only a call can return figures")
        if taken := self.figures.keys() & _TAKEN:
            raise ValueError(f"{min(taken)} is a name of ours: call the figure something else")
        if not units.convertible(self.figures.get("compute", "s"), "s"):
            raise ValueError("the figure compute is a time: give it a unit such as ms")
        if both := self.at_most.keys() & self.at_least.keys():
            raise ValueError(f"{min(both)} has two bounds: bound another statistic from below")
        self.bounds()
        return self

    @property
    def may_be_cached(self) -> bool:
        """llama.cpp's own switch asks for it too."""
        requests = self.http.bodies if self.http else [self.openai and self.openai.model_extra]
        asked = (isinstance(one, dict) and one.get("cache_prompt") is True for one in requests)
        return self.allow_cache or any(asked)

    def units(self) -> dict[str, str]:
        """Of each figure that an answer may give."""
        if self.http or self.openai:
            return (_TOKEN_FIGURES if self.openai else {}) | _SERVER_FIGURES
        return self.figures | ({"transport": "s"} if "compute" in self.figures else {})

    def bounds(self) -> list[Bound]:
        sides = (("at_most", self.at_most), ("at_least", self.at_least))
        return [self._bound(side, *one) for side, given in sides for one in given.items()]

    def _bound(self, side: str, part: str, given: str | float) -> Bound:
        known = {"latency": "s"} | self.units()
        figure, _, statistic = part.partition("/")
        if figure not in known:
            raise ValueError(f"{side}: it has no figure {figure!r}, only {', '.join(known)}")
        if not _STATISTIC.fullmatch(statistic):
            raise ValueError(f"{side}: name a statistic, as in {figure}/p95, /mean, /min or /max")
        unit = known[figure]
        if units.convertible(unit, "s"):
            if not re.match(DURATION, str(given)):
                raise ValueError(f"{side}.{part}: write a time with its unit, such as 200ms")
            return Bound(part, amount(str(given)), "s", side == "at_most")
        if isinstance(given, str) or not math.isfinite(given):
            wanted = f"a plain number of {unit}" if unit else "a plain number"
            raise ValueError(f"{side}.{part}: write {wanted}")
        return Bound(part, Fraction(given), unit, side == "at_most")
