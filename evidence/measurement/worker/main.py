"""A suite's worker, told by `evidence.measurement.suites.workers` what to run and when."""

import gc
import json
import sys
from importlib import import_module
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


def main() -> None:
    setting = json.loads(sys.argv.pop())
    # A checkout's code comes after the standard library. It comes before what is installed, unless
    # the checkout has an environment of its own, which may hold that code compiled.
    installed = (i for i, entry in enumerate(sys.path) if entry.endswith("-packages"))
    at = len(sys.path) if setting["own_python"] else next(installed, len(sys.path))
    sys.path[at:at] = setting["sources"]

    gc.disable()  # until the framework has started
    framework = import_module(f"{__package__}.{setting['framework']}")
    sys.exit(framework.run(_NotingChannel(), setting))
