"""Under Wine, Linux's git stands in for Git for Windows, and writes paths as that does.

Wine can start a Linux program, but can neither wait for it nor give it pipes, so files are used.
"""

import _winapi
import os
import re
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

_run = subprocess.run
_DRIVES = {"C:": f"{os.environ['WINEPREFIX']}/drive_c", "Z:": ""}


def _on_linux(word):
    def translated(path):
        return _DRIVES[path[1].upper()] + path[2].replace("\\", "/")

    return re.sub(r"(?i)\b([CZ]:)([\\/].*)", translated, str(word))


def run(command, *, input=b"", cwd=None, env=None, **options):
    """In the place of `subprocess.run`."""
    if command[0] != "git":
        return _run(command, input=input or None, cwd=cwd, env=env, **options)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder, files = Path(name), shlex.quote(_on_linux(name))
        words = ["/dev/null" if word == "nul" else _on_linux(word) for word in command]
        (folder / "in").write_bytes(input)
        (folder / "script").write_bytes(
            f"cd {shlex.quote(_on_linux(Path(cwd or '').absolute()))}\n"
            "PATH=/usr/local/bin:/usr/bin:/bin GIT_CONFIG_GLOBAL=/dev/null "
            f"{shlex.join(words)} <{files}/in >{files}/out 2>{files}/err\n"
            f"echo $? >{files}/ending; mv {files}/ending {files}/code\n".encode()
        )
        line = f'/bin/sh "{_on_linux(folder / "script")}"'
        _winapi.CreateProcess(r"Z:\bin\sh", line, None, None, False, 0, None, None, None)
        deadline = time.monotonic() + 60
        while not (folder / "code").exists():
            assert time.monotonic() < deadline, words
            time.sleep(0.002)
        code, out, err = ((folder / one).read_bytes() for one in ("code", "out", "err"))
    if {"rev-parse", "worktree"} & {*words}:
        for drive, top in _DRIVES.items():
            out = re.sub(
                f"(?m)^(worktree )?{re.escape(top)}/".encode(), rf"\1{drive}/".encode(), out
            )
    return subprocess.CompletedProcess(command, int(code), out, err)
