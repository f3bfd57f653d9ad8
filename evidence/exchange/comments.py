"""The comment on a comparison of two revisions, made from an audited ledger alone."""

from evidence.exchange.github import ActionsJob, Posted
from evidence.ledger.read import access
from evidence.ledger.read.reader import Reader
from evidence.ledger.read.subjects import subject_in
from evidence.ledger.write import stored_secrets
from evidence.runs.comparison import Comparison
from evidence.runs.referee import Refereed
from evidence.runs.suite import Suite
from evidence.system.settings import StrPath
from evidence.views import comment
from evidence_verify.format.encoding import format_id

_FROM_ANOTHER_JOB = (
    "The pull request's own job took the samples, and this one recomputed every figure from them."
)


def audited(ledger: StrPath | None) -> Reader:
    """Without the cache, since a fork's code may have written it."""
    reader = access.sound(ledger, cached=False)
    stored_secrets.refuse_seals(reader.store, reader.roots, "no comment was written")
    return reader


def compared(reader: Reader) -> list[str]:
    """The names of the runs that can be commented on."""
    return [run.name for run in reader.runs() if comment.is_possible(run)]


class Comment:
    def __init__(self, reader: Reader, name: str) -> None:
        self._reader = reader
        self.run: Suite | Comparison = comment.run_named(reader, name)

    def markdown(self, job: ActionsJob | None = None) -> str:
        """For a job, the run must have measured its pull request."""
        if job:
            self._require_measured(job)
        closing = _FROM_ANOTHER_JOB if job and job.is_apart else ""
        if isinstance(self.run, Refereed):
            return comment.of_an_attempt(self.run, closing)
        if isinstance(self.run, Suite):
            return comment.markdown(self.run, closing)
        return comment.of_a_command(self.run, closing)

    def post(self, job: ActionsJob, markdown: str) -> list[Posted]:
        return job.post(self.run.name, markdown, format_id(self._reader.root))

    def _require_measured(self, job: ActionsJob) -> None:
        if isinstance(self.run, Suite) and self.run.listing:
            job.require_measured(self.run.listing.candidate, self.run.listing.parents)
            return
        for one in self.run.members.values() if isinstance(self.run, Suite) else [self.run]:
            if one.judged:  # what crashed has no samples, and so no commit
                job.require_measured(subject_in(one.judged.inputs).commit or "", None)
