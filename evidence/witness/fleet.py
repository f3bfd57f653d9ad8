"""Where a soak runs: here, or on every worker of a Dask cluster with their seals joined."""

import logging
import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory, gettempdir
from typing import Any
from urllib.parse import urlsplit

from evidence.ledger.read import access, cluster
from evidence.ledger.write import numbers
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.merges import merge
from evidence.ledger.write.recorder import Recorder, session_of
from evidence.measurement import code
from evidence.runs.screening import Soak
from evidence.runs.witness import WitnessRun
from evidence.system import durable, extras
from evidence.text.names import distinct
from evidence.witness import faults, soaks
from evidence.witness.journal import Journal
from evidence_verify.format.encoding import digest
from evidence_verify.format.errors import EvidenceError, InputError
from evidence_verify.format.text import printable

_log = logging.getLogger("evidence")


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
) -> Soak:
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


def _on_every_worker(ledger: Recorder, name: str, scheduler: str, options: dict[str, Any]) -> Soak:
    run, found, lost = (
        token_hex(8),
        dict[str, Mapping[str, WitnessRun]](),
        dict[str, EvidenceError](),
    )
    codes = dict[str, Mapping[str, str]]()  # the fingerprints on each worker
    staging = Path(gettempdir(), f"evidence-soak-{run}")  # it outlasts a merge that fails

    def collect() -> None:
        for number, (address, label) in enumerate(labels.items()):
            try:
                if label not in found and label not in lost:
                    devices, codes[label], files = cluster.result(client, running[address], address)
                    for path, data in files.items():
                        durable.write(staging / str(number) / path, [data])
                    found[label] = devices
            except EvidenceError as error:
                lost[label] = error

    with cluster.connected(scheduler) as client:
        ledger.seal()
        access.sound(ledger.path)  # as the merge will, but before the work
        present = dict(sorted(cluster.workers(client).items(), key=lambda pair: pair[1]))
        labels = dict(zip(present, distinct(map(_label, present.values())), strict=True))
        journal = Journal(session_of(ledger), name, (f"{x}/errors" for x in labels.values()))
        running = {
            address: client.submit(_here, name, label, run, options, workers=[address])
            for address, label in labels.items()
        }
        try:
            collect()
        except KeyboardInterrupt:  # what was seen so far is recorded, as in a local soak
            extras.load("distributed").Event(run, client).set()
            collect()
            _join(ledger, journal, staging, found, lost, codes)
            raise
    if not found and all(isinstance(error, InputError) for error in lost.values()):
        raise next(iter(lost.values()))
    return Soak.of(name, {}, _join(ledger, journal, staging, found, lost, codes))


def _label(worker: str) -> str:
    """A worker that was given no name has its address for one, which a ledger must not hold."""
    if "://" not in worker:
        return worker
    label = f"worker-{digest(str(urlsplit(worker).hostname).encode()).hex()[:6]}"
    _log.warning("note: %s is recorded as %s", printable(worker), label)
    return label


def _join(
    ledger: Recorder,
    journal: Journal,
    staging: Path,
    found: Mapping[str, Mapping[str, WitnessRun]],
    lost: Mapping[str, EvidenceError],
    codes: Mapping[str, Mapping[str, str]],
) -> dict[str, WitnessRun]:
    """A worker's own `errors` says that it was lost, until a later soak hears from it."""
    members = dict[str, WitnessRun]()
    try:
        marks = (f"{journal.name}/{label}/errors" for label in found)
        if returned := [mark for mark in marks if journal.session.has_claim(mark)]:
            (batch := Batch()).retire(returned, "the worker has given a result since")
            journal.session.commit(batch)
        for label, error in lost.items():
            (batch := Batch()).unmeasured(f"{journal.name}/{label}/errors", str(error))
            journal.commit(batch)
        ledger.seal()
        merge(*staging.glob("*"), ledger=ledger.path)
        ledger.seal()
        if lost:
            members |= journal.read(Soak).members
        for worker, devices in found.items():
            for label, device in devices.items():
                members[label] = _with_earlier_faults(journal, label, device, codes[worker])
        ledger.seal()
    except EvidenceError as error:
        raise type(error)(f"{error}; the workers' ledgers are in {staging}", error.code) from None
    shutil.rmtree(staging, ignore_errors=True)
    return members


def _with_earlier_faults(
    journal: Journal, label: str, device: WitnessRun, fingerprints: Mapping[str, str]
) -> WitnessRun:
    """A worker starts from an empty ledger, so it cannot know of them."""
    session, name = journal.session, f"{journal.name}/{label}"
    if device.outcome == "failed":
        return device
    if not (against := faults.standing(session, f"{name}/errors", lambda: fingerprints)):
        return device
    claims, batch = {part: session.resolve(one) for part, one in device.claims.items()}, Batch()
    for part in ("errors", "bound"):
        result, *support = claims[part].inputs
        claims[part] = batch.claim(f"{name}/{part}", result, [*support, *against])
    journal.commit(batch)
    return journal.read(Soak, claims.values()).members[label]


def _here(
    name: str, worker: str, run: str, options: dict[str, Any]
) -> tuple[Any, dict[str, str], dict[str, bytes]]:
    stopped = extras.load("distributed").Event(run).is_set
    with TemporaryDirectory() as folder:
        with Recorder(folder) as ledger:
            found = soaks.on_this_machine(ledger, name, stopped, worker=worker, **options)
        files = [Path(folder, "root.json"), *Path(folder).glob("[sb]*/*/*")]
        contents = {str(file.relative_to(folder)): file.read_bytes() for file in files}
        return found.members, code.fingerprints(), contents
