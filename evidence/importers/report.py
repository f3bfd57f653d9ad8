"""What an import says of the files that it read."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from evidence.importers.builder import Disagreement
from evidence.runs import tables
from evidence.runs.run import Run
from evidence.text.answers import Answer
from evidence.text.table import Table
from evidence_verify import Claim
from evidence_verify.format.text import counted
from evidence_verify.report.layout import laid_out

_ADVICE = ("no-samples", "unit-assumed")  # said once, and not for each file of a folder
_KNOWN = "already imported; --again imports it anew"
_LINES = 10


@dataclass(frozen=True, kw_only=True)
class Imported(Answer):
    """One file's claims, by name, and its `runs`. `new` is False if the ledger had it already.

    From a `history`, only the names whose newest result it has are claimed. `results` counts all
    that it added, and `commits` lists theirs.
    """

    file: str
    format: str
    new: bool
    claims: dict[str, Claim]
    rechecked: int
    disagreements: tuple[Disagreement, ...]
    notes: tuple[str, ...]
    note_codes: tuple[str, ...] = ()
    history: bool = False
    results: int = 0
    commits: tuple[str, ...] = ()
    runs: tuple[Run, ...] = field(default=(), repr=False, compare=False)

    @property
    def answer(self) -> str:
        said = [self.format, counted(len(self.runs), "benchmark") if self.new else _KNOWN]
        if self.rechecked:
            said.append(f"{counted(self.rechecked, 'figure')} of its summary rechecked")
        return f"{self.file}: {', '.join(said)}"

    def details(self) -> Iterator[str]:
        yield from self.contradictions()
        yield from self.notes

    def contradictions(self) -> list[str]:
        return [f"DISAGREES: {self.file}: {one.benchmark}: {one}" for one in self.disagreements]

    def to_json(self) -> dict[str, Any]:
        runs = {"runs": [run.summary() for run in self.runs]}
        return asdict(replace(self, runs=())) | runs | {"answer": self.answer, "exit_code": 0}


@dataclass(frozen=True)
class Import(Answer):
    """All the files of one command. If it is `strict`, a contradicted summary fails it."""

    files: Sequence[Imported]
    strict: bool = False
    keep_original: bool = False
    commit: str | None = None  # that the user gave, in place of those that the files name

    @property
    def exit_code(self) -> int:
        return 3 if self.strict and any(one.disagreements for one in self.files) else 0

    @property
    def answer(self) -> str:
        return self.lines()[0]

    def lines(self) -> list[str]:
        return [*self._of_a_history()] if self.files[0].history else [*self._of_each_file()]

    @property
    def stored_originals(self) -> bool:
        return self.keep_original and any(one.new for one in self.files)

    def tables(self) -> list[Table]:
        """A history is too long to list."""
        listed = [one for one in self.files if not one.history]
        runs = {run.name: run for one in listed for run in one.runs}
        of_one_commit = (one for one in listed if len(one.commits) == 1)
        commits = {run.name: one.commits[0][:8] for one in of_one_commit for run in one.runs}
        if self.commit:
            commits = dict.fromkeys(runs, self.commit[:8])
        return list(tables.of_runs(list(runs.values()), commits))

    def to_json(self) -> dict[str, Any]:
        files = [one.to_json() for one in self.files]
        return {"files": files, "answer": self.answer, "exit_code": self.exit_code}

    def text(self, *, verbose: bool = False) -> str:
        answer, *details = self.lines()
        return laid_out(answer, details, verbose=verbose)

    def _of_each_file(self) -> Iterator[str]:
        yield from (line for one in self.files for line in one.contradictions())
        told: set[str] = set()
        for one in self.files:
            yield one.answer
            coded = zip(one.note_codes, one.notes, strict=True)
            notes = [words for code, words in coded if code not in _ADVICE or words not in told]
            told.update(notes)
            yield from (f"  {words}" for words in notes)

    def _of_a_history(self) -> Iterator[str]:
        files = self.files
        if not (new := sum(one.new for one in files)):
            yield f"This history was {_KNOWN}."
            return
        results = counted(sum(one.results for one in files), "result")
        commits = counted(len({commit for one in files for commit in one.commits}), "commit")
        yield f"Imported {results} of {commits}, from {counted(new, 'file')}."
        claims = counted(sum(len(one.claims) for one in files), "name")
        yield f"Claimed {claims} that had no newer figure. `evidence trend` shows the rest."
        lines = [line for one in files for line in one.contradictions()]
        lines += dict.fromkeys(f"note: {words}" for one in files for words in one.notes)
        yield from lines[:_LINES]
        if lines[_LINES:]:
            yield f"--json lists {len(lines) - _LINES} more."
