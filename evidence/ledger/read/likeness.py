"""Which recorded facts make two runs of one name unlike, so that their figures do not compare.

The facts are those of a series' environment and conditions. The first key of each kind is the one
for a new importer to use. The others are the tools' own, and are in archives already.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from evidence.ledger.read.subjects import machine_name

_KEYS = {
    "machines": (
        "arch", "goarch", "machine", "platform", "ram", "caches", "cpu_model_name", "cpu_count",
    ),
    "builds": (
        "build_type", "library_build_type", "runtime", "python_implementation", "python_version",
        "python_compiler", "vmName", "jdkVersion", "vmVersion",
    ),
    "versions": ("benchmark_version", "performance_version"),
    "sampling": (
        "sampling", "forks", "measurementIterations", "measurementTime", "values_per_process",
        "inner_loops",
    ),
    "workloads": ("workload",),
}  # fmt: skip
_CLOCK_DRIFT = 1.2  # one machine reports different clock rates from run to run
_MANY_CALLS = 20  # in a batch, so that its first call, which may be cold, counts for little
_DIGEST = re.compile(r"[0-9a-f]{32,}")


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each kind of difference, and the first fact that shows it. Both sides must have the fact."""
    for kind, keys in _KEYS.items():
        found = [_change(key, old.get(key), new.get(key)) for key in keys]
        if kind == "machines":
            found = [_change("", machine_name(old), machine_name(new)), *found, _clocks(old, new)]
            if "host" in old.keys() & new and old["host"] != new["host"]:
                found.append("the files name different hosts")
        if kind == "sampling":
            found.append(_batches(old.get("batch"), new.get("batch")))
        if words := next(filter(None, found), None):
            yield kind, words


def _change(key: str, old: object, new: object) -> str:
    if old == new or old in (None, "") or new in (None, ""):
        return ""
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        return next(filter(None, (_change(k, x, new.get(k)) for k, x in old.items())), "")
    return f"{key} {_shown(old)}, then {_shown(new)}".lstrip()


def _clocks(old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    then, now = old.get("mhz_per_cpu"), new.get("mhz_per_cpu")
    if not (isinstance(then, int | float) and isinstance(now, int | float)):
        return ""
    are_apart = max(then, now) > _CLOCK_DRIFT * min(then, now) > 0
    return f"{then} MHz, then {now} MHz" if are_apart else ""


def _batches(old: object, new: object) -> str:
    """Tools fill a fixed time with calls, so many calls that take as long are no difference."""
    match old, new:
        case (
            {"calls": int(then), "seconds": float(before)},
            {"calls": int(now), "seconds": float(after)},
        ) if max(then, now) >= 2 * min(then, now):
            if min(then, now) < _MANY_CALLS or max(before, after) > 3 * min(before, after):
                return f"calls for each sample {then:,}, then {now:,}"
    return ""


def _shown(value: object) -> str:
    if isinstance(value, list) and value and all(item == value[0] for item in value):
        return f"{len(value)} × {value[0]}"
    text = str(value)
    return text[:12] if _DIGEST.fullmatch(text) else text[:200]
