"""What a failed run leaves behind. Its file names none of its further metrics, but a ledger may."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Set

from evidence.ledger.read.reader import Reader
from evidence.runs.inference import statistic_of
from evidence_verify.format import nodes
from evidence_verify.ops.entry import behind


def stale_claims(
    reader: Reader,
    format: str,
    failed: Mapping[str, str],
    not_run: Mapping[str, str],
    new: Set[str],
) -> dict[str, str]:
    """Earlier claims that must lose their value, each with the reason.

    They came in by the same format, are not among the `new` ones, and either belong to a benchmark
    that `failed` or start with a text in `not_run`.
    """
    names = sorted(reader.names_so_far - new) if failed or not_run else []
    found = {}
    for benchmark, reason in failed.items():
        for name in _starting_with(names, f"{benchmark}/"):
            if benchmark in _owners(reader, name, format):
                found[name] = reason
    for start, reason in not_run.items():
        found |= {n: reason for n in _starting_with(names, start) if _owners(reader, n, format)}
    return found


def _starting_with(names: list[str], start: str) -> Iterator[str]:
    for i in range(bisect_left(names, start), len(names)):
        if not names[i].startswith(start):
            return
        yield names[i]


def _owners(reader: Reader, name: str, format: str) -> set[str]:
    """The series of a claim with a value, and the benchmark of which that is a further metric."""
    claims = [entry for entry in reader.latest("claims", name) if entry.value is not None]
    role = reader.role_of(name)
    for given in behind(claims, values_only=True):
        files = (one.node for one in given.inputs if one.role == "file")
        if role and any(isinstance(node, nodes.Facts) and node.name == format for node in files):
            return {role.name, statistic_of(name)[0]}
    return set()
