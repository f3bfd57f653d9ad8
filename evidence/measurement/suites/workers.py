"""A suite's workers, from the process that directs them. Their side is `measurement.worker`."""

import importlib.util
import json
import math
import os
import shutil
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from evidence.measurement import worker
from evidence.measurement.revisions import footprints
from evidence.measurement.revisions.checkouts import Checkout
from evidence.measurement.suites import placement
from evidence.measurement.suites.endings import SHOWN_BYTES, Ended, Ending, OutOfTime, hanging
from evidence.measurement.suites.request import Request
from evidence.system import sensors
from evidence.system.children import Died, Peer, Silent, kill
from evidence.system.hosts import HOST
from evidence_verify.format.errors import InputError

_PACKAGE = "_evidence_worker"
_START_SECONDS = 120  # at least, for imports and collection
_PYTHONS = ("bin/python", "Scripts/python.exe")


class Worker:
    """One place in a round, with its own checkout. Each `start` puts a fresh process there."""

    def __init__(
        self,
        checkout: Checkout,
        request: Request,
        folder: Path,
        place: int,
        setting: Mapping[str, Any],
    ) -> None:
        """The `setting` may have further `variables` for its environment."""
        self.checkout, self.timeout, self._show_output = (
            checkout,
            request.timeout,
            request.show_output,
        )
        self.hash_seed: int | None = None
        self.deadline = math.inf  # by `time.monotonic`
        self._child: Peer | None = None
        self._libraries: list[Path] = []  # of the checkout, that its latest process had loaded
        self._log = folder / f"{place}.log"
        self.python = Path(python_of(checkout, request))
        self._command = [str(self.python), str(folder / "start.py")]
        self.setting = {
            **setting,
            "tree": str(checkout.tree),
            "sources": [str(checkout.tree / root) for root in checkout.layout.import_path()],
            "own_python": self.python.is_relative_to(checkout.tree),
            "scratch": str(folder / str(place)),
        }

    @property
    def pid(self) -> int | None:
        return self._child.pid if self._child else None

    def start(self, *, describe: bool = False) -> None:
        """The answer is `collected`. With `describe`, what is loaded is noted, until `wait`."""
        if describe:
            footprints.begin(self.checkout)
        placement.renew(self._libraries)
        environment = os.environ | self.setting.get("variables", {}) | self.checkout.environment
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # or every round would compile again
        if self.hash_seed is not None and environment.get("PYTHONHASHSEED", "") in ("", "random"):
            environment["PYTHONHASHSEED"] = str(self.hash_seed)
        setting = self.setting | {"describe": describe}
        with self._log.open("wb") as log:
            try:
                self._child = Peer(
                    [*self._command, json.dumps(setting)],
                    cwd=self.checkout.folder,
                    env=environment,
                    stderr=None if self._show_output else log,
                )
            except OSError as error:
                raise InputError(f"cannot run {self._command[0]}: {error.strerror}") from None
        self._allowed = max(self.timeout, _START_SECONDS)

    def send(self, do: str, **content: object) -> None:
        assert self._child
        self._allowed = self.timeout
        self._child.send({"do": do, **content})

    def receive(self) -> dict[str, Any]:
        """Raises Ended at the end of a test, and if the process has died or did not answer."""
        assert self._child
        if time.monotonic() > self.deadline:
            raise OutOfTime
        try:
            answer: dict[str, Any] = self._child.receive(self._allowed, self.deadline)
        except Silent:
            if time.monotonic() > self.deadline:
                raise OutOfTime from None
            raise Ended(hanging(self._allowed, self._last_words())) from None
        except Died as how:
            raise Ended(Ending("crashing", f"its process {how}", self._last_words())) from None
        if "ended" in answer:
            raise Ended(Ending(**answer["ended"]))
        return answer

    def quit(self) -> None:
        loaded = sensors.libraries(self.pid) if self.pid else ()
        self._libraries = [file for file in loaded if file.is_relative_to(self.checkout.tree)]
        self.send("quit")

    def wait(self) -> None:
        """After `quit`, for its framework to tear the session down."""
        with suppress(Ended):
            self.receive()
        footprints.end(self.checkout)

    def abandon(self) -> None:
        """From another thread than the one that waits for its answer."""
        if pid := self.pid:
            kill(pid)

    def stop(self) -> None:
        if self._child:
            self._child.end()
        self._child = None

    def _last_words(self) -> str:
        self.stop()
        return self._log.read_bytes()[-SHOWN_BYTES:].decode(errors="replace")


def python_of(checkout: Checkout, request: Request) -> str:
    """That of an environment which the set-up made; or else ours if it has the tool, or PATH's."""
    if given := request.python:
        if not (found := HOST.find(os.path.expanduser(given), checkout.folder)):
            raise InputError(
                f"--python {given} is no program in the checked-out revision: give a name on PATH, "
                "an absolute path, or the relative path of one that --setup makes"
            )
        return found
    for root in (checkout.folder, checkout.tree):
        for marker in sorted(root.glob("*/pyvenv.cfg")):
            for program in filter(Path.exists, map(marker.parent.joinpath, _PYTHONS)):
                return str(program)
    if any(map(importlib.util.find_spec, {"pytest", request.kind})):
        return sys.executable
    return shutil.which("python") or shutil.which("python3") or sys.executable


def install(folder: Path, libraries: Sequence[str]) -> None:
    """Put there all that a worker imports from us, since the project's Python need not have it."""
    ignored = shutil.ignore_patterns("*.pyc.*")  # bytecode is kept, unless it is half written
    shutil.copytree(worker.__path__[0], folder / _PACKAGE, ignore=ignored)
    for name in libraries:
        spec = importlib.util.find_spec(name)
        assert spec and spec.submodule_search_locations
        shutil.copytree(spec.submodule_search_locations[0], folder / name)
    start = f'if __name__ == "__main__":\n    from {_PACKAGE}.main import main\n    main()\n'
    (folder / "start.py").write_text(start)
