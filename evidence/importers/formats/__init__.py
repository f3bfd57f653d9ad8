"""One module for each format, listed in _NAMES under the name that the user gives it.

It defines `recognises(file: ResultFile) -> bool` and `read(file: ResultFile) -> Results`, and knows
nothing of ledgers. A tool that writes folders may also define `passes_over(path) -> bool`. Another
package adds such a module through the entry point group `evidence.importers`.
"""

import logging
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

import numpy as np

from evidence.importers import siblings, tables
from evidence.importers.files import Options, ResultFile
from evidence.importers.notes import CODES
from evidence.importers.results import Results
from evidence_verify.format.errors import EvidenceError, InputError
from evidence_verify.format.text import printable

_log = logging.getLogger("evidence")

# A file is of the first format that recognises it. Benchmarks may print anything into the output
# of Go, cargo and Catch2, so those come early. action-custom and bencher have so few distinctive
# keys that they come last.
_NAMES = (
    "action-history", "go", "cargo-bench", "catch2", "asv", "benchmarkdotnet", "criterion", "csv",
    "google-benchmark", "hyperfine", "jmh", "jmh-csv", "llama-bench", "nvbench", "pyperf",
    "pytest-benchmark", "vitest", "vllm", "action-custom", "bencher",
)  # fmt: skip
KNOWN = {name: import_module(f"{__name__}.{name.replace('-', '_')}") for name in _NAMES}


def every() -> Iterator[tuple[str, Any]]:
    """Ours first, so that other packages' are looked up only if need be, since that is slow."""
    yield from KNOWN.items()
    yield from _installed().items()


def chosen(name: str | None, options: Options) -> str | None:
    """The format that the user's options ask for, if any."""
    if name is not None and name not in dict(every()):
        raise InputError(f"there is no format {name!r}; {_listed()}")
    if options.decimal not in (None, ".", ","):
        raise InputError("--decimal is . or ,")
    if options.by and options.value is None:
        raise InputError("--by goes with --value, which names the samples' column")
    return "csv" if options.value is not None and name is None else name


def read(name: str, file: ResultFile) -> Results:
    """A file's plain series, each under a name of its own."""
    if file.options.unit is not None and name in KNOWN.keys() - {"csv", "criterion"}:
        raise InputError(f"a file of the format {name} gives its own units: leave out --unit")
    with np.errstate(all="ignore"):
        return (KNOWN.get(name) or _installed()[name]).read(file).public().apart()


def why_unknown(file: ResultFile) -> str:
    if not file.text.strip("\0 \t\n"):
        return tables.EMPTY
    if "\0" in file.text:
        return tables.ZERO_BYTES
    columns = tables.columns_in(file) if file.json is None else None
    as_table = f"name the samples' column with --value{columns}"
    if advice := siblings.advice(file):
        return f"{advice}; or {as_table}" if columns else advice
    if columns:
        return f"it looks like a table: {as_table}"
    return f"found no results of a known tool in it; {_listed()}"


def _listed() -> str:
    return f"the formats are {', '.join(sorted(dict(every())))}"


class _Installed:
    """Another package's format. A fault of it names the package, and stops no other format."""

    def __init__(self, point: EntryPoint) -> None:
        self._point, self._warned = point, False

    def recognises(self, file: ResultFile) -> bool:
        return self._asks("recognises", file)

    def passes_over(self, path: Path) -> bool:
        return self._asks("passes_over", path)

    def read(self, file: ResultFile) -> Results:
        try:
            results = self._point.load().read(file)
            if not isinstance(results, Results) or not {n.code for n in results.notes} <= CODES:
                raise TypeError("read must return Results, with notes of known codes")
            return results
        except EvidenceError:
            raise
        except Exception as error:
            raise InputError(self._blame(error), "broken-format") from error

    def _asks(self, question: str, about: object) -> bool:
        try:
            return bool(getattr(self._point.load(), question, lambda _: False)(about))
        except EvidenceError:
            raise
        except Exception as error:
            if not self._warned:
                _log.warning("warning: %s", printable(self._blame(error)))
            self._warned = True
            return False

    def _blame(self, error: Exception) -> str:
        return (
            f"the format {self._point.name!r} failed with {error!r}: update or remove the "
            f"package that provides {self._point.module}"
        )


@cache
def _installed() -> dict[str, _Installed]:
    """They cannot replace ours."""
    points = sorted(entry_points(group="evidence.importers"), key=lambda point: point.name)
    return {point.name: _Installed(point) for point in points if point.name not in KNOWN}
