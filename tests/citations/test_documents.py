import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

import evidence
from evidence import EvidenceError, VerificationError
from tests.citations.conftest import DOC, MACROS, PAPER, audit, edit, rendered, seen, typeset
from tests.conftest import codes, snapshot

CHECKS = [evidence.Limit("min", at_least=0)]  # so that the numbers need no mark
NASTY = r"n/\x{y}$&#^_~% <b>|*--`[z]"


@pytest.fixture(autouse=True)
def _measured(ledger):
    for size, seconds in ((1024, 0.5), (256, 0.000123)):
        ledger.record(f"sort/{size}", [seconds / 2, seconds, seconds * 2], unit="s", checks=CHECKS)
    ratio = ledger.observe("r", [1.0123], unit="", checks=CHECKS)
    ledger.claim("a ratio", ledger.reduce("median", ratio))
    ledger.claim("deadline", ledger.declare("deadline", 120, unit="ms"))
    ledger.claim("energy", reason="no meter")
    ledger.record(NASTY, [-1], unit="%")
    ledger.seal()


@pytest.mark.parametrize(
    ("marker", "shown"),
    [
        ("sort/256/median", "123 µs"),
        ("sort/256/median unit=ms digits=2", "0.12 ms"),
        ("sort/256/median unit=ns field=number", "123,000"),
        ("sort/256/median field=number", "0.000123"),
        ("sort/256/median field=samples", "3"),
        ('"a ratio" field=change', "+1.2 %"),
        ("energy", "unmeasured"),
    ],
)
def test_a_value(marker, shown):
    assert seen(rendered(f"It is <!-- evidence: {marker} --> here.\n")) == f"It is {shown} here."


TEXT = """\ufeff# 2 results

Not `<!-- evidence: code -->`, and not:

```
<!-- evidence: fenced --> 77
```

It takes <!-- evidence: sort/256/median -->TBD<!-- /evidence --> on 4 [cores](v1/8).

<!-- evidence table: sort/* columns="median,max:slowest" -->
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_nothing_else_changes(newline):
    table = """

|  | median | slowest |
| --- | ---: | ---: |
| 256 | 123 µs | 246 µs |
| 1024 | 500 ms | 1 s |

<!-- /evidence -->

<!-- evidence notes --><!-- /evidence -->

<!-- evidence root: ROOT -->
"""
    expected = TEXT.replace("TBD", "123 µs").removesuffix("\n") + table
    text = rendered(TEXT.replace("\n", newline))
    assert re.sub(r"blake3:\w+", "ROOT", text) == expected.replace("\n", newline)
    assert any(f.message.startswith("2 other numbers in its prose: ") for f in audit().findings)
    assert "2 other numbers in its prose: typed by hand" in audit().text(verbose=True)


@pytest.mark.parametrize(
    ("old", "new", "finding", "line"),
    [
        ("123 µs<", "113 µs<", "doc-mismatch", 9),
        ("123 µs<", "123 ns<", "doc-mismatch", 9),
        ("takes <", "takes 0.<", "doc-mismatch", 9),
        ("-->123 µs<!-- /evidence -->", "-->113 µs", "doc-mismatch", 9),
        ("500 ms", "400 ms", "doc-mismatch", 16),
        ("| 1024 | 500 ms | 1 s |\n", "", "doc-mismatch", 11),
        ("| 1 s |\n", "| 1 s |\n| 4096 | 1 s | 1 s |\n", "doc-mismatch", 17),
        ("sort/256/median -->", "sort/256/p50 -->", "doc-binding", 9),
        ("sort/256/median -->", "sort/256/median digit=1 -->", "bad-doc", 9),
        ("root: blake3:", "root: blake3:0", "doc-root", None),
    ],
)
def test_an_edit_is_named_by_its_line(old, new, finding, line):
    rendered(TEXT)
    edit(DOC, old, new)
    (found,) = (f for f in audit().findings if f.severity != "note")
    assert (found.code, found.file, found.line) == (finding, "d.md", line) and not audit().ok


def test_a_formatter_may_pad_and_wrap():
    rendered(TEXT)
    edit(
        DOC,
        "| --- | ---: | ---: |\n| 256 | 123 µs |",
        "| ---- | -----: | --: |\n| 256  |   123 µs |",
    )
    edit(DOC, "123 µs<", "123\nµs<")
    assert not codes(audit())


VALUE = "<!-- evidence: sort/256/median -->"


@pytest.mark.parametrize(
    "text",
    [
        f"- press ` first\n- sort: {VALUE}\n- use `x`\n",
        f"| a | b | c |\n| - | - | - |\n| ` | {VALUE} | `x` |\n",
        f"!!! note\n\n    It takes {VALUE}.\n",
        f"From <!-- evidence: sort/256/min field=plain -->-{VALUE}, 耗时{VALUE}左右\n",
        'It is <!-- evidence: "a ratio" field=number -->x faster, at ' + VALUE,
        "> <!-- evidence table: sort/256/median -->\n\n```\n<<<<<<< a\n>>>>>>> b\n```\n",
        "1. <!-- evidence table: sort/256/median -->\n",
    ],
)
def test_a_number_that_readers_see_is_bound_wherever_it_stands(text):
    assert "123 µs" in seen(rendered(text))
    edit(DOC, "123 µs", "1 µs")
    assert codes(audit()) == ["doc-mismatch"]


def test_rendering_never_takes_prose_for_a_body():
    DOC.write_text("<!-- evidence table: deadline -->\n\n# Prose\n\n12<!-- /evidence -->")
    with pytest.raises(EvidenceError, match="across other text"):
        evidence.render(DOC)


def test_the_pin_moves_only_for_claims_that_are_cited_or_would_be(ledger):
    text = rendered(TEXT)
    ledger.record("other", [1], unit="s")
    assert evidence.render(DOC, ledger=ledger)[0].written == ()
    ledger.record("sort/4096", [1], unit="s")
    ledger.seal()
    assert codes(audit()) == ["doc-stale"] and "| 4096 |" in rendered(text)


def test_a_document_that_binds_nothing_is_no_pass():
    DOC.write_text("It takes 5 ms. `<!-- evidence: deadline -->`\n")
    assert (audit().exit_code, codes(audit())) == (1, ["doc-unbound"])


def test_stale_and_withdrawn(ledger):
    rendered(TEXT)
    ledger.record("sort/1024", [1], unit="s")
    ledger.discard("sort/256", reason="a backup ran")
    ledger.seal()
    assert codes(audit()) == ["doc-standing"] and "a backup ran" in str(audit())
    assert "doc-stale" in codes(audit(strict=True), "error")
    assert seen(rendered(DOC.read_text())).count("µs (withdrawn)") == 3
    edit(DOC, " (withdrawn)", "")
    assert codes(audit()) == ["doc-standing"]


def test_one_bad_marker_leaves_every_file_alone():
    DOC.write_text(TEXT)
    Path("e.md").write_text("\nA <!-- evidence: sort/256/median digits=0 unit=s -->")
    before = snapshot(".")
    with pytest.raises(EvidenceError, match=r"e\.md:2: .*round to zero"):
        evidence.render(DOC, "e.md")
    assert snapshot(".") == before


def test_a_figure_is_bound_to_the_claims_that_it_plots(ledger):
    Path("f.png").write_bytes(b"one")
    text = rendered(
        "<!-- evidence figure: f.png sort/*/median -->\n<!-- evidence plot: p.svg sort/*/max -->"
    )
    assert "](f.png)" in text and "max (s)" in "".join(
        ElementTree.parse("p.svg").getroot().itertext()
    )
    Path("f.png").write_bytes(b"two")
    assert codes(audit()) == ["doc-figure"]
    evidence.render(DOC)
    ledger.record("sort/1024", [9], unit="s")
    with pytest.raises(VerificationError, match="draw it again"):
        evidence.render(DOC, ledger=ledger)
    Path("f.png").write_bytes(b"three")
    rendered(DOC.read_text())
    assert ">10<" in Path("p.svg").read_text()
    ledger.discard("sort/1024", reason="hot")
    ledger.seal()
    assert codes(audit()) == ["doc-standing"]
    Path("mine.svg").write_text("<svg/>")
    with pytest.raises(EvidenceError, match="new or our own"):
        rendered("<!-- evidence plot: mine.svg deadline -->")


def test_names_stay_text_in_a_table():
    html = MarkdownIt().enable("table").render(rendered("<!-- evidence table: n/*/max -->"))
    assert NASTY.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;") in html


TEX = r"""\documentclass{article}
\input{p.evidence}
\begin{document}
% \evidence{commented}
\section{In \evidence{sort/256/median}} $\evidence{sort/256/median}$
100\% of 3 runs: \evidence{"a ratio"
  field=change}, \verb|\evidence{x}|. \input{part}
\end{document}
"""


@pytest.fixture
def paper():
    Path("part.tex").write_text(r"\evidencetable{n/*/max deadline}")
    assert rendered(TEX, PAPER) == TEX


def test_latex_gets_a_macro_file_that_cannot_be_edited(paper):
    assert "4 markers in" in str(audit(MACROS))
    assert "2 other numbers" in audit(PAPER).text(verbose=True)
    edit(MACROS, "{123 ", "{113 ")
    (found,) = (f for f in audit(PAPER).findings if f.severity == "error")
    assert "{113 " in Path(found.file).read_text().splitlines()[found.line - 1]
    evidence.render(PAPER)
    MACROS.write_text(MACROS.read_text() + r"\def\evidence#1{1 ns}")
    assert codes(audit(PAPER)) == ["doc-mismatch"]
    edit(PAPER, r"\input{p.evidence}", "")
    assert "never reads its numbers" in str(audit(PAPER))


def test_latex_compiles_and_shows_the_numbers(paper):
    text = typeset()
    assert all(words in text for words in ("In 123", "+1.2", "120 ms", "x{y}$&#", "<b>|*--"))


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("d.tex", "\\input{a\0}"),
        ("d.md", 'A <!-- evidence figure: "a\\u0000" x -->'),
        ("d.md", 'A <!-- evidence plot: "\\ud800.svg" sort/* -->'),
    ],
)
def test_a_file_name_that_is_not_text(file, text):
    Path(file).write_text(text)
    assert codes(evidence.verify(docs=[file])) == ["bad-doc"]


def test_a_papers_suffix_may_be_in_capitals():
    file = Path("p.TEX")
    rendered(r"\input{p.evidence} \evidence{sort/256/median}, against 5 ms", file)
    assert "{123 " in MACROS.read_text() and "`% not a result`" in str(audit(file))
