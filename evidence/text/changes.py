"""A ratio of times in words. It is always the newer over the older, so + is always slower."""

from evidence.text.display import number

Interval = tuple[float, float] | None


def signed(ratio: float, interval: Interval = None) -> str:
    """Such as "+9.8 % (+7.9 to +11.6)"."""
    size, *ends = _percentages(ratio, interval, "+")
    return f"{size} %{_range(ends)}"


def in_words(ratio: float, interval: Interval = None) -> str:
    """Such as "9.8 % slower (7.9 to 11.6)", "36.0 % faster" or "10.5 times as fast"."""
    if _is_multiple(ratio, interval):
        size, *ends = (_times(one) for one in (ratio, *reversed(interval or ())))
        return f"{size} times as fast{_range(ends)}"
    size, *ends = _sizes(ratio, interval)
    return f"{size} % {'faster' if ratio < 1 else 'slower'}{_range(ends)}"


def as_answer(ratio: float, interval: Interval) -> str:
    """As `in_words`, with the direction first, to begin a line."""
    if _is_multiple(ratio, interval):
        return f"Faster: {in_words(ratio, interval)}"
    size, *ends = _sizes(ratio, interval)
    return f"{'Faster' if ratio < 1 else 'Slower'} by {size} %{_range(ends)}"


def at_most(highest: float) -> str:
    """From the upper end of an interval."""
    return f"at most {in_words(highest)}" if highest > 1 else "no slower"


def same_commit(commit: str, *, of_two: bool = True) -> str:
    which = "Both revisions" if of_two else "The baseline and a candidate"
    return f"{which} are the same commit, {commit:.12}, so it is compared with itself."


def _is_multiple(ratio: float, interval: Interval) -> bool:
    return 0 < ratio <= 0.5 and (interval is None or interval[0] > 0)


def _times(ratio: float) -> str:
    return number(float(f"{min(1 / ratio, 1e300):.3g}"))


def _sizes(ratio: float, interval: Interval) -> list[str]:
    """Without a sign, since a word gives the direction."""
    if ratio >= 1:
        return _percentages(ratio, interval, "")
    return _percentages(2 - ratio, interval and (2 - interval[1], 2 - interval[0]), "")


def _percentages(ratio: float, interval: Interval, sign: str) -> list[str]:
    # Enough digits to tell the interval's ends apart.
    digits = 2 if interval and interval[1] - interval[0] < 0.003 else 1
    shares = [(one - 1) * 100 for one in (ratio, *(interval or ()))]
    return [f"{x:{sign}.{digits}f}" if abs(x) < 1e9 else f"{x:{sign}.2e}" for x in shares]


def _range(ends: list[str]) -> str:
    return f" ({ends[0]} to {ends[1]})" if ends else ""
