"""`evidence report`: an audit, written out as a page or a receipt."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from evidence.archive import opening, sources
from evidence.archive.opening import OpenLedger
from evidence.archive.reader import under, unknown_claim
from evidence.history.repository import Repository
from evidence.ledger.environment import public_name
from evidence.output.pages import markup
from evidence.output.pages.content import gather
from evidence.publishing import sites
from evidence.publishing.verifying import paths, with_files
from evidence.system import durable
from evidence.system.settings import StrPath
from evidence_verify import Audit
from evidence_verify.api import allowed_signers
from evidence_verify.format.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Report:
    """`headlines` is what the report leads with, the worst first."""

    headlines: tuple[str, ...]
    audit: Audit
    files: tuple[str, ...]

    def __bool__(self) -> bool:
        return self.audit.ok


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
    """Audit, and write a page to each .html file and a receipt to each .md file.

    `name` narrows it to the claims under that name. The folder `site` gets a page beside a copy of
    the whole archive. `repository` is the web address that commits link to.
    """
    if odd := [file for file in paths(files) if file.suffix not in (".html", ".md")]:
        raise InputError(f"a report's name ends in .html or .md, and {odd[0]} does not")
    where, commits = opening.location(ledger), Repository(repository)
    reader = opening.audited(where, cached=True)
    cited = {"--config": paths(configs), "--doc": paths(docs)}
    audit = with_files(reader, reader.audit((), allowed_signers(trust)), *cited.values())
    if name and reader.sound and not any(under(claimed, name) for claimed in audit.claims):
        raise unknown_claim(name, audit.claims)

    # Paths as the project knows them: a report gets published, and a home path must not.
    words = ["evidence", "verify", "URL" if sources.is_url(where) else public_name(Path(where))]
    words += ["--since", audit.root] if audit.root else []
    for flag, given in (cited | {"--trust": paths(trust or ())}).items():
        words += [word for file in given for word in (flag, public_name(file))]
    content = gather(reader, audit, name, shlex.join(words))
    written = [*map(str, files)]
    if site is not None:
        page = markup.page(reader, content, commits, sites.ARCHIVE)
        written.append(str(sites.write(Path(site), reader, page)))
    for file in paths(files):
        if file.suffix == ".html":
            durable.write(file, [markup.page(reader, content, commits, None).encode()])
        else:
            durable.write(file, [markup.receipt(reader, content).encode()])
    headlines = tuple(line.text for line in content.lines)
    return Report(headlines=headlines, audit=audit, files=tuple(written))


def write_viewer(file: Path) -> None:
    """A page with no evidence in it, which audits the bundle or the page that a reader gives it."""
    if file.suffix != ".html":
        raise InputError(f"the viewer's name ends in .html, and {file} does not")
    durable.write(file, [markup.viewer().encode()])
