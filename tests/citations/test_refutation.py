import json
import re
from pathlib import Path

import numpy as np
import pytest

import evidence
from tests.citations.conftest import DOC, MACROS, PAPER, audit, edit, paper, rendered, seen
from tests.conftest import codes
from tests.measurement.conftest import Rig

TEXT = "It takes <!-- evidence: sort/median -->.\n"


def record(*levels, name="sort"):
    with evidence.Ledger("ledger") as ledger:
        for level in levels:
            found = ledger.record(name, [level + i / 100 for i in range(5)], unit="ms")
    return found


def compare(ratio, *, seconds=1, runs=30, **options):
    rig = Rig()
    with evidence.Ledger("ledger") as ledger:
        work = rig.work(seconds), rig.work(seconds * ratio)
        options |= {"runs": runs, "max_load": 1, "max_drift": 1}
        return ledger.compare("x", *work, timer=rig.timer, **options)


@pytest.mark.parametrize(
    ("before", "after", "found"),
    [
        ([10], [100], ["doc-refuted"]),
        ([10], [1], ["doc-refuted"]),
        ([10], [21], []),
        ([10], [100, 11], []),
        ([100, 10], [100], ["doc-refuted"]),
        ([100, 100, 100, 10], [100, 100], ["doc-refuted"]),
        ([10, 40, 10], [45], []),
        ([10, 40, 10], [100], ["doc-refuted"]),
        ([10, 100, 10], [100, 100], []),
        ([10, 100, 10], [100, 100, 100], ["doc-refuted"]),
    ],
)
def test_only_a_run_far_beyond_the_usual_scatter_is_a_finding(before, after, found):
    record(*before), rendered(TEXT), record(*after)
    assert codes(audit()) == codes(audit(), "error") == found
    assert "stale" not in str(audit())


def test_a_discarded_run_or_another_machines_refutes_nothing(monkeypatch):
    record(10), rendered(TEXT), record(100)
    with evidence.Ledger("ledger") as ledger:
        ledger.discard("sort", reason="a backup ran")
    assert codes(audit()) == ["doc-stale"]
    monkeypatch.setattr("evidence.ledger.write.environment.machine", lambda: {"runner": "small"})
    record(200)
    assert codes(audit()) == []


def test_a_refuted_config_is_not_loaded_checked_or_bundled():
    record(10), Path("s.json").write_text('{"p50_ms": 0}')
    evidence.freeze("s.json", values={"p50_ms": "sort/median"})
    record(100)
    assert codes(evidence.check()) == ["config-refuted"]
    for use in (evidence.load_config, lambda file: evidence.bundle("b.zip", configs=[file])):
        with pytest.raises(evidence.VerificationError, match=r"gives 100 ms, and not 10\.02 ms"):
            use("s.json")
    evidence.freeze("s.json")
    assert evidence.load_config("s.json") == {"p50_ms": 100.02}


def test_a_claim_made_by_hand_falls_with_what_it_rests_on():
    ours, rival = record(10), record(50, name="rival")
    with evidence.Ledger("ledger") as ledger:
        ledger.claim("gain", ledger.reduce("ratio", rival.claims["median"], ours.claims["median"]))
    rendered("It is <!-- evidence: gain --> times as fast.\n")
    after = record(100)
    assert codes(audit()) == ["doc-refuted"]
    with pytest.raises(evidence.VerificationError, match="measure or claim it again"):
        evidence.render(DOC)
    with evidence.Ledger("ledger") as ledger:  # a before and an after
        ledger.claim("gain", ledger.reduce("ratio", ours.claims["median"], after.claims["median"]))
    assert "0.1002" in rendered(DOC.read_text())


def test_an_earlier_result_is_cited_with_its_date():
    record(10), rendered(TEXT), record(100)
    (at,) = re.findall(r"at=\w+", str(audit()))
    text = rendered(TEXT.replace("median", f"median {at}"))
    assert re.match(r"It takes 10\.02 ms \(as of 20\d\d-\d\d-\d\d\)\u2217¶‖\.", seen(text))
    assert audit(strict=True).ok
    rendered(paper(f"\\evidence{{sort/median {at}}}"), PAPER)
    assert "(as of 20" in MACROS.read_text()
    edit(DOC, " (as of", " (of")
    assert codes(audit()) == ["doc-mismatch"]


@pytest.mark.parametrize(
    ("part", "again", "found"),
    [
        ("ratio", {"ratio": 0.52, "seconds": 5}, []),
        ("ratio", {"ratio": 0.7}, ["doc-refuted"]),
        ("verdict", {"ratio": 1.3}, ["doc-refuted"]),
        ("candidate/median", {"ratio": 0.7}, ["doc-refuted"]),
        ("candidate/median", {"ratio": 0.5, "seconds": 1.4}, []),
        ("baseline/median", {"ratio": 0.7}, []),
    ],
)
def test_a_paired_comparison_refutes_by_less(part, again, found):
    compare(0.5), rendered(f"It is <!-- evidence: x/{part} -->.\n"), compare(**again)
    assert codes(audit()) == found


def test_a_wrong_result_refutes_and_is_not_carried_past():
    def check(output):
        options = {"runs": 8, "max_load": 1, "max_drift": 1, "same_output": True}
        with evidence.Ledger("ledger") as ledger:
            rig = Rig()
            base, ours = rig.work(2), rig.work(1)
            work = (lambda: (base(), 1)[1]), (lambda: (ours(), output)[1])
            ledger.compare("x", *work, timer=rig.timer, **options)

    check(1), rendered("It is <!-- evidence: x/ratio -->.\n"), Path("s.json").write_text("{}")
    evidence.freeze("s.json", values={"ratio": "x/ratio"})
    check(2)
    assert codes(evidence.check(), "error") == ["config-refuted", "doc-refuted"]
    with pytest.raises(evidence.VerificationError, match="gave a wrong result"):
        evidence.freeze("s.json")


def test_an_inconclusive_ratio_is_never_bare():
    rig, costs = Rig(), iter([1, 3, 2, 5, 4, 1, 7] * 99)
    with evidence.Ledger("ledger") as ledger:
        work = [lambda: rig.work(next(costs))() for _ in range(2)]
        found = ledger.compare("x", *work, timer=rig.timer, runs=20, max_load=1, max_drift=1)
    assert (found.verdict, found.stands) == ("inconclusive", True)
    text = rendered("By <!-- evidence: x/ratio field=change -->.\n")
    assert re.match(r"By \S+ % \(-\S+ to \+\S+\)§≈\. .*≈ The comparison was inconcl", seen(text))
    DOC.write_text(re.sub(r" \(-.*?\)|\n≈ .*\n|≈|\nRanges.*\n", "", text))
    assert codes(audit()) == ["doc-mismatch"]


def test_a_comment_with_a_caveat_cannot_be_removed():
    compare(0.5), Path("s.yaml").write_text("ratio: 0\n")
    evidence.freeze("s.yaml", values={"ratio": "x/ratio"})
    Path("s.yaml").write_text(re.sub("  # evidence: .*", "", Path("s.yaml").read_text()))
    assert codes(evidence.check(), "error") == ["config-comment"]


@pytest.mark.parametrize("is_tracked", [True, False])
def test_check_finds_the_files_that_nothing_lists(git, is_tracked):
    record(10), rendered(TEXT), rendered(paper(r"\evidence{sort/median}"), PAPER)
    Path("example.md").write_text(f"```\n{DOC.read_text()}```\n")
    Path("other").mkdir(), Path("other/evidence.toml").touch()
    Path("other/d.md").write_text(re.sub("blake3:.{4}", "blake3:0000", DOC.read_text()))
    if is_tracked:
        git("init"), git("add", "-A")
    assert evidence.check().files == (Path("ledger"), DOC, PAPER) and evidence.check().ok
    edit(DOC, "10.02", "1.02")
    assert codes(evidence.check(), "error") == ["doc-mismatch"]
    edit(DOC, "evidence root:", "")
    assert codes(evidence.check(), "error") == ["doc-root"]
    Path("evidence.toml").write_text('docs = ["!d.md"]')
    assert evidence.check().ok


@pytest.mark.parametrize("lost", ["discard", "rerun", "another benchmark"])
def test_a_seal_that_is_not_reached_stops_all_if_it_bears_on_a_claim(lost):
    record(10), Path("s.json").write_text("{}")
    evidence.freeze("s.json", values={"p50_ms": "sort/median"})
    pointer = Path("ledger/root.json").read_bytes()
    with evidence.Ledger("ledger") as ledger:
        if lost == "discard":
            ledger.discard("sort", reason="the timer was broken")
        else:
            ledger.record("sort" if lost == "rerun" else "other", [100], unit="ms")
    Path("ledger/root.json").write_bytes(pointer)
    if lost == "another benchmark":
        assert evidence.verify().ok and evidence.load_config("s.json") == {"p50_ms": 10.02}
        return
    assert codes(evidence.verify(), "error") == ["seal-unreachable"]
    for use in (lambda: evidence.load_config("s.json"), lambda: evidence.bundle("b.zip")):
        with pytest.raises(evidence.VerificationError, match="run `evidence merge`"):
            use()


@pytest.mark.parametrize("cited", ["w/verdict", "w/median"])
def test_a_witness_refutes_its_own_verdict_and_the_kernels_time(cited):
    def witnessed(error):
        a = np.random.default_rng(error).normal(size=(16, 16)).astype(np.float32)
        with evidence.Ledger("ledger") as ledger:
            evidence.witness.matmul(ledger, "w", a, a, a @ a + np.float32(error))

    witnessed(0), record(10, name="w"), rendered(f"It is <!-- evidence: {cited} -->.\n")
    witnessed(100)
    assert codes(audit()) == ["doc-refuted"]
    witnessed(0)
    assert codes(audit()) == ["doc-refuted"]
    with evidence.Ledger("ledger") as ledger:
        ledger.discard("w/verdict", reason="a faulty core")
    witnessed(0)
    assert codes(audit()) == []


@pytest.mark.parametrize("has_samples", [True, False])
def test_an_import_refutes_too(has_samples):
    def imported(seconds):
        result = {"command": "sort", "mean": seconds, "median": seconds, "min": seconds}
        result |= {"max": seconds} | ({"times": [seconds] * 3} if has_samples else {})
        Path("h.json").write_text(json.dumps({"results": [result]}))
        with evidence.Ledger("ledger") as ledger:
            evidence.import_results(ledger, "h.json")

    imported(1.0), rendered(TEXT), imported(1.5)
    assert codes(audit()) == []
    imported(10.0)
    assert codes(audit()) == ["doc-refuted"]


def test_a_maximum_is_judged_by_its_runs_median():
    record(10), rendered(TEXT.replace("median", "max"))
    with evidence.Ledger("ledger") as ledger:
        ledger.record("sort", [10, 10, 10, 10, 900], unit="ms")
    assert codes(audit()) == []
    record(100)
    assert codes(audit()) == ["doc-refuted"]


def test_a_zero_that_is_no_longer_one_is_reported():
    for level in (0, 100):
        with evidence.Ledger("ledger") as ledger:
            ledger.record("sort", [level] * 5, unit="")
        if not level:
            rendered(TEXT)
    assert codes(audit()) == ["doc-stale"]


def test_a_run_on_another_branch_refutes_only_once_it_is_merged(git):
    git("init", "-b", "main"), git("commit", "--allow-empty", "-m", "first")
    compare(1), rendered("It is <!-- evidence: x/candidate/median -->.\n")
    git("checkout", "-b", "slower"), git("commit", "--allow-empty", "-m", "second")
    compare(5)
    assert codes(audit()) == ["doc-refuted"]
    git("checkout", "main")
    assert codes(audit()) == []
    git("merge", "slower")
    assert codes(audit()) == ["doc-refuted"]


@pytest.mark.parametrize("name", ["d.md", "p.tex", "s.json"])
def test_a_file_that_a_bundle_merely_includes_is_checked_too(name):
    record(10), rendered(TEXT), rendered(paper(r"\evidence{sort/median}"), PAPER)
    Path("s.json").write_text("{}"), Path("p.bib").touch()
    evidence.freeze("s.json", values={"p50_ms": "sort/median"})
    record(100)
    assert evidence.bundle("b.zip", include=["p.bib"]).files == ("p.bib",)
    with pytest.raises(evidence.VerificationError, match="is refuted"):
        evidence.bundle("b.zip", include=[name])


def test_check_finds_a_renamed_paper_and_a_config_that_kept_only_its_labels():
    record(10), rendered(paper(r"\evidence{sort/median}"), PAPER)
    (config := Path("s.yaml")).write_text("p50_ms: 0\n")
    evidence.freeze(config, values={"p50_ms": "sort/median"})
    Path("notes.yaml").write_text("retries: 3  # evidence: see the outage in May\n")
    Path("how.md").write_text("Write <!-- evidence: NAME -->, but no `<!-- /evidence -->`.\n")
    PAPER.rename("final.tex"), Path("s.yaml.evidence.json").unlink()
    config.write_text(re.sub("# evidence root.*\n", "", config.read_text()))
    found = evidence.check()
    assert found.files == (Path("ledger"), config, Path("final.tex"))
    assert sorted(codes(found)) == ["bad-doc", "sidecar-missing"]


def test_a_comparison_whose_sides_are_both_far_off_refutes_a_plain_run():
    record(10, name="x"), rendered("It takes <!-- evidence: x/median -->.\n")
    compare(1, seconds=0.02)
    assert codes(audit()) == []
    compare(1, seconds=0.1)
    assert codes(audit()) == ["doc-refuted"]
    record(11, name="x")
    assert codes(audit()) == []
