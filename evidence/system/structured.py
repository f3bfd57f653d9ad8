"""YAML and TOML from users' files. What would keep their parsers busy is refused beforehand."""

import re
import tomllib
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from evidence.system.limits import CONFIG_NESTING

_PART = r"""(?:[\w-]++|"(?:\\.|[^"\\\n])*+"?|'[^'\n]*+'?)"""
_NEXT_PART = rf"(?:[ \t]*+\.[ \t]*+{_PART})"
# Comments and long strings are passed over. No branch can fail once it has begun.
_TOML_KEY = re.compile(
    rf"""\#.*|"{{3}}(?s:\\.|[^"\\]|"(?!""))*+"{{0,5}}|'{{3}}(?:[^']|'(?!''))*+'{{0,5}}"""
    rf"|{_PART}{_NEXT_PART}{{0,{CONFIG_NESTING - 1}}}+(?P<more>{_NEXT_PART})?"
)


class Unsupported(ValueError):
    """The text may well be valid, and is past what we read."""


def too_deep() -> Unsupported:
    return Unsupported(f"it nests more than {CONFIG_NESTING} deep")


def load_toml(text: str, parse_float: Callable[[str], Any] = float) -> dict[str, Any]:
    """tomllib's work grows with the square of a key's parts. Bad text is a ValueError."""
    if any(key["more"] for key in _TOML_KEY.finditer(text)):
        raise too_deep()
    try:
        return tomllib.loads(text, parse_float=parse_float)
    except RecursionError:
        raise too_deep() from None


def yaml_events(text: str | bytes) -> Iterator[Any]:
    """The scanner's work grows with the square of the depth. Bad text is a ValueError."""
    from ruamel.yaml import YAML, events
    from ruamel.yaml.error import YAMLError

    depth, documents = 0, 0
    try:
        for event in YAML(typ="safe", pure=True).parse(text):
            if not depth and isinstance(event, events.NodeEvent):
                if documents and event.start_mark.index == event.end_mark.index:
                    continue  # the empty document after a closing `---`
                if (documents := documents + 1) > 1:
                    raise Unsupported(
                        f"it holds a second document, from line {event.start_mark.line + 1}: "
                        "give each document a file of its own"
                    )
            depth += isinstance(event, events.CollectionStartEvent)
            depth -= isinstance(event, events.CollectionEndEvent)
            if depth > CONFIG_NESTING:
                raise too_deep()
            yield event
    except AssertionError as error:  # how the library turns down a later version of YAML
        raise Unsupported(f"only YAML 1.1 and 1.2 are read ({error})") from None
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        # YAML allows a tab between the parts of a line, and the library does not.
        if mark and mark.buffer and mark.buffer[mark.pointer : mark.pointer + 1] == "\t":
            raise Unsupported(f"line {mark.line + 1} has a tab: write spaces there") from None
        raise ValueError(re.sub(r'in "<(?:unicode|byte) string>", ', "at ", str(error))) from None


def load_yaml(text: bytes, limit: int) -> Any:
    """`limit` is on its size with every alias written out. Bad text is a ValueError."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import ReusedAnchorWarning

    _measure_aliases(text, limit)
    try:
        with warnings.catch_warnings(action="ignore", category=ReusedAnchorWarning):  # it is valid
            return next(iter(YAML(typ="safe", pure=True).load_all(text)), None)
    except Exception as error:  # each type's constructor has errors of its own, as for 2020-13-45
        mark, why = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        where = f"at line {mark.line + 1}" if mark else "in it"
        raise Unsupported(
            f"a value {where} cannot be read ({why}): write plain values without tags, each "
            "under a key of its own, and put text in quotes"
        ) from None


def _measure_aliases(text: bytes, limit: int) -> None:
    from ruamel.yaml import events

    anchored: dict[str, tuple[int, int] | None] = {}  # size and height; None until its end
    anchors: list[str] = []
    sizes, heights = [0], [0]  # of each collection that is open
    for event in yaml_events(text):
        if isinstance(event, events.CollectionStartEvent):
            anchored[event.anchor] = None
            anchors.append(event.anchor)
            sizes.append(1)
            heights.append(0)
            continue
        if isinstance(event, events.CollectionEndEvent):
            size, height = anchored[anchors.pop()] = sizes.pop(), heights.pop() + 1
        elif isinstance(event, events.ScalarEvent):
            size, height = anchored[event.anchor] = max(1, len(event.value)), 0
        elif not isinstance(event, events.AliasEvent):
            continue
        elif known := anchored.get(event.anchor, (0, 0)):
            size, height = known
        else:
            raise Unsupported(f"the alias at line {event.start_mark.line + 1} contains itself")
        sizes[-1], heights[-1] = sizes[-1] + size, max(heights[-1], height)
        if sizes[-1] > limit:
            raise Unsupported(f"its aliases expand to more than {limit} bytes")
        if len(anchors) + height > CONFIG_NESTING:
            raise too_deep()
