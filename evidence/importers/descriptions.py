"""How all formats name a benchmark, and describe the machine that it ran on."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from evidence.ledger.read.subjects import utc
from evidence.text.names import distinct


class Variant(NamedTuple):
    """A benchmark that is called `short`, or `long` where others would share that name."""

    short: str
    long: str
    label: str  # what sets it apart from those others


def labelled(name: str, parameters: Mapping[str, Any]) -> str:
    return f"{name} [{_label(parameters)}]" if parameters else name


def _label(parameters: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in sorted(parameters.items()))


def told_apart(given: Iterable[tuple[str, Mapping[str, Any]]]) -> dict[str, Variant]:
    """Each name; where that repeats with other parameters, with them; and then with a count."""
    every = [Variant(name, labelled(name, way), _label(way)) for name, way in given]
    ways = Counter(one.short for one in set(every))
    names = distinct(one.long if ways[one.short] > 1 else one.short for one in every)
    return dict(zip(names, every, strict=True))


def moment(written: object) -> float:
    """When a run took place, in seconds since 1970, or 0 if the file does not say."""
    date = utc(written)
    return datetime.fromisoformat(date).timestamp() if date else 0


def machine(model: object, cores: object = None, system: object = None) -> dict[str, Any]:
    """In the shape of our own environments, so that a diff can tell machines apart."""
    cpu = {key: value for key, value in (("model", model), ("cores", cores)) if value}
    return ({"cpu": cpu} if cpu else {}) | ({"os": {"system": system}} if system else {})


def only(facts: Mapping[str, Any] | None, *keys: str) -> dict[str, Any]:
    return {key: facts[key] for key in keys if facts and facts.get(key) is not None}
