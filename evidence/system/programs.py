"""Running another program for its answer. It keeps our terminal, to ask for a passphrase on."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

from evidence_verify.format.errors import InputError


def output(
    program: str,
    *arguments: str | Path,
    given: bytes = b"",
    timeout: float | None = None,
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
) -> bytes:
    """What it prints. It is an InputError if the program is absent, fails or hangs."""
    command = [program, *arguments]
    try:
        done = subprocess.run(
            command, input=given, capture_output=True, timeout=timeout, cwd=folder, env=environment
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"{program} did not end within {timeout} s") from None
    except OSError as error:
        raise InputError(f"this needs {program}: {error.strerror}") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace")  # Windows' programs often write no UTF-8
        raise InputError(f"{program}: {' '.join(said.split())}")
    return done.stdout
