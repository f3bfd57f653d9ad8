"""`--strict` finds results that were typed by hand."""

from pathlib import Path

import pytest

import evidence
from tests.citations.conftest import DOC, PAPER, audit, paper, rendered
from tests.conftest import codes

BOUND = "It takes <!-- evidence: t/median -->.\n\n"
RESULTS = [
    "9.7× faster", "9.7x faster", "9.7 times faster", "a 3-fold gain", "×9.7", "12 ms", "12ms.",
    "1,200 µs", "5 s", "0.5 seconds", "10-20 ms", "(3 GB/s)", "40 tokens/s", "2 M ops/sec",
    "300 requests per second", "12 TFLOPS", "60 fps", "25 ns/op", "12\nms", "耗时12 ms",
    "12 percent", "1e3 ns", "9.7× 3 of them",
]  # fmt: skip
OTHERS = [
    "in 2024", "the 1990s", "version 1.2", "v2.1x", "Python 3.11.7", "3.x", "10.0.0.1/s", "0x1F",
    "http://example.org/5ms?x=10%25", "a5ms@example.org", "a 4×4 matrix", "1920 x 1080", "K8s",
    "3 samples", "at 12:30 h", "8 MB", "2 sec0", "Figure 3 shows", "the '90s", "4 × 4",
]  # fmt: skip


@pytest.fixture(autouse=True)
def _measured(ledger):
    ledger.record("t", [1], unit="ms")
    ledger.seal()


def failing(file):
    found = audit(file, strict=True).findings
    return [(f.code, f.file, f.line) for f in found if f.severity == "error"]


@pytest.mark.parametrize(
    "typed",
    [
        *RESULTS, "5 %", "**9.7**×", "9.7&nbsp;ms", "9.7&times;", r"$9.7\times$", "[12 ms](a.md)",
        "<b>12</b> ms", "12<!-- a --> ms", r"5\%", "9.7× `numpy`", "| a | 12 ms |\n| - | - |",
    ],
)  # fmt: skip
def test_a_typed_result_in_markdown(typed):
    rendered(f"{BOUND}{typed}\n")
    assert audit().ok and failing(DOC) == [("doc-result", "d.md", 3)]


@pytest.mark.parametrize(
    "typed",
    [
        *RESULTS, r"5\,\%", r"9.7$\times$", r"$9.7\times$ faster", r"12~ms", r"3\,$\mu$s",
        r"\SI{12}{\milli\second}", r"\qty{3}{\giga\byte\per\second}", r"\textbf{9.7}\texttimes",
        r"\newcommand{\gain}{9.7\times}", r"9.7$\times$~\cite{a}", r"a & 9.7$\times$\\",
        r"9.7$\times$ \evidence{t/median}", r"\newcommand{\gain}{9.7} It is \gain$\times$.",
    ],
)  # fmt: skip
def test_a_typed_result_in_latex(typed):
    rendered(paper(f"\\evidence{{t/median}}\n{typed}"), PAPER)
    assert audit(PAPER).ok and failing(PAPER) == [("doc-result", "p.tex", 5)]


def test_what_is_no_result():
    markdown = ["`12 ms`", '<img width="50%">', "a 95 % confidence interval", "[a](b/5ms)"]
    rendered(BOUND + "\n\n".join([*OTHERS, *markdown, "```\n12 ms\n```", "<!-- 12 ms -->"]))
    latex = ["% 12 ms", r"\verb|12 ms|", r"\ref{5ms}", r"$4 \times 4$", r"\hspace{0.5\linewidth}"]
    latex += [r"4$\times$4", r"$4$ $\times$ $4$", r"4$\times$\evidence{t/median}"]
    others = [one for one in OTHERS if "%" not in one]
    rendered(paper("\n\n".join([r"\evidence{t/median}", *others, *latex])), PAPER)
    assert failing(DOC) == failing(PAPER) == []


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_exemption_covers_one_number_on_its_line(newline):
    comment = "<!-- not a result -->"
    lines = [f"A 5 % {comment} gate.", f"2× and 3× {comment}", "4×", f"So {comment}"]
    rendered((BOUND + "\n".join(lines)).replace("\n", newline))
    assert failing(DOC) == [("doc-result", "d.md", 4), ("doc-result", "d.md", 5)]
    assert "'3×': marked as not a result" in [f.message for f in audit().findings]
    assert ": marked as not a result" in audit().text(verbose=True)
    rendered(paper("\\evidence{t/median} at 5\\,\\%. % not a result\n\\input{part}"), PAPER)
    Path("part.tex").write_text("\n\n2x")
    assert failing(PAPER) == [("doc-result", "part.tex", 3)]


@pytest.mark.parametrize(
    ("command", "file"),
    [
        (r"\input sec/a", "sec/a.tex"),
        (r"\input{sec/a.tikz}", "sec/a.tikz"),
        (r'\input{"sec/a b"}', "sec/a b.tex"),
        (r"\subfile{sec/a}", "sec/a.tex"),
        (r"\import{sec/}{a}", "sec/a.tex"),
    ],
)
def test_every_way_to_read_a_file_is_followed(command, file):
    rendered(paper(f"\\evidence{{t/median}}\n{command}"), PAPER)
    assert "doc-unread" in codes(audit(PAPER), "note")
    Path("sec").mkdir(), Path(file).write_text("9.7x faster")
    assert failing(PAPER) == [("doc-result", file, 1)]


def test_settings_that_cannot_be_read_are_a_warning():
    rendered(BOUND + "9.7x")
    Path("evidence.toml").write_text("strict = true\nx = [")
    found = evidence.verify("ledger", docs=[DOC])
    assert found.ok and codes(found, "warning") == ["bad-settings"]


def test_like_notes_share_a_line_and_errors_do_not():
    rendered(BOUND + "12 ms\n" * 9)
    notes = [f.message for f in audit().findings if f.code == "doc-result"]
    assert len(notes) == 9
    (line,) = (line for line in str(audit()).splitlines() if "[doc-result]" in line)
    assert "d.md: 9 numbers (lines " in line and str(audit(strict=True)).count("[doc-result]") == 9
    assert len(failing(DOC)) == 9


def test_strict_as_a_flag_and_as_a_setting(ledger, cli):
    ledger.discard("t", reason="hot")
    ledger.seal()
    rendered(BOUND)
    for setting, default in (("", 0), ("strict = true", 1)):
        Path("evidence.toml").write_text(f'docs = ["d.md"]\n{setting}')
        for command in (["check"], ["verify", "--doc", DOC]):
            exits = [cli(*command, *flag).code for flag in ([], ["--strict"], ["--no-strict"])]
            assert exits == [default, 1, 0]
    assert "error [doc-cites] d.md:1: t/median: withdrawn" in cli("check").out
    Path("evidence.toml").write_text('strict = "yes"')
    assert "true or false" in cli("check").err
    ran = cli("verify", "--doc", DOC)
    assert ran.code == 2 and "true or false" in ran.err


def test_turning_strict_off_draws_a_warning(git, cli):
    Path("evidence.toml").write_text("strict = true")
    git("init", "-q"), git("add", "-A"), git("commit", "-qm", "strict")
    Path("evidence.toml").write_text("")
    assert "no-longer-strict" in cli("check", "--base", "HEAD").out
    assert codes(evidence.verify(strict=True)) == []
