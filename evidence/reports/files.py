"""`evidence report`: an audit, written out as a page or a receipt."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evidence.checks import strays
from evidence.checks.verification import paths, with_files
from evidence.history.repository import Repository
from evidence.ledger.read import access, stores
from evidence.ledger.read.access import OpenLedger
from evidence.ledger.read.qualifications import facts_of
from evidence.ledger.write import stored_secrets
from evidence.ledger.write.environment import public_name
from evidence.ledger.write.recovery import seal_orphans
from evidence.reports import markup, sites
from evidence.reports.content import Content, gather
from evidence.runs.run import Run
from evidence.system import durable
from evidence.system.settings import StrPath
from evidence.text.answers import Answer
from evidence.text.names import under, unknown_claim
from evidence_verify import Audit
from evidence_verify.api import allowed_signers
from evidence_verify.format.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Report(Answer):
    """`headlines` has each finding, the worst first. `attempts` counts the runs.

    `summary` is the sentence that the report leads with, in which like findings are counted.
    The exit code is the audit's, whatever the runs found.
    """

    headlines: tuple[str, ...]
    audit: Audit
    files: tuple[str, ...]
    attempts: str | None = None
    summary: str = ""
    runs: tuple[Run, ...] = ()

    @property
    def answer(self) -> str:
        return self.summary

    @property
    def exit_code(self) -> int:
        return self.audit.exit_code

    def details(self) -> list[str]:
        return [f"Wrote {', '.join(self.files)}"] if self.files else []

    def to_json(self) -> dict[str, Any]:
        return {
            "ok": self.audit.ok,
            "root": self.audit.root,
            "answer": self.answer,
            "exit_code": self.exit_code,
            "headlines": list(self.headlines),
            "attempts": self.attempts,
            "summary": self.summary,
            "files": list(self.files),
            "runs": [run.summary() for run in self.runs if not run.retired],
        }


def report(
    *files: StrPath,
    ledger: OpenLedger | StrPath | None = None,
    name: str | None = None,
    configs: Iterable[StrPath] = (),
    docs: Iterable[StrPath] = (),
    trust: StrPath | None = None,
    site: StrPath | None = None,
    repository: str | None = None,
) -> Report:
    """Audit the ledger, and write the dashboard (.html) or a report in Markdown (.md).

    `name` narrows it to the claims under that name. The folder `site` gets a page beside a copy of
    the whole ledger. `repository` is the web address that commits link to.
    """
    if odd := [file for file in paths(files) if file.suffix not in (".html", ".md")]:
        raise InputError(f"a report's name ends in .html or .md, and {odd[0]} does not")
    if name and site is not None:
        raise InputError(
            f"a site has the whole ledger, and not only {name}: leave out the name, "
            "or first copy those claims to a new ledger with `evidence extract`"
        )
    commits = Repository(repository)
    content = audited(ledger, name, paths(configs), paths(docs), trust)
    return write(content, paths(files), site=None if site is None else Path(site), commits=commits)


def audited(
    ledger: OpenLedger | StrPath | None,
    name: str | None,
    configs: Sequence[Path],
    docs: Sequence[Path] = (),
    trust: StrPath | None = None,
) -> Content:
    seal_orphans(where := access.location(ledger))
    reader = access.audited(where, cached=False)
    audit = strays.judged(reader, reader.audit((), allowed_signers(trust)))
    audit = with_files(reader, audit, configs, docs)
    if name and reader.sound and not any(under(claimed, name) for claimed in audit.claims):
        raise unknown_claim(name, audit.claims)

    # Paths as the project knows them: a report gets published, and a home path must not.
    words = ["evidence", "verify", "URL" if stores.is_url(where) else public_name(Path(where))]
    if audit.root:
        words += ["--since", audit.root]
    for flag, given in (("--config", configs), ("--doc", docs), ("--trust", paths(trust or ()))):
        words += [word for file in given for word in (flag, public_name(file))]
    return gather(reader, audit, name, shlex.join(words))


def write(
    content: Content,
    files: Sequence[Path],
    lead: str | None = None,
    *,
    site: Path | None = None,
    commits: Repository | None = None,
) -> Report:
    """A receipt starts with the Markdown in `lead`, or else with the worst finding."""
    commits, written = commits or Repository(), list(files)
    if site or files:
        _refuse_secrets(content)
    if site:
        page = markup.page(content, commits, beside=True)
        written.append(sites.write(site, content.reader, page))
    for file in files:
        is_page = file.suffix == ".html"
        text = markup.page(content, commits) if is_page else markup.receipt(content, lead)
        durable.write(file, [text.encode()])
    return Report(
        headlines=tuple(line for item in content.news for line in item.findings or [item.text]),
        audit=content.audit,
        files=tuple(map(str, written)),
        attempts=content.attempts or None,
        summary=content.news[0].text,
        runs=tuple(content.runs),
    )


def _refuse_secrets(content: Content) -> None:
    """A report on one name has only the attempts at that name, and the notes that it shows."""
    reader, undone = content.reader, "no report was written"
    names = [name for name in content.audit.claims if under(name, content.prefix)]
    if len(names) == len(content.audit.claims):  # seals outside the history are copied too
        stored_secrets.refuse_seals(reader.store, reader.store.seals(), undone)
        return
    shown = {note.text for note in (*content.notes, *content.rejected)}
    notes = (one for one in reader.facts("note") if facts_of(one).get("text") in shown)
    grounds = dict.fromkeys(notes)
    for attempt in (one for name in names for one in reader.attempt_ids(name)):
        grounds |= dict.fromkeys(reader.grounds(reader.entry(attempt), grounds))
    stored_secrets.refuse_entries(reader, grounds, undone)


def write_viewer(file: Path) -> None:
    """A page with no evidence in it, which audits the bundle or the page that a reader gives it."""
    if file.suffix != ".html":
        raise InputError(f"the viewer's name ends in .html, and {file} does not")
    durable.write(file, [markup.viewer().encode()])
