"""A chart of claims whose names differ in a parameter, as gemm/naive/256/rate and its kin do."""

import re
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from itertools import takewhile
from typing import cast, get_args

from evidence.ledger.read.intervals import Interval
from evidence.text import display
from evidence.views.charts.chart import COLOURS, Chart, Curve, Kind, Point
from evidence_verify import Claim
from evidence_verify.format import units
from evidence_verify.format.errors import InputError
from evidence_verify.report.results import CITABLE

OPTIONS = ("kind", "over", "x", "y", "log", "unit")
_POINTS = 2000
_HUGE = Fraction(10**300)
_PART = re.compile(r"[^/,\[\]]+")
_NUMBER = re.compile(r"((?:[^\d=]*+=)?|[^\d=]*+)(-?\d{1,18}(?:\.\d{1,18})?(?:e[-+]?\d\d?)?)")
_VERSIONED = re.compile(r"(?i)v|.*(?:version|py|python)")
_DATE = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d")
_SIZE = re.compile(r"(\d{1,18}) ?([kKMGT]?)i?B?")
_SPAN = 1e-4  # of their size. Values that lie closer together are names, such as builds' numbers.


def chart(
    claims: Sequence[Claim],
    interval: Callable[[Claim], Interval | None],
    options: Mapping[str, str],
) -> Chart:
    """Claims that have no number are left out."""
    shown = [claim for claim in claims if isinstance(claim.value, float)]
    if not 0 < len(shown) <= _POINTS:
        raise InputError(f"a plot needs 1 to {_POINTS} claims with a number, not {len(shown)}")
    if (log := options.get("log", "")) not in ("", "x", "y", "xy"):
        raise InputError("log is x, y or xy")
    subject, rows = _varying([claim.name for claim in shown])
    column = _parameter(rows, options.get("over"))
    labels = {tuple(row[: len(row) + column] + row[len(row) + column + 1 :]) for row in rows}
    if len(labels) > len(COLOURS) and options.keys().isdisjoint(("kind", "over", "log")):
        rows, column = [[" ".join(row)] for row in rows], -1  # a bar for each name
    cells = [row[column] if len(row) >= -column else "" for row in rows]
    key, xs = _numbers(cells) or ("", [])
    kind = options.get("kind", "line" if len(set(xs)) > 1 else "bar")
    if kind not in get_args(Kind):
        raise InputError(f"kind is one of {', '.join(get_args(Kind))}")
    categories: list[str] = []
    if kind == "bar" or not xs:
        if "x" in log:
            raise InputError("a log scale for x needs numbers in the names, and no bars: use log=y")
        key, categories, xs = _categories(cells, key, xs)

    largest = max(shown, key=lambda c: abs(_number(c)) * units.factor(c.unit, shown[0].unit))
    unit = options.get("unit", display.scale(float(_number(largest)), largest.unit)[0])
    curves: dict[str, list[Point]] = {}
    for claim, row, x in zip(shown, rows, xs, strict=True):
        label = " ".join(part for i, part in enumerate(row) if i != len(row) + column)
        y, *ends = (_in(unit, claim, one) for one in (_number(claim), *(interval(claim) or ())))
        point = Point(x, y, (ends[0], ends[1]) if ends else None, claim.standing not in CITABLE)
        curves.setdefault(label, []).append(point)
    if len(curves) > len(COLOURS):
        raise InputError(
            f"{len(curves)} curves are more than the {len(COLOURS)} that a reader can tell apart: "
            "name fewer claims, or choose the parameter with over="
        )
    label = display.label(unit)
    return Chart(
        kind=cast(Kind, kind),
        x_label=options.get("x", key or ("parameter" if not categories else "benchmark")),
        y_label=options.get("y", subject or "value") + (f" ({label})" if label else ""),
        curves=[Curve(name, sorted(some, key=lambda p: p.x)) for name, some in curves.items()],
        categories=categories,
        log_x="x" in log,
        log_y="y" in log,
    )


def _varying(names: Sequence[str]) -> tuple[str, list[list[str]]]:
    """What all the names share at their ends, and what is left of each. One part is always left."""
    rows, shared = [_PART.findall(name) or [name] for name in names], list[list[str]]()
    for _ in range(2):  # from the end, and then from the start
        rows = [row[::-1] for row in rows]
        columns = zip(*(row[:-1] for row in rows), strict=False)
        shared.append([parts[0] for parts in takewhile(lambda p: len(set(p)) == 1, columns)])
        rows = [row[len(shared[-1]) :] for row in rows]
    return " ".join([*shared[1], *reversed(shared[0])]), rows


def _parameter(rows: Sequence[list[str]], over: str | None) -> int:
    """Its place from the end of a row: the part named `over`, or the last that varies by number."""
    columns = {-n: [row[-n] for row in rows] for n in range(1, min(map(len, rows)) + 1)}
    if over is not None:
        for place, cells in columns.items():
            if all(cell.strip().startswith(f"{over}=") for cell in cells):
                return place
        raise InputError(f"over={over} needs a part such as {over}=4 that varies among the names")
    numeric = (place for place, cells in columns.items() if len(set(cells)) > 1 and _numbers(cells))
    return next(numeric, -1)


def _numbers(cells: Sequence[str]) -> tuple[str, list[float]] | None:
    """The name and values of a parameter that is written as 256, n=256 or n256."""
    found = [match for cell in cells if (match := _NUMBER.fullmatch(cell.strip()))]
    if len(found) < len(cells) or len({match[1] for match in found}) > 1:
        return None
    key, texts = found[0][1].rstrip("=-_ "), [match[2] for match in found]
    return None if _are_names(key, texts) else (key, [*map(float, texts)])


def _are_names(key: str, numbers: Sequence[str]) -> bool:
    """Versions and dates only look like quantities: 3.10 comes after 3.9."""
    decimals = {number.partition(".")[2] for number in numbers} - {"", "0"}
    is_padded = len(set(map(len, decimals))) > 1 and any(x.endswith("0") for x in decimals)
    low, high = min(map(float, numbers)), max(map(float, numbers))
    return bool(
        is_padded
        or (decimals and _VERSIONED.fullmatch(key))
        or all(map(_DATE.fullmatch, numbers))
        or 0 < high - low < _SPAN * abs(high)
    )


def _sizes(cells: Sequence[str]) -> list[float]:
    """Of cells such as 512 and 4K, good enough to sort by. Empty if any is something else."""
    found = [match for cell in cells if (match := _SIZE.fullmatch(cell))]
    sizes = [float(m[1]) * 1024 ** "_KMGT".index(m[2].upper() or "_") for m in found]
    return sizes if len(sizes) == len(cells) else []


def _categories(
    cells: Sequence[str], key: str, xs: Sequence[float]
) -> tuple[str, list[str], list[float]]:
    """The axis' name, its labels, and the index of each cell's."""
    keys = {cell.partition("=")[0] if "=" in cell else "" for cell in cells}
    if len(keys) == 1 and (named := keys.pop()):
        key, cells = named.strip(), [cell.partition("=")[2] for cell in cells]
    ranks = xs or _sizes(cells)
    in_order = [cell for _, cell in sorted(zip(ranks, cells, strict=True))] if ranks else cells
    places = {cell: float(i) for i, cell in enumerate(dict.fromkeys(in_order))}
    return key or ("parameter" if xs else ""), list(places), [places[cell] for cell in cells]


def _number(claim: Claim) -> Fraction:
    return Fraction(cast(float, claim.value))


def _in(unit: str, claim: Claim, value: Fraction | float) -> float:
    converted = Fraction(value) * units.factor(claim.unit, unit)
    return float(max(-_HUGE, min(converted, _HUGE)))
