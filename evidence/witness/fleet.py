"""Where a soak runs: here, or on every worker of a Dask cluster with their seals joined."""

import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

from evidence.ledger.read import access, cluster
from evidence.ledger.write import numbers
from evidence.ledger.write.merges import merge
from evidence.ledger.write.recorder import Recorder, session_of
from evidence.system import durable, extras
from evidence.text.names import distinct
from evidence.witness import soaks
from evidence_verify.format.errors import EvidenceError, InputError


def soak(
    ledger: Recorder,
    name: str = "soak",
    *,
    devices: Iterable[str] = ("cpu",),
    library: str | None = None,
    max_time: float = 60,
    dtype: Any = "fp32",
    size: int | None = None,
    kernel: Callable[[Any, Any], Any] | None = None,
    scheduler: str | None = None,
) -> soaks.Soak:
    """Witness products for a time, half under steady load and half in bursts.

    `cpu` means each usable core by itself. `kernel(a, b)` stands in for the library's product.
    With a Dask `scheduler`, every worker does this.
    """
    name, seconds = session_of(ledger).name(name), numbers.number(max_time, "max_time")
    options: dict[str, Any] = {
        "names": numbers.several(devices),
        "library": library,
        "seconds": seconds,
        "dtype": dtype,
        "size": size,
        "kernel": kernel,
    }
    if scheduler:
        return _on_every_worker(ledger, name, scheduler, options)
    return soaks.on_this_machine(ledger, name, lambda: False, **options)


def _on_every_worker(
    ledger: Recorder, name: str, scheduler: str, options: dict[str, Any]
) -> soaks.Soak:
    run, found, lost = token_hex(8), dict[str, Any](), dict[str, EvidenceError]()
    staging = Path(gettempdir(), f"evidence-soak-{run}")  # it outlasts a merge that fails

    def collect() -> None:
        for number, (address, label) in enumerate(labels.items()):
            try:
                if label not in found and label not in lost:
                    devices, files = cluster.result(client, running[address], address)
                    for path, data in files.items():
                        durable.write(staging / str(number) / path, [data])
                    found[label] = devices
            except EvidenceError as error:
                lost[label] = error

    with cluster.connected(scheduler) as client:
        ledger.seal()
        access.sound(ledger.path)  # as the merge will, but before the work
        present = dict(sorted(cluster.workers(client).items(), key=lambda pair: pair[1]))
        labels = dict(zip(present, distinct(present.values()), strict=True))
        running = {
            address: client.submit(_here, f"{name}/{label}", run, options, workers=[address])
            for address, label in labels.items()
        }
        try:
            collect()
        except KeyboardInterrupt:  # what was seen so far is recorded, as in a local soak
            extras.distributed().Event(run, client).set()
            collect()
            _join(ledger, name, staging, lost)
            raise
    if not found and all(isinstance(error, InputError) for error in lost.values()):
        raise next(iter(lost.values()))
    _join(ledger, name, staging, lost)
    devices = {f"{label}/{one}": claims for label in found for one, claims in found[label].items()}
    return soaks.outcome(name, devices, list(lost))


def _join(ledger: Recorder, name: str, staging: Path, lost: dict[str, EvidenceError]) -> None:
    try:
        for label, error in lost.items():
            ledger.claim(f"{name}/{label}/errors", reason=str(error))
        ledger.seal()
        merge(*staging.glob("*"), ledger=ledger.path)
        ledger.seal()
    except EvidenceError as error:
        raise type(error)(f"{error}; the workers' ledgers are in {staging}", error.code) from None
    shutil.rmtree(staging, ignore_errors=True)


def _here(name: str, run: str, options: dict[str, Any]) -> tuple[Any, dict[str, bytes]]:
    stopped = extras.distributed().Event(run).is_set
    with TemporaryDirectory() as folder:
        with Recorder(folder) as ledger:
            found = soaks.on_this_machine(ledger, name, stopped, **options)
        files = [Path(folder, "root.json"), *Path(folder).glob("[sb]*/*/*")]
        return found.devices, {str(file.relative_to(folder)): file.read_bytes() for file in files}
