"""The commands in a plan."""

import re
import sys

from evidence.measurement.commands import Recipe
from evidence.measurement.parameters import fill
from evidence_verify.format.errors import InputError

_FLAGS = re.compile("add (--input FILE or )?--shell")  # of `evidence run`, which a plan lacks
_SHELL = 'cmd /c "..."' if sys.platform == "win32" else "sh -c '...'"


def words(command: str, **values: str) -> list[str]:
    """Split first, so that a path with spaces stays one word."""
    try:
        found = Recipe(command=command).words(command)
    except InputError as error:
        raise InputError(_FLAGS.sub(f"write {_SHELL}", str(error))) from None
    return [fill(word, values | {"python": sys.executable}) for word in found]
