import csv
import hashlib
import io
import shlex
from html.parser import HTMLParser
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import evidence
from tests.conformance import FOLDER
from tests.measurement.conftest import blind, rig  # noqa: F401

NASTY = "=1+1</td><script>alert(1)</script> [a](b) | `c` {{ 7*7 }} ../\x1b[2J"


def test_samples_and_claims_come_back_exactly(cli, ledger):
    ledger.discard(ledger.record(NASTY, [0.1 + 0.2, -1e-300], unit="@s").series, reason="-hot")
    ledger.record("plain", [1], unit="s")
    ledger.seal()
    rows = list(csv.DictReader(io.StringIO(cli("export", "samples").out)))
    assert [float(row["value"]) for row in rows] == [0.1 + 0.2, -1e-300, 1]
    assert (rows[0]["name"][:5], rows[0]["unit"], rows[0]["standing"]) == (
        "'=1+1",
        "'@s",
        "withdrawn",
    )
    (series,) = cli("export", "samples", "--name", NASTY, "--json").json["series"]
    assert (series["name"], series["values"]) == (NASTY, [0.1 + 0.2, -1e-300])
    assert cli("export", "--json").json["claims"] == cli("show", "--json").json["claims"]
    assert cli("export", "-o", "claims.csv").code == 0
    assert len(Path("claims.csv").read_text().splitlines()) == 13
    assert cli("export", "--ledger", FOLDER / "claim-value")[:2] == (1, "")


def test_an_in_toto_statement_names_the_head_by_sha256(cli, ledger):
    ledger.seal()
    statement = cli("export", "--format", "in-toto").json
    (subject,) = statement["subject"]
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    assert subject["digest"] == {
        "sha256": hashlib.sha256((ledger.path / subject["name"]).read_bytes()).hexdigest()
    }
    assert statement["predicate"]["root"] == ledger.root


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        if self.lasttag not in ("script", "style"):
            self.text += data


def pages(**options):
    made = evidence.report("r.html", "r.md", **options)
    receipt = MarkdownIt().enable("table").render(Path("r.md").read_text())
    return made, Page(Path("r.html").read_text()), Page(receipt)


def test_the_worst_comes_first_and_nothing_is_left_out(rig, ledger, cli):  # noqa: F811
    rig.compare(ledger, 0.5, "win", runs=10)
    rig.compare(ledger, 1.0, "nothing", runs=10)
    ledger.discard(ledger.record("io", [7.25], unit="s").series, reason="a backup ran")
    ledger.record("io", [1.5, 2.5], unit="s")
    ledger.note("the cache is to blame", kind="rejected", about="win")
    ledger.discard(ledger.note("a mistake"), reason="it was")
    assert pages(ledger=ledger)[0].headlines[0].startswith("No regression was found in 3")

    assert cli("note", "one machine only", "--kind", "limit").code == 0
    ledger.judge("win", 1.05, spread=0.01, by="the lab")
    made, page, receipt = pages(ledger=ledger)
    assert made.headlines[0].startswith("win: ") and "disagrees" in made.headlines[0]
    for found in (page, receipt):
        assert found.text.lstrip().startswith(made.headlines[0][:60])
        assert made.headlines[0] in found.text and "a mistake" not in found.text
        for words in (
            "a backup ran",
            "measure again",
            "throttling, which could not be observed",
            "the cache is to blame",
            "one machine only",
            "that the candidate is faster",
        ):
            assert words in found.text
    assert "7.25 s" in receipt.text and "A/A" in receipt.text
    command = next(line for line in receipt.text.splitlines() if line.startswith("evidence verify"))
    assert ledger.root in command and cli(*shlex.split(command)[1:]).code == 0
    assert "win" not in pages(name="io")[2].text


def test_users_text_stays_text(ledger):
    ledger.discard(ledger.record(NASTY, [1e308, -1e308], unit="<i>").series, reason=NASTY)
    ledger.note(f"{NASTY}\n\n# {NASTY}", about=NASTY)
    _, page, receipt = pages(ledger=ledger)
    assert page.tags.count("script") == 5 and not {"script", "a", "i"} & set(receipt.tags)
    assert "i" not in page.tags and receipt.tags.count("h1") == 1
    for found in (page, receipt):
        assert NASTY.replace("\x1b", r"\x1b") in found.text and "\x1b" not in found.text


@pytest.mark.parametrize(
    "folder", sorted(f.parent for f in FOLDER.glob("*/expected.json"))[::3], ids=lambda f: f.name
)
def test_any_archive_gets_a_report_with_the_audits_exit_code(cli, folder):
    ran, audit = cli("report", "--ledger", folder), evidence.verify(folder)
    assert ran.code == audit.exit_code and Path("report.html").exists()
    assert ran.out.startswith("The evidence does not hold") is (audit.exit_code == 1)
