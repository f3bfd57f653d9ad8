"""Work on a Dask cluster. Its workers are then trusted as the auditor is."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from secrets import token_hex
from typing import Any

from evidence import archives, extras
from evidence.settings import StrPath
from evidence_verify.audit import Examined, examine
from evidence_verify.errors import EvidenceError, StorageError, located
from evidence_verify.text import printable

_CONNECT_SECONDS = 10
_SEALS_IN_A_TASK = 32
_log = logging.getLogger("evidence")


@contextmanager
def connected(scheduler: str) -> Iterator[Any]:
    distributed = extras.library("distributed")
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
def spreading(
    scheduler: str, where: StrPath, effort: float
) -> Iterator[Callable[[Sequence[bytes]], Iterator[Examined | None]]]:
    """Seals are examined in runs, a few ahead of the audit, which takes them in order."""
    place, audit = where if archives.is_url(where) else str(Path(where).absolute()), token_hex(8)

    def spread(roots: Sequence[bytes]) -> Iterator[Examined | None]:
        ahead, waiting = 4 * len(workers(client)), deque[Any]()
        step = max(1, min(_SEALS_IN_A_TASK, len(roots) // (4 * ahead)))
        for start in range(0, len(roots), step):
            waiting.append(
                client.submit(_examine, place, audit, roots[start : start + step], effort)
            )
            if len(waiting) > ahead:
                yield from result(client, waiting.popleft())
        while waiting:
            yield from result(client, waiting.popleft())

    with connected(scheduler) as client:
        yield spread


def _examine(
    place: str, audit: str, roots: Sequence[bytes], effort: float
) -> list[Examined | None]:
    return [examine(_store(place, audit), root, effort) for root in roots]


@lru_cache(maxsize=1)
def _store(place: str, audit: str) -> Any:
    """Listed once in each audit."""
    return archives.opened(place)[0]
