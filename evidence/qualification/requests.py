"""What the client process is told of a workload, and the user's files that this names."""

import glob
from pathlib import Path
from typing import Any

from evidence.qualification.commands import words
from evidence.qualification.workloads import Workload
from evidence.system.limits import REQUEST_BYTES
from evidence_verify.format import units
from evidence_verify.format.errors import InputError
from evidence_verify.format.limits import MIB

Spec = dict[str, Any]


def spec_of(name: str, workload: Workload, folder: Path) -> Spec:
    home, _, function = (workload.call or "").rpartition(":")
    file = folder / home if home.endswith(".py") else None
    if file and not file.is_file():
        raise InputError(f"workloads.{name}.call: there is no file {home}")
    given = workload.model_dump(mode="json")
    return {
        "name": name,
        "http": given.get("http"),
        "files": _bodies(name, workload.http.files if workload.http else [], folder),
        "openai": given.get("openai"),
        "words": workload.command and words(workload.command),
        "folder": str(file.parent if file else folder),
        "file": file and str(file),
        "module": home,
        "function": function,
        "args": given["args"],
        "allow_cache": workload.may_be_cached,
        "figures": list(workload.figures),
        "compute_seconds": float(units.factor(workload.figures.get("compute", "s"), "s")),
    }


def code_of(specs: list[Spec]) -> list[Path]:
    """The files that the callables are in."""
    modules = ((s["folder"], s["module"].replace(".", "/")) for s in specs if s["function"])
    files = {Path(folder, f"{module}.py") for folder, module in modules}
    files |= {Path(s["file"]) for s in specs if s["file"]}
    return sorted(file for file in files if file.is_file())


def _bodies(name: str, patterns: list[str], folder: Path) -> list[str]:
    files: list[Path] = []
    for pattern in patterns:
        exact = (folder / pattern).is_file()
        names = [pattern] if exact else sorted(glob.glob(pattern, root_dir=folder))
        if not (found := [folder / one for one in names if (folder / one).is_file()]):
            raise InputError(f"workloads.{name}.http.files: there is no file {pattern}")
        files += found
    if sum(file.stat().st_size for file in set(files)) > REQUEST_BYTES:
        raise InputError(
            f"workloads.{name}.http.files: they are held in memory, so list at most "
            f"{REQUEST_BYTES // MIB} MiB"
        )
    return [*map(str, files)]
