"""What a failed run leaves behind. Its file names none of its further metrics, but a ledger may."""

from bisect import bisect_left
from collections.abc import Iterator

from evidence.importers.builder import Builder
from evidence.ledger.read.reader import Reader
from evidence.runs.inference import format_of, statistic_of
from evidence_verify.ops.entry import behind


def stale_claims(reader: Reader, builder: Builder) -> dict[str, str]:
    """Earlier claims that must lose their value, each with the reason.

    They came in by the same format, are not among the new ones, and either belong to a benchmark
    that failed or start with a text in `not_run`.
    """
    results, scope, format = builder.results, builder.recipe.scope, builder.file.format
    failed = {scope + one.name: one.failure for one in results.benchmarks if one.failure}
    if not (failed or results.not_run):
        return {}
    names, found = sorted(reader.names_so_far.difference(builder.names())), {}
    for benchmark, reason in failed.items():
        for name in _imported(reader, names, f"{benchmark}/", format):
            role = reader.role_of(name)
            if role and benchmark in (role.name, statistic_of(name)[0]):
                found[name] = reason
    for start, reason in results.not_run.items():
        found |= dict.fromkeys(_imported(reader, names, scope + start, format), reason)
    return found


def _imported(reader: Reader, names: list[str], start: str, format: str) -> Iterator[str]:
    """Those of the sorted names that have this start, and a value from a file of this format."""
    for i in range(bisect_left(names, start), len(names)):
        if not names[i].startswith(start):
            return
        claims = [one for one in reader.latest("claims", names[i]) if one.value is not None]
        if format in map(format_of, behind(claims, values_only=True)):
            yield names[i]
