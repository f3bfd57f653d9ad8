"""Work on a Dask cluster. Its workers are then trusted as the auditor is."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from secrets import token_hex
from typing import Any

from evidence.ledger.read import cores, stores
from evidence.system import extras
from evidence.system.settings import StrPath
from evidence_verify.fast.audit import Prover
from evidence_verify.fast.proofs import Proof
from evidence_verify.format.errors import EvidenceError, StorageError, located
from evidence_verify.format.store import Store
from evidence_verify.format.text import printable

_CONNECT_SECONDS = 10
_log = logging.getLogger("evidence")


@contextmanager
def connected(scheduler: str) -> Iterator[Any]:
    distributed = extras.load("distributed")
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise StorageError(f"cannot reach the scheduler {scheduler}: {error}") from None
    with client:
        if not workers(client):
            raise StorageError(f"the scheduler {scheduler} has no workers")
        yield client


def workers(client: Any) -> dict[str, str]:
    """Their names, by address."""
    found = client.scheduler_info(n_workers=-1)["workers"]
    return {address: str(about["name"]) for address, about in found.items()}


def result(client: Any, future: Any, worker: str | None = None) -> Any:
    """Dask would wait for ever for a worker that is gone. Raises StorageError instead."""
    while True:
        try:
            return future.result(timeout=1)
        except TimeoutError:
            present = workers(client)
            if not future.done() and (worker not in present if worker else not present):
                raise StorageError("the worker was lost") from None
        except EvidenceError as error:
            raise located("on a worker", error) from None
        except Exception as error:  # whatever Dask or the worker raised
            _log.warning("on the cluster: %s", printable(f"{error!r:.500}"))
            # Its text may name hosts and paths, and a soak records this reason.
            raise StorageError(f"the work ended with {type(error).__name__}") from error


@contextmanager
def prover(scheduler: str, where: StrPath) -> Iterator[Prover]:
    """Each worker reads the archive for itself, and sends back only its proofs."""
    place, audit = where if stores.is_url(where) else str(Path(where).absolute()), token_hex(8)

    def prove(roots: Sequence[bytes]) -> Iterator[Proof | None]:
        runs = cores.runs(roots, len(workers(client)))
        for future in [client.submit(_prove, place, audit, run) for run in runs]:
            yield from result(client, future)

    with connected(scheduler) as client:
        yield prove


def _prove(place: str, audit: str, roots: Sequence[bytes]) -> list[Proof | None]:
    return cores.prove_run(_store(place, audit), roots, with_digest=False)


@lru_cache(maxsize=1)
def _store(place: str, audit: str) -> Store:
    """Listed once in each audit."""
    return stores.opened(place)[0]
