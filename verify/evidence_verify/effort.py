"""An audit's work stays in proportion to the archive's size.

A few bytes can name a great deal of work, such as pooling huge series again and again. So each byte
that is read earns some effort, and work is paid for before it is done. The unit is about what
sorting takes for one sample.
"""

from evidence_verify import limits
from evidence_verify.errors import InputError, StorageError

STEP = 100  # of Python, over a node or an edge
LETTER = 10  # of text that is reported


class Effort:
    def __init__(self, scale: float = 1, start: int = limits.EFFORT) -> None:
        if not scale > 0:
            raise InputError(f"the effort is a factor above zero, such as 10, not {scale}")
        self._scale, self._left = scale, scale * start

    def earn(self, size: int) -> None:
        self._left += self._scale * limits.EFFORT_PER_BYTE * size

    def spend(self, work: int) -> None:
        self._left -= work
        if self._left < 0:  # as with a failed read, this says nothing against the evidence
            raise StorageError(
                "this archive asks for far more work than its size warrants; if you trust it, "
                f"give verify an --effort, or set EVIDENCE_EFFORT, above {self._scale:g}",
                "too-costly",
            )
