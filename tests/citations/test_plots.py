import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from blake3 import blake3

import evidence
from tests.citations.conftest import DOC, MACROS, PAPER, audit, edit, paper, rendered, seen, typeset
from tests.conftest import codes

PLOT = Path("p.svg")
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(autouse=True)
def _measured(ledger):
    for kernel, cost in (("naive", 3), ("a<b_%", 1)):
        for n in (1, 10, 100):
            times = [cost * n * x for x in range(6, 15)]
            ledger.record(f"gemm/{kernel}/n={n}", times, unit="ms", by_process=[1] * 9)
    ledger.seal()


def drawn(options="", names="gemm/*/median"):
    rendered(f"<!-- evidence plot: p.svg {names} {options} -->\n")
    return ElementTree.parse(PLOT).getroot()


def labels(svg):
    return {text.text: text for text in svg.iter(f"{SVG}text")}


def test_a_curve_passes_through_its_values_on_the_labelled_axes():
    svg = drawn("log=xy unit=ms")
    texts = labels(svg)
    assert {"n", "gemm median (ms)", "naive", "a<b_%"} <= texts.keys()
    ticks = {
        t.text: float(t.get("y")) - 4
        for t in svg.iter(f"{SVG}text")
        if t.get("text-anchor") == "end"
    }
    first = next(path for path in svg.iter(f"{SVG}path") if path.get("stroke-width") == "1.5")
    heights = [float(y) for y in re.findall(r" ([\d.]+)", first.get("d"))]
    assert heights == pytest.approx([ticks["10"], ticks["100"], ticks["1,000"]], abs=0.11)
    assert PLOT.read_text().count("h8m-4 0V") == 6, "a whisker for each point"


@pytest.mark.parametrize(
    ("options", "digest"),
    [
        ("log=xy", "f6099eca1a0bd011"),
        ("kind=bar", "c7d5e106e36530f1"),
        ("kind=scatter x=size y=time", "f1e4db33f67375c9"),
    ],
)
def test_the_bytes_never_change_because_stored_plots_are_held_to_them(options, digest, monkeypatch):
    drawn(options)
    monkeypatch.setattr("evidence.citations.documents.renderer.DOCUMENT_FORM", 4)  # with every sign
    rendered(paper(f"\\evidenceplot{{gemm/*/median {options}}}"), PAPER)
    edit(MACROS, "across processes, runs or a comparison's rounds", "within one run")  # form 2
    assert not audit(PAPER).ok, "the release that had that form did not write this root"
    monkeypatch.setattr("evidence.citations.forms.oldest_allowed", lambda pinned: 2)
    assert audit(PAPER).ok
    both = PLOT.read_bytes() + MACROS.read_bytes().partition(b"\n")[2]
    assert blake3(both).hexdigest()[:16] == digest


def test_a_changed_plot_is_caught_even_if_it_is_bound_again():
    drawn()
    honest, before = PLOT.read_text(), blake3(PLOT.read_bytes()).hexdigest()[:32]
    edit(PLOT, ">naive<", ">ours<")
    assert codes(audit()) == ["doc-figure"]
    edit(DOC, before, blake3(PLOT.read_bytes()).hexdigest()[:32])
    assert "not the plot that its claims give" in str(audit()) and not audit().ok
    evidence.render(DOC)
    assert PLOT.read_text() == honest
    PLOT.write_bytes(honest.replace("\n", "\r\n").encode())
    assert audit(strict=True).ok


def test_a_figure_of_ones_own_is_reported_as_not_checked():
    Path("f.png").write_bytes(b"one")
    text = rendered("<!-- evidence figure: f.png gemm/*/median -->\n\n![ours](g.png)\n")
    assert "○ This figure is the author's own" in seen(text)
    found = audit(strict=True)
    assert [f.line for f in found.findings if f.code == "doc-own-figure"] == [1, 7]
    assert found.ok and "pictures" in found.gaps
    said = found.text(verbose=True)
    assert "d.md: 2 pictures (lines 1, 7): not checked" in said and "what pictures show" in said
    assert not [words for words in ("author's own", "binds", "the host") if words in said]


def test_latex_has_the_data_inline():
    kinds = ("log=xy", "kind=bar log=y", "kind=scatter")
    rendered(paper("\n\n".join(f"\\evidenceplot{{gemm/*/median {k}}}" for k in kinds)), PAPER)
    assert "(10,0.3) += (0,0.09) -= (0,0.09)" in MACROS.read_text()
    assert typeset().count("naive") == 3
    edit(MACROS, "(10,0.3)", "(10,0.9)")
    assert codes(audit(PAPER)) == ["doc-mismatch"]


def test_names_without_a_common_parameter_get_a_bar_each(ledger):
    for i in range(10):
        ledger.record(f"many/{'abcdefghij'[i]}/{'klmnopqrst'[i]}", [i], unit="s")
    ledger.seal()
    assert {"a k", "j t"} <= labels(drawn(names="many/*/median")).keys()


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (["3.9", "3.10", "3.11"], ""),
        (["py3.9", "py3.11", "py3.12"], ""),
        (["20240101", "20240102", "20260103"], ""),
        (["512", "4K", "64K", "1M"], ""),
        (["1e-05", "0.0001", "0.001"], "log=x"),
    ],
)
def test_a_parameter_runs_in_its_own_order(ledger, values, options):
    for i, value in enumerate(values, 1):
        ledger.record(f"p/{value}", [i], unit="s")
    ledger.seal()
    svg = drawn(f"kind=line {options}", "p/*/median")
    curve = next(path for path in svg.iter(f"{SVG}path") if path.get("stroke-width") == "1.5")
    across, down = zip(*re.findall(r"([\d.]+) ([\d.]+)", curve.get("d")), strict=True)
    assert [*map(float, down)] == sorted(map(float, down), reverse=True)
    assert len(set(across)) == len(values) and (options or set(values) <= labels(svg).keys())


@pytest.mark.parametrize(
    ("marker", "why"),
    [
        ("gemm/*/median kind=pie", "kind is one of line, bar, scatter"),
        ("gemm/*/median log=x kind=bar", "use log=y"),
        ("gemm/*/median over=k", "needs a part such as k=4"),
        ("gemm/*/median unit=B", "B"),
        ("gemm/* kind=line", "12 curves are more than"),
        ("gemm/*/max -->\n<!-- evidence plot: p.svg gemm/*/min", "name a file for each"),
    ],
)
def test_a_plot_that_cannot_be_drawn(marker, why):
    DOC.write_text(f"<!-- evidence plot: p.svg {marker} -->\n")
    with pytest.raises(evidence.InputError, match=rf"d\.md:\d: .*{why}"):
        evidence.render(DOC)
    assert not PLOT.exists()


def test_two_documents_share_a_file_only_for_the_same_plot():
    other, marker = Path("other.md"), "<!-- evidence plot: p.svg gemm/*/median {} -->\n"
    DOC.write_text(marker.format("")), other.write_text(marker.format("kind=bar"))
    with pytest.raises(evidence.InputError, match=r"other\.md:1: another plot goes to p\.svg"):
        evidence.render(DOC, other.absolute())
    assert not PLOT.exists()
    other.write_text(marker.format(""))
    evidence.render(DOC, other)
    assert evidence.verify(docs=[DOC, other]).ok
