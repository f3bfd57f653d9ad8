"""A report's content as one HTML page, or as a receipt in Markdown. Both are bounded."""

import base64
import hashlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from importlib import resources
from typing import Any

import jinja2
from markupsafe import Markup

from evidence.history.repository import Repository
from evidence.reports import enclosures, tables
from evidence.reports.content import Content
from evidence.reports.enclosures import Enclosures
from evidence.reports.rows import Row
from evidence.reports.statement import Absent, Json, Room, Statement
from evidence.system.limits import PAGE_ARCHIVE_BYTES, PAGE_BYTES, RECEIPT_BYTES
from evidence.text import escapes
from evidence.text.display import quantity
from evidence.text.names import under
from evidence.text.table import Table
from evidence_verify import Claim
from evidence_verify.format.text import printable
from evidence_verify.report.results import in_words

# From the most that is worth having to the least that is of use.
_ROOMS = (Room(1500, 20, 40), Room(600, 20, 20), Room(200, 10, 10), Room(60, 3, 4))
_ALL_POINTS = 75_000  # on one page, for a first guess at the room
_EARLIER = 5  # attempts of one row in a receipt
_RECEIPTS = ((100, 1000), (40, 400), (15, 200), (5, 100))  # items in a list, characters in a text


def _environment(**options: Any) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **options,
    )
    environment.filters |= {
        "shown": lambda claim: quantity(claim.value, claim.unit),
        "base64": lambda data: Markup(base64.b64encode(data).decode()),
        "number": "{:,}".format,
        "standing": in_words,
    }
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment


def page(content: Content, repository: Repository, *, beside: bool = False) -> str:
    """The fullest that is under the limit, or else the leanest. See `Statement` for `beside`."""
    absent = Absent(content)
    for enclosed, room, is_leanest in _layouts(content):
        if is_leanest or enclosed.size + absent.size(enclosed) < PAGE_BYTES:
            statement = Statement(content, enclosed, room, beside=beside)
            text = _page(content, statement.json(repository, absent), enclosed)
            if len(text.encode()) < PAGE_BYTES:
                break
    return text


def viewer() -> str:
    return _page(None, None, Enclosures())


def _layouts(content: Content) -> Iterator[tuple[Enclosures, Room, bool]]:
    """From the fullest, each with whether it is the last."""
    reader, histories = content.reader, {one for row in content.rows for one in row.histories}
    rooms = [
        room
        for room in _ROOMS
        if sum(min(room.points, len(history.behind)) for history in histories) <= _ALL_POINTS
    ] or [_ROOMS[-1]]
    # A report on one name does not give away the others.
    is_of_all = all(under(name, content.prefix) for name in content.audit.claims)
    if is_of_all and (whole := enclosures.whole(reader, PAGE_ARCHIVE_BYTES)):
        yield from ((whole, room, False) for room in rooms)
    for share, some, last in ((2 / 3, rooms[:2], None), (1 / 3, rooms, rooms[-1])):
        enclosed = enclosures.current(content, int(PAGE_ARCHIVE_BYTES * share))
        yield from ((enclosed, room, room == last) for room in some)


def _page(content: Content | None, stated: Json | None, enclosed: Enclosures) -> str:
    def visible(value: object) -> object:
        return value if isinstance(value, Markup) else printable(str(value))

    built = {name: _built(name) for name in ("page.css", "page.js", "worker.js")}
    style, script = (_allowed(built[name]) for name in ("page.css", "page.js"))
    policy = (
        f"default-src 'none'; style-src {style}; script-src {script}; worker-src blob:; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    if stated and stated["beside"]:
        policy += "; connect-src 'self'"
    template = _environment(autoescape=True, finalize=visible).get_template("page.html")
    return template.render(
        c=content,
        stated=stated,
        enclosed=enclosed,
        built=built,
        policy=Markup(policy),
    )


@cache
def _built(name: str) -> Markup:
    return Markup((resources.files(__package__) / "built" / name).read_text("utf-8"))


def _allowed(text: str) -> str:
    """As a content security policy names one inline script or style."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def receipt(content: Content, lead: str | None) -> str:
    """It starts with the Markdown in `lead`, or else with the worst news."""
    for most, chars in _RECEIPTS:
        if len((text := _receipt(content, lead, most, chars)).encode()) <= RECEIPT_BYTES:
            break
    return text


def _receipt(content: Content, lead: str | None, most: int, chars: int) -> str:
    def cut(value: object) -> str:
        text = str(value)
        return f"{text[:chars]}…" if len(text) > chars else text

    def literal(value: object) -> object:
        return value if isinstance(value, Markup) else escapes.markdown(cut(value))

    def markdown(table: Table) -> Markup:
        rows = [[*map(cut, row)] for row in table.rows[:most]]
        return Markup("\n".join(replace(table, rows=rows).markdown()))

    def earlier(row: Row) -> list[Claim]:
        last = content.reader.attempts(row.lead.name, last=_EARLIER + 1)
        return [claim for claim in reversed(last) if claim.id != row.lead.id]

    template = _environment(finalize=literal).get_template("receipt.md")
    command = Markup(printable(content.command))
    return template.render(
        c=content,
        lead=lead and Markup(lead),
        command=command,
        most=most,
        earlier=earlier,
        tables=tables.of(content),
        markdown=markdown,
    )
