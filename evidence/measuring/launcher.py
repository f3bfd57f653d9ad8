"""Starts and times commands, as a small process of its own: `python -I -S launcher.py IN OUT`.

Linux counts the memory of the process that starts a command in that command's peak. Started from
the main process, every command would seem to need what numpy and the ledger do. So this imports as
little as it can.
"""

import marshal
import os
import sys
import time

_SIGPIPE, _SIGXFSZ = 13, 25  # Python ignores these, and a command must not inherit that


def _own_peak() -> int:
    try:
        with open("/proc/self/status") as status:
            return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024
    except (OSError, StopIteration):
        return 0


def main() -> None:
    descriptors = [int(argument) for argument in sys.argv[1:]]
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    null = os.open(os.devnull, os.O_RDWR)
    with open(descriptors[0], "rb") as requests, open(descriptors[1], "wb", buffering=0) as replies:
        environment = marshal.load(requests)
        while requests.peek(1):
            program, arguments, folder, show_output = marshal.load(requests)
            silenced = [
                (os.POSIX_SPAWN_DUP2, null, fd) for fd in ((0,) if show_output else (0, 1, 2))
            ]
            try:
                os.chdir(folder)
                start = time.perf_counter()
                pid = os.posix_spawn(
                    program,
                    arguments,
                    environment | {"PWD": folder},
                    file_actions=silenced,
                    setsigdef=(_SIGPIPE, _SIGXFSZ),
                )
                _, status, usage = os.wait4(pid, 0)
                seconds = time.perf_counter() - start
            except OSError as error:
                replies.write(marshal.dumps(error.strerror))
                continue
            peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
            code = os.waitstatus_to_exitcode(status)
            reply = (code, seconds, usage.ru_utime, usage.ru_stime, peak, _own_peak())
            replies.write(marshal.dumps(reply))


if __name__ == "__main__":
    try:  # noqa: SIM105 (contextlib is not worth its memory here)
        main()
    except (KeyboardInterrupt, BrokenPipeError):
        pass
