"""Stores the cases and vectors that are not there yet. `... FOLDER` writes the generated cases."""

import sys
from pathlib import Path

from tests.conformance import CASES, FOLDER, GENERATED, vectors, write

if sys.argv[1:]:
    for name in GENERATED:
        write(name, Path(sys.argv[1], name))
else:
    vectors.store_missing()
    for name in CASES:
        if not (FOLDER / name).exists():
            write(name, FOLDER / name)
