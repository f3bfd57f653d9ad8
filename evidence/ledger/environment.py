"""What a series records about where it was measured.

Archives get published, so nothing here names a person or a machine: no environment variables, user
names, host names, paths, branch names or remotes.
"""

import os
import platform
import re
import subprocess
import sys
from collections.abc import Mapping
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

# Recorded when the measuring program has imported them.
LIBRARIES = (
    "cupy", "duckdb", "jax", "jaxlib", "ml_dtypes", "numba", "numpy", "onnxruntime", "pandas",
    "polars", "pyarrow", "scipy", "sklearn", "tensorflow", "torch", "transformers", "triton",
)  # fmt: skip


@cache
def machine() -> dict[str, Any]:
    return {
        "cpu": {"model": _cpu_model(), "architecture": platform.machine(), "cores": os.cpu_count()},
        "os": {"system": platform.system(), "release": platform.release()},
        "python": {
            "implementation": platform.python_implementation(),
            "version": platform.python_version(),
        },
    }


def imported() -> tuple[str, ...]:
    return tuple(filter(sys.modules.__contains__, LIBRARIES))


def describe(ledger: Path) -> dict[str, Any]:
    versions = {name: getattr(sys.modules[name], "__version__", None) for name in imported()}
    libraries = {name: str(version) for name, version in versions.items() if version}
    libraries["evidence-ledger"] = metadata.version("evidence-ledger")
    return {**machine(), "libraries": libraries, "git": _git_state(ledger)}


def machine_name(facts: Mapping[str, Any]) -> str:
    """The kind of machine in an environment's facts. Like machines cannot be told apart."""

    def fact(group: str, key: str) -> object:
        return facts[group].get(key) if isinstance(facts.get(group), Mapping) else None

    cores = fact("cpu", "cores")
    parts = (
        fact("device", "model"),
        fact("cpu", "model"),
        cores and f"{cores} cores",
        fact("os", "system"),
    )
    return ", ".join(map(str, filter(None, parts)))


def public_name(file: Path) -> str:
    """A file's path within its git work tree, or else its bare name."""
    top = _work_tree(file.resolve().parent)
    return file.resolve().relative_to(top).as_posix() if top else file.name


def _cpu_model() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    if cpuinfo.exists():
        text = cpuinfo.read_text(errors="replace")
        for field in ("model name", "Hardware", "cpu", "CPU part"):
            if match := re.search(rf"^{field}\s*: (.+)$", text, re.MULTILINE):
                return match[1].strip()
    brand = _output("sysctl", "-n", "machdep.cpu.brand_string") if sys.platform == "darwin" else ""
    return brand or platform.processor() or "unknown"


def _git_state(ledger: Path) -> dict[str, Any] | None:
    top = _work_tree(Path.cwd())
    commit = top and _output("git", "rev-parse", "--verify", "HEAD")
    if not top or not commit:
        return None
    # The ledger itself changes with every run, and says nothing about the code that was measured.
    inside = ledger.resolve().is_relative_to(top)
    paths = [":/", f":(exclude,literal){ledger.resolve()}"] if inside else []
    changes = _output("git", "--no-optional-locks", "status", "--porcelain", "--", *paths)
    return {"commit": commit, "dirty": None if changes is None else bool(changes)}


def _work_tree(folder: Path) -> Path | None:
    return next((top for top in (folder, *folder.parents) if (top / ".git").exists()), None)


def _output(*command: str) -> str | None:
    """What a command prints, or None if it is absent, fails or hangs."""
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=30, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return os.fsdecode(done.stdout).strip()
