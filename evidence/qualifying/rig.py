"""The processes of a qualification. None outlives it, however it ends."""

import json
import os
import select
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from evidence.measuring.commands import Recipe
from evidence.measuring.parameters import fill
from evidence.measuring.watch import Watch
from evidence.measuring.workload import Failure
from evidence.qualifying.plan import Plan, Service, amount
from evidence.system import sensors
from evidence_verify.format.errors import InputError

_HERE = Path(__file__).parent
Process = subprocess.Popen[bytes]


class Load(NamedTuple):
    """One client: so many requests in a row at least, or frames of a stream."""

    workload: str
    requests: int


class Times(NamedTuple):
    arrivals: list[float]
    deliveries: list[float]

    @property
    def latencies(self) -> list[float]:
        return [end - start for start, end in zip(*self, strict=True)]


def words(command: str, **values: str) -> list[str]:
    """Split first, so that a path with spaces stays one word."""
    try:
        found = Recipe(command=command).words(command)
    except InputError as error:
        raise InputError(str(error).replace("add --shell", "write sh -c '...'")) from None
    return [fill(word, values | {"python": sys.executable}) for word in found]


class Rig(ExitStack):
    def __init__(self, plan: Plan, folder: Path) -> None:
        super().__init__()
        if os.name != "posix":
            raise InputError("a qualification needs a POSIX system")
        self._plan, self._folder = plan, folder.absolute()
        self._services: dict[str, tuple[str, Process | None]] = {}
        self._client: Process | None = None
        self._buffer = b""
        self._specs = {name: self._spec(name) for name in plan.workloads}
        candidate = plan.candidate
        hooks = (candidate.start, candidate.enable, candidate.disable) if candidate else ()
        for command in filter(None, (plan.backend.start, *hooks)):
            words(command)

    def code(self) -> list[Path]:
        """The files that the plan's callables are in."""
        modules = ((s["folder"], s["module"].replace(".", "/")) for s in self._specs.values())
        files = {Path(folder, f"{module}.py") for folder, module in modules}
        files |= {Path(s["file"]) for s in self._specs.values() if s["file"]}
        return sorted(file for file in files if file.is_file())

    def check(self) -> None:
        """A callable that cannot be loaded is a mistake in the plan, and no result."""
        job = {"endpoint": "", "clients": list(self._specs.values()), "mode": "load"}
        try:
            self._converse(job, Watch("", None, None))
        except Failure as error:
            raise InputError(f"cannot load the workload {error}") from None

    def reset(self) -> None:
        """A run that was killed may have left the candidate on. If it is off, this may fail."""
        with suppress(Failure):
            self._hook(self._plan.candidate.disable if self._plan.candidate else None)

    def watch(self, name: str) -> Watch:
        services = filter(None, (self._plan.backend, self._plan.candidate))
        cores, ours = sensors.usable_cores(), [p for service in services for p in service.processes]
        return Watch(name, sensors.foreign_load(cores, ours), sensors.cpu_clock(cores))

    def run(
        self, loads: Sequence[Load], watch: Watch, mode: str, *, through_candidate: bool = False
    ) -> list[Times]:
        candidate = self._plan.candidate if through_candidate else None
        endpoint = self._endpoint("backend", self._plan.backend)
        endpoint = self._endpoint("candidate", candidate) if candidate else endpoint
        clients = []
        for i, (name, count) in enumerate(loads):
            period = float(amount(self._plan.workloads[name].period or ""))
            # Streams are not in step with each other.
            clients.append(
                self._specs[name]
                | {"count": count, "period": period, "offset": period * i / len(loads)}
            )
        with self._switched(
            *((candidate.enable, candidate.disable) if candidate else (None, None))
        ):
            return self._converse({"endpoint": endpoint, "clients": clients, "mode": mode}, watch)

    def _spec(self, name: str) -> dict[str, Any]:
        workload = self._plan.workloads[name]
        home, _, function = (workload.call or "").rpartition(":")
        file = self._folder / home if home.endswith(".py") else None
        if file and not file.is_file():
            raise InputError(f"workloads.{name}.call: there is no file {home}")
        return {
            "name": name,
            "words": workload.command and words(workload.command),
            "folder": str(file.parent if file else self._folder),
            "file": file and str(file),
            "module": home,
            "function": function,
            "args": workload.model_dump(mode="json")["args"],
        }

    def _start(self, command: Sequence[str | Path], *descriptors: int) -> Process:
        process = subprocess.Popen(
            [sys.executable, "-P", _HERE / "keeper.py", *command],
            stdin=subprocess.PIPE,
            stdout=2,  # ours is for the result
            cwd=self._folder,
            pass_fds=descriptors,
            start_new_session=True,
        )
        self.callback(process.communicate)
        return process

    def _endpoint(self, role: str, service: Service) -> str:
        if role not in self._services:
            with socket.create_server(("127.0.0.1", 0)) as free:
                values = {
                    "port": str(free.getsockname()[1]),
                    "backend": self._services.get("backend", [""])[0],
                }
            endpoint = fill(service.endpoint, values)
            process = self._start(words(service.start, **values)) if service.start else None
            self._services[role] = endpoint, process
            deadline = time.monotonic() + amount(self._plan.measure.start_timeout)
            while process and not _listens(endpoint):
                self._require_alive()
                if time.monotonic() > deadline:
                    raise Failure(
                        f"the {role} did not listen within {self._plan.measure.start_timeout}"
                    )
                time.sleep(0.05)
        return self._services[role][0]

    def _require_alive(self) -> None:
        for role, (_, process) in self._services.items():
            if process and process.poll() is not None:
                raise Failure(f"the {role} has died")

    @contextmanager
    def _switched(self, enable: str | None, disable: str | None) -> Iterator[None]:
        try:
            self._hook(enable)
            yield
        finally:
            self._hook(disable)

    def _hook(self, command: str | None) -> None:
        if command:
            limit = float(amount(self._plan.measure.start_timeout))
            try:
                subprocess.run(
                    words(command), cwd=self._folder, stdout=2, timeout=limit, check=True
                )
            except (OSError, subprocess.SubprocessError) as error:
                raise Failure(
                    f"switching the candidate ended with {type(error).__name__}"
                ) from None

    def _converse(self, job: dict[str, Any], watch: Watch) -> list[Times]:
        effort = self._plan.measure
        if self._client is None:
            (their_in, self._out), (self._in, their_out) = os.pipe(), os.pipe()
            for descriptor in (self._in, self._out):
                self.callback(os.close, descriptor)
            script = [sys.executable, "-P", str(_HERE / "client.py"), str(their_in), str(their_out)]
            self._client = self._start(script, their_in, their_out)
            os.close(their_in)
            os.close(their_out)
        with suppress(BrokenPipeError), open(self._out, "w", closefd=False) as jobs:
            print(json.dumps(job), file=jobs)
        reply = self._reply(effort.start_timeout)  # once the callables are imported
        watch.start()
        start = time.monotonic()
        while "stall" in reply:
            self._require_alive()
            if reply["stall"][0] > amount(effort.timeout):
                raise Failure(f"{reply['stall'][1]}: no answer within {effort.timeout}")
            reply = self._reply(effort.timeout)
            watch.look(time.monotonic() - start)
        if "failure" in reply:
            time.sleep(0.1)  # a death is the better explanation, and takes a moment to show
            self._require_alive()
            raise Failure(reply["failure"])
        watch.look(time.monotonic() - start)
        watch.stop()
        return [Times(*one) for one in reply["times"]]

    def _reply(self, limit: str) -> Any:
        while b"\n" not in self._buffer:
            if not select.select([self._in], [], [], float(amount(limit)) + 1)[0]:
                raise Failure(f"the client process was silent for {limit}")
            if not (data := os.read(self._in, 1 << 20)):
                raise Failure("the client process has died")
            self._buffer += data
        line, _, self._buffer = self._buffer.partition(b"\n")
        return json.loads(line)


def _listens(endpoint: str) -> bool:
    """True also where the endpoint has no host and port to try."""
    try:
        address = urlsplit(endpoint if "//" in endpoint else f"//{endpoint}")
        if address.hostname and address.port:
            socket.create_connection((address.hostname, address.port), timeout=1).close()
    except OSError:
        return False
    except ValueError:
        pass
    return True
