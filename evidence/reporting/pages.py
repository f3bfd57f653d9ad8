"""A report as one HTML page, or as a receipt in Markdown."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from evidence import Ledger, archives, durable, escaping
from evidence.auditing import paths, with_files
from evidence.ledger.environment import public_name
from evidence.reading import source, under, unknown_claim
from evidence.reporting.content import Content, Pairing, SeriesCard, gather, shown
from evidence.settings import StrPath
from evidence.views import plots
from evidence_verify import Audit
from evidence_verify.audit import brought
from evidence_verify.errors import InputError
from evidence_verify.text import printable

LISTED = 200_000  # samples on one page, shared equally among its series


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
    ledger: Ledger | StrPath | None = None,
    name: str | None = None,
    configs: Iterable[StrPath] = (),
    docs: Iterable[StrPath] = (),
    trust: StrPath | None = None,
) -> Report:
    """Audit, and write a page to each .html file and a receipt to each .md file.

    `name` narrows it to the claims under that name.
    """
    if odd := [file for file in paths(files) if file.suffix not in (".html", ".md")]:
        raise InputError(f"a report's name ends in .html or .md, and {odd[0]} does not")
    where = source(ledger)
    archive, cited = archives.examined(where), {"--config": paths(configs), "--doc": paths(docs)}
    audit = with_files(archive, archive.audit(*brought(None, trust)), *cited.values())
    if name and archive.sound and not any(under(claimed, name) for claimed in audit.claims):
        raise unknown_claim(name, audit.claims)

    # Paths as the project knows them: a report gets published, and a home path must not.
    words = ["evidence", "verify", "URL" if archives.is_url(where) else public_name(Path(where))]
    words += ["--since", audit.root] if audit.root else []
    for flag, given in (cited | {"--trust": paths(trust or ())}).items():
        words += [word for file in given for word in (flag, public_name(file))]
    content = gather(archive, audit, name, shlex.join(words))
    for file in paths(files):
        text = _page(content) if file.suffix == ".html" else _receipt(content)
        durable.write(file, [text.encode()])
    headlines = tuple(line.text for line in content.lines)
    return Report(headlines=headlines, audit=audit, files=tuple(map(str, files)))


def _environment(**options: Any) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **options,
    )
    environment.filters["shown"] = shown
    return environment


def _page(content: Content) -> str:
    def visible(value: object) -> object:
        return value if isinstance(value, Markup) else printable(str(value))

    def series_plots(card: SeriesCard) -> Markup:
        assert card.entry.load
        samples = card.entry.load()
        return Markup(
            plots.distribution(samples.ordered, card.entry.unit) + plots.over_time(samples.values)
        )

    def pairing_plot(one: Pairing) -> Markup:
        title = "The effect, beside the A/A control and its band"
        return Markup(plots.spans(title, [one.effect, one.control], around=1, band=one.band))

    template = _environment(autoescape=True, finalize=visible).get_template("page.html")
    listed = min(1000, max(10, LISTED // max(1, len(content.series))))
    return template.render(
        c=content, series_plots=series_plots, pairing_plot=pairing_plot, listed=listed
    )


def _receipt(content: Content) -> str:
    def literal(value: object) -> object:
        return value if isinstance(value, Markup) else escaping.markdown(str(value))

    template = _environment(finalize=literal).get_template("receipt.md")
    return template.render(c=content, command=Markup(printable(content.command)))
