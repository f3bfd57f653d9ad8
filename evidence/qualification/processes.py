"""Starting commands so that none outlives the qualification, and talking to a client process."""

import json
import os
import re
import select
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from evidence.measurement.commands import Recipe
from evidence.measurement.parameters import fill
from evidence.measurement.workload import Failure
from evidence.qualification.fields import amount
from evidence.system import sensors
from evidence_verify.format.errors import InputError

_FLAGS = re.compile("add (--input FILE or )?--shell")  # of `evidence run`, which a plan lacks


def words(command: str, **values: str) -> list[str]:
    """Split first, so that a path with spaces stays one word."""
    try:
        found = Recipe(command=command).words(command)
    except InputError as error:
        raise InputError(_FLAGS.sub("write sh -c '...'", str(error))) from None
    return [fill(word, values | {"python": sys.executable}) for word in found]


class Kept:
    """A command under a keeper, which ends it and its children when we stop it, or die."""

    def __init__(
        self,
        command: Sequence[str],
        folder: Path,
        cores: Sequence[int] | None,
        output: IO[bytes] | int,
        descriptors: Sequence[int] = (),
    ) -> None:
        with sensors.pinned(cores):
            self._keeper = subprocess.Popen(
                [sys.executable, "-P", Path(__file__).with_name("keeper.py"), *command],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                cwd=folder,
                pass_fds=descriptors,
                start_new_session=True,
            )

    @property
    def has_died(self) -> bool:
        return self._keeper.poll() is not None

    def stop(self) -> None:
        self._keeper.communicate()


class ClientProcess(Kept):
    def __init__(self, folder: Path, cores: Sequence[int] | None) -> None:
        (their_in, self._out), (self._in, their_out) = os.pipe(), os.pipe()
        theirs, self._buffer = (their_in, their_out), b""
        command = [sys.executable, "-P", "-m", f"{__package__}.client", *map(str, theirs)]
        super().__init__(command, folder, cores, 2, theirs)  # our own output is for the result
        for descriptor in theirs:
            os.close(descriptor)

    def tell(self, message: object) -> None:
        with suppress(BrokenPipeError), open(self._out, "w", closefd=False) as jobs:
            print(json.dumps(message), file=jobs)

    def reply(self, limit: str) -> Any:
        while b"\n" not in self._buffer:
            if not select.select([self._in], [], [], float(amount(limit)) + 1)[0]:
                raise Failure(f"the client process was silent for {limit}")
            if not (data := os.read(self._in, 1 << 20)):
                raise Failure("the client process has died")
            self._buffer += data
        line, _, self._buffer = self._buffer.partition(b"\n")
        return json.loads(line)

    def stop(self) -> None:
        super().stop()
        for descriptor in (self._in, self._out):
            os.close(descriptor)
