"""The backend and the candidates: started when a run needs them, and switched on and off."""

import os
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO
from urllib.parse import urlsplit

from evidence.measurement.parameters import fill
from evidence.measurement.workload import Failure
from evidence.qualification.commands import words
from evidence.qualification.fields import amount, cores_of
from evidence.qualification.plan import Plan
from evidence.runs.qualification import DIRECT
from evidence.system import sensors
from evidence.system.children import Child
from evidence.text.redaction import redact
from evidence_verify.format.store import storage_errors

_LAST_LINES, _LAST_BYTES = 20, 4000


class ServerFailure(Failure):
    """`output` is for the operator's eyes. It may hold secrets, so it stays out of the ledger."""

    def __init__(self, what: str, log: IO[bytes]) -> None:
        super().__init__(what)
        log.seek(max(0, os.fstat(log.fileno()).st_size - _LAST_BYTES))
        text = log.read().decode(errors="replace")
        last = redact(text).strip().splitlines()
        self.output = ["Its output ends:", *last[-_LAST_LINES:]] if last else []


class Servers:
    def __init__(self, plan: Plan, folder: Path) -> None:
        self._plan, self._folder = plan, folder
        self._running: dict[str, tuple[str, Child | None]] = {}  # by path: endpoint and process
        self._logs: dict[str, IO[bytes]] = {}  # files without a name
        hooks = [x for rival in plan.rivals.values() for x in (rival.enable, rival.disable)]
        for command in filter(None, [*(one.start for one in plan.services.values()), *hooks]):
            words(command)

    def reset(self) -> None:
        """A run that was killed may have left a candidate on. If it is off, this may fail."""
        for rival in self._plan.rivals.values():
            with suppress(Failure):
                self._hook("disable", rival.disable)

    @contextmanager
    def serving(self, path: str, warm_up: Callable[[str, str], object]) -> Iterator[str]:
        """Its endpoint. `warm_up` is given each endpoint that may be unready, and its path."""
        rival = self._plan.rivals.get(path)
        enable, disable = (rival.enable, rival.disable) if rival else (None, None)
        if path not in self._running and any(map(self._is_alone, [path, *self._running])):
            self.stop()
        for needed in dict.fromkeys([path] if self._is_alone(path) else [DIRECT, path]):
            if needed not in self._running:
                self._start(needed)
                if self._running[needed][1] and not (needed == path and enable):
                    warm_up(self._running[needed][0], needed)
        try:
            if enable:
                self._hook("enable", enable)
                warm_up(self._running[path][0], path)
            yield self._running[path][0]
        finally:
            self._hook("disable", disable)

    def require_alive(self) -> None:
        for path, (_, process) in self._running.items():
            if process and process.has_died:
                raise ServerFailure(f"{self._role(path)} has died", self._logs[path])

    def stop(self) -> None:
        while self._running:
            if process := self._running.popitem()[1][1]:
                process.end()
        while self._logs:
            self._logs.popitem()[1].close()

    def _is_alone(self, path: str) -> bool:
        return path != DIRECT and self._plan.rivals[path].replaces_backend

    def _role(self, path: str) -> str:
        named = {DIRECT: "the backend", "candidate": "the candidate"}
        return named.get(path, f"the candidate {path}")

    def _start(self, path: str) -> None:
        service, limit = self._plan.services[path], self._plan.measure.start_timeout
        with socket.create_server(("127.0.0.1", 0)) as free:
            backend = self._running.get(DIRECT, [""])[0]
            values = {"port": str(free.getsockname()[1]), "backend": backend}
        endpoint, process = fill(service.endpoint, values), None
        address, ours = _address(endpoint), [_address(x) for x, _ in self._running.values()]
        if service.start:
            if address and address not in ours and _listens(address):
                raise Failure(
                    f"another server has the port of {self._role(path)} already, and would be "
                    "measured in its place: stop it, or write {port} in endpoint and start"
                )
            with storage_errors("write", Path(tempfile.gettempdir())):
                log = self._logs[path] = tempfile.TemporaryFile()  # noqa: SIM115
            command = words(service.start, **values)
            try:
                with sensors.pinned(cores_of(service.cores)):
                    process = Child(command, cwd=self._folder, stdout=log, stderr=log)
            except OSError as error:
                log.write(os.fsencode(f"cannot start {command[0]!r}"))
                log.flush()
                what = f"{self._role(path)} cannot be started: {error.strerror}"
                raise ServerFailure(what, log) from None
        self._running[path] = endpoint, process
        deadline = time.monotonic() + amount(limit)
        while process and address and not _listens(address):
            self.require_alive()
            if time.monotonic() > deadline:
                what = f"{self._role(path)} did not listen within {limit} (measure.start_timeout)"
                raise ServerFailure(what, self._logs[path])
            time.sleep(0.05)

    def _hook(self, key: str, command: str | None) -> None:
        """A failure is recorded, so it names the plan's key: the command may hold a secret."""
        if not command:
            return
        what, limit = f"the candidate's {key} command", self._plan.measure.start_timeout
        try:  # in our session, so that it can ask for a password, and leave a server running
            hook = Child(words(command), cwd=self._folder, stdout=2, start_new_session=False)
        except OSError as error:
            raise Failure(f"{what} cannot be started: {error.strerror}") from None
        code = hook.end(patience=float(amount(limit)))
        if code is None:
            raise Failure(f"{what} did not end within {limit} (measure.start_timeout)")
        if code:
            raise Failure(f"{what} failed with exit code {code}")


def _address(endpoint: str) -> tuple[str, int] | None:
    """Its host and port, if it has them."""
    with suppress(ValueError):
        parts = urlsplit(endpoint if "//" in endpoint else f"//{endpoint}")
        if parts.hostname and parts.port:
            return parts.hostname, parts.port
    return None


def _listens(address: tuple[str, int]) -> bool:
    with suppress(OSError, ValueError), socket.create_connection(address, timeout=1):
        return True
    return False
