"""A report's content as one HTML page, or as a receipt in Markdown."""

from typing import Any

import jinja2
from markupsafe import Markup

from evidence.output import plots
from evidence.output.pages.content import Content, Pairing, SeriesCard, shown
from evidence.text import escaping
from evidence_verify.format.text import printable

LISTED = 200_000  # samples on one page, shared equally among its series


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


def page(content: Content) -> str:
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


def receipt(content: Content, lead: str | None) -> str:
    def literal(value: object) -> object:
        return value if isinstance(value, Markup) else escaping.markdown(str(value))

    template = _environment(finalize=literal).get_template("receipt.md")
    return template.render(
        c=content, lead=lead and Markup(lead), command=Markup(printable(content.command))
    )
