"""Passing what `prepare` returns to the function that is timed."""

import inspect
from collections.abc import Callable
from functools import partial

from .calls import EventLoop, Function


def arguments_needed(function: Callable[..., object]) -> int:
    """How many positional arguments a call must give. 0 if that cannot be told."""
    try:
        outer = inspect.signature(function, follow_wrapped=False).parameters.values()
        inner = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return 0
    passes_on = any(one.kind == one.VAR_POSITIONAL for one in outer)
    return sum(
        one.default is one.empty and one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD)
        for one in (inner if passes_on else outer)
    )


def preparation(
    function: Callable[..., object], prepare: Function, loop: EventLoop
) -> Callable[[], Function]:
    """A function that needs no argument gets none, whatever `prepare` happens to return."""
    needed = arguments_needed(function)

    def prepared() -> Function:
        made = loop.result_of(prepare())
        if not needed or made is None:
            return function
        several = needed > 1 and isinstance(made, tuple)
        return partial(function, *made) if several else partial(function, made)

    return prepared
