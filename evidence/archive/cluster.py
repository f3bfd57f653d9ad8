"""Work on a Dask cluster. Its workers are then trusted as the auditor is."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from evidence.system import extras
from evidence_verify.format.errors import EvidenceError, StorageError, located
from evidence_verify.format.text import printable

_CONNECT_SECONDS = 10
_SEALS_IN_A_TASK = 32
_log = logging.getLogger("evidence")


@contextmanager
def connected(scheduler: str) -> Iterator[Any]:
    distributed = extras.distributed()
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
