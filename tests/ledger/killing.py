"""Writers that are killed at a chosen step."""

import os
import signal
from itertools import count
from pathlib import Path

import evidence
from evidence import Ledger


def reopened():
    Ledger("ledger").close()
    audit = evidence.verify("ledger")
    assert audit.ok and not audit.findings, str(audit)
    assert not list(Path("ledger/.work/journals").iterdir())
    return audit.claims


def in_child(work):
    """Run `work` in a fork that ends as a kill would end it. True if `work` returned."""
    pid = os.fork()
    if not pid:
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code == 0


def at_step(step, action, patch=setattr):
    """Call `action` before the step-th call that changes the disk for good."""
    calls = count()

    def wrap(original):
        def call(*arguments, **options):
            if next(calls) == step:
                action()
            return original(*arguments, **options)

        return call

    for name in ("fsync", "replace", "unlink"):
        patch(os, name, wrap(getattr(os, name)))
    return calls
