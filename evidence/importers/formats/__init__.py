"""One module for each format, listed in KNOWN under the name that the user gives it.

It defines `recognises(file: ResultFile) -> bool` and `read(file: ResultFile) -> Results`, and knows
nothing of ledgers. A tool that writes folders may also define `passes_over(path) -> bool`.
"""

from typing import Protocol

from evidence.importers.files import ResultFile
from evidence.importers.formats import (
    asv,
    criterion,
    csv,
    go,
    google_benchmark,
    hyperfine,
    jmh,
    llama_bench,
    pyperf,
    pytest_benchmark,
)
from evidence.importers.results import Results


class Format(Protocol):
    def recognises(self, file: ResultFile) -> bool: ...

    def read(self, file: ResultFile) -> Results: ...


# A file is of the first format that recognises it.
KNOWN: dict[str, Format] = {
    "asv": asv,
    "criterion": criterion,
    "csv": csv,
    "go": go,
    "google-benchmark": google_benchmark,
    "hyperfine": hyperfine,
    "jmh": jmh,
    "llama-bench": llama_bench,
    "pyperf": pyperf,
    "pytest-benchmark": pytest_benchmark,
}
