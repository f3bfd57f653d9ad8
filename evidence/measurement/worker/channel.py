"""A child's end of its channel to evidence. The other end is `evidence.system.children.Peer`."""

import json
import os
from typing import Any


class Channel:
    """Our standard input and output, put where the user's code cannot read or write them.

    What that code prints goes to standard error.
    """

    def __init__(self) -> None:
        self._in, self._out = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def streams(self) -> dict[str, Any]:
        """As options of Popen, for a process that is to take the channel over."""
        return {"stdin": self._in, "stdout": self._out}

    def send(self, message: object) -> None:
        self._out.write(f"\n{json.dumps({'evidence': message})}\n".encode())
        self._out.flush()

    def receive(self) -> Any:
        if not (line := self._in.readline()):
            os._exit(1)  # evidence has gone
        return json.loads(line)

    def ask(self, **message: object) -> Any:
        self.send(message)
        return self.receive()
