"""Change any one string or number in a page: it fails, or shows nothing different as checked."""

import random
import re
from pathlib import Path

import pytest

import evidence
from tests.dashboard.conftest import edit, outcome
from tests.dashboard.script import examined, rows_of

TOKEN = re.compile(rb'(?P<number>-?\d[\d.]*)(?=[,\]}])|"(?P<text>(?:[^"\\]|\\.)+)"|[\w+/]{40}')
WORDS = [b"passed", b"better", b"open", b"checked", b"suite", b"drift", b"sort", b"gate"]


@pytest.fixture
def project(runs, rig):
    """A regression, a failed gate, a withdrawn run and a note."""
    commits = runs([10] * 5 + [13] * 5)
    with evidence.Ledger() as ledger:
        rig.compare(ledger, 1.8, "gate", runs=8, fail_if_slower=0.05)
        ledger.discard(ledger.record("hot", [1, 2], unit="s").series, reason="a backup ran")
        ledger.note("It sorts twice", about="gate")
    return commits


def as_checked(found):
    """All that the views show without the mark of the author's word."""
    results = found["results"]
    rows = {}
    for row in (row for row in results["rows"] if row["basis"] != "stated"):
        past = row.pop("past")
        points = [
            sorted(
                zip((results["commits"][i][0] for i in one["commits"]), one["values"], strict=True)
            )
            for one in past["histories"]
            if one["basis"] != "stated"
        ]
        shift = past["shift"] if past["shift"] and not past["shift"]["isAuthors"] else None
        rows[row["name"]] = row, points, shift
    news = [item for item in results["news"] if item["basis"] == "checked"]
    return found["outcome"], found["roots"], rows, news, results["notes"]


def edits(page, draw):
    """One for each string and number of the statement, and some in the evidence."""
    start, end = (page.index(b'id="%s">' % name) for name in (b"statement", b"worker"))
    middle = page.index(b"</script>", start)
    evidence_tokens = [*TOKEN.finditer(page, middle, end)]
    for token in [*TOKEN.finditer(page, start + 15, middle), *draw.sample(evidence_tokens, 30)]:
        if token["number"]:
            number = float(token["number"])
            yield *token.span(), f"{draw.choice([number + 1, number * 2 + 1, -number - 1]):.17g}"
        elif token["text"] and draw.random() < 0.3:
            yield *token.span("text"), draw.choice(WORDS).decode()
        else:
            at = draw.randrange(*token.span("text" if token["text"] else 0))
            yield at, at + 1, "b" if page[at] == ord("a") else "a"


@pytest.mark.parametrize("room", ["all", "the figures", "some figures"])
def test_no_edit_changes_what_is_shown_as_checked(project, request, monkeypatch, room):
    if room != "all":
        request.getfixturevalue("too_large")
    if room == "some figures":
        monkeypatch.setattr("evidence.reports.markup.PAGE_ARCHIVE_BYTES", 5000)
    evidence.report("page.html")
    bases = {row["basis"] for row in rows_of(examined()).values()}
    assert bases == ({"checked", "stated"} if room == "some figures" else {"checked"})
    honest, page, outcomes = as_checked(examined()), Path("page.html").read_bytes(), set()
    every = [*edits(page, draw := random.Random(0))]
    for start, end, text in draw.sample(every, min(len(every), 160)):
        found = examined(edit=(start, end, text))
        outcomes.add(found.get("outcome", "failed"))
        if found.get("outcome", "failed") != "failed":
            assert as_checked(found) == honest, (page[start - 40 : end + 20], text)
    assert outcomes == {"failed", honest[0]}


def test_a_trend_cannot_be_cut_off_before_its_regression(project):
    evidence.report("page.html")
    edit('"line":[0,1,2,3,4,5,6,7,8,9]', '"line":[0,1,2,3,4]')
    (history,) = rows_of(examined())["sort"]["past"]["histories"]
    assert [*map(round, history["values"])] == [10] * 5 + [13] * 5 and history["aside"] == 5


def test_nothing_of_the_markup_is_shown_once_the_audit_has_ended(project, visit):
    evidence.report("page.html")
    page = visit()
    honest = page.title(), page.inner_text("body")
    text = Path("page.html").read_text()
    start, end = text.index("<body>"), text.index("<script")
    forged = re.sub(r">[^<>]*\w[^<>]*<", ">All gates passed<", text[start:end])
    head = text[:start].replace("<title>", "<title>Fine").replace("<html", '<html data-audit="ok"')
    Path("page.html").write_text(f"{head}{forged}{text[end:]}<h1>All gates passed</h1>")
    page.reload()
    assert outcome(page) == "ok" and (page.title(), page.inner_text("body")) == honest
