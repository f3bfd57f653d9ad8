"""Each way to make a number look better than it is leaves a mark, in documents and in configs."""

import re
from pathlib import Path

import pytest

import evidence
from tests.citations.conftest import DOC, MACROS, PAPER, audit, edit, paper, rendered, seen, typeset
from tests.conftest import codes
from tests.history.conftest import commit  # noqa: F401
from tests.measurement.suites.conftest import compare, project, quick  # noqa: F401

SAMPLES = [10, 11, 12, 13, 14, 15, 16, 17, 18]
SUITE = 'def test_it(benchmark): benchmark(work, "a")\n'
CHECKED = {"unit": "ms", "checks": [evidence.Limit("spread", at_most=9)]}


def median_of(ledger, name, samples=SAMPLES, **options):
    options = CHECKED | {"by_process": [1] * len(samples)} | options
    return ledger.reduce("median", ledger.observe(name, samples, **options))


def honest(ledger):
    return median_of(ledger, "s")


def tripled(ledger):
    return ledger.reduce("product", median_of(ledger, "s"), ledger.declare("fudge", 3))


def made_up(ledger):
    return median_of(ledger, "guess", source="declared")


def imported(ledger):
    return median_of(ledger, "s", source="imported")


def unchecked(ledger):
    return median_of(ledger, "s", checks=[])


def last_of_three(ledger):
    return [median_of(ledger, "s", [x + i for x in SAMPLES]) for i in (2, 1, 0)][-1]


def best_of_three(ledger):
    return [median_of(ledger, "s", [x + i for x in SAMPLES]) for i in (2, 0, 1)][1]


def pooled(ledger):
    return ledger.reduce("median", [ledger.observe("s", SAMPLES, **CHECKED) for _ in range(3)])


def laundered(ledger):
    ledger.discard(ledger.observe("hot", SAMPLES[::-1], unit="ms"), reason="hot")
    return median_of(ledger, "s")


def thin(ledger):
    return ledger.reduce("quantile", ledger.observe("s", SAMPLES, **CHECKED), q=0.99)


@pytest.mark.parametrize(
    ("make", "shown", "note", "comment"),
    [
        (honest, "14 ms", "", "in ms"),
        (pooled, "14 ms", "", "in ms"),
        (tripled, "42 ms†", "not measured: fudge = 3.", "uses declared numbers"),
        (made_up, "14 ms†", "not measured: guess.", "declared, 9 samples, in ms"),
        (imported, "14 ms‡", "‡ Imported from another tool", "imported, 9 samples, in ms"),
        (unchecked, "14 ms\u2217", "never checked", "never checked"),
        (last_of_three, "14 ms¶", "several attempts: 3 at s.", "one of 3 attempts"),
        (best_of_three, "14 ms¶‖", "not on the newest: s.", "3 attempts, not the newest attempt"),
        (laundered, "14 ms≡", "a discarded or refused run.", "a discarded or refused run"),
        (thin, "17.92 ms△", "too few samples", "too few for this percentile"),
    ],
)
def test_what_a_reader_sees(ledger, make, shown, note, comment):
    ledger.claim("result", make(ledger))
    ledger.seal()
    sentence, _, notes = seen(rendered("It is <!-- evidence: result -->;\n")).partition(";")
    assert sentence == f"It is {shown}" and note in notes and bool(note) == bool(notes)
    Path("c.yaml").write_text("t_ms: 0\n")
    evidence.freeze("c.yaml", values={"t_ms": "result"})
    assert Path("c.yaml").read_text().splitlines()[0].endswith(comment)
    assert evidence.verify(configs=["c.yaml"], docs=[DOC], strict=True)


def test_a_loosened_limit_is_a_sign_and_no_word(ledger):
    ledger.measure("m", lambda: None, runs=6, max_load=1)
    ledger.seal()
    text = seen(rendered("It is <!-- evidence: m/median -->.\n"))
    assert "s§." in text and "default: on load or clock drift." in text and "(loosened)" not in text


@pytest.fixture
def speedup(ledger):
    ratio = ledger.reduce("ratio", median_of(ledger, "old"), median_of(ledger, "new"))
    ledger.claim("x", ledger.reduce("product", ratio, ledger.declare("fudge", 2.2)))
    ledger.seal()


@pytest.mark.parametrize("suffix", ["×", "x", " ×", "%", " %", " times", " ms", " MB/s", "-fold"])
def test_a_mark_never_splits_a_number_from_its_suffix(ledger, speedup, suffix):
    text = rendered(f"It is <!-- evidence: x -->{suffix} faster.\n")
    assert seen(text).startswith(f"It is 2.2{suffix}† faster.")
    ledger.discard("old", reason="hot")
    ledger.seal()
    assert codes(audit()) == ["doc-standing"]
    assert seen(rendered(text)).startswith(f"It is 2.2{suffix} (withdrawn)†")


@pytest.mark.parametrize(
    "pattern",
    [
        "<span.*</span>",
        "†(?=</sup>)",
        r"† Uses.*\n",
        "(?<=fudge = )2.2",
        r"(?s)<!-- evidence notes.*/evidence -->",
    ],
)
def test_no_mark_or_note_can_be_removed(speedup, pattern):
    DOC.write_text(re.sub(pattern, "", rendered("It is <!-- evidence: x -->× faster.\n")))
    assert codes(audit(), "error") == ["doc-mismatch"]


def test_a_document_without_its_footnotes_is_not_taken_for_an_old_one(speedup):
    text = rendered("It is <!-- evidence: x -->× faster.\n")
    DOC.write_text(re.sub(r"(?s)<span.*</span>|<!-- evidence notes.*/evidence -->", "", text))
    assert codes(audit()) == codes(audit(), "error") == ["doc-mismatch"]
    assert "2.2×† faster" in seen(rendered(DOC.read_text()))


def test_the_notes_stay_where_the_author_puts_them(speedup):
    text = seen(rendered("A <!-- evidence: x -->.\n\n<!-- evidence notes -->\n\n# End\n"))
    assert text == "A 2.2†. † Uses a number that was declared, and not measured: fudge = 2.2. End"
    edit(DOC, "2.2.\n", "2.2.\n\nMy own words.\n")
    with pytest.raises(evidence.EvidenceError, match="across other text"):
        evidence.render(DOC)


def test_attempts_are_counted_at_the_pinned_root(ledger, speedup):
    text = rendered("It is <!-- evidence: x -->.\n")
    Path("c.yaml").write_text("x: 0\n")
    evidence.freeze("c.yaml", values={"x": "x"})
    median_of(ledger, "new", [x + 9 for x in SAMPLES])
    ledger.seal()
    both = {"configs": ["c.yaml"], "docs": [DOC]}
    assert codes(evidence.verify(**both)) == []
    assert codes(evidence.verify(**both, strict=True), "error") == ["config-stale", "doc-stale"]
    assert seen(rendered(text)).startswith("It is 2.2†¶‖.")


@pytest.mark.parametrize(
    ("marker", "shown"),
    [
        ("t interval=yes", "14 ms (11 to 17)"),
        ("t field=interval unit=s digits=3", "0.011 to 0.017 s"),
        ("x interval=yes digits=1", "2.2 (1.4 to 3.4)†"),
        ("x interval=yes field=change digits=0", "+120 % (+42 to +240)†"),
    ],
)
def test_intervals(ledger, speedup, marker, shown):
    ledger.claim("t", median_of(ledger, "t"))
    ledger.seal()
    text = seen(rendered(f"A <!-- evidence: {marker} -->;\n"))
    assert text.startswith(f"A {shown};") and "confidence intervals" in text


def test_the_least_of_several_attempts_is_a_choice_and_their_mean_is_not(ledger):
    tries = [ledger.record("t", [x], unit="ms").claims["median"] for x in (9, 5, 8)]
    for op in ("min", "mean"):
        ledger.claim(op, ledger.reduce(op, tries))
    ledger.seal()
    assert "several attempts: 3 at t." in rendered("It is <!-- evidence: min -->.")
    assert "several attempts" not in rendered("It is <!-- evidence: mean -->.")
    assert evidence.report("r.md", name="min").attempts == "min rests on one of 3 attempts at t."


def test_a_baseline_over_itself_has_no_interval(ledger):
    median = ledger.record("t", SAMPLES, unit="ms").claims["median"]
    ledger.claim("x", ledger.reduce("ratio", median, median))
    ledger.seal()
    assert "-->1<sup>" in rendered("It is <!-- evidence: x interval=yes -->.")


def test_an_extract_hides_no_attempt(ledger):
    for _ in range(3):
        ledger.record("t", SAMPLES, **CHECKED), ledger.seal()
    evidence.extract("new", reason="tidy", last=1)
    DOC.write_text("It is <!-- evidence: t/median -->.")
    evidence.render(DOC, ledger="new")
    assert "several attempts: 3 at t." in DOC.read_text()


def test_a_sign_of_a_whole_column_stands_at_its_title(ledger):
    for name in ("a", "b", "b"):
        ledger.record(f"t/{name}", SAMPLES, unit="ms", by_process=[1] * 9)
    ledger.claim("sound", honest(ledger))
    ledger.seal()
    text = seen(rendered("<!-- evidence table: t/* columns=median -->\n\n<!-- evidence: sound -->"))
    assert text.startswith("median\u2217 a 14 ms (11 to 17) b 14 ms (11 to 17)¶ 14 ms \u2217 Rests")


def test_only_the_same_commit_measured_again_is_another_attempt(commit, ledger):  # noqa: F811
    def shown():
        ledger.record("t", SAMPLES, **CHECKED), ledger.seal()
        Path("c.yaml").write_text("t_ms: 0\n")
        evidence.freeze("c.yaml", values={"t_ms": "t/median"})
        assert evidence.verify(configs=["c.yaml"], strict=True)
        counts = re.findall(r"one of (\d+) attempts", Path("c.yaml").read_text())
        text = seen(rendered("<!-- evidence: t/median -->"))
        assert counts == re.findall(r"several attempts: (\d+) at t", text)
        return text.partition(" ¶")[0], counts

    assert shown() == ("14 ms", [])  # before there is any commit
    commit(code=1)
    assert shown() == ("14 ms¶", ["2"])  # which may have been the same code
    commit(code=2)
    assert shown() == ("14 ms", [])
    assert shown() == ("14 ms¶", ["2"])
    Path("code").write_text("edited")
    assert shown() == ("14 ms¶", ["3"])
    commit(code=3)
    assert shown() == ("14 ms", [])


def test_returning_to_a_commit_is_another_attempt(commit, git, ledger):  # noqa: F811
    first, second = commit(), commit()
    for one in (first, second, first):
        git("checkout", "-q", one)
        ledger.record("t", SAMPLES, **CHECKED), ledger.seal()
    assert "several attempts: 2 at t." in rendered("<!-- evidence: t/median -->")


def test_a_choice_among_commits_is_still_marked(commit, ledger):  # noqa: F811
    tries = [commit() and ledger.record("t", [x], **CHECKED).claims["median"] for x in (9, 5, 8)]
    ledger.claim("least", ledger.reduce("min", tries))
    ledger.claim("picked", tries[1])
    ledger.seal()
    text = seen(rendered("<!-- evidence: least --> and <!-- evidence: picked -->"))
    assert text.startswith("5 ms¶ and 5 ms‖ ") and "3 at t." in text


def test_a_new_candidate_against_the_same_baseline_is_no_second_attempt(project, compare):  # noqa: F811
    project.commit(SUITE)
    for costs, count in (({"a": 2}, None), ({"a": 3}, None), (None, "2")):
        if costs:
            project.commit(SUITE, costs)
        compare()
        text = rendered("<!-- evidence: *test_it*/ratio -->")
        assert (re.findall(r"attempts: (\d+)", text) or [None]) == [count]


@pytest.fixture
def twice(commit, ledger):  # noqa: F811
    """Two unchecked figures: one was measured at each commit, and one twice at the last."""
    ledger.record("a", SAMPLES, unit="ms")
    commit()
    ledger.record("a", SAMPLES, unit="ms")
    commit()
    ledger.record("a", SAMPLES, unit="ms")
    for _ in range(2):
        ledger.record("b", SAMPLES, unit="ms")
    ledger.claim("gone", None, reason="no meter")
    ledger.seal()


NEVER_CHECKED = "Every result in this document rests on samples that were never checked"


def test_what_holds_for_every_number_is_said_once_with_no_sign(twice):
    markers = ("a/median", "b/median", "a/median field=samples", "gone")
    text = rendered("; ".join(f"<!-- evidence: {marker} -->" for marker in markers))
    assert seen(text).startswith(f"14 ms; 14 ms¶; 9; unmeasured {NEVER_CHECKED}")
    assert "\u2217" not in text and "¶ One of several attempts: 2 at b." in text
    DOC.write_text(re.sub(f"{NEVER_CHECKED}.*", "", text))
    assert codes(audit(), "error") == ["doc-mismatch"]


@pytest.mark.parametrize("marker", ["table: * columns=median", "plot: p.svg */median"])
def test_each_number_of_a_table_or_a_plot_counts(twice, marker):
    text = rendered(f"<!-- evidence {marker} -->\n")
    assert NEVER_CHECKED in text and "\u2217" not in text and "<sup>¶</sup>" in text


def test_a_paper_says_it_once_too(twice):
    rendered(paper(r"\evidence{a/median}; \evidence{b/median};"), PAPER)
    assert NEVER_CHECKED in MACROS.read_text() and r"\ast" not in MACROS.read_text()
    assert typeset().replace(" ", "").startswith("14ms;14ms¶;Everyresult")


def test_what_was_written_with_more_signs_still_verifies(twice, monkeypatch):
    cited = {"docs": [DOC, PAPER], "configs": ["c.yaml"], "strict": True}
    DOC.write_text("<!-- evidence: a/median -->; <!-- evidence: b/median -->")
    PAPER.write_text(paper(r"\evidence{a/median}; \evidence{b/median}"))
    Path("c.yaml").write_text("a_ms: 0\n")
    with monkeypatch.context() as earlier:
        for module in ("documents.renderer", "configs.frozen"):
            earlier.setattr(f"evidence.citations.{module}.DOCUMENT_FORM", 4)
        evidence.render(DOC, PAPER), evidence.freeze("c.yaml", values={"a_ms": "a/median"})
    assert seen(DOC.read_text()).startswith("14 ms\u2217¶; 14 ms\u2217¶ ")
    assert "one of 3 attempts" in Path("c.yaml").read_text()
    assert codes(evidence.verify(**cited)) == []
    edit(DOC, "14 ms", "13 ms"), edit(Path("c.yaml"), "of 3", "of 2")
    assert codes(evidence.verify(**cited)) == ["config-comment", "doc-mismatch"]


def test_a_mark_follows_a_times_sign_however_it_is_typed(speedup):
    signs = [r"\(\times\)", r"{}$\times$", r"${\times}$", r"\ensuremath{\times}"]
    rendered(paper(" ".join(r"\evidence{x}" + sign for sign in signs)), PAPER)
    assert typeset().replace(" ", "").startswith("2.2×†" * len(signs))


def test_latex_keeps_numbers_whole_and_plain_ones_pure(speedup):
    uses = [r"\evidence{x}$\times$", r"$\evidence{x}\times$", r"\evidence{x}×", r"\evidence{x}\,\%"]
    uses += [r"\evidence{x}x", r"\evidence{x} and", r"\textbf{\evidence{x}}"]
    table = r"\begin{tabular}{ll} \evidence{x} & \evidence{x} \\ \end{tabular}"
    pure = r"\edef\pure{\evidence{x field=plain}} \ifdim\pure pt=2.2pt pure\fi"
    rendered(paper(f"{'; '.join(uses)}; {table} {pure} \\section{{By \\evidence{{x}}×}}"), PAPER)
    text = typeset().replace(" ", "").replace("Ö", "×")  # as a bitmap font gives it
    assert text.startswith("2.2×†;2.2×†;2.2×†;2.2%†;2.2x†;2.2†and;2.2†;2.2†2.2†pure1By2.2×†")
    assert "withouttheirmarks:2.2†forx." in text and text.count("fudge=2.2") == 1
    edit(MACROS, r"\AtEndDocument{\evidencenotes}", "")
    assert codes(audit(PAPER)) == ["doc-mismatch"]
