"""One module for each format, found by being here and named as the user names it.

It defines `recognises(file: ResultFile) -> bool` and `read(file: ResultFile) -> Results`, and knows
nothing of ledgers. A tool that writes folders may also define `passes_over(path) -> bool`.
"""

import pkgutil
from importlib import import_module
from typing import Protocol, cast

from evidence.importers.files import ResultFile
from evidence.importers.results import Results


class Format(Protocol):
    def recognises(self, file: ResultFile) -> bool: ...

    def read(self, file: ResultFile) -> Results: ...


def known() -> dict[str, Format]:
    return {
        module.name.replace("_", "-"): cast(Format, import_module(f"{__name__}.{module.name}"))
        for module in pkgutil.iter_modules(__path__)
    }
