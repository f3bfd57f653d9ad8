"""The files that cite a ledger: those that the settings list, and any other in the work tree."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from evidence.system import git, settings
from evidence.system.limits import DOCUMENT_BYTES
from evidence.system.project import Project
from evidence_verify.format.errors import EvidenceError, InputError
from evidence_verify.format.store import seal_path

_SIDECAR, _MACROS = ".evidence.json", ".evidence.tex"
_MARKDOWN, _COMMENTED = (".md", ".markdown"), (".yaml", ".yml", ".toml")
_ENDINGS = (_SIDECAR, _MACROS, *_MARKDOWN, *_COMMENTED)
_PIN = re.compile(r'(?:evidence root\s*:|"root"\s*:)\s*"?blake3:([0-9a-f]{64})', re.I)
_RENDERED = re.compile(r"<!--\s*(?:/\s*evidence\s*-->|evidence\s+root\s*:)", re.I)
_FROZEN = re.compile(
    r"^#[ \t]*evidence root[ \t]*:|^[^#\n:=]*[:=][^#\n]*# evidence: [^\n]*\d samples?\b",
    re.I | re.M,
)


class Citing(NamedTuple):
    configs: list[Path]
    docs: list[Path]


def files(project: Project, ledger: Path) -> Citing:
    """A pattern with `!` leaves a file out, whether it was listed or found."""
    found, every = Citing([], []), [*_in_the_tree(project.file.parent)]
    for file in (one for one in every if one.name.lower().endswith(_ENDINGS)):
        text, is_config = _text(file), file.name.lower().endswith((_SIDECAR, *_COMMENTED))
        if (citer := _citer(file, text)) and _is_ours(citer, text, project, ledger, every):
            (found.configs if is_config else found.docs).append(citer)
    return Citing(_with(project, "configs", found.configs), _with(project, "docs", found.docs))


def among(given: Sequence[Path]) -> Citing:
    """Those of some files that `render` or `freeze` has written to, or to their companions."""
    found = Citing([], [])
    for file in given:
        companions = file.with_name(file.name + _SIDECAR), file.with_name(file.stem + _MACROS)
        for one in (file, *companions):
            is_known = one.name.lower().endswith(_ENDINGS) and os.path.isfile(one)
            citer = _citer(one, _text(one.resolve())) if is_known else None
            if citer and file in (one, citer):
                is_config = one.name.lower().endswith((_SIDECAR, *_COMMENTED))
                (found.configs if is_config else found.docs).append(citer)
    return found


def _with(project: Project, key: Literal["configs", "docs"], found: Sequence[Path]) -> list[Path]:
    listed = settings.listed(project, key)
    patterns = (given[1:] for given in getattr(project, key) if given.startswith("!"))
    home = project.file.parent
    left_out = (
        file for one in patterns for file in (home.glob(one) if "*" in one else [home / one])
    )
    known = {os.path.realpath(file) for file in (*listed, *left_out)}
    return [*listed, *(one for one in dict.fromkeys(found) if os.path.realpath(one) not in known)]


def _in_the_tree(folder: Path) -> Iterator[Path]:
    """What git tracks or would add. Without git, what lies in the project's plain folders."""
    if top := git.top_above(folder.resolve()):
        with suppress(InputError):
            names = git.files("--cached", "--others", "--exclude-standard", folder=top)
            way = Path(os.path.relpath(top))
            return (_shortest(way, name) for name in sorted(set(names)))
    return _walk(folder)


def _shortest(top: Path, name: str) -> Path:
    return Path(os.path.relpath(top / name)) if top.parts else Path(name)


def _walk(top: Path) -> Iterator[Path]:
    for folder, inner, names in os.walk(top):
        is_foreign = "pyvenv.cfg" in names or ".git" in (*inner, *names)
        if is_foreign and folder != str(top):
            inner.clear()
            continue
        inner[:] = sorted(one for one in inner if one[0] != "." and one != "node_modules")
        yield from (Path(folder, name) for name in sorted(names))


def _text(file: Path) -> str:
    with suppress(OSError):
        if file.is_file() and not file.is_symlink():
            with file.open("rb") as stream:
                return stream.read(DOCUMENT_BYTES).decode(errors="replace")
    return ""


def _citer(file: Path, text: str) -> Path | None:
    """The file to check, if `render` or `freeze` has written to this one."""
    for ending, own in ((_SIDECAR, ""), (_MACROS, ".tex")):
        if file.name.endswith(ending) and file.name != ending:
            citer = file.with_name(file.name.removesuffix(ending) + own)
            if os.path.isfile(citer):
                return citer
            return _renamed(file) if ending == _MACROS else None
    if file.suffix.lower() in _COMMENTED:
        return file if _FROZEN.search(text) else None
    return file if _RENDERED.search(text) and _was_rendered(file) else None


def _renamed(macros: Path) -> Path | None:
    """The paper that still reads the numbers which were rendered under its former name."""
    reads = re.compile(rf"^[^%\n]*\\input\s*\{{{re.escape(macros.stem)}(\.tex)?\}}", re.M)
    papers = sorted(macros.parent.glob("*.tex"))
    return next((paper for paper in papers if reads.search(_text(paper))), None)


def _was_rendered(file: Path) -> bool:
    """A marker or a root in code is only an example, and an opening alone holds no number."""
    from evidence.citations.documents.markdown import Markdown  # its parser is slow to import

    try:
        document = Markdown(file)
    except EvidenceError:
        return True  # its check will say what is wrong
    return document.was_rendered


def _is_ours(file: Path, text: str, project: Project, ledger: Path, every: Sequence[Path]) -> bool:
    """One whose root was edited or removed still counts, unless it is another ledger's."""
    seals = [seal_path(bytes.fromhex(root)) for root in _PIN.findall(text)]
    if any(os.path.isfile(ledger / seal) for seal in seals):
        return True
    if os.path.realpath(ledger) != os.path.realpath(project.ledger_path):
        return False
    if seals and any(one.as_posix().endswith(tuple(seals)) for one in every):
        return False
    home, folder = project.file.parent.resolve(), file.parent.resolve()
    if not folder.is_relative_to(home):
        return False
    try:
        nearest, _ = settings.nearest(folder)
    except EvidenceError:
        return False
    return not (folder / nearest).is_file() or home not in (folder / nearest).parent.parents
