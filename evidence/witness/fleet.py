"""A soak on every worker of a Dask cluster, with their seals joined in one root."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from evidence import cluster
from evidence.api import Ledger
from evidence.names import distinct
from evidence.publishing.merging import merge
from evidence.witness import soaking
from evidence_verify.errors import StorageError


def soak(ledger: Ledger, name: str, scheduler: str, options: dict[str, Any]) -> soaking.Soak:
    devices, lost = dict[str, Any](), []
    with cluster.connected(scheduler) as client, TemporaryDirectory() as folder:
        present = dict(sorted(cluster.workers(client).items(), key=lambda pair: pair[1]))
        labels = dict(zip(present, distinct(present.values()), strict=True))
        running = {
            address: client.submit(_here, f"{name}/{label}", options, workers=[address], pure=False)
            for address, label in labels.items()
        }
        for number, (address, future) in enumerate(running.items()):
            try:
                found, files = cluster.result(client, future, address)
            except StorageError as error:
                lost.append(labels[address])
                ledger.claim(f"{name}/{labels[address]}/errors", reason=str(error))
                continue
            devices |= {f"{labels[address]}/{device}": claims for device, claims in found.items()}
            for path, data in files.items():
                (file := Path(folder, str(number), path)).parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(data)
        ledger.seal()
        merge(*Path(folder).iterdir(), ledger=ledger.path)
        ledger.seal()
    return soaking.Soak.of(name, devices, lost)


def _here(name: str, options: dict[str, Any]) -> tuple[Any, dict[str, bytes]]:
    with TemporaryDirectory() as folder:
        with Ledger(folder) as ledger:
            found = soaking.soak(ledger, name, **options)
        files = [Path(folder, "root.json"), *Path(folder).glob("[sb]*/*/*")]
        return found.devices, {str(file.relative_to(folder)): file.read_bytes() for file in files}
