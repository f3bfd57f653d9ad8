"""Awaiting a coroutine from plain code that an event loop has called, as in an async test.

It has to be that loop, since the test's connections, locks and servers belong to it. asyncio
refuses to run a loop within itself, so this takes the loop's steps by hand.
"""

import asyncio
from collections.abc import Coroutine
from typing import Any


def can_step(loop: object) -> bool:
    """uvloop's cannot."""
    return hasattr(loop, "_run_once") and hasattr(loop, "_ready")


def result_of(coroutine: Coroutine[Any, Any, Any], loop: Any) -> Any:
    caller, due = asyncio.current_task(loop), len(loop._ready)
    if caller:
        asyncio.tasks._leave_task(loop, caller)
    task = loop.create_task(coroutine)
    try:
        while not task.done():
            loop._run_once()
    finally:
        task.cancel()
        if caller:
            asyncio.tasks._enter_task(loop, caller)
        # The step that called us has counted the callbacks that were due, and will take as many.
        for _ in range(due):
            loop.call_soon(int)
    return task.result()
