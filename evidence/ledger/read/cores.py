"""Proving seals, on several cores where that repays starting the processes."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import suppress
from functools import partial

from evidence.system import parallel
from evidence_verify.fast.proofs import Proof, prove_file
from evidence_verify.format.store import Folder, Store

_SEALS_IN_A_RUN = 32
_TRIAL_SECONDS = 0.1  # of proving here, to see how long the rest would take
_SECONDS_FOR_A_PROCESS = 1.0  # of work; each needs a third of that to start
_MOST_PROCESSES = 8


def prove(store: Store, roots: Sequence[bytes], *, with_digest: bool) -> Iterator[Proof | None]:
    """One for each root, in order."""
    start, done, tried = time.monotonic(), 0, False
    while done < len(roots):
        yield prove_file(store, roots[done], with_digest=with_digest)
        done += 1
        if not tried and (elapsed := time.monotonic() - start) > _TRIAL_SECONDS:
            tried, rest = True, roots[done:]
            worth = int(elapsed / done * len(rest) / _SECONDS_FOR_A_PROCESS)
            count = min(worth, parallel.may_start(), len(rest), _MOST_PROCESSES)
            if count > 1 and isinstance(store, Folder):
                # Whatever the other processes do not deliver is proved here.
                with suppress(BrokenExecutor, OSError, NotImplementedError):
                    for proof in _elsewhere(Folder(store.path), rest, count, with_digest):
                        yield proof
                        done += 1


def runs(roots: Sequence[bytes], workers: int) -> list[Sequence[bytes]]:
    """Tasks that are worth sending, and enough of them to keep every worker busy to the end."""
    step = max(1, min(_SEALS_IN_A_RUN, len(roots) // (16 * workers)))
    return [roots[start : start + step] for start in range(0, len(roots), step)]


def prove_run(store: Store, roots: Sequence[bytes], *, with_digest: bool) -> list[Proof | None]:
    return [prove_file(store, root, with_digest=with_digest) for root in roots]


def _elsewhere(
    store: Folder, roots: Sequence[bytes], count: int, with_digest: bool
) -> Iterator[Proof | None]:
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _follow_parent)
    try:
        for run in pool.map(partial(prove_run, store, with_digest=with_digest), runs(roots, count)):
            yield from run
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Ctrl-C is the parent's to handle. If that is killed, a pool's process would wait for ever."""

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()
