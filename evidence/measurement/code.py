"""Fingerprints of the code behind an output, which a check has to look around for.

A new commit is no change by itself, since it may hold only the ledger or a document.
"""

import inspect
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import CodeType

from evidence.ledger.read.subjects import machine_name
from evidence.system import git
from evidence_verify.format import nodes
from evidence_verify.format.encoding import digest
from evidence_verify.ops.entry import Entry

# Of kernels' sources that Python does not import.
_SUFFIXES = "c cc cpp cxx h hpp cu cuh ptx hip cl metal rs zig go f f90 pyx jl mojo s"
ROLE = "fault"  # of the facts that hold the fingerprints behind a wrong output
_OURS = ("evidence", "evidence_verify")


def fingerprints(context: Sequence[Entry] = (), **declared: object) -> dict[str, str]:
    """By part. Both are hashed, so that no name of a file or module is published."""
    parts = {
        part: _instructions(one) if isinstance(one, CodeType) else repr(one)
        for part, one in declared.items()
    }
    parts |= dict(_recorded(context)) | dict(_loaded()) | {"compiled": _compiled()}
    return {_hash(part): _hash(state) for part, state in parts.items()}


def is_same(fault: Entry, now: Mapping[str, str]) -> bool:
    """A module that only one of two runs has imported is no change."""
    then = getattr(fault.node, "facts", {})
    return all(then[part] == now[part] for part in then.keys() & now.keys())


def _recorded(context: Sequence[Entry]) -> Iterator[tuple[str, str]]:
    for one in context:
        if isinstance(one.node, nodes.Facts) and one.role == "file":
            yield f"file {one.node.name}", one.id.hex()
        elif isinstance(one.node, nodes.Facts) and one.role == "environment":
            yield "machine", machine_name(one.node.facts)
            yield from one.node.facts["libraries"].items()


def _loaded() -> Iterator[tuple[str, str]]:
    """The modules that are not installed, and the functions of a notebook, which has no file."""
    library = sysconfig.get_path("stdlib")
    for name, module in [*sys.modules.items()]:
        file = inspect.getattr_static(module, "__file__", None)
        if isinstance(file, str) and name.partition(".")[0] not in _OURS:
            is_installed = file.startswith(library) or "-packages" in file
            if not is_installed:
                yield f"module {name}", _contents([Path(file)])
    for name, value in [*vars(sys.modules["__main__"]).items()]:
        if inspect.isfunction(value) and value.__module__ == "__main__":
            yield f"function {name}", _instructions(value.__code__)


def _instructions(code: CodeType) -> str:
    # The order of a set differs between processes.
    kept = (one for one in code.co_consts if not isinstance(one, frozenset))
    constants = [_instructions(one) if isinstance(one, CodeType) else one for one in kept]
    return repr([code.co_code, code.co_names, constants])


def _compiled() -> str:
    patterns = [f":(top,icase)*.{suffix}" for suffix in _SUFFIXES.split()]
    listed = git.attempt("ls-files", "-z", "-co", "--exclude-standard", "--", *patterns) or ""
    return _contents(map(Path, sorted(filter(None, listed.split("\0")))))


def _contents(files: Iterable[Path]) -> str:
    hashes = []
    for file in files:
        with suppress(OSError):
            hashes.append(digest(file.read_bytes()).hex())
    return " ".join(hashes)


def _hash(text: str) -> str:
    return digest(text.encode(errors="replace")).hex()[:16]
