"""A suite's worker: pytest, told by `evidence.measurement.suites.workers` what to run and when."""

import gc
import json
import os
import sys
from importlib.util import find_spec
from typing import Any

from .channel import Channel


class _NotingChannel(Channel):
    """Before it answers, `own_code` notes what has been loaded so far. Timed batches are spared."""

    def ask(self, **message: object) -> Any:
        if "seconds" not in message:
            for finder in sys.meta_path:
                if type(finder).__name__ == "OwnCode":
                    finder.note_all_loaded()  # type: ignore[attr-defined]
        return super().ask(**message)


def _has_our_plugin() -> bool:
    """A Python can list it and still lack it, as when the project has a module of our name."""
    spec = find_spec("evidence")
    folders = (spec and spec.submodule_search_locations) or ()
    return any(os.path.exists(os.path.join(one, "pytest_plugin.py")) for one in folders)


def main() -> None:
    setting = json.loads(sys.argv.pop())
    # A checkout's code comes after the standard library. It comes before what is installed, unless
    # the checkout has an environment of its own, which may hold that code compiled.
    installed = (i for i, entry in enumerate(sys.path) if entry.endswith("-packages"))
    at = len(sys.path) if setting["own_python"] else next(installed, len(sys.path))
    sys.path[at:at] = setting["sources"]

    gc.disable()  # until pytest has started
    import pytest

    from .plugin import WorkerPlugin

    arguments = sys.argv[1:] = setting["arguments"]
    if not _has_our_plugin():
        arguments = ["-p", "no:evidence", *arguments]
    sys.exit(pytest.main(arguments, plugins=[WorkerPlugin(_NotingChannel(), setting)]))
