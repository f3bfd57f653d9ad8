"""The programs that `go test` or `cargo bench` builds in a checkout, to be started without it."""

import json
import math
import mmap
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from evidence.measurement.launcher_client import Launch
from evidence.measurement.suites.endings import Ended, Ending
from evidence.measurement.suites.harnesses.places import Place


class Built:
    """`command` makes the user's command start each program through the words that it is given."""

    def __init__(self, place: Place, command: Callable[[list[str]], str]) -> None:
        script = Path(__file__).with_name("recorder.py")
        recorder = [sys.executable, "-I", "-S", str(script), str(place.folder)]
        self.failure: Ending | None = None
        try:
            place.launch(place.job(command(recorder)), math.inf)
            if place.code:
                self.failure = Ending("failing", "it could not be built", place.shown())
        except Ended as ended:
            self.failure = ended.ending
        noted = (json.loads(file.read_bytes()) for file in place.folder.glob("*/job.json"))
        jobs = (Launch(**one, input=None, show_output=False) for one in noted)
        self.jobs = sorted(jobs, key=lambda job: (job.folder, Path(job.program).name))

    def uncollected(self) -> dict[str, Ending]:
        return {"": self.failure} if self.failure else {}


def holds(program: str, *texts: bytes) -> bool:
    """Whether a compiled program has one of these in it."""
    with (
        suppress(OSError, ValueError),
        open(program, "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        return data.find(b"\0", 0, 256) >= 0 and any(data.find(text) >= 0 for text in texts)
    return False
