"""The witnesses, as a problem's check gets them."""

import io
import itertools
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from evidence.ledger.write.recorder import Recorder
from evidence_verify.format.errors import InputError


class Witnesses:
    """They record in a ledger of their own, where a wrong output is held against no device.

    Of the thousands of transcripts, those of the last call are kept: the wrong one, if any was.
    """

    def __init__(self, stack: ExitStack) -> None:
        self._stack, self._numbers = stack, itertools.count()
        self.latest: list[Callable[[Recorder, str], object]] = []

    def for_a_call(self) -> SimpleNamespace:
        from evidence import witness

        self.latest = []
        names = ("matmul", "attention", "scatter_add")
        return SimpleNamespace(**{x: partial(self._ask, getattr(witness, x)) for x in names})

    def transcripts(self) -> bytes:
        """As a zipped ledger. The same operands give the same transcript again."""
        with tempfile.TemporaryDirectory() as folder:
            with Recorder(folder) as ledger:
                for number, ask in enumerate(self.latest, 1):
                    with suppress(InputError):  # the answer says that it could not take the output
                        ask(ledger, f"witness/{number}")
            with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
                for file in filter(Path.is_file, sorted(Path(folder).rglob("*"))):
                    packed.write(file, file.relative_to(folder))
        return data.getvalue()

    def _ask(self, function: Any, *operands: Any, **options: Any) -> object:
        def ask(ledger: Recorder, name: str) -> object:
            return function(ledger, name, *operands, repair=False, **options)

        self.latest.append(ask)
        return ask(self._scratch, f"{next(self._numbers)}")

    @cached_property
    def _scratch(self) -> Recorder:
        folder = self._stack.enter_context(tempfile.TemporaryDirectory())
        return self._stack.enter_context(Recorder(folder))
