"""How all formats name a benchmark, and describe the machine that it ran on."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from evidence.text.names import distinct


def labelled(name: str, parameters: Mapping[str, Any]) -> str:
    pairs = ", ".join(f"{key}={value}" for key, value in sorted(parameters.items()))
    return f"{name} [{pairs}]" if pairs else name


def told_apart(given: Iterable[tuple[str, Mapping[str, Any]]]) -> list[str]:
    """Each name; where that repeats, with its parameters, and then with a count."""
    named = list(given)
    repeats = Counter(name for name, _ in named)
    return distinct(labelled(name, way) if repeats[name] > 1 else name for name, way in named)


def machine(model: object, cores: object = None, system: object = None) -> dict[str, Any]:
    """In the shape of our own environments, so that a diff can tell machines apart."""
    cpu = {key: value for key, value in (("model", model), ("cores", cores)) if value}
    return ({"cpu": cpu} if cpu else {}) | ({"os": {"system": system}} if system else {})


def only(facts: Mapping[str, Any] | None, *keys: str) -> dict[str, Any]:
    return {key: facts[key] for key in keys if facts and facts.get(key) is not None}
