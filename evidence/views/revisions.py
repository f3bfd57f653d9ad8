"""The ledger's figures for a git revision."""

import re

from evidence.ledger.read import access
from evidence.ledger.read.git_store import GitTree
from evidence.ledger.read.reader import Reader, Unsealed
from evidence.ledger.read.results import Result
from evidence.ledger.write.batch import Batch
from evidence.runs import points
from evidence.system import git
from evidence_verify import Claim
from evidence_verify.format import files
from evidence_verify.format.errors import InputError
from evidence_verify.format.store import POINTER, Folder


def figures_at(reader: Reader, revision: str) -> Reader:
    """What was measured at that commit; else the ledger that it holds; else its dirty runs."""
    if not git.knows(revision) and (results := _at(reader, revision)):
        return _view(reader, [one for one in results if not one.run.subject.dirty] or results)
    results = _at(reader, commit := git.commit(revision))
    if clean := [result for result in results if not result.run.subject.dirty]:
        return _view(reader, clean)
    if isinstance(reader.store, Folder):
        tree = GitTree.of_folder(commit, reader.store.path)
        if root := files.read_pointer(tree, POINTER):
            return reader.at(root) if root in reader.roots else access.sound_store(tree)
    if not results:
        raise InputError(
            f"nothing was measured at {revision} ({commit[:12]}), and it holds no ledger: "
            "`evidence trend NAME` lists the measured commits, and `run --commits` adds more"
        )
    return _view(reader, results)


def was_measured(reader: Reader, commit: str) -> bool:
    """Also at a commit that git does not have here, as an imported one may be."""
    return bool(_at(reader, commit))


def _at(reader: Reader, commit: str) -> list[Result]:
    """Either id may be cut short."""
    return [
        result
        for result in (reader.results() if re.fullmatch(r"[0-9a-f]{7,64}", commit) else ())
        if (own := result.run.subject.commit) and own[: len(commit)] == commit[: len(own)]
    ]


def _view(reader: Reader, results: list[Result]) -> Reader:
    """The last claims on these results. One that was never claimed gets the usual name."""
    entries = {reader.entry_of(result).id for result in results}
    claims: dict[str, Claim] = {}
    for root in dict.fromkeys(result.root for result in results):
        for claim in reader.claims_in(root):
            point = points.series_of(reader.entry(claim.id))  # which rests on an older commit too
            sources = [point] if point else reader.sources(claim)
            if sources and entries.issuperset(s.id for s in sources):
                claims[claim.name] = claim
    batch, unsealed = Batch(), Unsealed()
    for result in results:
        entry = reader.entry_of(result)
        name = f"{result.name}/median" if entry.load else getattr(entry.node, "name", "")
        if result.run.pairing:
            if (name := f"{result.name}/estimate") not in claims:
                batch.claim(name, batch.point(entry))
        elif name not in claims and not result.aside:
            batch.claim(name, batch.reduce("median", [entry]) if entry.load else entry)
    for node in batch.nodes:
        unsealed.add(*node)
    return reader.having(claims, unsealed)
